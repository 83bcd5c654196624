"""C4.5's collapsing, and its pruning by estimated errors with subtree raising."""

import math
from statistics import NormalDist

import numpy as np

from plaintree.kernel import inline, kernel, section
from plaintree.learn.units import to_units
from plaintree.table.matrix import flat
from plaintree.table.training import Table
from plaintree.tree.layout import LEAF, Layout, ranges, starts_of
from plaintree.tree.outcomes import CLASS_TIE as EPSILON

_LEEWAY = 0.1  # A smaller tree may have this many more estimated errors.
_ROWS_PER_CALL = 20_000_000  # The kernel returns after so many rows, so that Python hears Ctrl-C.

# What a visit to a node is for: to go down, to try raising, to decide, or as part of such a trial.
_DESCEND, _TRY_RAISING, _DECIDE, _TRIAL = range(4)
_ROWS, _WEIGHT, _NEXT = range(3)  # What is kept per branch. The last is where to write a row.
_VISIT = np.dtype([("node", "i8"), ("purpose", "i8"), ("start", "i8"), ("stop", "i8")])
_STATE = np.dtype(
    [
        ("threshold", "f8"),
        ("weight", "f8"),
        ("as_leaf", "f8"),  # Estimated errors.
        ("as_tree", "f8"),
        ("raised", "f8"),
        ("column", "i8"),
        ("first_child", "i8"),
        ("n_children", "i8"),  # Without "any other value"; 0 once the node is a leaf.
        ("test_of", "i8"),  # The node whose test this one now has.
        ("heaviest", "i8"),
    ]
)


def collapse(layout: Layout, weights: np.ndarray) -> Layout:
    """Undo the subtrees that make no fewer training errors than their root would."""
    errors = weights.sum(axis=1) - weights.max(axis=1)
    return layout.pruned(layout.sum_up(errors * layout.is_leaf) < errors - 0.001)[0]


