"""Kernels that carry out the chosen tests: make the children, then hand each its entries."""

import numpy as np

from plaintree.kernel import inline, kernel, section
from plaintree.learn.records import (
    FLAG_BITS,
    MISSING,
    NEW_VALUE,
    NONE,
    ODD_CLASS,
    Items,
    LevelArrays,
    SearchSettings,
)
from plaintree.learn.simd import VECTOR_SIZE, deal
from plaintree.tree.layout import BLEND, LEAF

DEALT_AT_ONCE = 272  # Entries that are dealt from at a time.
_CHUNK = DEALT_AT_ONCE - VECTOR_SIZE
_LEAST_SHARE = 1e-6  # C4.5 sends no part of a missing row down a branch lighter than this.


@kernel
def demand(
    first: int, last: int, chosen: np.ndarray, level: LevelArrays, settings: SearchSettings
) -> tuple[int, int, int]:
    """How many nodes and routes, and at most how many items, these open nodes' tests will make."""
    _, _, is_category, _, nodes, _, open_nodes, candidates, _ = level
    n_nodes, n_routes, n_items = 0, 0, 0
    for at in range(first, last + 1):
        if chosen[at] != NONE:
            node, found = nodes[open_nodes[at]], candidates[chosen[at], at]
            n_runs = found["n_choices"] if is_category[chosen[at]] else 0
            n_branches = n_runs if n_runs and settings.many_way else 2
            size = node["stop"] - node["start"]
            n_nodes += n_branches + (n_runs > 0 and settings.many_way)
            n_routes += n_runs - (n_runs > 0 and found["n_known"] < size and not settings.blend)
            n_items += size + (n_branches - 1) * (size - found["n_known"]) * settings.blend
    return n_nodes, n_routes, n_items


@inline
def _run_end(entries: np.ndarray, start: int) -> int:
    stop = start + 1
    while stop < entries.size and not entries[np.uint64(stop)] & NEW_VALUE:
        stop += 1
    return stop


