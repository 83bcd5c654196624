"""How far each column on a row's path moved its answer."""

from typing import NamedTuple

import numpy as np

from plaintree.tree.model import Tree
from plaintree.tree.routing import Reach

_ROUNDING = 1e-14


class Changes(NamedTuple):
    """An entry for each row and each column on its path: row by row, the largest first."""

    rows: np.ndarray
    columns: np.ndarray
    amounts: np.ndarray
    leaves: np.ndarray  # The row's heaviest leaf whose rule tests that column.


def changes_of(tree: Tree, reach: Reach, labels: np.ndarray) -> Changes:
    """Of the prediction, or the probability of the class of interest, or else of the row's label.

    `reach` has each row's leaves together, heaviest first. A row's changes add up to its answer
    less the root's.
    """
    layout, positive, width = tree.layout, tree.outcomes.positive, len(tree.columns)
    answers = tree.means.prediction[:, None] if tree.means else tree.probabilities
    followed = labels[reach.rows] if positive is None else np.full(len(reach.rows), positive)
    entries, nodes = np.arange(len(reach.rows)), reach.nodes.astype(np.intp)
    steps = [(entries[:0], entries[:0], np.empty(0))]
    while (below_root := nodes > 0).any():
        entries, nodes = entries[below_root], nodes[below_root]
        above, which = layout.parent[nodes], followed[entries]
        moved = reach.shares[entries] * (answers[nodes, which] - answers[above, which])
        steps.append((entries, layout.column[above], moved))
        nodes = above
    entries, columns, moved = map(np.concatenate, zip(*steps, strict=True))
    keys, place = np.unique(reach.rows[entries] * width + columns, return_inverse=True)
    heaviest = np.full(len(keys), len(reach.rows))
    np.minimum.at(heaviest, place, entries)
    (rows, columns), amounts = np.divmod(keys, width), np.bincount(place, moved, len(keys))
    # A blend's changes can cancel out, and would leave only rounding error.
    amounts[np.abs(amounts) < _ROUNDING * np.abs(answers).max()] = 0
    order = np.lexsort((-np.abs(amounts), rows))
    return Changes(rows[order], columns[order], amounts[order], reach.nodes[heaviest[order]])
