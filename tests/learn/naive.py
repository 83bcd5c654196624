"""Slow, obvious references. They share no code with plaintree's kernels."""

import itertools
import math
from collections import Counter

import numpy as np


def impurity(labels, weights, criterion):
    """Impurity times total weight."""
    sums = Counter()
    for label, weight in zip(labels, weights, strict=True):
        sums[label] += weight
    total = sum(sums.values())
    if criterion == "gini":
        return sum(part * (1 - part / total) for part in sums.values())
    return sum(-part * math.log2(part / total) for part in sums.values())


def binary_splits(values, is_category):
    """Every way in which one test can divide the rows, as masks of the first branch."""
    blank = np.isnan(values)
    seen = sorted(set(values[~blank]))
    if is_category:
        sets = (c for size in range(1, len(seen) + 1) for c in itertools.combinations(seen, size))
        knowns = [np.isin(values, chosen) for chosen in sets]
    else:
        knowns = [values <= value for value in seen]
    for known in knowns:
        for first in (known, known | blank):
            if not first.all():
                yield first


def score(first, labels, weights, criterion):
    return sum(impurity(labels[side], weights[side], criterion) for side in (first, ~first))


def best_scores(matrix, categorical, labels, weights, criterion, min_rows=1):
    """The least score that each column offers."""
    return [
        min(
            (
                score(first, labels, weights, criterion)
                for first in binary_splits(values, at in categorical)
                if min(first.sum(), (~first).sum()) >= min_rows
            ),
            default=math.inf,
        )
        for at, values in enumerate(matrix.T)
    ]


def id3(rows, labels, columns):
    """The textbook recursion, as a nested dict."""
    usable = [column for column in columns if len({row[column] for row in rows}) > 1]
    if len(set(labels)) == 1 or not usable:
        return max(sorted(set(labels)), key=labels.count)

    def groups(column):
        grouped = {}
        for row, label in zip(rows, labels, strict=True):
            grouped.setdefault(row[column], []).append((row, label))
        return {
            value: list(map(list, zip(*pairs, strict=True))) for value, pairs in grouped.items()
        }

    def left_over(column):
        parts = [part for _, part in groups(column).values()]
        return round(sum(impurity(part, [1] * len(part), "entropy") for part in parts), 9)

    best = min(usable, key=left_over)
    return {best: {value: id3(*group, usable) for value, group in groups(best).items()}}
