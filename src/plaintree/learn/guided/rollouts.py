"""Growing a shallow tree by looking ahead to how each test would turn out.

A greedy test is the best only if the tree ends just below it. Here each of a node's best few
columns is tried, the tree is finished greedily beneath it, and the column with the best finished
tree stays. One growth tries the k-th column at every node of a level at once.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from plaintree.learn.grower import Grower, Level, first_best
from plaintree.learn.records import NONE

_SEARCHES = 30  # How many levels may be searched in all the trials together.

Scorer = Callable[[Grower, Level], np.ndarray]  # [column, node]. A test of -inf is never made.


def greedy_choice(score: Scorer, grower: Grower, level: Level) -> np.ndarray:
    return first_best(score(grower, level), level.ties)


def columns_to_try(max_depth: int | None) -> int:
    """Deeper trees can afford fewer, and have less need."""
    return _SEARCHES // (max_depth * (max_depth - 1) // 2) if max_depth and max_depth > 1 else 0


def grow_with_rollouts(
    grower: Grower, score: Scorer, losses_below: Callable[[Grower], np.ndarray], max_depth: int
) -> None:
    """`losses_below` gives, for each node of a grown tree, the loss of its pruned subtree."""
    for levels_left in range(max_depth - 1, 0, -1):
        if not (nodes := grower.open_nodes()).size:
            return
        scores = score(grower, grower.search(nodes))
        ranked = np.argsort(-scores, axis=0, kind="stable")[: columns_to_try(max_depth)]
        ranked[np.take_along_axis(scores, ranked, axis=0) == -np.inf] = NONE
        losses = np.full(ranked.shape, np.inf)
        for rank in np.flatnonzero((ranked != NONE).any(axis=1)):
            trial = grower.copy()
            trial.divide(ranked[rank])
            trial.grow(partial(greedy_choice, score, trial), levels_left)
            losses[rank] = np.where(ranked[rank] == NONE, np.inf, losses_below(trial)[nodes])
        best = (losses <= losses.min(axis=0) * (1 + 1e-9)).argmax(axis=0)
        grower.divide(ranked[best, np.arange(len(nodes))])
    grower.grow(partial(greedy_choice, score, grower), 1)
