"""More rows than the table has: blends of similar rows, labelled by a forest.

A deep node has too few real rows to choose its test well. Synthetic rows give it plenty, and carry
what a whole forest has learned.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plaintree.learn.guided.distinct import distinct_rows
from plaintree.learn.guided.forest import Forest, coarse_codes
from plaintree.table.training import Table
from plaintree.threads import Workers

_ROWS = 10_000  # Synthetic rows, for a table of up to _WIDTH columns.
_WIDTH = 20
_MOST_CELLS = 20_000_000
_TREES, _QUICK_TREES = 128, 24
_BAG = 0.7  # The share of the rows that each tree learns from.
_EVIDENCE = 4.5  # Nats by which the forest must beat knowing nothing. Chance seldom does.
_NEIGHBOURHOODS = 8  # Trees whose order of rows says which are alike...
_NEAR = 20  # ...namely those within this many places.
_BORROWED = 0.5  # The share of a synthetic row's cells that come from a neighbour.
_DRAWS = 4  # A synthetic row's weight is dealt among the classes in this many equal parts.
_EARLY_SHARES = (0, 0.5, 1)  # How far to trust the votes of nodes above the leaves.
_SHARPNESSES = (0.4, 0.7, 1, 1.4, 2, 3)
_BOLDNESS = 2  # Real rows bring their own doubt to the mix, so synthetic ones can be surer.
_REAL = 0.4  # The real rows' share of the weight, at least.
_REAL_IF_SHALLOW = 0.55  # A shallow tree has no nodes with few of them.
_FORESTS = 2  # A numeric target gets so many, each learning what the last one missed.

# Grows a forest on the real rows, with these labels. Gives its votes on them and the made rows.
Voter = Callable[[Table], np.ndarray]


class Advice(NamedTuple):
    rows: Table  # Real and synthetic, with the real table's total weight.
    real_share: float  # The real rows' part of that weight.
    forecasts: np.ndarray  # Per real row, class shares or a number, by trees that had not seen it.


def forest_advice(
    real: Table,
    rng: np.random.Generator,
    workers: Workers,
    quick: bool = False,
    is_shallow: bool = False,
) -> Advice | None:
    """None for a large table, or if the forest has learned next to nothing."""
    n_real, n_made = len(real), _rows_to_make(real)
    if not n_made:
        return None
    real.check_room(n_real + n_made, "rows for the forest to label", "CART needs less.")
    n_trees = _QUICK_TREES if quick else _TREES
    sources, vote = _made_rows(real, n_made, n_trees, rng, workers)
    real_share = max(_REAL_IF_SHALLOW if is_shallow else _REAL, n_real / (n_real + n_made))
    made_weight = (1 - real_share) * real.row_weights().sum() / n_made
    is_numeric = real.target.task == "regression"
    forecasts = _boosted_numbers(real, vote) if is_numeric else _calibrated(vote(real), real)
    if forecasts is None:
        return None
    if is_numeric:
        mixed = _mixed(real, real_share, sources, forecasts[n_real:], np.full(n_made, made_weight))
        return Advice(mixed, real_share, forecasts[:n_real])
    parts = np.floor(forecasts[n_real:].cumsum(axis=1) * _DRAWS + rng.random((n_made, 1)))
    parts = np.diff(parts, axis=1, prepend=0)
    rows, labels = parts.nonzero()
    weights = parts[rows, labels] * (made_weight / _DRAWS)
    mixed = _mixed(real, real_share, sources.take(rows, axis=1), labels.astype(np.int32), weights)
    return Advice(distinct_rows(mixed), real_share, forecasts[:n_real])


def _made_rows(
    real: Table, n_made: int, n_trees: int, rng: np.random.Generator, workers: Workers
) -> tuple[np.ndarray, Voter]:
    """Where each [column, row] is taken from among the real cells, and a way to label the rows."""
    (n_real, width), total = real.matrix.shape, real.row_weights().sum()
    codes, forest = coarse_codes(real), Forest(real, rng, workers)
    evenly = (np.arange(n_made) + rng.random()) * (total / n_made)
    bases = real.row_weights().cumsum().searchsorted(evenly).clip(max=n_real - 1)
    lots = rng.random((width, n_made), np.float32)
    sources = bases + (lots < _BORROWED) * (_neighbours(bases, forest, codes, rng) - bases)
    sources += np.arange(width)[:, None] * n_real
    codes = np.concatenate([codes, codes.take(sources)], axis=1)

    # A tree votes only on rows that it has not learned, or it would pass on their noise.
    left_out = rng.random((n_trees, n_real), np.float32) > _BAG
    left_out[np.arange(n_trees), rng.integers(n_real, size=n_trees)] = False
    asked = left_out.take(np.concatenate([np.arange(n_real), bases]), axis=1)
    weights = real.row_weights()
    one_copy = 1.0 if (weights == np.rint(weights)).all() else weights  # Other copies stay in.
    lists = [mask.nonzero()[0].astype(np.uint32) for mask in asked]
    bags = weights - left_out * one_copy
    return sources, lambda taught: Forest(taught, rng, workers).vote(codes, bags, lists)


def _mixed(
    real: Table, real_share: float, sources: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> Table:
    cells = np.ascontiguousarray(real.matrix.T)
    return replace(
        real,
        matrix=np.concatenate([cells, cells.take(sources)], axis=1).T,
        labels=np.concatenate([real.labels, labels]),
        weights=np.concatenate([real.row_weights() * real_share, weights]),
    )


def _rows_to_make(real: Table) -> int:
    n_real, width = real.matrix.shape
    wanted = _ROWS * min(1, math.sqrt(_WIDTH / width))
    wanted = min(wanted, 200 * n_real, _MOST_CELLS / max(width, 4 * real.target.width))
    return int(wanted) if n_real < 5 * wanted else 0  # A large table speaks for itself.


def _neighbours(
    rows: np.ndarray, forest: Forest, codes: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each row, one that is like it in the columns that matter."""
    n_real = codes.shape[1]
    orders = np.tile(np.arange(n_real, dtype=np.uint32), (_NEIGHBOURHOODS, 1))
    forest.vote(codes, np.tile(forest.table.row_weights(), (_NEIGHBOURHOODS, 1)), list(orders))
    trees = rng.integers(_NEIGHBOURHOODS, size=len(rows))
    places = orders.argsort(axis=1)[trees, rows]
    steps = rng.integers(1, _NEAR + 1, len(rows)) * rng.choice([-1, 1], len(rows))
    steps[(places + steps < 0) | (places + steps >= n_real)] *= -1
    return orders[trees, (places + steps).clip(0, n_real - 1)]


