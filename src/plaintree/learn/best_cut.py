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
    _, labels, weights, amounts = items
    size, n_blanks = entries.size, entries.size - found["n_known"]
    block = (int(math.sqrt(size)) + 16) & -16
    n_blocks, n_cuts = (size + block - 1) // block, 0
    clear(counts, TABLE)
    for at in range(n_blocks):
        row = TABLE + at + 1
        runs[at] = tally(entries[at * block : (at + 1) * block], items, settings, counts[row])
        n_cuts += runs[at]
        combine(counts, row, row, PLUS, row - 1)
    total = weight_of(counts, TOTAL)
    first, last = _allowed_cuts(entries, weights, total, settings)
    # Running sums give a score at a cost that ignores the number of classes. Entropy's drift, so
    # they only screen cuts. Both need counts that are small enough for squares or the table.
    screening = counts.shape[1] > 2 and total < (2**26 if settings.criterion == GINI else logs.size)
    few = screening and n_blocks <= 4
    if settings.every_column:
        for place in range(min(first, size)):
            n_cuts -= entries[place] & NEW_VALUE
        for place in range(max(last + 1, first), size):
            n_cuts -= entries[place] & NEW_VALUE
    found["n_choices"] = n_cuts
    is_gini = settings.criterion == GINI
    any_weight_will_do = settings.blend or (is_gini and not settings.min_weight)
    before = impurity(counts[TOTAL], settings, logs) if is_gini else 0.0
    cut, left_weight, plain = NONE, 0, counts.shape[1] == 2 and not weights.size
    for base in range(2 if n_blanks else 1):  # Blanks stay last, then join the first branch.
        if base:
            first, last = max(first - n_blanks, 1), min(last, size - 1) - n_blanks
        promising = 0
        for at in range(n_blocks):
            bounds[at] = np.inf
            if runs[at] and at * block <= last and (at + 1) * block > first:
                # Among so few blocks, a bound would rule nothing out.
                bounds[at] = 0.0 if few else _block_bound(counts, TABLE + at, base, settings, logs)
            promising = at if bounds[at] < bounds[promising] else promising
        # The likeliest block goes first, to rule out others. C4.5's choice depends on the order.
        for turn in range(0 if settings.blend else -1, n_blocks):
            at = promising if turn < 0 else turn
            if bounds[at] >= best + (tie if at * block < cut else -tie):
                continue
            bounds[at] = np.inf
            combine(counts, LEFT, TABLE + at, base, BLANK)
            own_entries = entries[at * block : min((at + 1) * block, last + 1)]
            if (
                is_gini
                and best < np.inf
                and falls_short(
                    own_entries, items, settings, counts, (before - best) * (1 - 1e-9) - 2 * tie
                )
            ):
                continue
            left, left_terms, right_terms = 0, 0.0, 0.0
            for each in range(counts.shape[1] if screening else 0):
                left += counts[LEFT, each]
                left_terms += class_term(counts[LEFT, each], settings, logs)
                right_terms += class_term(counts[TOTAL, each] - counts[LEFT, each], settings, logs)
            for place in range(at * block, min((at + 1) * block, last + 1)):
                entry = entries[np.uint64(place)]
                hopeful, rough = entry & NEW_VALUE and place >= first, 0.0
                if hopeful and screening:
                    rough = from_terms(left, left_terms, settings, logs)
                    rough += from_terms(total - left, right_terms, settings, logs)
                    hopeful = rough <= best + 1e-9 * total
                if hopeful:
                    score = rough if screening and is_gini else split_score(counts, settings, logs)
                    better = score < best + (tie if place < cut else -tie)
                    if better and direction and place < found["n_known"]:
                        expected = float(counts[TOTAL, 1]) * weight_of(counts, LEFT)
                        better = direction * (expected - float(counts[LEFT, 1]) * total) >= 0
                    if better and (any_weight_will_do or heavy_enough(counts, settings)):
                        best, cut, left_weight = (
                            score,
                            place,
                            left if screening else weight_of(counts, LEFT),
                        )
                        found["missing_first"] = base
                item = np.uint64(entry >> FLAG_BITS)
                if amounts.size:
                    weight = weights[item] if weights.size else settings.row_units
                    counts[LEFT, 0] += weight - amounts[item]
                    counts[LEFT, 1] += amounts[item]
                    continue
                label = np.uint64((entry & ODD_CLASS) >> 1 if plain else labels[item])
                weight = weights[item] if weights.size else 1
                if screening:
                    own, other = counts[LEFT, label], counts[TOTAL, label] - counts[LEFT, label]
                    left += weight
                    left_terms += class_term(own + weight, settings, logs) - class_term(
                        own, settings, logs
                    )
                    right_terms += class_term(other - weight, settings, logs) - class_term(
                        other, settings, logs
                    )
                counts[LEFT, label] += weight
    found["cut"] = cut
    return (np.inf if cut == NONE else best), left_weight
