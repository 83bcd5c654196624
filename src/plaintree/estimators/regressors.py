"""The estimators that predict a number."""

from typing import Any

from plaintree.estimators.base import Prunable, Regressor
from plaintree.learn.auto_regression import AutoRegression
from plaintree.learn.cart import CartRegression
from plaintree.table.declared import Categorical, Ordered


class TreeRegressor(Regressor):
    """The most accurate small regression tree, with no tuning.

    Text, blanks and dates need no preparation. After `fit`, `tree_` is the `Tree`.

    Parameters
    ----------
    max_leaf_nodes : int, optional
        Asks for the best tree of at most so many leaves. By default, the learner chooses a size.
    max_depth : int, optional
        At most so many tests on any path.
    min_samples_leaf : int or float, default 1
        The fewest rows in a leaf, or their least share of all rows.
    monotonic_cst : dict, optional
        1 or -1 by column: the answer never falls, or never rises, as that column rises.
    first : list, optional
        Tests to force at the top, such as `["region", ("age", 25)]`.
    categorical : list, optional
        Columns whose values are codes, though they may look like numbers.
    ordered : dict, optional
        Columns' levels, lowest first, such as `{"size": ["low", "mid", "high"]}`.
    random_state : int, default 0
        Seeds the forest that guides the tree.
    n_jobs : int, optional
        Threads to use. By default, every core.

    Examples
    --------
    >>> X = {"age": [22, 25, 31, 38, 45, 52, 60, 67]}
    >>> model = TreeRegressor().fit(X, [10.0] * 4 + [30.0] * 4)
    >>> model.predict({"age": [24, 58]}).tolist()
    [10.0, 30.0]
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


class CARTRegressor(Regressor, Prunable):
    """The exact greedy regression tree, in place of scikit-learn's `DecisionTreeRegressor`.

    Parameters
    ----------
    criterion : "squared_error" or "poisson", default "squared_error"
        For Poisson rates, give counts over exposure as `y`, and the exposure as `sample_weight`.
    max_depth : int, optional
        At most so many tests on any path.
    max_leaf_nodes : int, optional
        At most so many leaves.
    min_samples_leaf : int or float, default 1
        The fewest rows in a leaf, or their least share of all rows.
    min_samples_split, min_weight_fraction_leaf, min_impurity_decrease, ccp_alpha
        As in scikit-learn, with its defaults.
    monotonic_cst : dict, optional
        1 or -1 by column: the answer never falls, or never rises, as that column rises.
    first : list, optional
        Tests to force at the top, such as `["region", ("age", 25)]`.
    categorical : list, optional
        Columns whose values are codes, though they may look like numbers.
    ordered : dict, optional
        Columns' levels, lowest first, such as `{"size": ["low", "mid", "high"]}`.
    random_state
        Accepted and unused: of tied columns, the first wins.
    n_jobs : int, optional
        Threads to use. By default, every core.

    Examples
    --------
    >>> X = {"age": [22, 25, 31, 38, 45, 52, 60, 67]}
    >>> model = CARTRegressor(max_depth=3).fit(X, [10.0] * 4 + [30.0] * 4)
    >>> model.predict({"age": [24, 58]}).tolist()
    [10.0, 30.0]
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