def with_every_branch(layout: Layout, table: Table) -> Layout:
    """Give each category test a branch for every value of its column, empty ones too."""
    sizes = np.array([len(c.categories) * c.is_unordered for c in table.columns] + [0], np.int32)
    n_routes = sizes[layout.column]
    n_children = np.where(n_routes > 0, n_routes + 1, layout.n_children)
    n_nodes = 1 + int(n_children.sum())
    table.check_room(
        n_nodes * max(1, 10 // len(table.target.classes)),  # A node takes as much as ten counts.
        "C4.5's branches, one for every value at every test,",
        "Leave out the columns with the most values, or use another algorithm.",
    )
    branch = np.arange(len(layout)) - layout.first_child[layout.parent]
    routed = np.repeat(layout.first_child, layout.n_routes) + layout.route_branch
    branch[routed] = layout.route_code
    inner = np.flatnonzero(~layout.is_leaf)
    places = np.where(
        inner > 0, (1 + starts_of(n_children))[layout.parent[inner]] + branch[inner], 0
    )

    def spread(values: np.ndarray, at_leaves: float = 0) -> np.ndarray:
        spread_out = np.full(n_nodes, at_leaves, values.dtype)
        spread_out[places] = values[inner]
        return spread_out

    codes = ranges(np.zeros(len(layout), np.intp), n_routes).astype(np.int32)
    return Layout(
        column=spread(layout.column, LEAF),
        threshold=spread(layout.threshold, np.nan),
        n_children=spread(n_children),
        missing=spread(layout.missing),
        unseen=spread(n_routes),
        n_routes=spread(n_routes),
        route_code=codes,
        route_branch=codes,
    )


def prune(layout: Layout, table: Table, confidence: float | None) -> tuple[Layout, np.ndarray]:
    """The pruned layout, with its weights per class. With no confidence, only count."""
    units = to_units(table.weights, len(table), divisible=True)
    nodes = np.zeros(len(layout), _STATE)
    nodes["threshold"], nodes["column"] = layout.threshold, layout.column
    nodes["first_child"], nodes["test_of"] = layout.first_child, np.arange(len(layout))
    nodes["n_children"] = layout.n_children - (layout.n_routes > 0)
    totals = np.zeros((len(layout) + 1, len(table.target.classes)), np.int64)
    visits = np.zeros(2 * len(layout) + 2, _VISIT)
    visits["stop"][0] = len(table)
    branches = np.empty((layout.n_children.max() + 1, 3), np.int64)
    rows, weights = np.arange(len(table), dtype=np.int32), units.weights
    normal = NormalDist().inv_cdf(1 - confidence) if confidence else 0.0
    cells, n_visits, room = flat(table.matrix), 1, 4 * len(table)
    while n_visits:
        if room > len(rows):
            rows, weights = (_with_room(array, 2 * room) for array in (rows, weights))
            branch_of = np.empty(len(rows), np.int32)
        n_visits, room = _visit(
            *cells, table.labels, units.per_weight, float(confidence or 0),
            normal, nodes, totals, visits, n_visits, rows, weights, branch_of, branches,
        )  # fmt: skip
    layout, kept = layout.pruned(nodes["n_children"] > 0, nodes["test_of"])
    return layout, totals[kept] / units.per_weight


def _with_room(array: np.ndarray, size: int) -> np.ndarray:
    larger = np.empty(size, array.dtype)
    larger[: len(array)] = array
    return larger


@inline
def _estimated_errors(weight: float, errors: float, confidence: float, normal: float) -> float:
    """The upper confidence limit of a leaf's errors."""
    if weight < EPSILON:
        return 0.0
    whole = max(errors, 1.0)
    if whole + 0.5 >= weight:
        added = max(weight - whole, 0.0)
    else:
        rate, spread = (whole + 0.5) / weight, normal * normal / weight
        margin = normal * math.sqrt(rate * (1 - rate) / weight + spread / (4 * weight))
        added = weight * (rate + spread / 2 + margin) / (1 + spread) - whole
    if errors < 1:  # The normal approximation fails here, so interpolate from no errors.
        with_none = weight * (1 - confidence ** (1 / weight))
        added = with_none + errors * (added - with_none)
    return errors + added


@section
def _plan_trial(node: np.void, nodes: np.ndarray) -> bool:
    """Add up its pruned subtrees, and find the heaviest. Is that a test, to try in its place?"""
    node["as_tree"], heaviest = 0.0, node["first_child"]
    for child in range(node["first_child"], node["first_child"] + node["n_children"]):
        node["as_tree"] += nodes[child]["as_tree"]
        if nodes[heaviest]["weight"] - nodes[child]["weight"] < EPSILON:
            heaviest = child
    node["heaviest"], is_test = heaviest, nodes[heaviest]["n_children"] > 0
    # Trials never overlap, so the root's field holds the errors of whichever is under way.
    nodes[0]["raised"] = 0.0 if is_test else node["as_leaf"]
    return is_test


@section
def _decide(node: np.void, heavy: np.void, raised: float) -> bool:
    """Keep the subtree, make it a leaf, or raise its heaviest child. Was that child raised?"""
    if node["as_leaf"] - min(node["as_tree"], raised) - _LEEWAY < EPSILON:
        node["n_children"], node["as_tree"] = 0, node["as_leaf"]
        return False
    if raised - node["as_tree"] - _LEEWAY >= EPSILON:
        return False
    node["threshold"], node["column"] = heavy["threshold"], heavy["column"]
    node["first_child"], node["n_children"] = heavy["first_child"], heavy["n_children"]
    node["test_of"] = heavy["test_of"]
    return True


@section
def _add_up(
    rows: np.ndarray, weights: np.ndarray, labels: np.ndarray, sums: np.ndarray
) -> tuple[int, int]:
    """Fill `sums` with each class's weight. Return the total, and the part that is mistaken."""
    for label in range(sums.size):
        sums[label] = 0
    for item in range(rows.size):
        sums[np.uint64(labels[np.uint64(rows[item])])] += weights[item]
    total, largest = 0, 0
    for label in range(sums.size):
        total, largest = total + sums[label], max(largest, sums[label])
    return total, total - largest


@section
def _find_branches(
    values: np.ndarray,
    row_step: int,
    threshold: float,
    rows: np.ndarray,
    weights: np.ndarray,
    branch_of: np.ndarray,
    branches: np.ndarray,
) -> int:
    """Give each row its branch, the last being for blanks. Return the weight of the others."""
    for branch in range(len(branches)):
        branches[branch, _ROWS], branches[branch, _WEIGHT] = 0, 0
    known = 0
    for item in range(rows.size):
        value = np.float64(values[np.uint64(rows[item] * row_step)])
        if np.isnan(value):
            branch = len(branches) - 1
        else:
            branch = int(value) if np.isnan(threshold) else int(value > threshold)
            known += weights[item]
        branch_of[item] = branch
        branches[np.uint64(branch), _ROWS] += 1
        branches[np.uint64(branch), _WEIGHT] += weights[item]
    return known


@inline
def _push(visit: np.void, node: int, purpose: int, start: int, stop: int) -> None:
    visit["node"], visit["purpose"], visit["start"], visit["stop"] = node, purpose, start, stop


@kernel
def _visit(
    cells: np.ndarray,
    row_step: int,
    column_step: int,
    labels: np.ndarray,
    per_weight: float,
    confidence: float,
    normal: float,
    nodes: np.ndarray,
    totals: np.ndarray,
    visits: np.ndarray,
    n_visits: int,
    rows: np.ndarray,
    weights: np.ndarray,
    branch_of: np.ndarray,
    branches: np.ndarray,
) -> tuple[int, int]:
    """Work through the stack of visits. Return how many are left, and the room that they need.

    A visit's rows are a span of `rows` and `weights`; its children's spans are laid after it.
    The last entry of `totals` is scratch for a trial's leaves.
    """
    work = 0
    while n_visits and work < _ROWS_PER_CALL:
        visit = visits[n_visits - 1]
        at, purpose, start, stop = visit["node"], visit["purpose"], visit["start"], visit["stop"]
        node, work = nodes[at], work + stop - start + 8
        n_children, own_rows, own_weights = (
            node["n_children"],
            rows[start:stop],
            weights[start:stop],
        )
        if purpose == _TRY_RAISING:
            visit["purpose"] = _DECIDE
            if _plan_trial(node, nodes):
                _push(visits[n_visits], node["heaviest"], _TRIAL, start, stop)
                n_visits += 1
            continue
        if purpose == _DECIDE:
            if _decide(node, nodes[node["heaviest"]], nodes[0]["raised"]):
                visit["purpose"] = _DESCEND
            else:
                n_visits -= 1
            continue
        if purpose == _DESCEND or not n_children:
            sums = totals[at if purpose == _DESCEND else nodes.size]
            total, mistaken = _add_up(own_rows, own_weights, labels, sums)
            weight = total / per_weight
            estimate = _estimated_errors(weight, mistaken / per_weight, confidence, normal)
            if purpose == _DESCEND:
                node["weight"], node["as_leaf"], node["as_tree"] = weight, estimate, estimate
            else:
                nodes[0]["raised"] += estimate
            if not n_children:
                n_visits -= 1
                continue

        values, own_branches = cells[node["column"] * column_step :], branch_of[start:stop]
        known = _find_branches(
            values, row_step, node["threshold"], own_rows, own_weights, own_branches,
            branches[: n_children + 1],
        )  # fmt: skip
        n_blanks, end, is_even = branches[n_children, _ROWS], stop, known < EPSILON * per_weight
        for branch in range(n_children):
            branches[branch, _NEXT] = end
            end += branches[branch, _ROWS]
            end += n_blanks if is_even or branches[branch, _WEIGHT] > EPSILON * known else 0
        branches[n_children, _NEXT] = end  # The blanks wait here, to be shared out.
        if end + n_blanks > rows.size:
            return n_visits, end + n_blanks
        for item in range(own_rows.size):
            cursor = branches[np.uint64(own_branches[item])]
            rows[np.uint64(cursor[_NEXT])] = own_rows[item]
            weights[np.uint64(cursor[_NEXT])] = own_weights[item]
            cursor[_NEXT] += 1

        if purpose == _DESCEND and confidence:
            visit["purpose"] = _TRY_RAISING
        else:
            n_visits -= 1
        for branch in range(n_children):
            place = branches[branch, _NEXT]
            first = place - branches[branch, _ROWS]
            if is_even or branches[branch, _WEIGHT] > EPSILON * known:
                share = 1 / n_children if is_even else branches[branch, _WEIGHT] / known
                for blank in range(end, end + n_blanks):
                    rows[place] = rows[blank]
                    weights[place] = max(1, np.int64(weights[blank] * share + 0.5))
                    place += 1
            if place > first or purpose == _DESCEND:
                _push(visits[n_visits], node["first_child"] + branch, purpose, first, place)
                n_visits += 1
    return n_visits, 0
