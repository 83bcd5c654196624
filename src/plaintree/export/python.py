"""A tree as the source of a Python module that needs only the standard library.

The module reads cells with the very functions of values.py, whose source it is given.
"""

import inspect
import math
from collections.abc import Iterator

from plaintree import values
from plaintree.export.branch_groups import MOST_UNGROUPED, ChildAndCondition, grouped
from plaintree.schema import Column
from plaintree.tree.conditions import Condition
from plaintree.tree.layout import BLEND
from plaintree.tree.model import Tree
from plaintree.tree.outcomes import CLASS_TIE, least_passing
from plaintree.tree.scoring import SHARE_TIE

_LEVELS_IN_A_FUNCTION = 24  # Python allows 100 levels of indentation.

_OPENING = '''\
"""A plaintree model. It needs only the standard library.

predict(row)        the answer, for a dict keyed by column name; None or NaN is a missing value
{probabilities}rule(row)           the number of the rule that decides
"""

from __future__ import annotations

from math import inf  # noqa: F401 - a threshold or a category may be infinite.

{classes}
'''
_PROBABILITIES = "predict_proba(row)  a list of probabilities, in the order of CLASSES\n"

_DECIDING = """
def predict(row):
    return RULES[rule(row)][0]


def rule(row):
    cells, found = _read(row), _tree
    while callable(found):  # A deep tree goes on in another function.
        found = found(cells)
    return found
"""

_BLENDING = f'''
def predict(row):
    shares = _shares(row)
    if len(shares) == 1:
        return RULES[min(shares)][0]
    chances = dict(zip(CLASSES, _mixed(shares)))
    if CUTOFF and chances.pop(CUTOFF[0]) >= CUTOFF[1]:
        return CUTOFF[0]
    best, record = next(iter(chances)), 0.0
    for label, probability in chances.items():
        if probability - record > {CLASS_TIE}:  # A tie goes to the earlier class.
            best, record = label, probability
    return best


def predict_proba(row):
    return _mixed(_shares(row))


def rule(row):
    shares = _shares(row)
    heavy = max(shares.values()) - {SHARE_TIE}
    return min(number for number, share in shares.items() if share >= heavy)


def _shares(row):
    """Each rule that the row reaches, and its share. A missing value takes every branch."""
    cells, shares, waiting = _read(row), {{}}, [(_tree, 1.0)]
    while waiting:
        found, share = waiting.pop()
        if callable(found):  # A deep tree goes on in another function.
            waiting.extend(found(cells, share))
        else:
            shares[found] = share
    return shares


def _mixed(shares):
    parts = [[share * p for p in _probabilities(number)] for number, share in shares.items()]
    return [sum(of_class) for of_class in zip(*parts)]
'''

_UNBLENDED = """
def predict_proba(row):
    return _probabilities(rule(row))
"""

_BY_CLASS = """
def _probabilities(number):
    return [RULES[number][1].get(label, 0.0) for label in CLASSES]
"""

_READING = '''
def _read(row):
    """The tested cells: numbers, microseconds or categories, and None where missing."""
    cells = {}
    for name, reading in COLUMNS.items():
        try:
            cell = row[name]
        except LookupError:
            raise ValueError(f"There is no column {name!r}, which the tree tests.") from None
        try:
            cells[name] = read_cell(cell, *reading)
        except (TypeError, ValueError, OverflowError):
            raise ValueError(f"Column {name!r} should hold a {reading[0]}, not {cell!r}.") from None
    return cells
'''


def to_python(tree: Tree) -> str:
    """The source of a module that defines `predict`, `predict_proba` and `rule` for one dict."""
    classes = list(tree.outcomes.stored_classes)
    deciding = [_BLENDING] if tree.blends else [_DECIDING, *([_UNBLENDED] if classes else [])]
    parts = [
        _OPENING.format(
            classes=f"CLASSES = {classes!r}" * bool(classes),
            probabilities=_PROBABILITIES * bool(classes),
        ),
        *_functions(tree),
        "\n".join(_tables(tree)),
        *deciding,
        *([_BY_CLASS] if classes else []),
        _READING,
        inspect.getsource(values).split('"""', 2)[2],
    ]
    return "\n\n\n".join(part.strip("\n") for part in parts) + "\n"


def _functions(tree: Tree) -> Iterator[str]:
    """The tests, as nested ifs in reading order."""
    layout, rules, turns = tree.layout, tree.rule_numbers.tolist(), tree.turns.tolist()
    classes = tree.outcomes.stored_classes
    answers = tree.means.prediction.tolist() if tree.means else [classes[at] for at in tree.labels]
    tops = [0]
    while tops:
        top = tops.pop()
        name = f"_node_{top}" if top else "_tree"
        lines = [f"def {name}(row{', share0' * tree.blends}):"]
        waiting: list[str | tuple[int, int]] = [(top, 0)]
        while waiting:
            item = waiting.pop()
            if isinstance(item, str):
                lines.append(item)
                continue
            node, level = item
            indent = "    " * (level + 1)
            if rules[node] or level >= _LEVELS_IN_A_FUNCTION:
                found = rules[node] or f"_node_{node}"
                step = f"yield {found}, share{level}" if tree.blends else f"return {found}"
                note = f"  # rule {found}: {answers[node]!r}" if rules[node] else ""
                lines.append(indent + step + note)
                tops += [] if rules[node] else [node]
                continue
            branches = zip(layout.children(node), tree.branches(node), strict=True)
            ordered = sorted(branches, key=lambda branch: turns[branch[0]])
            waiting += reversed(_branch_lines(tree, ordered, level))
        yield "\n".join(lines)


