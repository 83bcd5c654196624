"""The kernels of bin_grower.py: counting a node's rows by bin, and dividing them by their bins.

They do no scoring. A histogram is a small table of weighted items, one for each bin and class, so
search.py finds its best test as it would among rows. A *pair* is one node with one column.
"""

import numpy as np

from plaintree.kernel import inline, kernel
from plaintree.learn.records import FLAG_BITS, MISSING, NEW_VALUE, NONE, Items

COMPARE = 2  # At a test, a bin's rows take branch 0 or 1, or else must be compared one by one.
_FETCHED = 128  # Rows that are asked of memory together, so that the waits for them overlap.
_FEW_ROWS = 32  # In a window. So few are cheap to sort, and too few to judge by.
_BEYOND_CHANCE = 10  # Squared standard errors.


@inline
def _shares(items: Items, item: np.uint64, row_units: int) -> tuple[int, int]:
    """An item's weight in its own class; and its amount, which belongs in the second."""
    weight = items.weights[item] if items.weights.size else max(row_units, 1)
    amount = items.amounts[item] if items.amounts.size else 0
    return weight - amount, amount


@kernel
def count(
    columns: tuple[int, int],
    codes: np.ndarray,
    firsts: np.ndarray,
    items: Items,
    row_units: int,
    spans: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Fill some columns' part of `counts`, [node, cell], from each node's span of items.

    `firsts` has each column's first cell, and last the number of cells in a bin. The result means
    nothing: it keeps the compiler from dropping the reads that fetch rows early.
    """
    first, stop, one = np.uint64(columns[0]), np.uint64(columns[1]), np.uint64(1)
    n_classes, fetched = firsts[-1], 0
    for at in range(len(spans)):
        own = counts[at]
        for cell in range(firsts[first], firsts[stop]):
            own[cell] = 0
        for start in range(spans[at, 0], spans[at, 1], _FETCHED):
            chunk = range(np.uint64(start), np.uint64(min(start + _FETCHED, spans[at, 1])))
            for item in chunk:
                row = codes[np.uint64(items.rows[item])]
                fetched += row[first] + row[stop - one]
            for item in chunk:
                row, cells = codes[np.uint64(items.rows[item])], own[items.labels[item] :]
                weight, amount = _shares(items, item, row_units)
                if items.amounts.size:
                    for column in range(first, stop):
                        place = firsts[column] + row[column] * np.uint64(2)
                        own[place], own[place + one] = (
                            own[place] + weight,
                            own[place + one] + amount,
                        )
                elif n_classes == 2:  # A constant spares a multiplication.
                    for column in range(first, stop):
                        cells[firsts[column] + row[column] * np.uint64(2)] += weight
                else:
                    for column in range(first, stop):
                        cells[firsts[column] + row[column] * n_classes] += weight
    return fetched


@kernel
def subtract(
    first: int, stop: int, relatives: np.ndarray, above: np.ndarray, counts: np.ndarray
) -> None:
    """Give a node its parent's counts less its sibling's, in some of the cells of [node, cell].

    `relatives` has its parent's place in `above`, or NONE; and its sibling's place in `counts`.
    """
    for at in range(len(relatives)):
        if relatives[at, 0] != NONE:
            own, parent, sibling = counts[at], above[relatives[at, 0]], counts[relatives[at, 1]]
            for cell in range(np.uint64(first), np.uint64(stop)):
                own[cell] = parent[cell] - sibling[cell]


@kernel
def list_entries(
    columns: tuple[int, int],
    starts: np.ndarray,
    is_wide: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    entries: np.ndarray,
    ends: np.ndarray,
    is_crowded: np.ndarray,
) -> None:
    """List the filled cells of `counts` as each pair's entries, and say where each pair's end.

    A pair is crowded if most of its node is in one wide bin, which may hide all the good cuts.
    """
    n_entries, pair, n_classes = np.uint64(0), 0, counts.shape[2]
    for at in range(len(counts)):
        own = counts[at]
        for column in range(columns[0], columns[1]):
            heaviest, blank = 0, starts[column + 1] - 1
            for code in range(starts[column], blank + 1):
                item, weight = (at * counts.shape[1] + code) * n_classes, 0
                for label in range(n_classes):
                    flags = NEW_VALUE * (weight == 0) | MISSING * (code == blank)
                    entries[n_entries] = (item + label) << FLAG_BITS | flags
                    n_entries += np.uint64(own[np.uint64(code), label] > 0)
                    weight += own[np.uint64(code), label]
                heaviest = max(heaviest, weight * is_wide[np.uint64(code)])
            ends[pair], is_crowded[pair] = n_entries, 2 * heaviest > weights[at]
            pair += 1


@inline
def _is_a_step(sums: np.ndarray, squares: np.ndarray, sizes: tuple[int, int]) -> bool:
    """Whether the rows of two bins differ beyond chance in some class (Welch's test)."""
    for label in range(sums.shape[1]):
        gap = sums[0, label] / sizes[0] - sums[-1, label] / sizes[1]
        variance = 0.0
        for side in range(2):
            mean = sums[-side, label] / sizes[side]
            variance += (squares[side, label] / sizes[side] - mean**2) / sizes[side]
        if gap**2 > _BEYOND_CHANCE * variance:
            return True
    return False


@kernel
def look_inside(
    cells: tuple[np.ndarray, int, int],
    codes: np.ndarray,
    bins: tuple[np.ndarray, np.ndarray, np.ndarray],
    items: Items,
    row_units: int,
    windows: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    item_codes: np.ndarray,
    out: tuple[np.ndarray, np.ndarray, np.ndarray],
    ends: np.ndarray,
) -> None:
    """List each pair's values, labels and weights: by row in its window, and summed elsewhere.

    A window is a span of items, a column, and its first and last bin. If two bins hold rows that
    are much alike, no cut inside them can be told from its neighbours, and they stay whole.
    """
    (matrix, row_step, column_step), (values, labels, weights) = cells, out
    (starts, is_wide, tops), (sums, squares, inside), n_listed = bins, scratch, 0
    for pair in range(len(windows)):
        start, stop, column, low, high = windows[pair]
        first, blank = starts[column], starts[column + 1] - 1 - starts[column]
        own, rows, n_inside = item_codes[: stop - start], items.rows[start:stop], np.uint64(0)
        item_codes = item_codes[own.size :]
        for at in range(own.size):
            own[at] = codes[np.uint64(rows[at]), np.uint64(column)]
        for label in range(sums.shape[1]):
            squares[0, label], squares[1, label] = 0.0, 0.0
            for code in range(blank + 1):
                sums[code, label] = 0
        for at in range(own.size):
            item = np.uint64(start + at)
            weight, amount = _shares(items, item, row_units)
            sums[own[at], items.labels[item]] += weight
            if items.amounts.size:
                sums[own[at], 1] += amount
            inside[n_inside] = at
            n_inside += np.uint64(np.uint64(own[at] - low) <= np.uint64(high - low))
        n_high, is_open = 0, n_inside <= _FEW_ROWS or high - low == blank - 1
        for at in range(0 if is_open else np.int64(n_inside)):
            item, side = np.uint64(start + inside[at]), np.uint64(own[inside[at]] == high)
            weight, amount = _shares(items, item, row_units)
            squares[side, items.labels[item]] += float(weight) ** 2
            squares[side, 1] += float(amount) ** 2
            n_high += int(side > 0)
        sizes = max(int(np.int64(n_inside)) - n_high, 1), max(n_high, 1)
        is_open = is_open or _is_a_step(sums[low : high + 1], squares, sizes)
        for at in range(np.int64(n_inside) if is_open else 0):
            item = np.uint64(start + inside[at])
            if is_wide[first + own[inside[at]]]:
                weight, amount = _shares(items, item, row_units)
                value = matrix[items.rows[item] * row_step + column * column_step]
                values[n_listed], labels[n_listed] = value, items.labels[item]
                weights[n_listed] = weight
                n_listed += weight > 0
                values[n_listed], labels[n_listed], weights[n_listed] = value, 1, amount
                n_listed += amount > 0
        for code in range(blank + 1):
            if is_open and low <= code <= high and is_wide[first + code]:
                continue
            # The bins on each side of the window are gathered into the last of them.
            goes_on = code < low - 1 or high < code < blank - 1
            for label in range(sums.shape[1]):
                if goes_on:
                    sums[code + 1, label] += sums[code, label]
                elif sums[code, label]:
                    values[n_listed], labels[n_listed] = tops[first + code], label
                    weights[n_listed] = sums[code, label]
                    n_listed += 1
        ends[pair] = n_listed


@kernel
def divide_items(
    cells: tuple[np.ndarray, int, int],
    item_codes: np.ndarray,
    windows: np.ndarray,
    thresholds: np.ndarray,
    sides: np.ndarray,
    old: Items,
    new: Items,
    middles: np.ndarray,
) -> None:
    """Fill each span from both ends, so that no count is needed first. Say where the two meet."""
    (matrix, row_step, column_step), at = cells, np.uint64(0)
    for pair in range(len(windows)):
        start, stop, column, _, _ = windows[pair]
        front, back, threshold, own = start, stop - 1, thresholds[pair], sides[pair]
        for item in range(np.uint64(start), np.uint64(stop)):
            row, branch = old.rows[item], np.int64(own[item_codes[at]])
            if branch == COMPARE:
                branch = np.int64(matrix[row * row_step + column * column_step] > threshold)
            place = np.uint64(front + (back - front) * branch)
            front, back, at = front + 1 - branch, back - branch, at + np.uint64(1)
            new.rows[place], new.labels[place] = row, old.labels[item]
            if old.weights.size:
                new.weights[place] = old.weights[item]
            if old.amounts.size:
                new.amounts[place] = old.amounts[item]
        middles[pair] = front
