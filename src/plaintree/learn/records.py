"""The data that the growing kernels share.

A tree grows a level at a time. The level's rows are its *items*, numbered so that each node's are
consecutive. For each column, a node also has its items in order of value, missing ones last, as
*entries*: an item's number and three flags in 32 bits. So a scan reads memory in order and never
looks at a value. A *run* is a stretch of entries with one value.

Weights are whole numbers of a small *unit*. Their sums are exact, so no result depends on the
order of rows, threads or batches. A numeric target is searched as two classes: see amounts.py.
"""

from typing import NamedTuple

import numpy as np

NEW_VALUE = 1  # This entry starts a run.
ODD_CLASS = 2  # The lowest bit of its class: all there is to know when there are two.
MISSING = 4
FLAG_BITS = 3

NONE = -1


class Items(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray  # Empty where all items weigh the same.
    amounts: np.ndarray  # Empty unless the target is numeric.


class LevelArrays(NamedTuple):
    """What both searching and dividing a level work on."""

    entries: np.ndarray
    slots: np.ndarray  # Column c has its entries in row slots[c].
    is_category: np.ndarray
    directions: np.ndarray  # Per column, as in `Column.direction`.
    nodes: np.ndarray
    totals: np.ndarray  # [node, class]
    open_nodes: np.ndarray
    candidates: np.ndarray  # [column, position in open_nodes]
    sides: np.ndarray  # Which of two sets each run of a category column is in.


class SearchSettings(NamedTuple):
    """How to search. Weights here are in units. Give floats as floats: types select the kernel."""

    criterion: int = 0  # As tallies.py numbers them.
    many_way: bool = False  # A branch per category, rather than the best two sets.
    blend: bool = False  # C4.5: tests ignore missing values, and those rows go down every branch.
    every_column: bool = False  # Score each column in full, not only those that may be the best.
    class_order: bool = False  # Also try categories in the order of their commonest classes.
    tie: float = 0.0  # Gains that differ by less than this times the node's weight are equal.
    min_rows: int = 1  # In a branch.
    min_weight: float = 0.0  # In a branch.
    min_share: float = 0.0  # C4.5: a side of a cut needs this part of the known weight...
    min_share_cap: float = 0.0  # ...but never more than this.
    slack: float = 0.0  # By how much a weight may fall short of a minimum.
    min_split_rows: int = 2
    row_units: int = 0  # With a numeric target, and only then: the weight of an unweighted row.


# A column's best test at a node. Gains are impurity times weight, in units.
CANDIDATE = np.dtype(
    [
        ("gain", "f8"),  # -inf where the column offers no test.
        ("split_info", "f8"),  # The entropy of the branches' weights, times the node's weight.
        ("cut", "i4"),  # How many entries come before a threshold, or runs are in the marked set.
        ("n_known", "i4"),  # Entries that are not missing.
        ("n_choices", "i4"),  # Cuts that were allowed, or runs of a category column.
        ("missing_first", "i4"),  # Whether missing values take the first branch of a cut.
    ]
)

NODE = np.dtype(
    [
        ("weight", "f8"),
        ("gain", "f8"),
        ("start", "i8"),  # The node's items, while its level is the current one.
        ("stop", "i8"),
        ("blended_from", "i8"),  # Its first item that is a part of a missing row, or NONE.
        ("parent", "i4"),
        ("first_child", "i4"),
        ("lower_row", "i4"),  # Rows that hold the values on each side of a threshold.
        ("upper_row", "i4"),  # NONE where the test is on missingness alone.
        # These five are as in Layout.
        ("column", "i4"),
        ("n_children", "i4"),
        ("missing", "i4"),
        ("unseen", "i4"),
        ("n_routes", "i4"),
        ("is_open", "?"),  # It may still be split.
        ("is_simple", "?"),  # Each item goes to exactly one of two children.
    ],
    align=True,
)
