"""The scikit-learn face of the learners, and the only module that imports scikit-learn."""

from dataclasses import fields
from typing import Any, ClassVar, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted, column_or_1d

from plaintree.assessing import evaluate
from plaintree.fitting import fit_from_python
from plaintree.fitting.job import Job
from plaintree.learn.auto import Auto
from plaintree.learn.auto_regression import AutoRegression
from plaintree.learn.c45 import C45
from plaintree.learn.cart import Cart, CartRegression
from plaintree.learn.from_tree import learner_of
from plaintree.learn.id3 import Id3
from plaintree.learn.learner import Learner
from plaintree.learn.pruning import weakest_links
from plaintree.table.declared import Categorical, Ordered
from plaintree.tree.class_estimate import Estimate
from plaintree.tree.error_estimate import ErrorEstimate
from plaintree.tree.importance import column_importance
from plaintree.tree.model import NO_DEFAULT, Tree
from plaintree.tree.outcomes import labels_array


class _Estimator(BaseEstimator):
    _learner_type: ClassVar[type[Learner]]
    n_jobs: int | None
    tree_: Tree

    def _learner(self, **changes: Any) -> Any:
        settings = {part.name: getattr(self, part.name) for part in fields(self._learner_type)}
        return self._learner_type(**settings | changes)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, memory: Any = None) -> Self:
        """Learn from a pandas, Polars or Arrow table, an array or a list of dicts.

        Where `y` is a column's name, `X` may also be a path, a DuckDB relation or a Spark frame,
        of any length. `sample_weight` is then a name too, and `memory` a limit such as "2GB".
        """
        if isinstance(y, np.ndarray) and y.ndim == 2 and y.shape[1] == 1:
            y = column_or_1d(y, warn=True)
        tree = fit_from_python(self._learner(), X, y, sample_weight, Job(memory))
        self._adopt(tree, getattr(y, "dtype", None))
        return self

    def _adopt(self, tree: Tree, label_type: Any) -> None:
        self.tree_, self.n_features_in_ = tree, len(tree.columns)
        names = [column.name for column in tree.columns]
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def _fitted(self) -> Tree:
        if not hasattr(self, "tree_"):
            check_is_fitted(self)
        return self.tree_

    def _scoring(self, X: Any) -> Any:
        return self._fitted().scoring(X, self.n_jobs)

    def predict(self, X: Any, default: Any = NO_DEFAULT) -> np.ndarray:
        """Each row's answer; or `default`, where a test has no branch for the row's category."""
        return self._scoring(X).predict(default, getattr(self, "classes_", None))

    def apply(self, X: Any) -> np.ndarray:
        """The number of the rule that each row ends at, as in `tree_.rules()`."""
        return self._scoring(X).rules()

    def decision_path(self, X: Any) -> Any:
        """A sparse [row, node] matrix of the nodes passed. Columns go by `Node.index`."""
        from scipy.sparse import csr_matrix

        nodes, layout = self._scoring(X).leaves(), self.tree_.layout
        ends = np.cumsum(layout.depths[nodes] + 1)
        passed, places = np.zeros(ends[-1:].sum(), np.intp), ends - 1
        while len(nodes):
            passed[places] = nodes
            nodes, places = layout.parent[nodes[nodes > 0]], places[nodes > 0] - 1
        return csr_matrix((np.ones_like(passed), passed, np.r_[0, ends]), (len(ends), len(layout)))

    def get_depth(self) -> int:
        return self._fitted().depth

    def get_n_leaves(self) -> int:
        return self._fitted().n_leaves

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the impurity that the tree removes."""
        return column_importance(self._fitted(), self._learner().impurity)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "tree_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "image/svg+xml": self.tree_._repr_svg_()}

    @property
    def _repr_html_(self) -> Any:
        if hasattr(self, "tree_"):  # Notebooks would prefer scikit-learn's HTML to the picture.
            raise AttributeError("_repr_html_")
        return super()._repr_html_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class _Classifier(ClassifierMixin, _Estimator):
    def _adopt(self, tree: Tree, label_type: Any) -> None:
        super()._adopt(tree, label_type)
        self.classes_ = labels_array(tree.classes)
        if isinstance(label_type, np.dtype):
            self.classes_ = self.classes_.astype(label_type)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._scoring(X).probabilities()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows that are predicted rightly."""
        return cast(Estimate, evaluate(self._fitted(), X, y, sample_weight)).accuracy

    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class _Regressor(RegressorMixin, _Estimator):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²: the share of the variance of `y` that the predictions explain."""
        return cast(ErrorEstimate, evaluate(self._fitted(), X, y, sample_weight)).r2


class _Prunable(_Estimator):
    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which the tree shrinks, and its leaves' `impurities` at each."""
        learner = self._learner(ccp_alpha=0.0)
        tree = fit_from_python(learner, X, y, sample_weight, Job())
        alphas, impurities = weakest_links(tree.layout, learner.node_costs(tree))
        return Bunch(ccp_alphas=alphas, impurities=impurities)


