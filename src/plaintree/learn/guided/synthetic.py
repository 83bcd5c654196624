"""More rows than the table has: blends of similar rows, labelled by a forest.

A deep node has too few real rows to choose its test well. Synthetic rows give it plenty, and carry
what a whole forest has learned.
"""

import math
from dataclasses import replace

import numpy as np

from plaintree.learn.guided.distinct import distinct_rows
from plaintree.learn.guided.forest import Forest, coarse_codes
from plaintree.table.training import Table
from plaintree.threads import Crew

_ROWS = 10_000  # Synthetic rows, for a table of up to _WIDTH columns.
_WIDTH = 20
_SMALL_TABLE = 1_000  # Tables with fewer rows gain the most, and can afford three times as many.
_MOST_CELLS = 20_000_000
_TREES = 64
_BAG = 0.7  # The share of the rows that each tree learns from.
_NEIGHBOURHOODS = 8  # Trees whose order of rows says which are alike...
_NEAR = 20  # ...namely those within this many places.
_BORROWED = 0.35  # The share of a synthetic row's cells that come from a neighbour.
_DRAWS = 8  # A synthetic row's weight is dealt among the classes in this many equal parts.
_SHARPNESSES = np.array([0, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3])
_BOLDNESS = 1.5
_REAL = 0.5


def with_synthetic_rows(real: Table, rng: np.random.Generator, crew: Crew) -> tuple[Table, float]:
    """Real and synthetic rows with the table's total weight, and the real ones' share of it."""
    n_real, width = real.matrix.shape
    total, n_made = real.row_weights().sum(), _rows_to_make(real)
    if not n_made:
        return real, 1.0
    codes, forest = coarse_codes(real), Forest(real, rng, crew)
    evenly = (np.arange(n_made) + rng.random()) * (total / n_made)
    bases = real.row_weights().cumsum().searchsorted(evenly).clip(max=n_real - 1)
    borrowed = rng.random((width, n_made), np.float32) < _BORROWED
    sources = np.where(borrowed, _neighbours(bases, forest, codes, rng), bases)
    sources += np.arange(width)[:, None] * n_real
    codes = np.concatenate([codes, codes.take(sources)], axis=1)

    # A tree votes only on rows that it has not learned, or it would pass on their noise.
    left_out = rng.random((_TREES, n_real), np.float32) > _BAG
    left_out[np.arange(_TREES), rng.integers(n_real, size=_TREES)] = False
    asked = left_out.take(np.concatenate([np.arange(n_real), bases]), axis=1)
    weights = real.row_weights()
    one_copy = 1.0 if (weights == np.rint(weights)).all() else weights  # Other copies stay in.
    lists = [mask.nonzero()[0].astype(np.uint32) for mask in asked]
    shares = _calibrated(forest.vote(codes, weights - left_out * one_copy, lists), real)
    if shares is None:
        return real, 1.0

    parts = np.floor(shares.cumsum(axis=1) * _DRAWS + rng.random((n_made, 1)))
    parts = np.diff(parts, axis=1, prepend=0)
    rows, labels = parts.nonzero()
    cells = np.ascontiguousarray(real.matrix.T)
    real_share = max(_REAL, n_real / (n_real + n_made))
    made_weights = parts[rows, labels] * ((1 - real_share) * total / n_made / _DRAWS)
    mixed = replace(
        real,
        matrix=np.concatenate([cells, cells.take(sources.take(rows, axis=1))], axis=1).T,
        labels=np.concatenate([real.labels, labels.astype(np.int32)]),
        weights=np.concatenate([real.row_weights() * real_share, made_weights]),
    )
    return distinct_rows(mixed), real_share


def _rows_to_make(real: Table) -> int:
    n_real, width = real.matrix.shape
    wanted = _ROWS * min(1, math.sqrt(_WIDTH / width))
    if real.row_weights().sum() < _SMALL_TABLE:
        wanted = max(wanted, 3 * _ROWS * min(1, _WIDTH / width))
    wanted = min(wanted, 200 * n_real, _MOST_CELLS / max(width, 4 * len(real.classes)))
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
    """Class shares for the synthetic rows, as sharp as the votes on the real rows justify.

    There are none if the forest has learned next to nothing.
    """
    prior = real.class_totals() / real.row_weights().sum() + 1e-300
    lift = np.log((votes / prior + 1) / (votes.sum(axis=1, keepdims=True) + 1))

    def shares(lift: np.ndarray, sharpness: float) -> np.ndarray:
        scores = np.log(prior) + sharpness * lift
        scores = np.exp(scores - scores.max(axis=1, keepdims=True))
        return scores / scores.sum(axis=1, keepdims=True)

    def likelihood(sharpness: float) -> float:
        right = shares(lift[: len(real)], sharpness)[np.arange(len(real)), real.labels]
        return float((real.row_weights() * np.log(right + 1e-9)).sum())

    sharpness = max(_SHARPNESSES, key=likelihood)
    # Real rows bring their own doubt to the mix, so the synthetic ones can be bolder.
    return shares(lift[len(real) :], _BOLDNESS * sharpness) if sharpness else None
