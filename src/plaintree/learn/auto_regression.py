"""The default regressor. It is shaped as the default classifier is, with a forest's help."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from plaintree.learn.auto import FOREST_SLACK, LEAST_ROWS, Guided, is_quick_trial
from plaintree.learn.coded_rows import CodedRows
from plaintree.learn.guided.mean_shaping import (
    MeanShaper,
    chance_gains,
    means_of,
    power_sums,
    squared_errors,
)
from plaintree.learn.guided.rare_values import with_pools_as_unseen
from plaintree.learn.guided.real_rows import real_rows
from plaintree.learn.guided.settle import settled
from plaintree.learn.guided.shaping import Guide, Limits
from plaintree.learn.guided.synthetic import forest_advice
from plaintree.learn.moments import table_means
from plaintree.table.numeric_target import NumericTarget
from plaintree.table.target import Target
from plaintree.table.training import Table
from plaintree.threads import Workers
from plaintree.tree.layout import Layout
from plaintree.tree.means import Means
from plaintree.tree.model import Tree
from plaintree.tree.routing import Router

# So much of the target lies at each end, outside what counts as its bulk.
_TAIL_SHARE, _TAIL_ROWS = 0.02, 3
_FENCE = 2  # A value is huge if it is beyond the bulk by this many times the bulk's span.
_STANDARD_ERRORS = 3  # The farthest that synthetic rows can move a prediction.
_FEW_TESTS, _STEPS = 4, 2**32
_DOUBT = 9  # A gap in huge values between siblings counts once it is three standard errors.


@dataclass(frozen=True, kw_only=True)
class AutoRegression(Guided):
    @property
    def target_kind(self) -> Target:
        return NumericTarget()

    def free_trees(self, table: Table, sizes: Sequence[int]) -> list[Tree]:
        quick = is_quick_trial(table, sizes)
        with self.workers(200 * table.matrix.size) as workers:
            shared = _SharedRegression(self, table, workers, quick)
            return list(map(shared.tree, shared.shaper.layouts(self.max_leaf_nodes, sizes, quick)))


class _SharedRegression:
    """Tests are found with huge values cut down. What is cut off is shared out at the end."""

    def __init__(
        self, learner: AutoRegression, table: Table, workers: Workers, quick: bool
    ) -> None:
        self.learner, self.given, self.table = learner, table, table.with_weights_as_rows()[0]
        real, self.columns, self.pools, coded = real_rows(self.table, workers)
        weights = real.row_weights()
        limits = learner.limits(weights.sum(), min(LEAST_ROWS, int(weights.sum() // 10)))

        cut = real.labels.clip(*_fences(real))
        if _can_be_predicted(replace(real, labels=real.labels - cut), coded, limits, workers):
            cut = real.labels
        self.real, self.excess = real, real.labels - cut
        standard, self.std = _standardised(replace(real, labels=cut))
        self.shaper = plain = MeanShaper(Guide(standard, standard, coded=coded), limits, workers)
        if advice := forest_advice(standard, learner.generator(), workers, quick):
            errors = float((weights * (standard.labels - advice.forecasts) ** 2).sum())
            if errors <= FOREST_SLACK * plain.expected_errors:
                guide = Guide(standard, advice.rows, advice.real_share, errors, is_noisy=True)
                self.shaper = MeanShaper(guide, limits, workers)

    def tree(self, layout: Layout) -> Tree:
        layout = with_pools_as_unseen(layout, self.pools)
        layout = settled(layout, self.table, self.shaper.limits.least_weight, self.shaper.workers)
        means = table_means(layout, self.given, workers=self.shaper.workers)
        if self.shaper.guide.real_share < 1 or self.excess.any():
            means = replace(means, prediction=self._predictions(layout, means))
        return self.learner.tree(self.columns, self.table.target, layout, means)

    def _predictions(self, layout: Layout, means: Means) -> np.ndarray:
        """A node's mean moves towards that of its synthetic rows, as far as its own rows allow."""
        rows, n_real = self.shaper.table, len(self.real)
        leaves = Router(layout).stops(rows.matrix)
        mixed = power_sums(layout, leaves, rows.labels, rows.row_weights())
        real, excess = (
            power_sums(layout, leaves[:n_real], values, self.real.row_weights())
            for values in (rows.labels[:n_real], self.excess)
        )
        most = _STANDARD_ERRORS * means.std / np.sqrt(np.maximum(real[:, 0] - 1, 1))
        moves = (self.std * (means_of(mixed) - means_of(real))).clip(-most, most)
        moves += _trusted_means(layout, excess) - means_of(excess)
        moves[0] = 0
        return (means.mean + moves).clip(means.low[0], means.high[0])


def _standardised(table: Table) -> tuple[Table, float]:
    """With a mean of 0 and a variance of 1; and the standard deviation that it had."""
    span = float(np.ptp(table.labels)) or 1.0
    # Rounding makes them the same in whatever unit they came.
    steps = np.rint((table.labels - table.labels.min()) / span * _STEPS)
    steps -= np.average(steps, weights=table.weights)
    spread = float(np.sqrt(np.average(steps**2, weights=table.weights))) or 1.0
    return replace(table, labels=steps / spread), spread / _STEPS * span


def _can_be_predicted(
    excess: Table, coded: CodedRows | None, limits: Limits, workers: Workers
) -> bool:
    """Whether a few tests explain most of the huge values, which are then no accident."""
    if not excess.labels.any():
        return False
    rows = _standardised(excess)[0]
    shaper = MeanShaper(
        Guide(rows, rows, coded=coded), limits._replace(max_depth=_FEW_TESTS), workers
    )
    return shaper.expected_errors < shaper.goal.total / 2


def _trusted_means(layout: Layout, sums: np.ndarray) -> np.ndarray:
    """A node has its own mean as far as the rows prove it, and else its parent's."""
    errors, means = squared_errors(sums), means_of(sums)
    gains = layout.falls(errors)
    with np.errstate(all="ignore"):
        trust = np.where(gains > 0, 1 - _DOUBT * chance_gains(layout, sums) / gains, 0).clip(0)
    for level in layout.levels[1:]:
        above = layout.parent[level]
        means[level] = means[above] + trust[above] * (means[level] - means[above])
    return means


def _fences(rows: Table) -> tuple[float, float]:
    """The values beyond which a target is huge."""
    if rows.weights is None:
        values, below = np.sort(rows.labels), np.arange(1.0, len(rows) + 1)
    else:
        order = rows.labels.argsort()
        values, below = rows.labels[order], rows.weights[order].cumsum()
    tail = min(max(_TAIL_SHARE * below[-1], _TAIL_ROWS), below[-1] / 10)
    low, high = values[below.searchsorted([tail * (1 + 1e-9), (below[-1] - tail) * (1 - 1e-9)])]
    reach = _FENCE * (high - low) or np.inf
    return low - reach, high + reach
