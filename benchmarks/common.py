"""Timing, and the real data sets, for the benchmarks."""

import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from shared_data import data_path, load_set

__all__ = ["data_path", "load_set", "require_shared", "seconds"]


def require_shared():
    if not os.environ.get("PLAINTREE_SHARED"):
        sys.exit("Set PLAINTREE_SHARED to the folder that holds data/ and reference/.")


def seconds(work, patience=1.0):
    """The best of as many runs as start within `patience` seconds. A slow job runs once."""
    best, deadline = float("inf"), time.perf_counter() + patience
    while (start := time.perf_counter()) < deadline:
        work()
        best = min(best, time.perf_counter() - start)
    return best
