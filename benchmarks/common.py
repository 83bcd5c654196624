"""Timing, and the real data sets, for the benchmarks."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from shared_data import data_path, load_set

__all__ = ["data_path", "load_set"]
PLAINTREE = str(Path(sys.executable).with_name("plaintree"))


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


def report(work, ours, **peers):
    """Time `ours`, after a run that may compile, and each peer. Times may be given ready."""
    if callable(ours):
        ours()
        ours = seconds(ours)
    ratios = [
        f"{(seconds(peer) if callable(peer) else peer) / ours:.1f}x {name.replace('_', ' ')}"
        for name, peer in peers.items()
    ]
    print(
        f"| {work} | {float(f'{ours * 1000:.3g}'):,g} | {', '.join(ratios)} |".replace(
            "sklearn", "scikit-learn"
        )
    )
    sys.stdout.flush()


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def main(about, *groups):
    """Run the groups that the command line names; by default, all."""
    by_name = {group.__name__: group for group in groups}
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(by_name))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| Work | Milliseconds | Speed against peers |\n| --- | --- | --- |")
    for name in arguments.groups or by_name:
        by_name[name](arguments.seed)
