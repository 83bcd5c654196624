"""The textbook measures: entropy, information gain, and each column's best split."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from plaintree.errors import InputError
from plaintree.learn.cart import Cart, CartRegression
from plaintree.learn.id3 import Id3
from plaintree.schema import Value
from plaintree.table.cells import cells_of, one_column
from plaintree.table.declared import Categorical, Declared
from plaintree.table.frames import Frame
from plaintree.table.impurity import total_impurity
from plaintree.table.roles import Examples
from plaintree.table.target import Target
from plaintree.table.training import Table, training_table
from plaintree.tree.conditions import condition_text
from plaintree.tree.importance import impurity_decrease

_BEST_CUT = Cart(criterion="entropy", max_depth=1)


@dataclass(frozen=True)
class Split:
    """A column's best split: at a threshold, or with a branch for each category."""

    column: str | int
    gain: float  # Bits.
    gain_ratio: float
    gini_decrease: float
    threshold: float | None = None
    categories: tuple[Value, ...] = ()
    test: str = ""  # In words.


def entropy(y: Any) -> float:
    """The entropy of the labels `y`, in bits.

    Examples
    --------
    >>> entropy(["yes", "yes", "no", "no"])
    1.0
    """
    _, labels = Target.of(y)
    if not len(labels):
        raise InputError("There are no labels to take the entropy of.")
    return float(total_impurity(np.bincount(labels), "entropy") / len(labels))


def information_gain(values: Any, y: Any) -> float:
    """By how many bits the `values`, taken as categories, lower the entropy of the labels `y`.

    Examples
    --------
    >>> information_gain(["sun", "sun", "rain", "rain"], ["yes", "yes", "no", "no"])
    1.0
    """
    cells = cells_of(one_column(values, "values"), "values")
    return rank_splits(Frame(["values"], len(cells), lambda _: cells), y, categorical="all")[0].gain


def rank_splits(
    X: Any, y: Any, sample_weight: Any = None, categorical: Categorical = None
) -> list[Split]:
    """Each column's best split by information gain, best first.

    Blanks are one more category, or join the side of a threshold that suits them better.

    Parameters
    ----------
    X, y, sample_weight
        The rows, their labels and any weights.
    categorical : list or "all", optional
        Columns whose numbers are codes.

    Examples
    --------
    >>> best = rank_splits({"age": [20, 30, 50, 60]}, ["no", "no", "yes", "yes"])[0]
    >>> best.column, best.threshold, best.gain
    ('age', 40.0, 1.0)
    """
    return ranked_splits(
        training_table(Examples(X, y, sample_weight), Declared(categorical, keep=None))[0]
    )


def ranked_splits(table: Table) -> list[Split]:
    splits = [_best_split(table.only([at])) for at in range(len(table.columns))]
    return sorted(splits, key=lambda split: -round(split.gain, 12))


def _best_split(table: Table) -> Split:
    (column,) = table.columns
    stump = (Id3(max_depth=1) if column.is_unordered else _BEST_CUT).fit(table)
    if not stump.depth:
        return Split(column.name, 0.0, 0.0, 0.0, test="no split")
    gain, gini = (impurity_decrease(stump, by)[0] / stump.totals[0] for by in ("entropy", "gini"))
    ratio = gain / (total_impurity(stump.totals[1:], "entropy") / stump.totals[0])
    threshold = stump.root.threshold
    if stump.many_way:
        test = f"{stump.n_leaves:,} values"
    else:
        test = "is missing" if threshold is None else f"<= {column.spell(threshold)}"
        test = (
            condition_text(stump.root.conditions[0], "omit", named=False)
            if column.ordered
            else test
        )
    measures = float(gain), float(ratio), float(gini)
    return Split(column.name, *measures, threshold, column.categories, test)


def variance_splits(table: Table) -> list[tuple[str | int, str, float]]:
    """For a numeric target: each column, its best test, and the share of variance explained."""
    found = []
    for at, column in enumerate(table.columns):
        stump = CartRegression(max_depth=1).fit(table.only([at]))
        test, share = "no split", 0.0
        if stump.depth:
            test = condition_text(stump.root.conditions[0], "omit", named=False, limit=4)
            whole = max(stump.outcomes.impurities("squared_error")[0], 1e-300)
            share = float(impurity_decrease(stump, "squared_error")[0] / whole)
        found.append((column.name, test, share))
    return sorted(found, key=lambda line: -round(line[2], 12))
