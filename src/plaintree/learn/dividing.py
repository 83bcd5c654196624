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
_FEW_ENTRIES = 16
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


@section
def _stretch(
    entries: np.ndarray, start: int, number: int, found: np.void, by_run: bool, marks: np.ndarray
) -> tuple[int, int]:
    """Where the stretch of entries from `start` ends, and which branch it takes.

    A stretch is one category's run; or one side of a cut, or the blanks after it. Each run has a
    branch of its own unless there are `marks`, which put the runs in two sets.
    """
    if by_run:
        stop = start + 1
        while stop < entries.size and not entries[np.uint64(stop)] & NEW_VALUE:
            stop += 1
        return stop, int(marks[number] != marks[0]) if marks.size else number
    if start >= found["n_known"]:
        return entries.size, 1 - found["missing_first"]
    return int(found["n_known"] if number else found["cut"]), number


@section
def _hand_down(
    entries: np.ndarray,
    branch: int,
    is_simple: bool,
    first_item: int,
    items: tuple[Items, Items],
    moves: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Copy these entries' items to a child, and add them to its totals."""
    (rows, labels, weights, _), (new_rows, new_labels, new_weights, _) = items
    class_is_in_entries = totals.size == 2 and not weights.size
    item, n_odd = np.uint64(first_item), 0
    for place in range(entries.size):
        entry = entries[np.uint64(place)]
        old = np.uint64(entry >> FLAG_BITS)
        new_rows[item] = rows[old]
        moves[0, old] = np.int64(item) << FLAG_BITS | entry & ODD_CLASS
        if not is_simple:
            moves[1, old] = branch
        if class_is_in_entries:
            n_odd += (entry & ODD_CLASS) >> 1
        else:
            new_labels[item] = labels[old]
            totals[labels[old]] += weights[old] if weights.size else 1
            if weights.size:
                new_weights[item] = weights[old]
        item += np.uint64(1)
    if class_is_in_entries:
        totals[0] += entries.size - n_odd
        totals[1] += n_odd


@section
def _blend_into(
    child: np.void,
    share: float,
    blanks: np.ndarray,
    n_children: int,
    items: tuple[Items, Items],
    moves: np.ndarray,
    totals: np.ndarray,
) -> None:
    """For C4.5: give the child its share of each row that has no value for the test."""
    (rows, labels, weights, _), (new_rows, new_labels, new_weights, _) = items
    child["blended_from"] = child["stop"]
    for place in range(blanks.size):
        old, item = np.uint64(blanks[place] >> FLAG_BITS), np.uint64(child["stop"])
        moves[0, old], moves[1, old] = place << FLAG_BITS | blanks[place] & ODD_CLASS, n_children
        part = max(1, np.int64(weights[old] * share + 0.5))
        new_rows[item], new_labels[item], new_weights[item] = rows[old], labels[old], part
        totals[labels[old]] += part
        child["stop"] += 1


@inline
def _weigh(child: np.void, totals: np.ndarray, settings: SearchSettings) -> None:
    """Set its weight, and whether it may be split again."""
    total, largest = 0, 0
    for label in range(totals.size):
        total, largest = total + totals[label], max(largest, totals[label])
    child["weight"] = total
    child["is_open"] = (
        total - largest > settings.slack
        and total >= 2 * settings.min_weight - settings.slack
        and child["stop"] - child["start"] >= settings.min_split_rows
    )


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
    (n_nodes, n_routes, n_items), items, rows = counts, (old_items, new_items), old_items.rows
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
        children, sums = nodes[n_nodes : n_nodes + node["n_children"]], totals[n_nodes:]
        for branch in range(children.size):
            child = children[branch]
            child["column"], child["parent"], child["blended_from"] = LEAF, open_nodes[at], NONE

        # The first turn measures the children, so that the second knows where to fill them in.
        for filling in range(2):
            start, number = 0, 0
            while start < own.size - n_blended:
                stop, branch = _stretch(own, start, number, found, by_run, marks)
                if filling:
                    place, stretch = children[branch]["stop"], own[start:stop]
                    _hand_down(
                        stretch, branch, node["is_simple"], place, items, moves, sums[branch]
                    )
                if filling and start >= n_known:
                    node["missing"] = branch
                elif filling and by_run:
                    routes[n_routes, 0], routes[n_routes, 1] = rows[own[start] >> FLAG_BITS], branch
                    n_routes += 1
                    node["n_routes"] += 1
                children[branch]["stop"] += stop - start
                start, number = stop, number + 1
            for branch in range(0 if filling else n_branches):
                size = children[branch]["stop"] + n_blended
                children[branch]["start"], children[branch]["stop"] = n_items, n_items
                n_items += size

        known_weight = 0.0
        for branch in range(n_branches):
            _weigh(children[branch], sums[branch], settings)
            known_weight += children[branch]["weight"]
        for branch in range(n_branches if n_blended else 0):
            child, share = children[branch], children[branch]["weight"] / known_weight
            if share > _LEAST_SHARE:
                _blend_into(child, share, own[n_known:], children.size, items, moves, sums[branch])
                _weigh(child, sums[branch], settings)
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
    state = 0, 1, 1  # Each child's first entry starts a run.
    for start in range(0, own.size, _CHUNK):
        chunk = own[start : start + _CHUNK]
        for at in range(chunk.size):
            left[at] = renamed[chunk[at] >> FLAG_BITS]
        for at in range(chunk.size):
            left[at] |= chunk[at] & (MISSING | NEW_VALUE)
        for at in range(VECTOR_SIZE):  # The last deal is filled up with entries that go last.
            left[np.uint64(chunk.size + at)] = boundary
        state = 0, state[1], state[2]
        for at in range(0, chunk.size, VECTOR_SIZE):
            state = deal(hands, at, boundary, state)
        n_left, n_right = np.uint64(state[0]), np.uint64(chunk.size - state[0])
        for at in range(n_left):
            out[first + at] = left[at]
        for at in range(n_right):
            out[second + at] = right[at]
        first, second = first + n_left, second + n_right


@inline
def _deal_few(
    own: np.ndarray, renamed: np.ndarray, out: np.ndarray, starts: tuple[int, int]
) -> None:
    """As `_deal_in_two`, for so few entries that filling a vector would take longer."""
    (first, second), boundary, owed = starts, starts[1] << FLAG_BITS, 3  # A bit for each side.
    for at in range(own.size):
        moved = renamed[own[at] >> FLAG_BITS]
        side = int(moved >= boundary)
        owed |= 3 * (own[at] & NEW_VALUE)
        out[np.uint64(second if side else first)] = moved | own[at] & MISSING | owed >> side & 1
        first, second, owed = first + 1 - side, second + side, owed & (2 - side)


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
                starts = children[0]["start"], children[1]["start"]
                if own.size <= _FEW_ENTRIES:
                    _deal_few(own, moves[0], out, starts)
                else:
                    _deal_in_two(own, moves[0], out, starts, hands)
        slots[column], slots[spare] = slots[spare], slots[column]
