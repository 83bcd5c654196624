"""Which columns of a table are its target and its weights, and taking those out of a batch."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from plaintree.errors import InputError, no_such_column
from plaintree.limits import MAX_COLUMNS, check_limit


class Examples(NamedTuple):
    """Columns to learn from or to score, with what belongs to each row given beside them."""

    X: Any
    y: Any
    weights: Any = None
    groups: Any = None


@dataclass(frozen=True)
class Roles:
    """The columns that are not named here are learned from."""

    target: str | None = None  # None is a file's last column.
    weight: str | None = None
    group: str | None = None  # Rows that share its value are held out together.
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # Learned from, even if they look like identifiers.

    def features(self, names: list[str]) -> list[str]:
        for name, need in ((self.target, "is the target"), (self.weight, "holds the weights")):
            if name is not None and name not in names:
                raise no_such_column(name, names, need)
        aside = {self.target, self.weight, self.group, *self.ignore}
        features = [name for name in names if name not in aside]
        if not features:
            raise InputError("The table has no columns to learn from, beside the target.")
        check_limit(len(features), MAX_COLUMNS, "columns", "Leave some out.")
        return features


def labelled(
    batch: Any, target: str | int, weight: str | None, start: int | None = 0
) -> tuple[Any, np.ndarray | None]:
    """The rows of an Arrow table that have a label, and their weights.

    `start` rows came before the batch; None where that is not known.
    """
    from plaintree.files.arrays import from_numpy

    known = has_label(batch, target)
    weights = None if weight is None else weights_in(batch, weight, known, start)[known]
    return (batch if known.all() else batch.filter(from_numpy(known))), weights


def has_label(batch: Any, target: str | int) -> np.ndarray:
    from plaintree.files.arrays import to_numpy

    return ~to_numpy(batch[target].is_null(nan_is_null=True), bool)


def weights_in(batch: Any, column: str, used: np.ndarray | None, start: int | None) -> np.ndarray:
    """Every row's. Only those that are `used` must be sound; by default, all."""
    import pyarrow as pa

    if batch.column_names.count(column) > 1:
        raise InputError(f"{column!r} is both the target and the weight. Name another.")
    try:
        weights = batch[column].cast(pa.float64(), safe=False).to_numpy()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise InputError(f"The weight column {column!r} does not hold numbers.") from None
    _refuse_bad_weights(weights if used is None else np.where(used, weights, 0), column, start)
    return weights


def checked_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Weights must be numbers: {error}.") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"There are {n_rows:,} rows, but the weights have shape {weights.shape}.")
    _refuse_bad_weights(weights, None, 0)
    return weights


def refuse_weightless(n_rows_with_weight: int) -> None:
    if not n_rows_with_weight:
        raise InputError("All weights are zero. Give at least one row a non-zero weight.")


def _refuse_bad_weights(weights: np.ndarray, column: str | None, start: int | None) -> None:
    bad = ~(np.isfinite(weights) & (weights >= 0))
    if not bad.any():
        return
    row = int(bad.argmax())
    blank = np.isnan(weights[row])
    found = "no weight" if blank else f"the weight {weights[row]}"
    if start is None:
        fault = f"Column {column!r} holds {'a blank' if blank else weights[row]}"
    elif column is None:
        fault = f"Row {row:,} (counting from 0) has {found}"
    else:
        fault = f"Row {start + row + 1:,} has {found} in {column!r}"
    raise InputError(f"{fault}. Weights must be finite and not negative.")


def checked_test(test: Any) -> Examples | None:
    """From the `test` argument of `assess` and the Editor."""
    if test is not None and not (isinstance(test, tuple | list) and len(test) in (2, 3)):
        raise InputError("test must be (X, y) or (X, y, sample_weight).")
    return None if test is None else Examples(*test)
