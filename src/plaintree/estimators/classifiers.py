"""The estimators that predict a class. scikit-learn reads their parameters from `__init__`."""

from typing import Any

from plaintree.estimators.base import Classifier, Prunable
from plaintree.learn.auto import Auto
from plaintree.learn.c45 import C45
from plaintree.learn.cart import Cart
from plaintree.learn.id3 import Id3
from plaintree.table.declared import Categorical, Ordered


class TreeClassifier(Classifier):
    """The most accurate small classification tree, with no tuning.

    Text, blanks and dates need no preparation. After `fit`, `tree_` is the `Tree`.

    Parameters
    ----------
    max_leaf_nodes : int, optional
        Asks for the best tree of at most so many leaves. By default, the learner chooses a size.
    max_depth : int, optional
        At most so many tests on any path.
    min_samples_leaf : int or float, default 1
        The fewest rows in a leaf, or their least share of all rows.
    class_weight : dict or "balanced", optional
        What each class's rows weigh.
    costs : dict, optional
        `{(actual, predicted): cost}`. Other mistakes cost 1, and a leaf gives the cheapest answer.
    objective : "error" or "probability", default "error"
        Whether to fit for good labels, or for good probabilities and ranking.
    positive : label, optional
        The class whose rate is shown. By default it is the rarer of two.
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
    >>> model = TreeClassifier().fit(X, ["no"] * 4 + ["yes"] * 4)
    >>> model.predict({"age": [24, 58]}).tolist()
    ['no', 'yes']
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


class CARTClassifier(Classifier, Prunable):
    """The exact greedy binary tree, in place of scikit-learn's `DecisionTreeClassifier`.

    Parameters
    ----------
    criterion : "gini", "entropy" or "log_loss", default "gini"
        The impurity that each test lowers most.
    max_depth : int, optional
        At most so many tests on any path.
    max_leaf_nodes : int, optional
        At most so many leaves.
    min_samples_leaf : int or float, default 1
        The fewest rows in a leaf, or their least share of all rows.
    min_samples_split, min_weight_fraction_leaf, min_impurity_decrease, ccp_alpha
        As in scikit-learn, with its defaults.
    class_weight : dict or "balanced", optional
        What each class's rows weigh.
    positive : label, optional
        The class whose rate is shown. By default it is the rarer of two.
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
    >>> model = CARTClassifier(max_depth=3).fit(X, ["no"] * 4 + ["yes"] * 4)
    >>> model.predict({"age": [24, 58]}).tolist()
    ['no', 'yes']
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


class ID3Classifier(Classifier):
    """Quinlan's ID3: a branch for each value, by information gain, with no pruning.

    Every column is categorical. It warns of one that looks continuous, unless that is listed in
    `categorical`.

    Parameters
    ----------
    max_depth : int, optional
        At most so many tests on any path.
    positive : label, optional
        The class whose rate is shown. By default it is the rarer of two.
    categorical : list, optional
        Columns whose values are codes, though they may look like numbers.
    ordered : dict, optional
        Columns' levels, lowest first, such as `{"size": ["low", "mid", "high"]}`.
    n_jobs : int, optional
        Threads to use. By default, every core.

    Examples
    --------
    >>> X = {"sky": ["clear", "rain", "cloudy"]}
    >>> ID3Classifier().fit(X, ["out", "in", "out"]).tree_.to_dict()
    {'sky': {'clear': 'out', 'cloudy': 'out', 'rain': 'in'}}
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


class C45Classifier(Classifier):
    """Quinlan's C4.5, with the same trees as Weka's J48.

    Parameters
    ----------
    confidence : float, default 0.25
        Lower prunes more. It is J48's -C.
    min_samples_leaf : int, default 2
        The weight that at least two branches of a test must have. It is J48's -M.
    prune : bool, default True
        False is J48's -U.
    positive : label, optional
        The class whose rate is shown. By default it is the rarer of two.
    categorical : list, optional
        Columns whose values are codes, though they may look like numbers.
    ordered : dict, optional
        Columns' levels, lowest first, such as `{"size": ["low", "mid", "high"]}`.
    n_jobs : int, optional
        Threads to use. By default, every core.

    Examples
    --------
    >>> X = {"age": [22, 25, 31, 38, 45, 52, 60, 67]}
    >>> model = C45Classifier().fit(X, ["no"] * 4 + ["yes"] * 4)
    >>> model.predict({"age": [24, 58]}).tolist()
    ['no', 'yes']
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
