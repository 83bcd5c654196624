"""The default learner's error and size on real sets, beside its peers' on the same folds.

python benchmarks/quality.py [classification | ranking | depth | regression]
"""

import math
import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from common import load_set, require_shared, seconds
from pycontree import ConTree
from rich.console import Console
from rich.progress import track
from shared_data import regression_sets, shared
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, RepeatedKFold, RepeatedStratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from plaintree import TreeClassifier, TreeRegressor

FOLDS = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
CONTREE_SECONDS = 5
PEERS = {"c50": "C5.0", "j48": "J48", "rpart-cv": "rpart", "sklearn-cv": "scikit-learn"}
REGRESSION_PEERS = {
    "rpart-cv": "rpart",
    "sklearn-cv": "scikit-learn",
    "m5p-r": "M5P",
    "ctree": "ctree",
}


def set_names():
    names = pd.read_csv(shared("reference", "peer-quality.csv"))["dataset"].unique()
    return track(names, "Fitting", console=Console(stderr=True))


def scores(model, X, y, loss=np.not_equal):
    """Mean loss per test row, and mean leaves."""
    folds = []
    for train, test in FOLDS.split(X, y):
        fitted = model.fit(X.iloc[train], y.iloc[train])
        leaves = getattr(fitted, "best_estimator_", fitted).get_n_leaves()
        folds.append((loss(y.iloc[test].to_numpy(), fitted.predict(X.iloc[test])).mean(), leaves))
    return np.mean(folds, axis=0)


def measure(name):
    X, y = load_set(name)
    one_hot = pd.get_dummies(X)
    error, leaves = scores(TreeClassifier(), X, y)
    theirs = DecisionTreeClassifier(max_leaf_nodes=8, random_state=0)
    return {
        "error": error,
        "leaves": leaves,
        "error at 8 leaves": scores(TreeClassifier(max_leaf_nodes=8), X, y)[0],
        "scikit-learn's": scores(theirs, one_hot, y)[0],
        "rows": len(y),
        "fit seconds": seconds(lambda: TreeClassifier().fit(X, y), 1),
        "forest's": seconds(lambda: RandomForestClassifier().fit(one_hot, y), 1),
    }


def credit_costs():
    def cost(actual, predicted):
        return (actual != predicted) * np.where(actual == "bad", 5, 1)

    X, y = load_set("credit-g")
    ours = scores(TreeClassifier(costs={("bad", "good"): 5}), X, y, cost)
    tuned = GridSearchCV(
        DecisionTreeClassifier(class_weight={"bad": 5, "good": 1}, random_state=0),
        {"max_leaf_nodes": [2, 3, 4, 6, 8, 12, 16, 24, 32, 64]},
        scoring=lambda model, X, y: -cost(y.to_numpy(), model.predict(X)).mean(),
    )
    return ours[0], scores(tuned, pd.get_dummies(X), y, cost)[0]


def classification():
    peers = pd.read_csv(shared("reference", "peer-quality.csv"))
    ours = pd.DataFrame({name: measure(name) for name in set_names()}).T
    print(ours.round(3).to_string(), end="\n\n")
    print("| Learner | Error % | Leaves |\n| --- | --- | --- |")
    results = {title: peers[peers["peer"] == peer] for peer, title in PEERS.items()}
    for title, sets in {"plaintree": ours, **results}.items():
        leaves = np.exp(np.log(sets.leaves).mean())
        print(f"| {title} | {100 * sets.error.mean():.2f} | {leaves:.1f} |")
    at_eight = ours[["error at 8 leaves", "scikit-learn's"]].mean()
    print("\nAt 8 leaves: {:.2%} error, against scikit-learn's {:.2%}.".format(*at_eight))
    print("credit-g, cost per row: {:.3f}, against scikit-learn's {:.3f}.".format(*credit_costs()))


