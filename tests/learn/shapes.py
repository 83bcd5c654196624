"""Made-up tables of the shapes that trip a tree learner. Each gives columns and labels."""

import numpy as np
import pandas as pd


def _text(codes):
    return np.char.add("v", codes.astype(str))


def _flipped(rng, y, share):
    return np.where(rng.random(len(y)) < share, rng.permutation(y), y)


def lookup(rng, n, n_values=300, n_classes=30, noise=0.0):
    codes = rng.integers(n_values, size=n)
    labels = rng.integers(n_classes, size=n_values)[codes]
    return {"code": _text(codes), "z": rng.normal(size=n)}, _flipped(rng, labels, noise)


def noisy_lookup(rng, n):
    return lookup(rng, n, 200, 10, 0.3)


def lookup_of_two_classes(rng, n):
    return lookup(rng, n, 500, 2, 0.1)


def sparse_lookup(rng, n):
    return lookup(rng, n, 900, 90)


def lookup_and_threshold(rng, n):
    columns, labels = lookup(rng, n, 100, 4)
    return columns, np.where(columns["z"] > 0.5, labels, 4)


def many_classes(rng, n):
    x, z = rng.random((2, n))
    return {"x": x, "z": z}, _flipped(rng, (x * 60).astype(int), 0.05)


def rare_values(rng, n):
    is_named = rng.random(n) < 0.55
    who = np.where(is_named, _text(np.arange(n)), "guest")
    return {"who": who, "z": rng.normal(size=n)}, _flipped(rng, is_named, 0.05)


def long_tail(rng, n):
    codes = rng.zipf(1.4, n)
    return {"code": _text(codes), "z": rng.normal(size=n)}, _flipped(rng, codes > 12, 0.1)


def useless_codes(rng, n):
    x = rng.normal(size=n)
    columns = {"x": x, "a": _text(rng.integers(300, size=n)), "b": _text(rng.integers(40, size=n))}
    return columns, x + 0.7 * rng.normal(size=n) > 0


def parity(rng, n):
    X = rng.integers(2, size=(n, 7))
    return pd.DataFrame(X), _flipped(rng, X[:, :3].sum(axis=1) % 2, 0.1)


def chessboard(rng, n):
    X = rng.random((n, 3))
    return pd.DataFrame(X), (X[:, :2] * 4).astype(int).sum(axis=1) % 2


def pairs_of_categories(rng, n):
    a, b, c = rng.integers(8, size=(3, n))
    return {"a": _text(a), "b": _text(b), "c": _text(c)}, rng.integers(3, size=(8, 8))[a, b]


def dates(rng, n):
    days = np.datetime64("2020-01-01") + rng.integers(1460, size=n)
    is_summer = np.isin(days.astype("M8[M]").astype(int) % 12, [5, 6, 7])
    return {"day": days, "z": rng.normal(size=n)}, _flipped(rng, is_summer, 0.2)


def blanks(rng, n):
    X = np.where(rng.random((n, 4)) < 0.3, np.nan, rng.normal(size=(n, 4)))
    return pd.DataFrame(X), _flipped(rng, np.isnan(X[:, 0]) ^ (X[:, 1] > 0), 0.2)


def heavy_noise(rng, n):
    X = rng.normal(size=(n, 10))
    return pd.DataFrame(X), _flipped(rng, (X[:, 0] > 0) & (X[:, 1] > -0.7), 0.6)


def diagonal(rng, n):
    X = rng.normal(size=(n, 6))
    return pd.DataFrame(X), X[:, :3].sum(axis=1) + rng.normal(size=n) > 0


SHAPES = [
    lookup, noisy_lookup, lookup_of_two_classes, sparse_lookup, lookup_and_threshold, many_classes,
    rare_values, long_tail, useless_codes, parity, chessboard, pairs_of_categories, dates, blanks,
    heavy_noise, diagonal,
]  # fmt: skip
