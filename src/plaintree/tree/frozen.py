"""What the parts of a tree share, so that nothing can change them and a pickle stays small."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False, repr=False)
class Frozen:
    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """Only the fields, and not what was worked out from them and cached."""
        return type(self), tuple(getattr(self, part.name) for part in fields(self))