def ranking():
    """On the two-class sets of 250 rows or more, with 12 leaves of 2% of the rows, and 5."""
    lines = []
    for name in set_names():
        X, y = load_set(name)
        if y.nunique() > 2 or len(y) < 250:
            continue
        y = y == y.iloc[0]
        for train, test in FOLDS.split(X, y):
            limits = {"max_leaf_nodes": 12, "min_samples_leaf": max(5, math.ceil(len(train) / 50))}
            theirs = DecisionTreeClassifier(criterion="entropy", random_state=0, **limits)
            for title, model, table in (
                ("plaintree", TreeClassifier(objective="probability", **limits), X),
                ("scikit-learn", theirs, pd.get_dummies(X)),
            ):
                model.fit(table.iloc[train], y.iloc[train])
                scored = y.iloc[test], model.predict_proba(table.iloc[test])[:, 1]
                auc, brier = 100 * roc_auc_score(*scored), brier_score_loss(*scored)
                lines.append((title, auc, brier, model.get_n_leaves()))
    table = pd.DataFrame(lines, columns=["learner", "AUC", "Brier", "leaves"])
    print(table.groupby("learner").mean().round(4).to_string())


def contree_error(X, y):
    """NaN unless it proves each fold's tree optimal in time. It takes only complete numbers."""
    cells, labels, errors = pd.get_dummies(X).astype(float), pd.factorize(y)[0], []
    for train, test in FOLDS.split(X, y):
        filled = cells.fillna(cells.iloc[train].median().fillna(0)).to_numpy()
        model, start = ConTree(max_depth=3, time_limit=CONTREE_SECONDS), time.perf_counter()
        model.fit(filled[train], labels[train])
        if time.perf_counter() - start >= CONTREE_SECONDS:
            return np.nan
        errors.append((model.predict(filled[test]) != labels[test]).mean())
    return np.mean(errors)


def depth():
    lines = {}
    for name in set_names():
        X, y = load_set(name)
        ours, one_hot = TreeClassifier(max_depth=3), pd.get_dummies(X)
        lines[name] = {
            "plaintree": 100 * scores(ours, X, y)[0],
            "ConTree": 100 * contree_error(X, y),
            "scikit-learn": 100
            * scores(DecisionTreeClassifier(max_depth=3, random_state=0), one_hot, y)[0],
            "time against the forest": seconds(partial(ours.fit, X, y), 1)
            / seconds(partial(RandomForestClassifier().fit, one_hot, y), 1),
        }
    table = pd.DataFrame(lines).T
    table.loc["mean of those that ConTree finished"], table.loc["mean"] = (
        table.dropna().mean(),
        table.mean(skipna=False),
    )
    print(table.round(2).to_string())


def measure_regression(X, y):
    """Error is the squared error as a percentage of that of predicting the training mean."""
    folds, one_hot = [], pd.get_dummies(X)
    for train, test in RepeatedKFold(n_splits=5, n_repeats=2, random_state=0).split(X):
        models = [TreeRegressor(max_leaf_nodes=n).fit(X.iloc[train], y[train]) for n in (None, 8)]
        guesses = [*(model.predict(X.iloc[test]) for model in models), y[train].mean()]
        error, at_eight, whole = (((y[test] - guess) ** 2).mean() for guess in guesses)
        folds.append((100 * error / whole, models[0].get_n_leaves(), 100 * at_eight / whole))
    return dict(zip(["error", "leaves", "at 8"], np.mean(folds, axis=0), strict=True)) | {
        "rows": len(y),
        "fit seconds": seconds(lambda: TreeRegressor().fit(X, y), 1),
        "forest's": seconds(lambda: RandomForestRegressor().fit(one_hot, y), 1),
    }


def regression():
    peers = pd.read_csv(shared("reference", "peer-regression.csv"))
    sets = track(list(regression_sets()), "Fitting", console=Console(stderr=True))
    ours = pd.DataFrame({name: measure_regression(X, y) for name, X, y in sets}).T
    print(ours.round(3).to_string(), end="\n\n")
    print("| Learner | Error % | Leaves |\n| --- | --- | --- |")
    results = {title: peers[peers["peer"] == peer] for peer, title in REGRESSION_PEERS.items()}
    for title, sets in {"plaintree": ours, **results}.items():
        print(f"| {title} | {sets.error.mean():.1f} | {np.exp(np.log(sets.leaves).mean()):.1f} |")
    theirs = peers[peers["peer"] == "sklearn-8"].error.mean()
    print(f"\nAt 8 leaves: {ours['at 8'].mean():.1f}, against scikit-learn's {theirs:.1f}.")


if __name__ == "__main__":
    require_shared()
    warnings.filterwarnings("ignore", "The least populated class|Left out|Merged spellings")
    for task in (classification, ranking, depth, regression):
        if sys.argv[1:] in ([], [task.__name__]):
            task()
