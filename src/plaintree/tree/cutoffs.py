"""Checking a cut-off, and choosing the one that finds enough of the class of interest."""

import math
from numbers import Real
from typing import Any

import numpy as np

from plaintree.errors import InputError
from plaintree.tree import wording
from plaintree.tree.outcomes import reaches
from plaintree.tree.ranking import by_probability


def _is_share(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) <= 1


def check_cutoff(cutoff: Any) -> None:
    if not _is_share(cutoff):
        raise InputError(f"A cut-off is a probability from 0 to 1, such as 0.2, not {cutoff!r}.")


def check_recall(recall: Any) -> None:
    if not (_is_share(recall) and recall):
        raise InputError(f"A recall is above 0 and at most 1, such as 0.9, not {recall!r}.")


def check_has_positive(classes: tuple[Any, ...], named: int | None, what: str) -> None:
    if len(classes) < 2:
        kind = "has only one class" if classes else "predicts a number"
        raise InputError(f"{what} needs two or more classes, and this tree {kind}.")
    if named is None and len(classes) > 2:
        shown = ", ".join(map(repr, classes[:12])) + ", ..." * (len(classes) > 12)
        raise InputError(f"{what} needs a class of interest. Name one as `positive`, from {shown}.")


def cutoff_for(
    recall: float, levels: np.ndarray, positive: int, leaves: np.ndarray, hits: np.ndarray
) -> float:
    """The highest cut-off that reaches the recall, on the held-out `levels` and in the tree.

    The folds' trees have other leaves than this one, whose probabilities are `leaves` and whose
    training weight in the class is `hits`. So a cut-off must suit both.
    """
    held, held_hits, _ = by_probability(levels, positive)
    order = np.argsort(-leaves)
    choices = np.unique(np.r_[held, leaves])[::-1]
    choices = choices[~reaches(np.array(leaves.min()), choices)]  # Lower ones label every row.

    def recalls(falling: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.r_[0, weights.cumsum() / weights.sum()][
            (-falling).searchsorted(-choices, "right")
        ]

    reached = np.minimum(recalls(held, held_hits), recalls(leaves[order], hits[order]))
    enough = np.flatnonzero(reached >= recall - 1e-12)
    if not len(enough):
        possible = sorted({math.floor(share * 1000) / 1000 for share in reached.tolist()} - {0})
        offer = (
            f"The highest that can be had short of that: {', '.join(map(str, possible[:-4:-1]))}. "
        )
        raise InputError(
            f"A recall of {wording.percent(recall)} takes labelling every row as the class of "
            f"interest. {offer * bool(possible)}A tree with objective='probability' or more leaves "
            "has finer steps."
        )
    highest = float(choices[enough[0]])
    below = float(np.r_[choices, leaves.min()][enough[0] + 1])
    shortest = (math.floor(highest * 10**digits) / 10**digits for digits in range(1, 17))
    return next((cutoff for cutoff in shortest if below < cutoff * (1 - 1e-9) <= highest), highest)
