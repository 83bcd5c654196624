"""The learner of a tree that came without one, as far as the tree records it."""

from typing import Any

import numpy as np

from plaintree.learn.auto import Auto
from plaintree.learn.auto_regression import AutoRegression
from plaintree.learn.c45 import C45
from plaintree.learn.cart import Cart, CartRegression
from plaintree.learn.id3 import Id3
from plaintree.learn.learner import Learner
from plaintree.tree.model import Tree

_CLASSIFIERS: dict[str, type[Learner]] = {"auto": Auto, "cart": Cart, "id3": Id3, "c45": C45}


def learner_of(tree: Tree) -> Learner:
    """A tree does not record limits on its size, so this learner has none."""
    turn = -1 if tree.outcomes.positive == 0 else 1
    settings: dict[str, Any] = {
        "ordered": {
            one.name: one.categories for one in tree.columns if one.ordered and one.categories
        },
        "monotonic_cst": {one.name: turn * one.direction for one in tree.columns if one.direction},
    }
    if tree.means:
        kind: type[Learner] = AutoRegression if tree.algorithm == "auto" else CartRegression
        return kind(**{name: value for name, value in settings.items() if value})
    outcomes, classes = tree.by_class, tree.classes
    if outcomes.class_weights is not None:
        settings["class_weight"] = dict(zip(classes, outcomes.class_weights.tolist(), strict=True))
    if outcomes.costs is not None:
        settings["costs"] = {
            (classes[actual], classes[said]): float(cost)
            for (actual, said), cost in np.ndenumerate(outcomes.costs)
            if cost != (actual != said)
        }
    settings["objective"] = outcomes.objective if outcomes.objective != "error" else None
    settings = {name: value for name, value in settings.items() if value}
    if outcomes.named_positive is not None:
        settings["positive"] = tree.positive
    return _CLASSIFIERS[tree.algorithm](**settings)