def _calibrated(votes: np.ndarray, real: Table) -> np.ndarray | None:
    """Class shares for every row, blended and sharpened as suits the real rows best.

    There are none if the forest has learned next to nothing.
    """
    prior = real.class_totals() / real.row_weights().sum() + 1e-30
    n_real, weights = len(real), real.row_weights()

    def lift(votes: np.ndarray, early: float) -> np.ndarray:
        blend = (1 - early) * votes[:, 0] + early * votes[:, 1]
        return np.log((blend / prior + 1) / (blend.sum(axis=1, keepdims=True) + 1))

    def shares(lift: np.ndarray, sharpness: float) -> np.ndarray:
        odds = prior * np.exp(sharpness * lift)
        return odds / odds.sum(axis=1, keepdims=True)

    def likelihood(lift: np.ndarray, sharpness: float) -> float:
        right = shares(lift, sharpness)[np.arange(n_real), real.labels]
        return float((weights * np.log(right + 1e-9)).sum())

    lifts = {early: lift(votes[:n_real], early) for early in _EARLY_SHARES}
    best, early, sharpness = max(
        (likelihood(lifts[early], sharpness), early, sharpness)
        for early in lifts
        for sharpness in _SHARPNESSES
    )
    if best < likelihood(lifts[early], 0) + _EVIDENCE:
        return None
    made = shares(lift(votes[n_real:], early), _BOLDNESS * sharpness)
    return np.concatenate([shares(lifts[early], sharpness), made])


def _boosted_numbers(real: Table, vote: Voter) -> np.ndarray | None:
    """Numbers for every row, from forests that each learn what those before them missed.

    There are none if the first has learned next to nothing.
    """
    n_real, weights, forecasts = len(real), real.row_weights(), []
    mean = float(np.average(real.labels, weights=weights))
    missed = real.labels - mean
    for _ in range(_FORESTS):
        if not (span := np.ptp(missed)):
            break
        votes = vote(replace(real, labels=(missed - missed.min()) / span))
        usual = -missed.min() / span  # It counts as one more vote, since a row may have none.
        shares = (votes[..., 1] + usual) / (votes.sum(axis=2) + 1)
        leaves, early = (shares - usual).T * span
        blends = [(1 - part) * leaves + part * early for part in _EARLY_SHARES]
        blends = [blend * _slope(blend[:n_real], missed, weights) for blend in blends]
        errors = [(weights * (missed - blend[:n_real]) ** 2).sum() for blend in blends]
        if min(errors) > (weights * missed**2).sum() * math.exp(-2 * _EVIDENCE / weights.sum()):
            break
        best = blends[int(np.argmin(errors))]
        forecasts.append(best)
        missed = missed - best[:n_real]
    if not forecasts:
        return None
    return (mean + np.sum(forecasts, axis=0)).clip(real.labels.min(), real.labels.max())


def _slope(forecast: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
    spread = max(float((weights * forecast**2).sum()), 1e-300)
    return min(max(float((weights * forecast * truth).sum()) / spread, 0.0), _BOLDNESS)
