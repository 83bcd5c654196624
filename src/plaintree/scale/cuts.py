"""A node's best test on each column, from tallies instead of rows.

Cuts between bins are scored exactly. A bin that holds several values hides more cuts, and stays
*in doubt* while a bound on their gain says that one of them could win or tie.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from plaintree.learn.best_subset import divide_categories
from plaintree.learn.bins import Bins
from plaintree.learn.records import SearchSettings
from plaintree.learn.tallies import CRITERION_NAMES, POISSON
from plaintree.learn.units import ties
from plaintree.scale.range_counts import Spans
from plaintree.table.impurity import CRITERIA, total_impurity


@dataclass(frozen=True)
class Test:
    gain: float
    tallies: np.ndarray  # [branch, tally]
    missing: int | None  # The branch of blanks, if the node has any.
    lower: float = math.nan  # The values on each side of a threshold.
    upper: float = math.nan
    codes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    branches: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))


class Doubts(NamedTuple):
    """Ranges of values, one per entry, that may hide the best cut."""

    column: np.ndarray
    low: np.ndarray
    high: np.ndarray
    before: np.ndarray  # The tally of all lower values.
    n_rows: np.ndarray
    bound: np.ndarray

    def take(self, chosen: np.ndarray) -> "Doubts":
        return Doubts(*(part[chosen] for part in self))


def joined(parts: list[Doubts]) -> Doubts:
    return Doubts(*map(np.concatenate, zip(*parts, strict=True)))


class NodeSearch:
    def __init__(
        self,
        settings: SearchSettings,
        n_classes: int,
        directions: list[int],
        bins: Bins,
        tallies: np.ndarray,
        extremes: np.ndarray,
    ) -> None:
        """From the node's part of a histogram."""
        self.settings, self.n_classes, self.directions = settings, n_classes, directions
        self.total = tallies[bins.of(0)].sum(axis=0)
        self.tie = float(ties(self._weights(self.total), settings))
        self.blanks = tallies[bins.starts + bins.sizes - 1]
        self.tests: dict[int, Test] = {}
        self.best = -math.inf
        nothing = np.empty(0)
        doubts = [Doubts(nothing.astype(int), nothing, nothing, tallies[:0], nothing, nothing)]
        for column, is_category in enumerate(bins.is_category.tolist()):
            own = tallies[bins.of(column)]
            filled = np.flatnonzero(self._rows(own if is_category else own[:-1]))
            if is_category:
                self._divide_categories(column, filled, own[filled])
            elif len(filled):
                low, high = extremes[bins.of(column)][filled].T
                before = own[filled].cumsum(axis=0) - own[filled]
                if self.blanks[column].any():
                    known = self.total - self.blanks[column]
                    self._try_cuts(column, known[None], high[-1:], np.array([np.nan]), [1])
                spans = Spans(np.zeros_like(filled), low, high, own[filled])
                doubts.append(self._examine(column, spans, before))
        self._keep_live(doubts)

    def resolve(self, looked_at: np.ndarray, spans: Spans) -> None:
        """Take in the parts of some doubts. A span's owner is its position in `looked_at`."""
        old = self.doubts.take(looked_at)
        doubts = [self.doubts.take(np.delete(np.arange(len(self.doubts.low)), looked_at))]
        # These sums may overflow, but the subtraction below undoes that.
        before = spans.tallies.cumsum(axis=0) - spans.tallies
        firsts = np.searchsorted(spans.owner, np.arange(len(looked_at)))
        before += (old.before - before[firsts])[spans.owner]
        columns = old.column[spans.owner]
        for column in np.unique(old.column).tolist():
            own = slice(*np.searchsorted(columns, [column, column + 1]))
            doubts.append(self._examine(column, Spans(*(part[own] for part in spans)), before[own]))
        self._keep_live(doubts)

    def gains(self) -> list[float]:
        """Per column. Those that cannot win may be understated."""
        columns = range(len(self.blanks))
        return [self.tests[at].gain if at in self.tests else -math.inf for at in columns]

    def _rows(self, tallies: np.ndarray) -> np.ndarray:
        return np.einsum("...i->...", tallies[..., : self.n_classes])

    def _weights(self, tallies: np.ndarray) -> np.ndarray:
        return tallies[..., -self.n_classes :]

    def _keep_live(self, parts: list[Doubts]) -> None:
        doubts = joined(parts)
        live = (doubts.bound > -np.inf) & (doubts.bound >= self.best - 3 * self.tie)
        doubts = doubts.take(live)
        self.doubts = doubts.take(np.lexsort((doubts.low, doubts.column)))

    def _examine(self, column: int, spans: Spans, before: np.ndarray) -> Doubts:
        """Score the cuts between neighbouring spans, and bound those inside each."""
        branches = [1, 0] if self.blanks[column].any() else [1]
        cuts = 1 + np.flatnonzero(spans.owner[1:] == spans.owner[:-1])
        self._try_cuts(column, before[cuts], spans.high[cuts - 1], spans.low[cuts], branches)
        wide = np.flatnonzero(spans.low < spans.high)
        before, inside = before[wide], spans.tallies[wide]
        bound, n_rows = np.full(len(wide), -np.inf), self._rows(inside)
        for missing in branches:
            left = before if missing else before + self.blanks[column]
            allowed = self._allows(left, left + inside) & self._may_obey(column, left, inside)
            bound = np.where(allowed, np.maximum(bound, self._bound(left, inside)), bound)
        low, high = spans.low[wide], spans.high[wide]
        doubts = Doubts(np.full(len(wide), column), low, high, before, n_rows, bound)
        return doubts.take(bound >= self.best - 3 * self.tie)

    def _allows(self, fewest: np.ndarray, most: np.ndarray) -> np.ndarray:
        """Whether a tally between these two may take the first branch."""
        smaller = np.stack([most, self.total - fewest])
        heavy = self._weights(smaller).sum(axis=-1) >= self.settings.min_weight
        if self.settings.criterion == POISSON:
            heavy &= smaller[..., -1] > 0
        return (heavy & (self._rows(smaller) >= self.settings.min_rows)).all(axis=0)

    def _may_obey(self, column: int, left: np.ndarray, more: np.ndarray) -> np.ndarray | bool:
        """Whether a first branch of `left` and some of `more` can suit the column's direction."""
        if not (direction := self.directions[column]):
            return True
        own = self._weights(left) + self._weights(more) * [direction > 0, direction < 0]
        total = self._weights(self.total)
        expected = float(total[1]) * own.sum(axis=1)
        return direction * (expected - own[:, 1].astype(float) * total.sum()) >= 0

    def _try_cuts(
        self, column: int, before: np.ndarray, lower: np.ndarray, upper: np.ndarray, branches: list
    ) -> None:
        """Of equal cuts the lowest wins, and then the one that sends blanks down branch 1."""
        blanks = self.blanks[column]
        for missing in branches if len(before) else ():
            left = before if missing else before + blanks
            weights = self._weights(left).T
            gains = self._class_gains(weights, weights.sum(axis=0)).sum(axis=0)
            obeys = self._may_obey(column, left, np.zeros_like(left)) | np.isnan(upper)
            gains[~(self._allows(left, left) & obeys)] = -np.inf
            at = int((gains >= gains.max() - self.tie).argmax())
            held = self.tests.get(column)
            margin = -self.tie if held and lower[at] < held.lower else self.tie
            if gains[at] > (held.gain + margin if held else -np.inf):
                tallies = np.stack([left[at], self.total - left[at]])
                side = missing if blanks.any() else None
                self._hold(column, Test(gains[at], tallies, side, lower[at], upper[at]))

    def _hold(self, column: int, test: Test) -> None:
        self.tests[column], self.best = test, max(self.best, test.gain)

    def _class_gains(self, own: np.ndarray, left: np.ndarray) -> np.ndarray:
        """[class, cut]: each class's term of the gain, if `own` of the weight `left` is its own.

        A term measures how far the class is from its usual share, and is convex in both arguments.
        """
        totals = self._weights(self.total)[:, None]
        shares, right = totals / totals.sum(), totals.sum() - left
        poisson = self.settings.criterion == POISSON
        departure = CRITERIA[
            "entropy" if poisson else CRITERION_NAMES[self.settings.criterion]
        ].departure
        terms = departure(own, shares * left, left) + departure(totals - own, shares * right, right)
        return terms[1:] * math.log(2) if poisson else terms  # Poisson's is the amounts', in nats.

    def _bound(self, before: np.ndarray, inside: np.ndarray) -> np.ndarray:
        """A convex term is greatest with all or none of its class, and all or none of the rest."""
        own, more = self._weights(before).T, self._weights(inside).T
        left, rest = own.sum(axis=0), more.sum(axis=0) - more
        corners = [
            self._class_gains(own + a * more, left + a * more + b * rest)
            for a in (0, 1)
            for b in (0, 1)
        ]
        return np.max(corners, axis=0).sum(axis=0)

    def _divide_categories(self, column: int, codes: np.ndarray, runs: np.ndarray) -> None:
        """`runs` has the tally of each code at the node, and last that of any blanks."""
        if len(runs) < 2:
            return
        settings, weights = self.settings, self._weights(runs)
        branches: np.ndarray
        if settings.many_way:
            branches, tallies = np.arange(len(runs)), runs
            gain = float(total_impurity(weights.sum(axis=0), "entropy"))
            gain -= float(total_impurity(weights, "entropy").sum())
        else:
            sides = divide_categories(weights, self._rows(runs), settings, self.tie)
            if sides is None:
                return
            branches = sides
            tallies = np.stack([runs[~branches].sum(axis=0), runs[branches].sum(axis=0)])
            left = self._weights(tallies[:1]).T
            gain = float(self._class_gains(left, left.sum(axis=0)).sum())
        n_known = len(runs) - bool(self.blanks[column].any())
        missing = int(branches[-1]) if n_known < len(runs) else None
        codes, branches = (part[:n_known].astype(np.int32) for part in (codes, branches))
        self._hold(column, Test(gain, tallies, missing, codes=codes, branches=branches))
