"""The printed tree: tests on the left and, beside each, a table of its rows and its answer."""

from collections.abc import Iterator
from typing import NamedTuple

from plaintree.show.outline import (
    ROOT,
    Branch,
    Figure,
    Figures,
    Tally,
    branches_of,
    mean_figures,
    tally,
)
from plaintree.tree import wording
from plaintree.tree.conditions import LONG_LIST, MARK
from plaintree.tree.model import Tree
from plaintree.tree.notes import CHOSEN, figure_notes, is_weighted, routing_notes
from plaintree.tree.rules import prediction_text
from plaintree.typeset import aligned, cells, pad, wrap

_PART_DEPTH = 32  # Deeper tests go on in a part of their own, so that indents stay bounded.
_WIDTH = 56  # Lists wrap here, unless the indent leaves less room than the next number.
_LEAST_ROOM = 32

_BOLD, _DIM = "1", "2"
_ACCENT, _CLASS_COLOURS = "1;31", ("1;34", "1;33", "1;36", "1;35", "1;32")


class _Line(NamedTuple):
    indent: str
    words: str
    tally: Tally | None = None
    is_leaf: bool = False


def to_text(tree: Tree, colour: bool = False, full: bool = False, by_node: bool = False) -> str:
    """`colour` adds a terminal's escape codes. `full` shortens no list of categories.

    With `by_node`, lines have their node's index in place of a rule's number.
    """

    def paint(text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if colour and text else text

    lines = list(_lines(tree, full))
    cells_by_line = list(_cells(tree, lines, by_node))
    accented = [at for at, cell in enumerate(cells_by_line[0]) if cell.is_rate]
    table = [[cell.heading for cell in cells_by_line[0]]]
    table += [[cell.text for cell in own] for own in cells_by_line]
    figures = iter(aligned(table, left=() if tree.means else (1,)))
    used = [(cells(line.indent), cells(line.words)) for line in lines if line.tally]
    fitting = (indent + words for indent, words in used if words <= _room(indent))
    width = max(fitting, default=0)

    printed = [" " * (width + 2) + paint("  ".join(next(figures)), _BOLD)]
    for line in lines:
        text = paint(line.indent, _DIM) + line.words
        if line.tally:
            gap = width - cells(line.indent + line.words)
            if gap < 0:
                printed.append(text)
                text, gap = paint(stem := _stem(line.indent), _DIM), width - len(stem)
            row = next(figures)
            leader = ("·" * (gap - 1)).rjust(gap) if line.is_leaf and gap > 2 else pad("", gap)
            while not row[-1].strip():
                row.pop()
            if line.tally.rows:
                own = _CLASS_COLOURS[line.tally.label % len(_CLASS_COLOURS)]
                own = _ACCENT if line.tally.label == tree.outcomes.positive else own
                row[1] = paint(row[1], own if line.is_leaf else _DIM)
                for at in accented:
                    row[at] = paint(row[at], _ACCENT)
            answer = "  ".join(row)
            text += f"{paint(leader, _DIM)}  {answer if line.tally.rows else paint(answer, _DIM)}"
        printed.append(text)
    marked = any(line.words.endswith(MARK) for line in lines)
    if legend := routing_notes(tree, marked) + figure_notes(tree):
        printed += ["", *(paint(note, _DIM) for note in legend)]
    return "\n".join(printed)


def _room(indent: int) -> int:
    return max(_WIDTH - indent, _LEAST_ROOM)


def _stem(indent: str) -> str:
    """What continues a branch's indent on the lines beneath it."""
    return indent.replace("├─", "│ ").replace("└─", "  ")


def _lines(tree: Tree, full: bool) -> Iterator[_Line]:
    limit = 2**62 if full else LONG_LIST
    yield _Line("", ROOT.words(), tally(tree, ROOT), tree.depth == 0)
    parts = [ROOT]
    for number, top in enumerate(parts, 1):
        if top.node:
            yield from (_Line("", ""), _Line("", f"part {number}"))
        waiting = _below(tree, top, "", full)
        while waiting:
            indent, branch = waiting.pop()
            stem, words = _stem(indent), branch.words(limit=limit)
            words = (
                f"{CHOSEN} " * (tree.layout.parent.item(branch.node) in tree.chosen_tests) + words
            )
            is_leaf = tree.layout.is_leaf.item(branch.node)
            *first, last = wrap(words, _room(len(indent)) - 3)
            for piece in first:
                yield _Line(indent, piece)
                indent = stem + ("   " if is_leaf else "│  ")
            yield _Line(indent, last, tally(tree, branch), is_leaf)
            if not is_leaf and len(stem) == 3 * _PART_DEPTH:
                parts.append(branch)
                yield _Line(f"{stem}└─ ", f"(go on at part {len(parts)})")
            else:
                waiting += _below(tree, branch, stem, full)


def _below(tree: Tree, above: Branch, stem: str, full: bool) -> list[tuple[str, Branch]]:
    """The next branches with their indents, last first."""
    branches = reversed(branches_of(tree, above, group=not full))
    return [(stem + ("├─ " if at else "└─ "), branch) for at, branch in enumerate(branches)]


def _cells(tree: Tree, lines: list[_Line], by_node: bool) -> Iterator[list[Figure]]:
    """The table's cells, for each line that has any."""
    target = wording.inert(tree.target or "prediction")
    weighted = is_weighted(tree)
    means = tree.means
    by_class = None if means else Figures(tree)
    for line in lines:
        if not (end := line.tally):
            continue
        answer = prediction_text(tree, tree.prediction_at(end.node))
        if by_class:
            figures = by_class.of(end, line.is_leaf)
            # A test's own answer matters where the share is of it, or other values fall back on it.
            needed = by_class.follows_prediction or (
                tree.many_way and tree.layout.n_routes[end.node]
            )
            answer = answer if line.is_leaf else f"({answer})" * bool(needed)
        elif means:
            figures = list(map(Figure, mean_figures(means, None), mean_figures(means, end.node)))
            answer = answer if line.is_leaf else f"({answer})"
        yield [
            Figure("node", str(end.node)) if by_node else Figure("rule", end.rules),
            Figure(target, answer),
            Figure("rows", wording.amount(end.rows)),
            *([Figure("weight", wording.amount(end.weight))] if weighted else []),
            *figures,
        ]
