"""The scikit-learn face of the learners, and the only part that imports scikit-learn."""

from plaintree.estimators.base import Classifier, Estimator, Regressor
from plaintree.estimators.classifiers import (
    C45Classifier,
    CARTClassifier,
    ID3Classifier,
    TreeClassifier,
)
from plaintree.estimators.regressors import CARTRegressor, TreeRegressor
from plaintree.learn.from_tree import learner_of
from plaintree.tree.model import Tree

__all__ = [
    "C45Classifier",
    "CARTClassifier",
    "CARTRegressor",
    "ID3Classifier",
    "TreeClassifier",
    "TreeRegressor",
]


def estimator_around(tree: Tree) -> Estimator:
    learner = learner_of(tree)
    kinds = [*Classifier.__subclasses__(), *Regressor.__subclasses__()]
    kind = next(one for one in kinds if one._learner_type is type(learner))
    estimator = kind(**vars(learner))
    estimator._adopt(tree, None)
    return estimator
