"""How many leaves are worth their reading, and which of them only luck gave."""

from typing import Protocol

import numpy as np

from plaintree.learn.pruning import Subtrees, worth_keeping
from plaintree.tree.layout import Layout

# A tree is near the forest if it makes at most this multiple of the forest's errors.
_NEAR_THE_FOREST = 1.05
_SPARE = 0.07  # The share of a tree's gain that may go with its luck, for a simpler tree.
_USUAL_LUCK, _RARE_LUCK = 0.5, 1.0  # As shares of the most that a test could save by chance.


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


def is_near_forest(layout: Layout, real: np.ndarray, forest_errors: float, goal: Aim) -> bool:
    """Whether the tree does about as well on its own rows as the forest did on unseen ones.

    If it does not, the forest has found something real that this tree lacks.
    """
    return goal.errors(real[layout.is_leaf]).sum() <= _NEAR_THE_FOREST * forest_errors


def without_luck(
    layout: Layout,
    real: np.ndarray,
    guided_losses: np.ndarray,
    impurities_and_chance: tuple[np.ndarray, np.ndarray],
    forest_errors: float,
    goal: Aim,
    size_prices: tuple[float, float],
) -> Layout:
    """Prune at the highest of the prices at which the `real` rows' sums lose only their luck.

    That is so while the tree still errs about as little on its own rows as the forest did on rows
    that it had not seen, and while the tests that go gained little more than chance would have.
    """
    losses = (goal.node_losses(real) + guided_losses) / 2
    impurities, chance = impurities_and_chance
    gains = layout.falls(impurities)
    whole = gains[~layout.is_leaf].sum()
    subtrees = Subtrees(layout, losses, len(layout))
    for size_price in np.geomspace(*size_prices, 8)[:0:-1]:
        splits = subtrees.splits(best_size(subtrees.costs, goal, size_price)[0])
        smaller, kept = layout.pruned(splits)
        going = ~(layout.is_leaf | splits)
        is_luck = gains[going].sum() <= min(chance[going].sum() + _SPARE * whole, whole / 2)
        if is_luck and is_near_forest(smaller, real[kept], forest_errors, goal):
            return smaller
    return layout


def on_proven_columns(layout: Layout, impurities: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """The splits to keep. A forest passes on some of the noise in a column that means nothing.

    So unless a column's tests beat chance on the real rows between them, each must do so, with
    all that is beneath it.
    """
    gains = layout.falls(impurities)
    beyond_usual = np.bincount(layout.column + 1, np.maximum(gains - _USUAL_LUCK * chance, 0))
    is_proven = beyond_usual[layout.column + 1] > (_RARE_LUCK - _USUAL_LUCK) * chance
    for level in layout.levels[1:]:
        is_proven[level] &= is_proven[layout.parent[level]]
    return worth_keeping(layout, impurities, np.where(is_proven, 0, _RARE_LUCK * chance))
