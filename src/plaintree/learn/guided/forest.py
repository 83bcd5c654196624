"""A forest of extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) that is never stored.

The rows to be labelled go down each tree as it grows. The forest only advises, so it may work on
coarse codes: a cell's rank among 255 quantiles of its column, and 0 if it is missing.
"""

import math

import numpy as np

from plaintree.kernel import inline, kernel, section
from plaintree.table.training import Table
from plaintree.threads import Workers

N_CODES = 256
_VOTE = 2**16  # Votes are whole numbers, so that their sums do not depend on the threads.
_TESTS = 3  # A node tries so many random tests, times the root of the number of columns.
_EARLY = 4  # On each path, the first node with at most this many mistakes casts an early vote.
_EARLY_ROWS = 20  # With a numeric target, the first with at most this many rows.
_PATIENCE = 12  # Rounds of the columns in which to find a test, before a node is left impure.


def coarse_codes(table: Table) -> np.ndarray:
    """[column, row]"""
    codes = np.empty(table.matrix.shape[::-1], np.uint8)
    for at, column in enumerate(table.columns):
        values = table.matrix[:, at]
        known = ~np.isnan(values)
        if column.is_unordered:
            positions = np.where(known, values, 0).astype(np.intp)
            ranks = (-np.bincount(positions)).argsort(kind="stable").argsort()
            ranks = np.minimum(ranks, N_CODES - 2)[positions]
        else:
            ordered = np.sort(values[known])
            edges = ordered[1:][ordered[1:] != ordered[:-1]]
            if len(edges) > N_CODES - 2:
                edges = edges[np.arange(1, N_CODES - 1) * len(edges) // (N_CODES - 1)]
            ranks = edges.searchsorted(values, "right")
        codes[at] = (ranks + 1) * known
    return codes


class Forest:
    def __init__(self, table: Table, rng: np.random.Generator, workers: Workers) -> None:
        self.table, self.rng, self.workers = table, rng, workers
        self.n_tests = math.ceil(_TESTS * math.sqrt(len(table.columns)))
        self.is_category = np.array([column.is_unordered for column in table.columns])

    def vote(self, codes: np.ndarray, bags: np.ndarray, asked: list[np.ndarray]) -> np.ndarray:
        """Grow a tree on each bag (a weight per row), and have it vote on its own rows of `codes`.

        Return the votes per [row, leaves' or early, class]. Early votes are smoother, which suits
        noisy tables. Each list is left in the order of its tree's leaves, so that
        neighbours in it are alike. A numeric target must run from 0 to 1, and is the second
        class's share.
        """
        table, n_classes = self.table, self.table.target.width
        votes = np.zeros((self.workers.size, codes.shape[1], 2, n_classes), np.int32)
        seeds = self.rng.integers(1, 2**63, (len(bags), 1), np.uint64)
        labels, amounts = table.labels, np.empty_like(table.labels, float, shape=0)
        if table.target.task == "regression":
            labels, amounts = np.unique(labels, return_inverse=True)[1], labels
        labels = labels.astype(np.uint16)

        def grow(tree: int, worker: int) -> None:
            _grow_and_vote(
                codes, self.is_category, labels, amounts, bags[tree], self.n_tests,
                seeds[tree].copy(),
                bags[tree].nonzero()[0].astype(np.uint32), asked[tree],
                np.empty((len(table) + 1, 5), np.int32),
                np.arange(len(codes), dtype=np.int32), np.empty((2, n_classes)),
                np.empty((2, 4), np.uint64), votes[worker],
            )  # fmt: skip

        self.workers.share(grow, range(len(bags)))
        return votes.sum(axis=0) / _VOTE


@inline
def _random_bits(state: np.ndarray) -> np.uint64:
    """Marsaglia's xorshift."""
    bits = state[0]
    bits ^= bits << np.uint64(13)
    bits ^= bits >> np.uint64(7)
    bits ^= bits << np.uint64(17)
    state[0] = bits
    return bits


@inline
def _random_below(state: np.ndarray, limit: int) -> np.int64:
    return np.int64(_random_bits(state) >> np.uint64(33)) * limit >> 31


@inline
def _passes(test: np.ndarray, code: np.uint8) -> np.uint64:
    """A test is a bit for each code."""
    return test[np.uint64(code) >> np.uint64(6)] >> (np.uint64(code) & np.uint64(63)) & np.uint64(1)


@inline
def _set_bit(test: np.ndarray, code: int, bit: int) -> None:
    flip = _passes(test, code) ^ np.uint64(bit)
    test[code >> 6] ^= flip << np.uint64(code & 63)


@inline
def _passing_first(rows: np.ndarray, codes: np.ndarray, test: np.ndarray) -> np.int64:
    """Move the rows that pass to the front, without a branch on the data. Return their number."""
    passed = np.uint64(0)
    for at in range(rows.size):
        row = rows[at]
        rows[at] = rows[passed]
        rows[passed] = row
        passed += _passes(test, codes[row])
    return np.int64(passed)


@inline
def _add_row(
    sums: np.ndarray, labels: np.ndarray, amounts: np.ndarray, row: int, weight: float
) -> None:
    if amounts.size:
        sums[0] += weight * (1 - amounts[row])
        sums[1] += weight * amounts[row]
    else:
        sums[labels[row]] += weight


@section
def _draw_test(
    values: np.ndarray,
    is_category: bool,
    labels: np.ndarray,
    rows: np.ndarray,
    state: np.ndarray,
    test: np.ndarray,
) -> bool:
    """A random test that parts two rows of unlike class. There is none if their codes are equal."""
    one, at = rows[_random_below(state, rows.size)], _random_below(state, rows.size)
    while labels[rows[at]] == labels[one]:
        at = at + 1 if at + 1 < rows.size else 0
    low = np.int64(min(values[one], values[rows[at]]))
    high = np.int64(max(values[one], values[rows[at]]))
    if low == high:
        return False
    cut = low + 1 + _random_below(state, high - low)
    for word in range(4):
        below = min(max(cut - 64 * word, 0), 64)
        ones = ~np.uint64(0) >> np.uint64(64 - below) if below else np.uint64(0)
        test[word] = _random_bits(state) if is_category else ones
    _set_bit(test, 0, _random_below(state, 2))  # Blanks take a random side.
    _set_bit(test, low, 1)
    _set_bit(test, high, 0)
    return True


@section
def _gini_gain(
    test: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    truth: tuple[np.ndarray, np.ndarray, np.ndarray],
    sums: np.ndarray,
    total: float,
) -> float:
    """`sums` has the node's weight per class, and room for that of the rows which pass."""
    (labels, amounts, weights), totals, passing = truth, sums[0], sums[1]
    for label in range(passing.size):
        passing[label] = 0.0
    passed, gain = 0.0, 0.0
    for at in range(rows.size):
        row = rows[at]
        weight = weights[row] * np.int64(_passes(test, values[row]))
        _add_row(passing, labels, amounts, row, weight)
        passed += weight
    for label in range(passing.size):
        gain += (passing[label] - totals[label] * passed / total) ** 2
    return gain * (total / max(passed * (total - passed), 1e-300))


@kernel
def _grow_and_vote(
    codes: np.ndarray,
    is_category: np.ndarray,
    labels: np.ndarray,
    amounts: np.ndarray,
    weights: np.ndarray,
    n_tests: int,
    state: np.ndarray,
    bag: np.ndarray,
    asked: np.ndarray,
    stack: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
    tests: np.ndarray,
    votes: np.ndarray,
) -> None:
    """A node takes the best of a few random tests, each parting two rows of unlike class."""
    # The stack has a node's spans of `bag` and `asked`, and whether its early vote is cast.
    totals, test, best_test, truth = sums[0], tests[0], tests[1], (labels, amounts, weights)
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, bag.size, 0, asked.size
    height, stack[0, 4] = 1, 0
    while height:
        height -= 1
        span = stack[height]
        rows, queries = bag[span[0] : span[1]], asked[span[2] : span[3]]
        for label in range(totals.size):
            totals[label] = 0.0
        total, mixed = 0.0, False
        for at in range(rows.size):
            _add_row(totals, labels, amounts, rows[at], weights[rows[at]])
            total += weights[rows[at]]
            mixed |= labels[rows[at]] != labels[rows[0]]
        best_column, best_gain, n_tried, n_rounds = -1, -1.0, 0, 0
        while mixed and queries.size and not n_tried and n_rounds < _PATIENCE:
            n_rounds += 1
            for drawn in range(columns.size):
                pick = drawn + _random_below(state, columns.size - drawn)
                column = columns[pick]
                columns[pick], columns[drawn] = columns[drawn], column
                if not _draw_test(codes[column], is_category[column], labels, rows, state, test):
                    continue
                gain = _gini_gain(test, codes[column], rows, truth, sums, total)
                if gain > best_gain:
                    best_column, best_gain = column, gain
                    for word in range(4):
                        best_test[word] = test[word]
                n_tried += 1
                if n_tried == n_tests:
                    break
        largest = 0.0
        for label in range(totals.size):
            largest = max(largest, totals[label])
        small = total <= _EARLY_ROWS if amounts.size else total - largest <= _EARLY
        votes_early = not span[4] and (best_column < 0 or small)
        span[4] |= votes_early
        for ballot in range(0 if best_column < 0 else 1, 2 if votes_early else 1):
            for label in range(totals.size):
                share = np.int32(totals[label] / total * _VOTE)
                for at in range(queries.size if share else 0):
                    votes[queries[at], ballot, label] += share
        if best_column < 0:
            continue
        row_cut = span[0] + _passing_first(rows, codes[best_column], best_test)
        query_cut = span[2] + _passing_first(queries, codes[best_column], best_test)
        second = stack[height + 1]
        second[0], second[1], second[2], second[3] = row_cut, span[1], query_cut, span[3]
        second[4] = span[4]
        span[1], span[3] = row_cut, query_cut
        height += 2
