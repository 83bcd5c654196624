"""A column's best threshold at one node.

Thresholds are exact, yet few cuts are scored. Classes are counted per block of entries, and
because impurity is concave, those counts bound the score of every cut inside the block. Only
blocks that may beat the best so far are scanned.
"""

import math

import numpy as np

from plaintree.kernel import inline, section
from plaintree.learn.records import (
    FLAG_BITS,
    NEW_VALUE,
    NONE,
    ODD_CLASS,
    Items,
    SearchSettings,
)
from plaintree.learn.tallies import (
    BLANK,
    GINI,
    LEFT,
    PLUS,
    RIGHT,
    TABLE,
    TOTAL,
    class_term,
    clear,
    combine,
    from_terms,
    heavy_enough,
    impurity,
    impurity_of_two,
    split_score,
    tally,
    weight_of,
)

_MOST_SQUARED = 2**20  # With more rows, the cube of their number could overflow.


@inline
def _block_bound(
    counts: np.ndarray, row: int, base: int, settings: SearchSettings, logs: np.ndarray
) -> float:
    """No cut scores less whose left side lies between two rows of counts (plus `base` blanks).

    The last block may hold some of the blanks itself, so sums are capped at the totals.
    """
    if counts.shape[1] == 2:  # The best that the block can do is to send one class each way.
        bound = np.inf
        for corner in range(2):
            a = min(counts[row + corner, 0] + base * counts[BLANK, 0], counts[TOTAL, 0])
            b = min(counts[row + 1 - corner, 1] + base * counts[BLANK, 1], counts[TOTAL, 1])
            right = impurity_of_two(counts[TOTAL, 0] - a, counts[TOTAL, 1] - b, settings, logs)
            bound = min(bound, impurity_of_two(a, b, settings, logs) + right)
        return bound
    for label in range(counts.shape[1]):  # More rows never lower a side's total impurity.
        blank = base * counts[BLANK, label]
        counts[LEFT, label] = counts[row, label] + blank
        counts[RIGHT, label] = max(counts[TOTAL, label] - counts[row + 1, label] - blank, 0)
    return impurity(counts[LEFT], settings, logs) + impurity(counts[RIGHT], settings, logs)


@inline
def falls_short(
    entries: np.ndarray, items: Items, settings: SearchSettings, counts: np.ndarray, gain: float
) -> bool:
    """Whether no cut of these entries, after those in row LEFT, lowers Gini impurity by so much.

    It neither divides nor branches, so it rules out a stretch faster than scoring would.
    """
    _, labels, weights, amounts = items
    total, left, reached = weight_of(counts, TOTAL), weight_of(counts, LEFT), 0
    if counts.shape[1] == 2:
        mean, least, amount = counts[TOTAL, 1] / total, gain / 2 / total, counts[LEFT, 1]
        for at in range(entries.size):
            excess = amount - mean * left
            reached |= entries[at] & NEW_VALUE & (excess * excess > least * left * (total - left))
            item = np.uint64(entries[at] >> FLAG_BITS)
            weight = weights[item] if weights.size else max(settings.row_units, 1)
            left += weight
            amount += amounts[item] if amounts.size else weight * ((entries[at] & ODD_CLASS) >> 1)
        return not reached
    # A side's impurity is its weight, less the sum of its classes' squared weights over that.
    if weights.size or total > _MOST_SQUARED:
        return False
    own, all_classes = counts[RIGHT], counts[TOTAL]
    squares, left_squares, products = 0, 0, 0
    for label in range(own.size):
        own[label] = counts[LEFT, label]
        squares += all_classes[label] * all_classes[label]
        left_squares += own[label] * own[label]
        products += own[label] * all_classes[label]
    least = gain + squares / total
    for at in range(entries.size):
        score = left_squares * total + (squares - 2 * products) * left
        reached |= entries[at] & NEW_VALUE & (score > least * (left * (total - left)))
        label = labels[np.uint64(entries[at] >> FLAG_BITS)]
        left_squares, products = left_squares + 2 * own[label] + 1, products + all_classes[label]
        own[label], left = own[label] + 1, left + 1
    return not reached


@section
def _allowed_cuts(
    entries: np.ndarray, weights: np.ndarray, known_weight: int, settings: SearchSettings
) -> tuple[int, int]:
    """The first and last place at which both sides are large enough."""
    if not settings.blend:
        return settings.min_rows, entries.size - settings.min_rows
    least = settings.min_weight
    if settings.min_share * known_weight - least >= settings.slack:
        least = min(settings.min_share * known_weight, settings.min_share_cap)
    first, left, last, right = 0, 0, entries.size, 0
    while first < entries.size and left <= least - settings.slack:
        left += weights[entries[first] >> FLAG_BITS] if weights.size else 1
        first += 1
    while last > 0 and right <= least - settings.slack:
        last -= 1
        right += weights[entries[last] >> FLAG_BITS] if weights.size else 1
    return max(first, 1), last


