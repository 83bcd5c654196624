"""What the user and the learner say of the columns that are learned from."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np

from plaintree.errors import InputError, no_such_column

Categorical = Iterable[str | int] | Literal["all"] | None
Ordered = Mapping[Any, Sequence[Any]] | None


class Declared(NamedTuple):
    categorical: Categorical = None  # Their values are categories, exactly as they are.
    ordered: Ordered = None  # Levels, lowest first.
    # These are never left out as identifiers. None stands for every column.
    keep: Collection[str | int] | None = ()
    all_categorical: bool = False  # Numbers and dates become categories too, once they are read.


def listed_columns(categorical: Categorical) -> list[str | int]:
    """The names and positions that it lists one by one."""
    if isinstance(categorical, str):
        return [] if categorical == "all" else [categorical]
    return [] if categorical is None else list(categorical)


def column_positions(
    names: Sequence[str | int], categorical: Categorical, parameter: str = "categorical"
) -> set[int]:
    if isinstance(categorical, str) and categorical == "all":
        return set(range(len(names)))
    listed, chosen = listed_columns(categorical), set()
    position = {name: at for at, name in enumerate(names)} if listed else {}
    for name in listed:
        if isinstance(name, bool | np.bool_):
            raise InputError("categorical takes the columns' names or positions, not a mask.")
        if name in position:
            chosen.add(position[name])
        elif isinstance(name, Integral) and 0 <= int(name) < len(position):
            chosen.add(int(name))
        else:
            raise no_such_column(name, names, f"{parameter} lists")
    return chosen
