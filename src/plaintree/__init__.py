"""Learn one decision tree that a person can read, check and deploy.

    import plaintree

    tree = plaintree.assess(plaintree.TreeClassifier(), "loans.csv", "repaid")
    print(tree, tree.findings)
    tree.save("model.json")

`TreeClassifier` and `TreeRegressor` need no tuning. `assess` fits one and measures it, and gives a
`Tree`, which predicts, explains, draws and exports itself.

Names are imported on first use, so that opening a saved tree loads neither Numba nor scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.4.0"

if TYPE_CHECKING:
    from plaintree.assessing import assess, evaluate, size_table
    from plaintree.editing.editor import Editor
    from plaintree.editing.placing import steps
    from plaintree.errors import InputError
    from plaintree.estimators import (
        C45Classifier,
        CARTClassifier,
        CARTRegressor,
        ID3Classifier,
        TreeClassifier,
        TreeRegressor,
    )
    from plaintree.files.reading import read_table
    from plaintree.learn.measures import entropy, information_gain, rank_splits
    from plaintree.monitoring import monitor
    from plaintree.sklearn_trees import from_sklearn
    from plaintree.tree.model import Tree
    from plaintree.tree.storage import load

__all__ = [
    "C45Classifier",
    "CARTClassifier",
    "CARTRegressor",
    "Editor",
    "ID3Classifier",
    "InputError",
    "Tree",
    "TreeClassifier",
    "TreeRegressor",
    "assess",
    "entropy",
    "evaluate",
    "from_sklearn",
    "information_gain",
    "load",
    "monitor",
    "rank_splits",
    "read_table",
    "size_table",
    "steps",
]

_HOMES = {
    "errors": ["InputError"],
    "estimators": [
        "C45Classifier",
        "CARTClassifier",
        "CARTRegressor",
        "ID3Classifier",
        "TreeClassifier",
        "TreeRegressor",
    ],
    "files.reading": ["read_table"],
    "assessing": ["assess", "evaluate", "size_table"],
    "learn.measures": ["entropy", "information_gain", "rank_splits"],
    "editing.editor": ["Editor"],
    "editing.placing": ["steps"],
    "sklearn_trees": ["from_sklearn"],
    "monitoring": ["monitor"],
    "tree.model": ["Tree"],
    "tree.storage": ["load"],
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"plaintree.{module}"), name)
    raise AttributeError(f"module 'plaintree' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
