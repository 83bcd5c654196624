"""The store for one machine: blocks in a temporary file, and passes shared among threads."""

import mmap
import operator
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import reduce
from itertools import chain
from threading import Event, Lock
from typing import Any

import pyarrow as pa

from plaintree.errors import InputError
from plaintree.progress import Progress, unreported
from plaintree.scale.blocks import Block, Encoding, Piece, Summary, encode_block, in_blocks
from plaintree.scale.budget import Budget
from plaintree.threads import Workers, thread_count

_ALIGNMENT = 64

Place = tuple[int, list[slice]]  # A file, and where in it a pickle and each of its arrays are.


class SpillFiles:
    """Pickles in files that have no name, so that they are gone however the process ends.

    Threads that write at once get a file each, since writes to one file wait for each other.
    """

    def __init__(self) -> None:
        self._idle: list[Any] = []

    def put(self, thing: Any) -> Place:
        arrays: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(thing, 5, buffer_callback=arrays.append)
        try:
            try:
                file = self._idle.pop()
            except IndexError:
                file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - see `close`.
            try:
                parts = (outline, *(array.raw() for array in arrays))
                return file.fileno(), [self._append(file, part) for part in parts]
            finally:
                self._idle.append(file)
        except OSError as error:
            raise InputError(
                f"A temporary file in {tempfile.gettempdir()} cannot be written: "
                f"{error.strerror}. Set TMPDIR to a folder with room for 16 bytes per cell."
            ) from None

    def _append(self, file: Any, data: Any) -> slice:
        start, rest = file.tell(), memoryview(data)
        if rest:
            start = file.seek(-start % _ALIGNMENT, os.SEEK_CUR)
        while rest:
            rest = rest[file.write(rest) :]
        return slice(start, start + len(data))

    def get(self, place: Place) -> Any:
        """Its arrays are mapped privately, so a pass reads only the columns that it uses."""
        descriptor, spans = place
        offset = spans[0].start - spans[0].start % mmap.ALLOCATIONGRANULARITY
        length = spans[-1].stop - offset
        mapped = mmap.mmap(descriptor, length, access=mmap.ACCESS_COPY, offset=offset)
        outline, *arrays = (
            memoryview(mapped)[at.start - offset : at.stop - offset] for at in spans
        )
        return pickle.loads(outline, buffers=arrays)

    def close(self) -> None:
        for file in self._idle:
            file.close()


class DiskStore:
    def __init__(self, budget: Budget, n_jobs: int | None, progress: Progress | None) -> None:
        self._budget, self._n_threads = budget, thread_count(n_jobs, 2**40)
        self._progress = progress or unreported
        self._spilled = SpillFiles()
        self._places: list[Place] = []

    def close(self) -> None:
        self._spilled.close()

    def load(
        self, batches: Iterable[pa.RecordBatch], encoding: Encoding, n_rows: int | None
    ) -> None:
        def counted() -> Iterator[pa.Table]:
            done = 0
            for table in in_blocks(batches, self._budget.block):
                if (
                    encoding.roles.target in table.column_names
                ):  # Only here is a row's number known.
                    encoding.kind.check(table[encoding.roles.target], done)
                done += len(table)
                self._progress("Encoding", done / n_rows if n_rows else None)
                yield table

        def keep(tables: Iterator[pa.Table]) -> None:
            for table in tables:
                self._places.append(self._spilled.put(encode_block(table, encoding).compacted()))

        self._share(keep, counted())
        pa.default_memory_pool().release_unused()
        if not self._places:
            raise InputError("The table has no rows to learn from.")

    def summarise(
        self,
        stage: str,
        summary_of: Callable[[Iterator[Block]], Summary],
        merge: Callable[[Summary, Summary], Summary],
    ) -> Summary:
        places = self._reporting(stage, self._places)
        return reduce(
            merge, self._share(lambda own: summary_of(map(self._spilled.get, own)), places)
        )

    def rewrite(self, stage: str, change: Callable[[Block], Block]) -> None:
        spilled = SpillFiles()
        try:
            self._places = self.summarise(
                stage, lambda blocks: [spilled.put(change(block)) for block in blocks], operator.add
            )
            self._spilled, spilled = spilled, self._spilled
        finally:
            spilled.close()

    def regroup(
        self,
        n_groups: int,
        pieces_of: Callable[[Block], Iterable[tuple[int, Piece]]],
        finish: Callable[[int, Iterator[Piece], Workers], Summary],
        check_bytes: Callable[[int], None],
    ) -> list[Summary]:
        groups: list[list[Place]] = [[] for _ in range(n_groups)]
        results, size = [], 0
        with closing(SpillFiles()) as spilled:

            def deal(blocks: Iterator[Block]) -> None:
                for group, piece in chain.from_iterable(map(pieces_of, blocks)):
                    groups[group].append(spilled.put(piece))

            self.summarise("Sorting rows by node", deal, lambda *_: None)
            with Workers(self._n_threads) as workers:
                for group in self._reporting("Finishing in memory", list(range(n_groups))):
                    results.append(finish(group, map(spilled.get, groups[group]), workers))
                    check_bytes(size := size + len(pickle.dumps(results[-1], 5)))
        return results

    def _reporting(self, stage: str, steps: list[Any]) -> Iterator[Any]:
        for done, step in enumerate(steps):
            self._progress(stage, done / len(steps))
            yield step

    def _share(self, work: Callable[[Iterator[Any]], Summary], items: Iterator[Any]) -> list[Any]:
        """The result of `work` from each thread that got some of the items."""
        lock, stopped, results = Lock(), Event(), []

        def own_items() -> Iterator[Any]:
            while not stopped.is_set():
                with lock:
                    item = next(items, None)
                if item is None:
                    return
                yield item

        def run(*_: int) -> None:
            try:
                own = own_items()
                for first in own:
                    results.append(work(chain([first], own)))
            finally:
                stopped.set()  # After an error or Ctrl-C, the other threads stop too.

        with Workers(self._budget.threads(self._n_threads)) as workers:
            workers.share(run, range(workers.size))
        return results
