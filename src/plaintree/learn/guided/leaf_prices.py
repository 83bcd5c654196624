"""How many leaves are worth their reading, and which of them only luck gave."""

from typing import Protocol

import numpy as np

from plaintree.learn.pruning import Subtrees, worth_keeping
from plaintree.tree.layout import Layout

_NEAR_THE_FOREST = 1.2  # A tree's errors on its own rows, as a multiple of the forest's on others.
_LUCK = 4  # The most that luck saves per leaf, in mean losses per row times the log of the rows.
_USUAL_LUCK, _RARE_LUCK = 0.3, 0.8  # As shares of the most that a test could save by chance.


class Aim(Protocol):
    @property
    def total(self) -> float:
        """The rows' weight."""

    @property
    def price(self) -> float:
        """The least that a leaf must save."""

    def errors(self, sums: np.ndarray) -> np.ndarray:
        """Per node, the plain total of mistakes or squared errors."""

    def node_losses(self, sums: np.ndarray) -> np.ndarray:
        """Per node, what is minimised."""


def best_size(losses: np.ndarray, goal: Aim, size_price: float) -> tuple[int, float]:
    """From the least loss with 1, 2, ... leaves. Also gives the root of that size's loss per row.

    That root must fall by `size_price` for e times the leaves.
    """
    sizes = np.arange(1, len(losses) + 1)
    root_losses = np.sqrt((losses + goal.price * sizes) / goal.total)
    best = int((root_losses + size_price * np.log(sizes)).argmin())
    return best + 1, root_losses[best]


def without_luck(
    layout: Layout,
    real: np.ndarray,
    guided_losses: np.ndarray,
    forest_errors: float,
    goal: Aim,
    size_prices: tuple[float, float],
) -> Layout:
    """Prune at the highest of the prices at which the `real` rows' sums lose only their luck.

    That is so while the tree still errs about as little on its own rows as the forest did on rows
    that it had not seen, and while the leaves that go had saved no more than noise could.
    """
    errors, losses = goal.errors(real), goal.node_losses(real)
    subtrees, loss = (
        Subtrees(layout, (losses + guided_losses) / 2, len(layout)),
        losses[layout.is_leaf].sum(),
    )
    luck_per_leaf = _LUCK * np.log(goal.total) * loss / goal.total
    for size_price in np.geomspace(*size_prices, 8)[:0:-1]:
        size = best_size(subtrees.costs, goal, size_price)[0]
        smaller, kept = layout.pruned(subtrees.splits(size))
        leaves = kept[smaller.is_leaf]
        is_luck = losses[leaves].sum() - loss <= luck_per_leaf * (len(subtrees.costs) - size)
        if is_luck and errors[leaves].sum() <= _NEAR_THE_FOREST * forest_errors:
            return smaller
    return layout


def on_proven_columns(layout: Layout, impurities: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """The splits to keep. A forest passes on some of the noise in a column that means nothing.

    So a column's tests must each beat chance on the real rows, unless they do so between them.
    """
    gains = impurities - np.bincount(layout.parent[1:], impurities[1:], len(layout))
    beyond_usual = np.bincount(layout.column + 1, np.maximum(gains - _USUAL_LUCK * chance, 0))
    is_proven = beyond_usual[layout.column + 1] > (_RARE_LUCK - _USUAL_LUCK) * chance
    return worth_keeping(layout, impurities, np.where(is_proven, 0, _RARE_LUCK * chance))