class TreeClassifier(_Classifier):
    """The most accurate small tree, with no tuning.

    `max_leaf_nodes` asks for the best tree within that size. `costs` is a dict of
    (actual, predicted): cost; other mistakes cost 1, and the prediction is the class of least
    expected cost. `objective="probability"` fits for good probabilities and ranking, not labels.
    `positive` is the class whose rate is shown.
    `categorical` lists numeric columns that are really codes.
    """

    _learner_type = Auto

    def __init__(
        self,
        *,
        max_leaf_nodes: int | None = None,
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        class_weight: Any = None,
        costs: Any = None,
        objective: str = "error",
        positive: Any = None,
        monotonic_cst: Any = None,
        first: Any = None,
        categorical: Categorical = None,
        ordered: Ordered = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.class_weight = class_weight
        self.costs = costs
        self.objective = objective
        self.positive = positive
        self.monotonic_cst = monotonic_cst
        self.first = first
        self.categorical = categorical
        self.ordered = ordered
        self.random_state = random_state
        self.n_jobs = n_jobs


class CARTClassifier(_Classifier, _Prunable):
    """The exact greedy binary tree.

    Parameters have scikit-learn's meanings and defaults; `random_state` is accepted and unused.
    `categorical` lists numeric columns that are really codes. `n_jobs=None` uses every core.
    """

    _learner_type = Cart

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        max_leaf_nodes: int | None = None,
        ccp_alpha: float = 0.0,
        class_weight: Any = None,
        positive: Any = None,
        monotonic_cst: Any = None,
        first: Any = None,
        categorical: Categorical = None,
        ordered: Ordered = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.min_impurity_decrease = min_impurity_decrease
        self.max_leaf_nodes = max_leaf_nodes
        self.ccp_alpha = ccp_alpha
        self.class_weight = class_weight
        self.positive = positive
        self.monotonic_cst = monotonic_cst
        self.first = first
        self.categorical = categorical
        self.ordered = ordered
        self.random_state = random_state
        self.n_jobs = n_jobs


class ID3Classifier(_Classifier):
    """Quinlan's ID3: a branch per value, by information gain. Every column is categorical.

    It warns of columns that look continuous, unless they are listed in `categorical`.
    """

    _learner_type = Id3

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        positive: Any = None,
        categorical: Categorical = None,
        ordered: Ordered = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_depth = max_depth
        self.positive = positive
        self.categorical = categorical
        self.ordered = ordered
        self.n_jobs = n_jobs


class C45Classifier(_Classifier):
    """Quinlan's C4.5, with the same trees as Weka's J48.

    `confidence` (J48's -C) is lower for heavier pruning, `min_samples_leaf` (-M) is the weight
    that at least two branches of a test must have, and `prune=False` is -U.
    """

    _learner_type = C45

    def __init__(
        self,
        *,
        confidence: float = 0.25,
        min_samples_leaf: int = 2,
        prune: bool = True,
        positive: Any = None,
        categorical: Categorical = None,
        ordered: Ordered = None,
        n_jobs: int | None = None,
    ) -> None:
        self.confidence = confidence
        self.min_samples_leaf = min_samples_leaf
        self.prune = prune
        self.positive = positive
        self.categorical = categorical
        self.ordered = ordered
        self.n_jobs = n_jobs


class TreeRegressor(_Regressor):
    """The most accurate small regression tree, with no tuning.

    `max_leaf_nodes` asks for the best tree within that size. `categorical` lists numeric columns
    that are really codes.
    """

    _learner_type = AutoRegression

    def __init__(
        self,
        *,
        max_leaf_nodes: int | None = None,
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        monotonic_cst: Any = None,
        first: Any = None,
        categorical: Categorical = None,
        ordered: Ordered = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.monotonic_cst = monotonic_cst
        self.first = first
        self.categorical = categorical
        self.ordered = ordered
        self.random_state = random_state
        self.n_jobs = n_jobs


class CARTRegressor(_Regressor, _Prunable):
    """The exact greedy binary regression tree.

    `criterion` is "squared_error" or "poisson". For rates, give counts divided by exposure as `y`,
    and the exposure as `sample_weight`. Other parameters are as in `CARTClassifier`.
    """

    _learner_type = CartRegression

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        max_leaf_nodes: int | None = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        first: Any = None,
        categorical: Categorical = None,
        ordered: Ordered = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.min_impurity_decrease = min_impurity_decrease
        self.max_leaf_nodes = max_leaf_nodes
        self.ccp_alpha = ccp_alpha
        self.monotonic_cst = monotonic_cst
        self.first = first
        self.categorical = categorical
        self.ordered = ordered
        self.random_state = random_state
        self.n_jobs = n_jobs


def estimator_around(tree: Tree) -> _Estimator:
    learner = learner_of(tree)
    kinds = [*_Classifier.__subclasses__(), *_Regressor.__subclasses__()]
    kind = next(one for one in kinds if one._learner_type is type(learner))
    estimator = kind(**vars(learner))
    estimator._adopt(tree, None)
    return estimator
