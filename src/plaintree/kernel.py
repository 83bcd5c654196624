"""The decorators that compile plaintree's inner loops with Numba.

Kernels that call each other share a file, because Numba's cache does not notice edits elsewhere.
Kernels allocate nothing: they run without Numba's reference counting, which would cost more
than the work on a small node, so callers hand in every buffer.
"""

from collections.abc import Callable
from typing import Any

import numba

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_UNWRAPPED: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls: once, and free to run beside other threads."""
    try:
        return numba.njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # There is nowhere to write the cache.
        return numba.njit(function, nogil=True, **_OPTIONS)


def subroutine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return numba.njit(function, **_UNWRAPPED)


def inline(function: Callable[..., Any]) -> Any:
    """A subroutine so small or so hot that a call would cost more than its work."""
    return numba.njit(function, forceinline=True, **_UNWRAPPED)