@section
def _scan_block(
    entries: np.ndarray,
    places: tuple[int, int, int],
    items: Items,
    settings: SearchSettings,
    logs: np.ndarray,
    counts: np.ndarray,
    running: bool,
    order: tuple[int, int],
    record: tuple[float, int, int],
    tie: float,
) -> tuple[float, int, int]:
    """Score a block's cuts, moving one entry at a time into row LEFT. Return the new `record`.

    `places` are the block's start, the first allowed cut, and where to stop. `order` is the
    column's direction and where its blanks begin. A record is a score, a cut and its left weight.
    """
    (start, first, stop), (direction, n_known), (best, cut, left_weight) = places, order, record
    _, labels, weights, amounts = items
    total, left, left_terms, right_terms = (
        weight_of(counts, TOTAL),
        weight_of(counts, LEFT),
        0.0,
        0.0,
    )
    is_gini, class_is_in_entries = (
        settings.criterion == GINI,
        counts.shape[1] == 2 and not weights.size,
    )
    any_weight_will_do = settings.blend or (is_gini and not settings.min_weight)
    for each in range(counts.shape[1] if running else 0):
        left_terms += class_term(counts[LEFT, each], settings, logs)
        right_terms += class_term(counts[TOTAL, each] - counts[LEFT, each], settings, logs)
    for place in range(start, stop):
        entry = entries[np.uint64(place)]
        is_hopeful, score = entry & NEW_VALUE and place >= first, 0.0
        if is_hopeful and running:
            score = from_terms(left, left_terms, settings, logs)
            score += from_terms(total - left, right_terms, settings, logs)
            is_hopeful = score <= best + 1e-9 * total
        if is_hopeful:
            if not (running and is_gini):  # Gini's running sums are exact, but entropy's drift.
                score = split_score(counts, settings, logs)
            is_better = score < best + (tie if place < cut else -tie)
            if is_better and direction and place < n_known:
                expected = float(counts[TOTAL, 1]) * left
                is_better = direction * (expected - float(counts[LEFT, 1]) * total) >= 0
            if is_better and (any_weight_will_do or heavy_enough(counts, settings)):
                best, cut, left_weight = score, place, left
        item = np.uint64(entry >> FLAG_BITS)
        weight = weights[item] if weights.size else max(settings.row_units, 1)
        left += weight
        if amounts.size:
            counts[LEFT, 0] += weight - amounts[item]
            counts[LEFT, 1] += amounts[item]
            continue
        label = np.uint64((entry & ODD_CLASS) >> 1 if class_is_in_entries else labels[item])
        if running:
            own, other = counts[LEFT, label], counts[TOTAL, label] - counts[LEFT, label]
            left_terms += class_term(own + weight, settings, logs) - class_term(own, settings, logs)
            right_terms -= class_term(other, settings, logs) - class_term(
                other - weight, settings, logs
            )
        counts[LEFT, label] += weight
    return best, cut, left_weight


@section
def best_cut(
    entries: np.ndarray,
    items: Items,
    settings: SearchSettings,
    logs: np.ndarray,
    counts: np.ndarray,
    bounds: np.ndarray,
    runs: np.ndarray,
    found: np.void,
    direction: int,
    best: float,
    tie: float,
) -> tuple[float, int]:
    """The best threshold that scores under `best`, if any: its score and its left side's weight."""
    size, n_known = entries.size, int(np.int64(found["n_known"]))
    block = (int(math.sqrt(size)) + 16) & -16
    n_blocks, n_cuts = (size + block - 1) // block, 0
    clear(counts, TABLE)
    for at in range(n_blocks):  # Row TABLE + n gets the classes of all the entries before block n.
        row = TABLE + at + 1
        runs[at] = tally(entries[at * block : (at + 1) * block], items, settings, counts[row])
        n_cuts += runs[at]
        combine(counts, row, row, PLUS, row - 1)
    total, is_gini = weight_of(counts, TOTAL), settings.criterion == GINI
    first, last = _allowed_cuts(entries, items.weights, total, settings)
    if settings.every_column:
        for place in range(min(first, size)):
            n_cuts -= entries[place] & NEW_VALUE
        for place in range(max(last + 1, first), size):
            n_cuts -= entries[place] & NEW_VALUE
    # With many classes, running sums give a score at a cost that ignores their number. They need
    # counts that are small enough to square, or to look up in the table of logarithms.
    running = counts.shape[1] > 2 and total < (2**26 if is_gini else logs.size)
    is_unbounded = running and n_blocks <= 4  # Among so few blocks, bounds would rule nothing out.
    before = impurity(counts[TOTAL], settings, logs) if is_gini else 0.0
    cut, left_weight = NONE, 0
    for base in range(2 if n_known < size else 1):  # Blanks stay last, then join the first branch.
        if base:
            first, last = max(first - (size - n_known), 1), min(last, size - 1) - (size - n_known)
        likeliest = 0
        for at in range(n_blocks):
            bounds[at] = np.inf
            if runs[at] and at * block <= last and (at + 1) * block > first:
                bounds[at] = (
                    0.0 if is_unbounded else _block_bound(counts, TABLE + at, base, settings, logs)
                )
            likeliest = at if bounds[at] < bounds[likeliest] else likeliest
        # The likeliest block goes first, to rule out others. C4.5's choice depends on the order.
        for turn in range(0 if settings.blend else -1, n_blocks):
            at = likeliest if turn < 0 else turn
            start, stop = at * block, min((at + 1) * block, last + 1)
            if bounds[at] >= best + (tie if start < cut else -tie):
                continue
            bounds[at], least = np.inf, (before - best) * (1 - 1e-9) - 2 * tie
            combine(counts, LEFT, TABLE + at, base, BLANK)
            may_screen = is_gini and best < np.inf
            if may_screen and falls_short(entries[start:stop], items, settings, counts, least):
                continue
            score, place, weight = _scan_block(
                entries, (start, first, stop), items, settings, logs, counts, running,
                (direction, n_known), (best, cut, left_weight), tie,
            )  # fmt: skip
            if score != best or place != cut:
                best, cut, left_weight, found["missing_first"] = score, place, weight, base
    found["cut"], found["n_choices"] = cut, n_cuts
    return (np.inf if cut == NONE else best), left_weight