@kernel
def divide(
    first: int,
    last: int,
    chosen: np.ndarray,
    level: LevelArrays,
    old_items: Items,
    new_items: Items,
    settings: SearchSettings,
    routes: np.ndarray,
    moves: np.ndarray,
    counts: tuple[int, int, int],
) -> None:
    """Add each split node's children, with their items, numbering on from `counts`.

    moves[0] gets each old item's new entry, and moves[1] its branch where the test is not simple.
    A route is (a row, its branch).
    """
    entries, slots, is_category, _, nodes, totals, open_nodes, candidates, sides = level
    (rows, labels, weights, _), (n_nodes, n_routes, n_items) = old_items, counts
    new_rows, new_labels, new_weights, _ = new_items
    plain = totals.shape[1] == 2 and not weights.size
    for at in range(first, last + 1):
        column = chosen[at]
        if column == NONE:
            continue
        node, found = nodes[open_nodes[at]], candidates[column, at]
        own = entries[slots[column]][node["start"] : node["stop"]]
        marks = sides[column][node["start"] :]
        n_known, cut, by_run = found["n_known"], found["cut"], is_category[column]
        n_blended = own.size - n_known if settings.blend else 0
        many_way = by_run and settings.many_way
        n_branches = found["n_choices"] if many_way else 2
        node["column"], node["gain"], node["first_child"] = column, found["gain"], n_nodes
        node["n_children"] = n_branches + many_way
        node["is_simple"] = n_branches == 2 and not n_blended
        node["missing"] = BLEND if settings.blend else n_branches
        if not by_run:
            node["lower_row"] = rows[own[cut - 1] >> FLAG_BITS]
            node["upper_row"] = rows[own[cut] >> FLAG_BITS] if cut < n_known else NONE
        children = nodes[n_nodes : n_nodes + node["n_children"]]
        child_totals = totals[n_nodes:]
        for branch in range(children.size):
            child = children[branch]
            child["column"], child["parent"], child["blended_from"] = LEAF, open_nodes[at], NONE

        # Entries go in stretches: runs, or the two sides of a cut and then the blanks. The first
        # turn measures the children, and the second fills them.
        for filling in range(2):
            start, stretch = 0, 0
            while start < own.size - n_blended:
                if by_run:
                    stop = _run_end(own, start)
                    branch = stretch if many_way else int(marks[stretch] != marks[0])
                elif start < n_known:
                    stop, branch = (n_known, 1) if stretch else (cut, 0)
                else:
                    stop, branch = own.size, 1 - found["missing_first"]
                child = children[branch]
                item, odd = np.uint64(child["stop"]), 0
                child["stop"] += stop - start
                for place in range(start, stop if filling else start):
                    entry = own[np.uint64(place)]
                    old = np.uint64(entry >> FLAG_BITS)
                    new_rows[item] = rows[old]
                    moves[0, old] = np.int64(item) << FLAG_BITS | entry & ODD_CLASS
                    if not node["is_simple"]:
                        moves[1, old] = branch
                    if plain:
                        odd += (entry & ODD_CLASS) >> 1
                    else:
                        new_labels[item] = labels[old]
                        child_totals[branch, labels[old]] += weights[old] if weights.size else 1
                        if weights.size:
                            new_weights[item] = weights[old]
                    item += np.uint64(1)
                if filling and plain:
                    child_totals[branch, 0] += stop - start - odd
                    child_totals[branch, 1] += odd
                if filling and start >= n_known:
                    node["missing"] = branch
                elif filling and by_run:
                    routes[n_routes, 0], routes[n_routes, 1] = rows[own[start] >> FLAG_BITS], branch
                    n_routes += 1
                    node["n_routes"] += 1
                start, stretch = stop, stretch + 1
            for branch in range(0 if filling else n_branches):
                child = children[branch]
                size = child["stop"] + n_blended
                child["start"], child["stop"] = n_items, n_items
                n_items += size

        known_weight = 0.0
        for branch in range(n_branches):
            for label in range(totals.shape[1]):
                children[branch]["weight"] += child_totals[branch, label]
            known_weight += children[branch]["weight"]
        for branch in range(n_branches):
            child = children[branch]
            share = child["weight"] / known_weight
            if n_blended and share > _LEAST_SHARE:
                child["blended_from"] = child["stop"]
                for place in range(n_known, own.size):
                    old, item = np.uint64(own[place] >> FLAG_BITS), np.uint64(child["stop"])
                    moves[0, old] = (place - n_known) << FLAG_BITS | own[place] & ODD_CLASS
                    moves[1, old] = children.size
                    part = max(1, np.int64(weights[old] * share + 0.5))
                    new_rows[item], new_labels[item], new_weights[item] = (
                        rows[old],
                        labels[old],
                        part,
                    )
                    child_totals[branch, labels[old]] += part
                    child["stop"] += 1
            total, largest = 0, 0
            for label in range(totals.shape[1]):
                total += child_totals[branch, label]
                largest = max(largest, child_totals[branch, label])
            child["weight"] = total
            child["is_open"] = (
                total - largest > settings.slack
                and total >= 2 * settings.min_weight - settings.slack
                and child["stop"] - child["start"] >= settings.min_split_rows
            )
        if settings.many_way:
            node["unseen"] = n_branches if many_way else 0
        else:
            larger = np.int64(children[1]["weight"] > children[0]["weight"])
            node["unseen"] = larger if by_run else 0
            node["missing"] = larger if n_known == own.size else node["missing"]
        n_nodes += children.size


