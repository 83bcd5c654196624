"""C4.5, building the same trees as Weka's J48. docs/algorithms.md gives the rules in words.

The constants are part of that definition: changing one changes the trees.
"""

from dataclasses import dataclass

import numpy as np

from plaintree.kernel import kernel
from plaintree.learn.c45_pruning import collapse, prune, with_every_branch
from plaintree.learn.counting import NodeSums, blended_sums
from plaintree.learn.grower import Grower
from plaintree.learn.learner import Classifying, is_amount, is_count
from plaintree.learn.level_grower import Chooser, Level
from plaintree.learn.records import FLAG_BITS, NEW_VALUE, NONE, LevelArrays, SearchSettings
from plaintree.learn.thresholds import between
from plaintree.learn.units import Units, to_units
from plaintree.table.target import Target
from plaintree.table.training import Table
from plaintree.threads import Workers
from plaintree.tree.layout import Layout
from plaintree.tree.model import Tree
from plaintree.tree.outcomes import CLASS_TIE, Outcomes, earliest_best

EPSILON = CLASS_TIE  # Closer scores and weights are equal.
# No cut falls between closer values, in a column whose values are mostly further apart.
_GAP = 1e-5
_MANY_VALUED = 0.3  # Values per row, from which a column is left out of the average gain.
_NEAR_AVERAGE = 0.001


@dataclass(frozen=True, kw_only=True)
class C45(Classifying):
    algorithm = "c45"
    many_way = doubts_many_values = True

    confidence: float = 0.25
    min_samples_leaf: int = 2
    prune: bool = True

    def __post_init__(self) -> None:
        self.require(
            "confidence", "above 0 and at most 0.5", lambda c: is_amount(c) and 0 < c <= 0.5
        )
        self.require("min_samples_leaf", "a whole number from 1 up", lambda n: is_count(n, 1))
        self.require("prune", "True or False", lambda flag: isinstance(flag, bool | np.bool_))

    def fit(self, table: Table) -> Tree:
        table, row_weight = table.with_weights_as_rows()
        divisible = bool(np.isnan(table.matrix.min()))
        units = to_units(table.weights, len(table), divisible)
        with self.workers(table.matrix.size) as workers:
            grower = _GapGrower(table, units, self._settings(table, units), workers)
            grower.grow(_chooser(table, units))
        layout = grower.layout(grower.place_on_values)
        layout = collapse(layout, grower.totals[: len(layout)] / units.per_weight)
        layout = with_every_branch(layout, table)
        layout, weights = prune(layout, table, self.confidence if self.prune else None)
        sums = NodeSums(weights, weights)
        if table.weights is not None:
            sums = blended_sums(layout, table, weights * row_weight)
        return self.tree(grower.columns(), table.target, layout, sums)

    def outcomes(
        self, target: Target, layout: Layout, sums: NodeSums, row_weight: float
    ) -> Outcomes:
        return Outcomes.observed(target.classes, layout, *sums, tie=EPSILON)

    def class_settings(self, units: Units) -> SearchSettings:
        return super().class_settings(units)._replace(blend=True)

    def _settings(self, table: Table, units: Units) -> SearchSettings:
        return SearchSettings(
            many_way=True,
            blend=True,
            every_column=True,
            tie=EPSILON,
            min_weight=float(self.min_samples_leaf * units.per_weight),
            min_share=0.1 / int(np.count_nonzero(table.class_totals())),
            min_share_cap=25 * units.per_weight,
            slack=EPSILON * units.per_weight,
        )


def _chooser(table: Table, units: Units) -> Chooser:
    """The best gain ratio among the columns of at least average gain."""
    is_number = np.array([[not column.is_unordered] for column in table.columns])
    n_values = np.array([[len(column.categories)] for column in table.columns])
    averaged = is_number | (_MANY_VALUED * units.total / units.per_weight - n_values > EPSILON)
    if not averaged.any():
        averaged[:] = True

    def choose(level: Level) -> np.ndarray:
        found = level.candidates
        naming_cost = np.log2(np.maximum(found["n_choices"], 1)) * is_number * units.per_weight
        gain = (found["gain"] - naming_cost) / level.weights
        offered = np.where(is_number, gain >= EPSILON, gain > -np.inf)
        gain[~offered] = 0.0
        n_averaged = (offered & averaged).sum(axis=0)
        average = (gain * averaged).sum(axis=0) / np.maximum(n_averaged, 1)
        eligible = offered & (gain >= average - _NEAR_AVERAGE) & (n_averaged > 0)
        eligible &= found["split_info"] >= EPSILON * units.per_weight
        ratio = np.zeros(gain.shape)
        np.divide(gain * level.weights, found["split_info"], out=ratio, where=eligible)
        best = earliest_best(ratio.T, EPSILON).astype(np.intp)
        return np.where(ratio.max(axis=0) > EPSILON, best, NONE)

    return choose


class _GapGrower(Grower):
    """Knows each numeric column's values, for C4.5's rules on where a cut may fall."""

    def __init__(
        self, table: Table, units: Units, settings: SearchSettings, workers: Workers
    ) -> None:
        super().__init__(table, units, settings, workers)
        self._distinct: dict[int, np.ndarray] = {}
        self._crowded: dict[int, np.ndarray] = {}  # Whole columns in which the gap hides cuts.
        for at in np.flatnonzero(~self.is_category).tolist():
            entries = self.entries[at]
            rows = entries[(entries & NEW_VALUE).astype(bool)] >> FLAG_BITS
            values = self._distinct[at] = table.matrix[rows, at].astype(float)
            values = values[~np.isnan(values)]
            n_apart = np.count_nonzero(values[:-1] + _GAP < values[1:])
            if n_apart < len(values) - 1 <= 2 * n_apart:
                self._crowded[at] = table.matrix[:, at].astype(float)

    def search_columns(self, columns: range, level: LevelArrays, worker: int) -> None:
        if self._crowded.keys().isdisjoint(columns):
            return super().search_columns(columns, level, worker)
        slots, spare = level.slots.copy(), level.slots[len(self.is_category) + worker]
        for at in columns:
            if at in self._crowded:
                own, out, slots[at] = self.entries[slots[at]], self.entries[spare], spare
                _hide_cuts(
                    own, self._crowded[at], self.items.rows, self.nodes, level.open_nodes, out
                )
            super().search_columns(range(at, at + 1), level._replace(slots=slots), worker)
        return None

    def place_on_values(
        self, columns: np.ndarray, lower: np.ndarray, upper: np.ndarray
    ) -> np.ndarray:
        """The largest training value that is not above the midpoint."""
        with np.errstate(all="ignore"):
            middle = np.where(
                np.isfinite(lower + upper), (lower + upper) / 2, lower / 2 + upper / 2
            )
        thresholds = np.where(middle < upper, middle, lower)
        for at in np.unique(columns).tolist():
            values, cuts = self._distinct[at], columns == at
            thresholds[cuts] = values[values.searchsorted(thresholds[cuts], "right") - 1]
        infinite = np.isinf(thresholds)
        thresholds[infinite] = between(lower[infinite], upper[infinite], np.zeros(infinite.sum()))
        return thresholds


@kernel
def _hide_cuts(
    entries: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    nodes: np.ndarray,
    open_nodes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Copy the entries, joining runs that lie within the gap of each other."""
    for at in range(open_nodes.size):
        node, previous = nodes[open_nodes[at]], np.nan
        for place in range(node["start"], node["stop"]):
            value = values[rows[entries[place] >> FLAG_BITS]]
            out[place] = entries[place] & ~np.int64(previous + _GAP >= value)
            previous = value
