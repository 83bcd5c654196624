"""How the default regressor grows its first drafts, and tells real tests from chance.

Its target has a mean of 0 and a variance of 1. A node's sums are of weight, of weight times the
target, and of weight times its square.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plaintree.kernel import kernel
from plaintree.learn.guided.naming import candidate_bits
from plaintree.learn.guided.refit import Losses
from plaintree.learn.guided.rollouts import Scores
from plaintree.learn.guided.shaping import Draft, Guide, Limits, Shaper
from plaintree.learn.level_grower import Level, LevelGrower
from plaintree.learn.tallies import GINI
from plaintree.learn.units import numeric_settings, units_of
from plaintree.table.training import Table
from plaintree.threads import Workers
from plaintree.tree.layout import Layout
from plaintree.tree.routing import Router

_LEAST_SHARE = 2e-5  # A leaf must explain at least this share of the target's variance.
_VARIANCES_PER_BIT = 1.4  # What one bit saves in squared error, under normal noise: 2 ln 2.


class SquaredError(NamedTuple):
    total: float
    price: float

    def node_losses(self, sums: np.ndarray) -> np.ndarray:
        return squared_errors(sums)

    def errors(self, sums: np.ndarray) -> np.ndarray:
        return squared_errors(sums)


def power_sums(
    layout: Layout, leaves: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    terms = weights, weights * values, weights * values**2
    return layout.sum_up(np.stack([np.bincount(leaves, t, len(layout)) for t in terms], axis=1))


def means_of(sums: np.ndarray) -> np.ndarray:
    return sums[:, 1] / np.maximum(sums[:, 0], 1e-300)


def squared_errors(sums: np.ndarray) -> np.ndarray:
    return np.maximum(sums[:, 2] - sums[:, 1] * means_of(sums), 0)


def chance_gains(layout: Layout, sums: np.ndarray) -> np.ndarray:
    """Per test, the squared error that noise alone would be expected to save.

    Each side's mean is as uncertain as its own rows make it (Welch, 1947). So a small side with one
    huge value in it proves nothing.
    """
    tests, gains = np.flatnonzero(~layout.is_leaf), np.zeros(len(layout))
    sides = layout.first_child[tests] + np.array([[0], [1]])
    weights, errors = np.maximum(sums[:, 0], 1e-300)[sides], squared_errors(sums)[sides]
    separate = (errors / weights * weights[::-1]).sum(axis=0)
    gains[tests] = np.maximum(separate, errors.sum(axis=0)) / weights.sum(axis=0)
    return gains


class MeanShaper(Shaper):
    size_prices = (0.019, 0.025)

    def __init__(self, guide: Guide, limits: Limits, workers: Workers) -> None:
        super().__init__(guide, limits, workers)
        total = float(self.table.row_weights().sum())
        self.goal = SquaredError(total, _LEAST_SHARE * total)

    def _starts(self) -> Iterator[Draft]:
        yield self._grown_by_gain

    @cached_property
    def _grown_by_gain(self) -> Draft:
        units, values, weights = units_of(self.table), self.table.labels, self.table.row_weights()
        row = units.per_weight
        least = self.limits.least_weight * row * (1 - 1e-9)
        settings = numeric_settings(GINI, len(self.table), units)
        settings = settings._replace(every_column=True, min_weight=least)

        def score(grower: LevelGrower, level: Level) -> Scores:
            """Gains, net of naming the test. Nodes with too little to explain are left."""
            sums = np.empty((len(level.ids), 3))
            rows = grower.nodes, grower.items.rows, values, weights
            self.workers.share(
                lambda own, _: _sum_powers(level.ids[own], *rows, sums[own]),
                grower.shares_of_threads(level.ids),
            )
            errors, found = squared_errors(sums), level.candidates
            bits = candidate_bits(found, grower.is_category, sums[:, 0])
            charges = bits * self.guide.real_share * _VARIANCES_PER_BIT * errors / sums[:, 0]
            gains = found["gain"] - charges * row / level.worth
            least = np.maximum(charges, self.goal.price - charges) * row / level.worth
            scores = np.where(errors > self.goal.price, gains, -np.inf)
            return Scores(scores, (scores > least).any(axis=0))

        grower = self._new_grower(units, settings)
        return self._grown(grower, score, self.limits.max_depth)

    def _sums(self, layout: Layout, table: Table) -> np.ndarray:
        leaves = Router(layout).stops(table.matrix, self.workers)
        return power_sums(layout, leaves, table.labels, table.row_weights())

    def _weights(self, sums: np.ndarray) -> np.ndarray:
        return sums[:, 0]

    def _row_losses(self, sums: np.ndarray) -> Losses:
        return Losses(np.empty((0, 0)), means_of(sums), np.ptp(self.table.labels) ** 2)

    def _impurities(self, draft: Draft) -> tuple[np.ndarray, np.ndarray]:
        layout, sums = draft
        bits = self._chance_bits(layout, sums[:, 0], 1)
        return squared_errors(sums), bits * _VARIANCES_PER_BIT * chance_gains(layout, sums)

    def _expected_errors(self, draft: Draft) -> np.ndarray:
        return squared_errors(draft.sums) + self._owed(draft)

    _expected_losses = _expected_errors


@kernel
def _sum_powers(
    ids: np.ndarray,
    nodes: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    """The sums of some of a grower's nodes."""
    for at in range(ids.size):
        weight, first, second = 0.0, 0.0, 0.0
        for item in range(np.uint64(nodes[ids[at]]["start"]), np.uint64(nodes[ids[at]]["stop"])):
            value, own = values[np.uint64(rows[item])], weights[np.uint64(rows[item])]
            weight, first, second = weight + own, first + own * value, second + own * value**2
        sums[at, 0], sums[at, 1], sums[at, 2] = weight, first, second
