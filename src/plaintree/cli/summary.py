"""What `fit` and `splits` print."""

import sys
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from plaintree.cli import terminal
from plaintree.fitting.job import Contents
from plaintree.table.impurity import total_impurity
from plaintree.tree import wording
from plaintree.tree.findings import sizes_text, stability_table
from plaintree.tree.model import Tree
from plaintree.typeset import printed, wrap

if TYPE_CHECKING:
    from plaintree.learn.measures import Split

_MARGIN, _WIDTH = 12, 88
_LISTED = 24
_TERMINAL_LINES = 150  # A longer tree would push all else off the screen.
_KINDS = {"number": "Numbers", "category": "Categories", "date": "Dates", "duration": "Durations",
          "time": "Times"}  # fmt: skip
_LEARNERS = {"auto": "Tree", "cart": "CART tree", "id3": "ID3 tree", "c45": "C4.5 tree"}


def contents_text(table: Contents, given: dict[str, Any]) -> str:
    """What was read: rows, classes, the columns by kind, and anything left out."""
    source = "standard input" if given["table"] == "-" else given["table"]
    class_rows, n_blanks = table.count()
    n_rows = sum(class_rows)
    size = f"{wording.counted(n_rows, 'row')}, {wording.counted(len(table.columns), 'column')}"
    classes = sorted(zip(table.target.classes, class_rows, strict=False), key=lambda pair: -pair[1])
    is_numbers = all(type(name) is int for name in table.target.classes)
    chosen = "" if given["target"] else " (the last column; --target names another)"
    lines = [
        _entry("Table", f"{source}: {size} to learn from"),
        _entry("Target", f"{table.target.name}{chosen}"),
        _entry(
            "Task",
            table.target.task + " (--task chooses the other)" * (not given["task"] and is_numbers),
        ),
        _list("Classes", [f"{wording.label(name)} ({count:,})" for name, count in classes], 10),
    ]
    for kind, heading in _KINDS.items():
        names = [
            wording.title(column)
            + f" ({len(column.categories):,}{' in order' * column.ordered})" * (kind == "category")
            for column in table.columns
            if column.kind == kind
        ]
        lines.append(_list(heading, names))
    blanks = zip(table.columns, n_blanks, strict=True)
    lines.append(_list("Blanks", [f"{wording.title(c)} ({n:,})" for c, n in blanks if n], 10))
    lines += [_entry(role.title(), given[role]) for role in ("weight", "group") if given.get(role)]
    left_out = [f"{name!r}, as {why}; --keep keeps it" for name, why in table.identifiers.items()]
    left_out += [f"{name!r}, as --ignore asks" for name in given["ignore"]]
    reasons = {"with no label": table.unlabelled, "of weight 0": table.weightless}
    left_out += [f"{wording.counted(n, 'row')} {why}" for why, n in reasons.items() if n]
    notes = list(table.notes)
    if table.streamed:
        notes.append("The table was streamed, to stay within --memory.")
    for heading, entries in (("Left out", left_out), ("Note", notes)):
        lines += [_entry("" if at else heading, entry) for at, entry in enumerate(entries)]
    return "\n".join(filter(None, lines))


def fit_text(about: str, tree: Tree) -> str:
    size = f"{wording.counted(tree.n_leaves, 'leaf', 'leaves')}, depth {tree.depth:,}"
    drawn = tree.to_text(terminal.has_colour())
    if sys.stdout.isatty() and len(lines := drawn.split("\n")) > _TERMINAL_LINES:
        shown = _TERMINAL_LINES // 3
        rest = f"... and {len(lines) - shown:,} more lines. For all, add --report or use a pipe."
        drawn = "\n".join([*lines[:shown], rest])
    blocks = [about, f"{_LEARNERS[tree.algorithm]}: {size}", drawn]
    if estimate := tree.findings.estimate:
        if len(sizes := tree.findings.sizes) > 1:
            heading = "Other sizes, on unseen rows (choose with --max-leaf-nodes):"
            blocks.append(f"{heading}\n{sizes_text(sizes, tree.n_leaves, tree.findings.lead)}")
        if tree.findings.stability:
            blocks.append(printed(stability_table(tree.findings.stability), (0, 2)))
        blocks.append(repr(estimate))  # Last, where the eye lands.
    return "\n\n".join(blocks)


def splits_text(splits: Sequence["Split"], class_totals: np.ndarray) -> str:
    entropy = total_impurity(class_totals, "entropy") / class_totals.sum()
    table = [["column", "best split", "gain", "gain ratio", "Gini decrease"]]
    for split in splits:
        measures = (f"{x:.4f}" for x in (split.gain, split.gain_ratio, split.gini_decrease))
        table.append([wording.inert(str(split.column)), split.test, *measures])
    lines = printed(table, (0, 1))
    return f"Entropy of the target: {entropy:.4f} bits\n\n{lines}"


def variance_text(splits: Sequence[tuple[str | int, str, float]]) -> str:
    table = [["column", "best split", "variance explained"]]
    table += [
        [wording.inert(str(name)), test, wording.percent(share)] for name, test, share in splits
    ]
    return printed(table, (0, 1))


def _entry(heading: str, text: str) -> str:
    whole_words = {"break_long_words": False, "break_on_hyphens": False}
    return _beside(heading, textwrap.wrap(wording.inert(text), _WIDTH, **whole_words))  # type: ignore[arg-type]


def _list(heading: str, items: list[str], most: int = _LISTED) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return _beside(heading, wrap(", ".join(items[:most]) + more, _WIDTH)) if items else ""


def _beside(heading: str, lines: list[str]) -> str:
    return heading.ljust(_MARGIN) + f"\n{'':{_MARGIN}}".join(lines)
