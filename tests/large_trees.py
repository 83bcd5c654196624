"""Very deep and very wide trees, built directly so that no test waits for a learner."""

import numpy as np
from random_trees import tree_of

from plaintree.schema import Column
from plaintree.tree.layout import BLEND


def _with_counts(algorithm, columns, nodes, at_leaf):
    counts = np.array([(0, 0) if node else at_leaf(at) for at, node in enumerate(nodes)], float)
    layout = tree_of(algorithm, columns, ["no", "yes"], nodes, counts).layout
    return tree_of(algorithm, columns, ["no", "yes"], nodes, layout.sum_up(counts))


def _test(algorithm, at, threshold):
    missing = BLEND if algorithm == "c45" else at % 2
    return {"column": 0, "n_children": 2, "threshold": threshold, "missing": missing}


def deep_tree(depth, algorithm="cart"):
    """On x = 0 to depth. It peels off the lowest and the highest value in turn."""
    nodes = [_test(algorithm, 0, 0)]
    for level in range(1, depth):
        if level % 2:
            nodes += [{}, _test(algorithm, level, depth - 1 - level // 2)]
        else:
            nodes += [_test(algorithm, level, level // 2), {}]
    columns = [Column("x", "number")]
    return _with_counts(algorithm, columns, [*nodes, {}, {}], lambda at: (at % 3, 1))


def wide_tree(n_leaves, algorithm="cart"):
    """Balanced, with a leaf for each of x = 0 to n_leaves - 1."""
    nodes, spans = [], [(0, n_leaves - 1)]
    for low, high in spans:
        middle = (low + high) // 2
        nodes.append(_test(algorithm, middle, middle) if low < high else {})
        spans += [(low, middle), (middle + 1, high)] if low < high else []
    return _with_counts(algorithm, [Column("x", "number")], nodes, lambda at: (at % 3, 1))


def fan_tree(n_values, algorithm="id3"):
    """One test, with a branch for each of x = "v0", "v1" and so on."""
    column = Column("x", "category", tuple(sorted(f"v{at}" for at in range(n_values))))
    test = {
        "column": 0,
        "n_children": n_values + 1,
        "routes": {code: code for code in range(n_values)},
        "missing": BLEND if algorithm == "c45" else n_values,
        "unseen": n_values,
    }
    nodes = [test, *[{}] * (n_values + 1)]
    return _with_counts(
        algorithm, [column], nodes, lambda at: (at % 3, 1) if at <= n_values else (0, 0)
    )
