"""Seeded tables for the learners' tests."""

import numpy as np


def messy_table(seed, n_rows, n_classes):
    """Continuous, tied and coded columns, with blanks in some. Columns 3 and 4 are categories."""
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [rng.normal(size=n_rows), rng.normal(size=n_rows).round(1)]
        + [rng.integers(size, size=n_rows) for size in (4, 3, 6)]
    )
    signal = X[:, 0] + X[:, 1] * (X[:, 3] == 1) + np.sin(X[:, 4] * 2) + rng.normal(size=n_rows)
    y = np.floor(signal * n_classes / 3).astype(int) % n_classes
    X[rng.random(X.shape) < rng.choice([0, 0.1, 0.5], 5)] = np.nan
    return X, y


def shape_of(tree):
    """All that decides a tree's answers, but not its row counts."""
    tests = {name: getattr(tree.layout, name).tolist() for name in ("column", "missing", "unseen")}
    routes = [
        {tree.columns[at].categories[code]: to for code, to in tree.layout.routes(node).items()}
        for node, at in enumerate(tree.layout.column)
    ]
    thresholds = [repr(value) for value in tree.layout.threshold.tolist()]
    return tests, routes, thresholds, tree.labels.tolist(), tree.probabilities.round(9).tolist()
