"""What the estimators share: scikit-learn's methods, around a `Learner` and its `Tree`."""

from dataclasses import fields
from typing import Any, ClassVar, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted, column_or_1d

from plaintree.assessing import evaluate
from plaintree.fitting import fit_from_python
from plaintree.fitting.job import Job
from plaintree.learn.learner import Learner
from plaintree.learn.pruning import weakest_links
from plaintree.tree.class_estimate import Estimate
from plaintree.tree.error_estimate import ErrorEstimate
from plaintree.tree.importance import column_importance
from plaintree.tree.model import NO_DEFAULT, Tree
from plaintree.tree.outcomes import labels_array


class Estimator(BaseEstimator):
    _learner_type: ClassVar[type[Learner]]
    n_jobs: int | None
    tree_: Tree

    def _learner(self, **changes: Any) -> Any:
        settings = {part.name: getattr(self, part.name) for part in fields(self._learner_type)}
        return self._learner_type(**settings | changes)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, memory: Any = None) -> Self:
        """Learn a tree, and keep it as `tree_`.

        Parameters
        ----------
        X : table
            A pandas, Polars or Arrow table, an array, a dict of columns or a list of dicts.
        y : column or str
            The target, or the name of its column. With a name, `X` may also be a path, a DuckDB
            relation or a Spark frame, of any length.
        sample_weight : column or str, optional
            A weight of 3 acts as three copies of the row. It is a name if `y` is.
        memory : str, optional
            A limit such as "2GB", where `y` is a name. A table that needs more is streamed.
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
        """The most tests on any path."""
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


class Classifier(ClassifierMixin, Estimator):
    def _adopt(self, tree: Tree, label_type: Any) -> None:
        super()._adopt(tree, label_type)
        self.classes_ = labels_array(tree.classes)
        if isinstance(label_type, np.dtype):
            self.classes_ = self.classes_.astype(label_type)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row of probabilities for each row of `X`, in the order of `classes_`."""
        return self._scoring(X).probabilities()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows that are predicted rightly."""
        return cast(Estimate, evaluate(self._fitted(), X, y, sample_weight)).accuracy

    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class Regressor(RegressorMixin, Estimator):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²: the share of the variance of `y` that the predictions explain."""
        return cast(ErrorEstimate, evaluate(self._fitted(), X, y, sample_weight)).r2


class Prunable(Estimator):
    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which the tree shrinks, and its leaves' `impurities` at each."""
        learner = self._learner(ccp_alpha=0.0)
        tree = fit_from_python(learner, X, y, sample_weight, Job())
        alphas, impurities = weakest_links(tree.layout, learner.node_costs(tree))
        return Bunch(ccp_alphas=alphas, impurities=impurities)