@section
def _deal_in_two(
    own: np.ndarray,
    renamed: np.ndarray,
    out: np.ndarray,
    starts: tuple[int, int],
    hands: np.ndarray,
) -> None:
    """The hottest loop. It goes a chunk at a time, in steps that the processor can overlap.

    No jump depends on an entry's side, since that could not be predicted.
    """
    first, second, boundary = np.uint64(starts[0]), np.uint64(starts[1]), starts[1] << FLAG_BITS
    left, right = hands[0], hands[1]
    owed_left, owed_right = 1, 1  # Has the value changed since that child's last entry?
    for start in range(0, own.size, _CHUNK):
        chunk, n_runs = own[start : start + _CHUNK], 0
        for at in range(chunk.size):
            left[at] = renamed[chunk[at] >> FLAG_BITS]
        for at in range(chunk.size):
            left[at] |= chunk[at] & (MISSING | NEW_VALUE)
            n_runs += chunk[at] & NEW_VALUE
        # The flags are right as they are if every value is new, or none is and none is owed.
        settled = n_runs == chunk.size or not (n_runs or owed_left or owed_right)
        for at in range(chunk.size - 1 if settled else 0, chunk.size):
            entry = left[np.uint64(at)]
            goes_right = np.int64(entry >= boundary)
            owed_left, owed_right = owed_left | entry & NEW_VALUE, owed_right | entry & NEW_VALUE
            left[np.uint64(at)] = entry | owed_right & goes_right | owed_left & (goes_right ^ 1)
            owed_left, owed_right = owed_left & goes_right, owed_right & (goes_right ^ 1)
        for at in range(VECTOR_SIZE):  # The last deal is filled up with entries that go last.
            left[np.uint64(chunk.size + at)] = boundary
        dealt = 0
        for at in range(0, chunk.size, VECTOR_SIZE):
            dealt = deal(hands, at, boundary, dealt)
        n_left, n_right = np.uint64(dealt), np.uint64(chunk.size - dealt)
        for at in range(n_left):
            out[first + at] = left[at]
        for at in range(n_right):
            out[second + at] = right[at]
        first, second = first + n_left, second + n_right


@section
def _deal_among(
    own: np.ndarray, moves: np.ndarray, out: np.ndarray, children: np.ndarray, cursors: np.ndarray
) -> None:
    """Any number of children, and blends. A cursor is a place, and the run last written there."""
    for branch in range(children.size):
        cursors[branch, 0], cursors[branch, 1] = children[branch]["start"], 0
    run = 0
    for place in range(own.size):
        entry = own[place]
        run += entry & NEW_VALUE
        old = np.uint64(entry >> FLAG_BITS)
        moved, lowest = moves[0, old] | entry & MISSING, np.int64(moves[1, old])
        blended = lowest == children.size
        for branch in range(0 if blended else lowest, children.size if blended else lowest + 1):
            offset = children[np.uint64(branch)]["blended_from"] if blended else 0
            if offset != NONE:
                cursor = cursors[np.uint64(branch)]
                out[np.uint64(cursor[0])] = moved + (offset << FLAG_BITS) | (cursor[1] != run)
                cursor[0] += 1
                cursor[1] = run


@kernel
def partition(
    first_column: int,
    stop_column: int,
    entries: np.ndarray,
    slots: np.ndarray,
    spare: int,
    nodes: np.ndarray,
    parents: np.ndarray,
    moves: np.ndarray,
    cursors: np.ndarray,
    hands: np.ndarray,
) -> None:
    """Deal each parent's entries to its children, keeping their order.

    A column is written to the row in slots[spare], and the two then trade rows.
    """
    for column in range(first_column, stop_column):
        out = entries[slots[spare]]
        for at in range(parents.size):
            node = nodes[parents[at]]
            children = nodes[node["first_child"] : node["first_child"] + node["n_children"]]
            own = entries[slots[column]][node["start"] : node["stop"]]
            if not node["is_simple"]:
                _deal_among(own, moves, out, children, cursors)
            elif children[0]["is_open"] or children[1]["is_open"]:
                _deal_in_two(
                    own, moves[0], out, (children[0]["start"], children[1]["start"]), hands
                )
        slots[column], slots[spare] = slots[spare], slots[column]
