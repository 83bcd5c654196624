"""Growing a shallow tree by looking ahead to how each test would turn out.

A greedy test is the best only if the tree ends just below it. Here each of a node's best few
columns is tried, the tree is finished greedily beneath it, and the column with the best finished
tree stays. One growth tries the k-th column at every node of a level at once.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from plaintree.learn.level_grower import Chooser, Level, LevelGrower, first_best
from plaintree.learn.records import NONE

_TRIES_AT_THE_ROOT = 24
_SEARCHES = 30  # How many levels may be searched in all the trials together.


class Scores(NamedTuple):
    of_tests: np.ndarray  # [column, node]. The highest is chosen, and one of -inf is never made.
    are_sure: np.ndarray  # Per node, whether some test gains enough to outlast pruning by itself.


Scorer = Callable[[LevelGrower, Level], Scores]


def greedy_choice(score: Scorer, grower: LevelGrower, level: Level) -> np.ndarray:
    return first_best(score(grower, level).of_tests, level.ties)


def choice_while_hopeful(score: Scorer, grower: LevelGrower) -> Chooser:
    """Greedy, but a path ends after a few tests in a row that pruning would not keep.

    Growing on through noise would take most of a large table's time. A node with more of the rows
    gets more tries, since tests that each gain nothing alone may still gain much together.
    """
    in_vain, total = np.zeros(1, int), grower.nodes["weight"][0]

    def choose(level: Level) -> np.ndarray:
        nonlocal in_vain
        scores, in_vain = score(grower, level), np.resize(in_vain, grower.n_nodes)
        in_vain[level.ids] = (in_vain[level.parents] + 1) * ~scores.are_sure
        is_hopeful = in_vain[level.ids] <= _TRIES_AT_THE_ROOT * np.sqrt(level.weights / total)
        return np.where(is_hopeful, first_best(scores.of_tests, level.ties), NONE)

    return choose


def columns_to_try(max_depth: int | None) -> int:
    """Deeper trees can afford fewer, and have less need."""
    return _SEARCHES // (max_depth * (max_depth - 1) // 2) if max_depth and max_depth > 1 else 0


def grow_with_rollouts(
    grower: LevelGrower,
    score: Scorer,
    losses_below: Callable[[LevelGrower], np.ndarray],
    max_depth: int,
) -> None:
    """`losses_below` gives, for each node of a grown tree, the loss of its pruned subtree."""
    for levels_left in range(max_depth - 1, 0, -1):
        if not (nodes := grower.open_nodes()).size:
            return
        scores = score(grower, grower.search(nodes)).of_tests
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
