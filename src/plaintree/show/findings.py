"""What was measured about a tree, as sentences and tables for the terminal and the report."""

from collections.abc import Sequence

import numpy as np

from plaintree.show.typeset import aligned
from plaintree.tree import wording
from plaintree.tree.findings import Estimate, Size

Table = list[list[str]]  # The first line is the heading.

_MATRIX_CLASSES = 8
_WEAKEST_CLASSES = 8
_COMMONEST_MISTAKES = 5


def estimate_text(estimate: Estimate, detail: bool = True) -> str:
    """The accuracy beside the baseline, and cautions; with `detail`, how each class fares."""
    blocks = ["\n".join(summary(estimate))]
    if detail and len(estimate.classes) <= _MATRIX_CLASSES:
        blocks.append(_printed(confusion_table(estimate)))
    elif detail:
        blocks.append(_printed(class_table(estimate, _WEAKEST_CLASSES)))
        if len(mistakes := mistake_table(estimate, _COMMONEST_MISTAKES)) > 1:
            blocks.append(_printed(mistakes))
    if estimate.cautions:
        blocks.append("\n".join(f"Caution: {wording.inert(line)}" for line in estimate.cautions))
    return "\n\n".join(blocks)


def sizes_text(sizes: Sequence[Size], n_leaves: int | None = None) -> str:
    """The size table. The line of `n_leaves` is marked as this tree's."""
    return _printed(size_table(sizes, n_leaves)) if sizes else ""


def summary(estimate: Estimate) -> list[str]:
    low, high = map(wording.percent, estimate.interval)
    size = wording.counted(estimate.n_rows, "row")
    lines = [
        f"Accuracy: {wording.percent(estimate.accuracy)} (95% interval {low} to {high}; "
        f"{wording.inert(estimate.method)}, {size}).",
        f"Always guessing the commonest class: {wording.percent(estimate.baseline)}.",
    ]
    if estimate.cost is not None:
        lines.append(f"Cost per row: {_cost(estimate.cost)}.")
    if estimate.baseline_cost is not None:
        lines.append(f"Always giving the cheapest answer: {_cost(estimate.baseline_cost)}.")
    return lines


def confusion_table(estimate: Estimate) -> Table:
    names = [wording.label(name) for name in estimate.classes]
    lines = zip(names, estimate.confusion, estimate.recall, strict=True)
    return [
        ["actual \\ predicted", *names, "recall"],
        *([name, *map(wording.amount, line), _share(recall)] for name, line, recall in lines),
        ["precision", *map(_share, estimate.precision), ""],
    ]


def class_table(estimate: Estimate, limit: int) -> Table:
    """The classes of lowest recall."""
    recall, precision = estimate.recall, estimate.precision
    ranked = sorted((share, at) for at, share in enumerate(recall) if share is not None)
    heading = "class" if len(ranked) <= limit else f"weakest {limit} of {len(ranked):,} classes"
    return [[heading, "actual", "recall", "precision"]] + [
        [
            wording.label(estimate.classes[at]),
            wording.amount(sum(estimate.confusion[at])),
            _share(share),
            _share(precision[at]),
        ]
        for share, at in ranked[:limit]
    ]


def mistake_table(estimate: Estimate, limit: int) -> Table:
    wrong = np.array(estimate.confusion)
    np.fill_diagonal(wrong, 0)
    pairs = np.argwhere(wrong)
    commonest = pairs[np.argsort(-wrong[tuple(pairs.T)], kind="stable")[:limit]]
    return [["commonest mistakes", "times"]] + [
        [
            " taken for ".join(wording.label(estimate.classes[at]) for at in pair),
            wording.amount(wrong[tuple(pair)]),
        ]
        for pair in commonest
    ]


def size_table(sizes: Sequence[Size], n_leaves: int | None = None) -> Table:
    costed = any(size.cost is not None for size in sizes)
    return [["leaves", "accuracy", *["cost"] * costed, ""]] + [
        [
            f"{size.leaves:,}",
            wording.percent(1 - size.error),
            *["-" if size.cost is None else _cost(size.cost)] * costed,
            "this tree" if size.leaves == n_leaves else "",
        ]
        for size in sizes
    ]


def _share(share: float | None) -> str:
    return "-" if share is None else wording.percent(share)


def _cost(cost: float) -> str:
    return f"{cost:,.0f}" if cost >= 1000 else f"{cost:#.3g}".removesuffix(".")


def _printed(table: Table) -> str:
    return "\n".join("  ".join(line).rstrip() for line in aligned(table))
