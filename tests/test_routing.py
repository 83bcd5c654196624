"""NumPy's steps and the compiled walk, each against a row walked by hand."""

import math
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from random_trees import tree_of

from plaintree.schema import UNSEEN, Column
from plaintree.tree import routing
from plaintree.tree.layout import BLEND

N_CODES = (6, 3000)  # The second column's routes are too sparse for a table of every code.
COLUMNS = [
    *(Column(f"kind{size}", "category", tuple(map(str, range(size)))) for size in N_CODES),
    Column("x", "number"),
]


def random_nodes(rng, codes):
    nodes, n_waiting = [], 1
    while n_waiting:
        n_waiting -= 1
        if len(nodes) > 60 or (len(nodes) > 4 and rng.random() < 0.3):
            nodes.append({})
            continue
        column = rng.integers(3)
        fan = 2 if column == 2 else rng.integers(2, 5)
        node = {"column": column, "n_children": fan, "missing": rng.choice([*range(fan), BLEND])}
        if column == 2:
            node["threshold"] = rng.choice([-1.0, 0.0, 0.5, math.inf])
        else:
            routed = rng.choice(codes[column], rng.integers(1, 6), replace=False)
            node |= {"routes": {code: rng.integers(fan) for code in routed}}
            node["unseen"] = rng.integers(fan)
        nodes.append(node)
        n_waiting += fan
    return nodes


def by_hand(nodes, row, strict, at=0):
    while node := nodes[at]:
        value = row[node["column"]]
        if math.isnan(value):
            branch = node["missing"]
        elif "routes" in node:
            branch = node["routes"].get(value, BLEND if strict else node["unseen"])
        else:
            branch = int(value > node["threshold"])
        if branch == BLEND:
            break
        at = 1 + sum(earlier.get("n_children", 0) for earlier in nodes[:at]) + branch
    return at


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_rows_stop_where_they_do_by_hand(seed, compiled, monkeypatch):
    rng, strict = np.random.default_rng(seed), seed % 3 == 0
    codes = [rng.choice(size, 6, replace=False) for size in N_CODES]
    nodes = random_nodes(rng, codes)
    layout = tree_of("c45", COLUMNS, "ab", nodes, np.ones((len(nodes), 2))).layout
    pools = [[*own, 0, size - 1, UNSEEN] for own, size in zip(codes, N_CODES, strict=True)]
    pools.append([-math.inf, -1, 0, 0.25, 0.5, 3, math.inf])
    matrix = np.column_stack([rng.choice([*pool, math.nan], 300) for pool in pools])
    matrix = matrix.astype(rng.choice(["f4", "f8"]), order=rng.choice(["C", "F"]))
    modules = {"numba": sys.modules.get("numba")} if compiled else {}
    monkeypatch.setattr(routing, "sys", SimpleNamespace(modules=modules))
    monkeypatch.setattr(routing, "_rows_without_numba", 0)

    router = routing.Router(layout, strict=strict)
    assert router.stops(matrix).tolist() == [by_hand(nodes, row, strict) for row in matrix]
    rows, starts = rng.integers(300, size=200), rng.integers(len(nodes), size=200)
    router.advance(matrix, rows, ends := starts.astype(np.uint32))
    assert ends.tolist() == [
        by_hand(nodes, matrix[row], strict, start) for row, start in zip(rows, starts, strict=True)
    ]
    assert routing._rows_without_numba == (0 if compiled else 500)