def _branch_lines(
    tree: Tree, branches: list[ChildAndCondition], level: int
) -> list[str | tuple[int, int]]:
    """The lines of one test, with a (node, level) where each child's go."""
    lines: list[str | tuple[int, int]] = []
    if tree.blends:
        for child, condition in branches:
            lines += [*_blend_lines(tree, child, condition, level), (child, level + 1)]
        return lines

    def opening(condition: Condition, level: int) -> str:
        # Each branch returns, and Python cannot compile a long chain of elifs.
        return f"{'    ' * (level + 1)}if {_test(condition, condition.missing)}:"

    *tested, (last, _) = branches
    if len(tested) < MOST_UNGROUPED:
        for child, condition in tested:
            lines += [opening(condition, level), (child, level + 1)]
    else:
        for any_taken, group in grouped(tested):
            lines.append(opening(any_taken, level))
            for child, condition in group:
                lines += [opening(condition, level + 1), (child, level + 2)]
    return [*lines, f"{'    ' * (level + 1)}else:", (last, level + 1)]


def _blend_lines(tree: Tree, child: int, condition: Condition, level: int) -> list[str]:
    indent, blends = "    " * (level + 1), tree.layout.missing[tree.layout.parent[child]] == BLEND
    part = f" * ({tree.shares.item(child)!r} if row[{condition.column.name!r}] is None else 1)"
    return [
        f"{indent}if {_test(condition, blends or condition.missing)}:",
        f"{indent}    share{level + 1} = share{level}{part if blends else ''}",
    ]


def _test(condition: Condition, missing: bool) -> str:
    column, cell = condition.column, f"row[{condition.column.name!r}]"
    bound = condition.high if condition.low is None else condition.low
    if column.kind == "category":
        listed = [repr(column.categories[code]) for code in sorted(condition.codes)]
        everything, nothing = not listed and condition.negated, not (listed or condition.negated)
        if len(listed) == 1:
            test = f"{cell} {'!=' if condition.negated else '=='} {listed[0]}"
        else:
            test = f"{cell} {'not in' if condition.negated else 'in'} {{{', '.join(listed)}}}"
    else:
        everything, nothing, test = bound is None, bound == math.inf, ""
        if bound is not None and not nothing:
            test = f"{cell} {'<=' if condition.low is None else '>'} {_threshold(column, bound)}"
    if everything:
        return "True" if missing else f"{cell} is not None"
    if nothing:
        return f"{cell} is None" if missing else "False"
    if missing:
        return f"{cell} is None or {test}"
    none_fails = column.kind == "category" and not condition.negated
    return test if none_fails else f"{cell} is not None and {test}"


def _tables(tree: Tree) -> Iterator[str]:
    also = (
        "the training rows' mean and std"
        if tree.means
        else "the probability of each class that has any"
    )
    yield f"# Each rule's prediction, and {also}."
    yield "RULES = {"
    classes = tree.outcomes.stored_classes
    for number, leaf in enumerate(tree.rule_leaves.tolist(), 1):
        if means := tree.means:
            figures = tuple(part.item(leaf) for part in (means.prediction, means.mean, means.std))
            yield f"    {number}: {tuple(None if math.isnan(one) else one for one in figures)!r},"
            continue
        held = tree.probabilities[leaf].nonzero()[0].tolist()
        shares = {classes[at]: tree.probabilities.item(leaf, at) for at in held}
        yield f"    {number}: ({classes[tree.labels[leaf]]!r}, {shares!r}),"
    yield "}\n"
    if tree.blends:
        yield "# A class and the least probability at which a blend is given it, or None."
        cutoff, at = tree.cutoff, tree.outcomes.positive or 0
        yield f"CUTOFF = {None if cutoff is None else (classes[at], least_passing(cutoff))!r}\n"
    yield "# For each tested column, the arguments of read_cell."
    yield "COLUMNS = {"
    for at in tree.layout.tested_columns:
        holds, meanings, *others = tree.columns[at].reading
        meanings = {value: meant for value, meant in meanings.items() if value != meant}
        yield f"    {tree.columns[at].name!r}: {(holds, meanings, *others)!r},"
    yield "}"


def _threshold(column: Column, bound: float) -> str:
    if column.kind == "date":
        return f"microseconds({column.spell(math.floor(bound))!r})"
    if column.kind != "number" and abs(bound) < 2**50:
        return f"elapsed({column.spell(math.floor(bound))!r})"
    return values.spell("number", bound)
