"""The decorators that compile plaintree's inner loops with Numba.

Kernels allocate nothing: they run without Numba's reference counting, which would cost more
than the work on a small node, so callers hand in every buffer.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any
from zlib import crc32

import numba
from numba.core.caching import FunctionCache

# `_nrt` is not a public option. tests/learn/test_compiling.py fails if it stops having its effect.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_UNWRAPPED: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}


class _KernelCache(FunctionCache):
    """Numba's own notices only changes to a kernel's file, and fails on a damaged entry."""

    def _index_key(self, *arguments: Any) -> Any:
        return super()._index_key(*arguments), _checksum_of_imports(self._py_func.__module__)

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # A damaged pickle can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError, EOFError):  # A full disk only costs the next run some time.
            super().save_overload(*arguments)


@cache
def _checksum_of_imports(module: str) -> int:
    """Of our files that the module imports from, whose constants are compiled into its kernels."""
    imported = re.findall(r"^from (plaintree\S+) import", _source(module).decode(), re.MULTILINE)
    return crc32(b"".join(map(_source, imported)))


def _source(module: str) -> bytes:
    with suppress(OSError):  # It may be a package, or a module that is not ours.
        return files("plaintree").joinpath("/".join(module.split(".")[1:]) + ".py").read_bytes()
    return b""


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls: once, and free to run beside other threads."""
    compiled: Any = numba.njit(function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # There is nowhere to write the cache.
        compiled._cache = _KernelCache(function)
    return compiled


def subroutine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return numba.njit(function, **_UNWRAPPED)


def inline(function: Callable[..., Any]) -> Any:
    """A subroutine so small or so hot that a call would cost more than its work."""
    return numba.njit(function, forceinline=True, **_UNWRAPPED)


def section(function: Callable[..., Any]) -> Any:
    """A long part of one kernel. It is compiled only there, and not also by itself."""
    return numba.njit(function, inline="always", **_UNWRAPPED)
