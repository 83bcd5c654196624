"""Sharing work among threads that live only as long as one call, which keeps `fork` safe."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, pairwise
from numbers import Integral
from typing import Self, TypeVar

import numpy as np

from plaintree.errors import InputError

Task = TypeVar("Task")

CELLS_PER_THREAD = 20_000  # Below this, waking a thread costs more than it saves.


def thread_count(n_jobs: int | None, cells: int) -> int:
    """Threads for a job of this size. `n_jobs` is as in scikit-learn, but None means all cores."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    if cells < 2 * CELLS_PER_THREAD:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = cores or 1
    if n_jobs is None:
        allowed = os.environ.get("OMP_NUM_THREADS", "").split(",")[0]
        n_jobs = min(cores, int(allowed)) if allowed.isdigit() else cores
    elif n_jobs < 0:
        n_jobs += cores + 1
    return max(1, min(n_jobs, cells // CELLS_PER_THREAD))


class Workers:
    """The calling thread and `size - 1` others."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._pool = ThreadPoolExecutor(size - 1) if size > 1 else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown()

    def share(self, work: Callable[[Task, int], object], tasks: Iterable[Task]) -> None:
        """Call `work(task, worker)` for each task; `worker` numbers the thread from 0."""
        if self._pool is None:
            for task in tasks:
                work(task, 0)
            return
        waiting = list(tasks)[::-1]

        def drain(worker: int) -> None:
            try:
                while True:
                    try:
                        task = waiting.pop()
                    except IndexError:
                        return
                    work(task, worker)
            finally:
                waiting.clear()  # After an error or Ctrl-C, the others stop too.

        others = range(1, min(self.size, len(waiting)))
        running = [self._pool.submit(drain, worker) for worker in others]
        drain(0)
        for other in running:
            other.result()


def even_shares(sizes: np.ndarray, n_shares: int) -> list[slice]:
    """At most so many stretches of the sizes, with about equal sums."""
    ends = sizes.cumsum()
    edges = (ends - sizes // 2).searchsorted(np.arange(n_shares + 1) * (ends[-1] + 1) / n_shares)
    return [slice(first, stop) for first, stop in pairwise(edges.tolist()) if stop > first]


def ahead(items: Iterator[Task]) -> Iterator[Task]:
    """The same items, each made by another thread while the one before it is in use."""
    with ThreadPoolExecutor(1) as pool:
        following = pool.submit(list, islice(items, 1))
        while made := following.result():
            following = pool.submit(list, islice(items, 1))
            yield made.pop()
