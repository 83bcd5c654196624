"""Comparing a later table with a tree's training rows."""

import os
import warnings
from dataclasses import replace
from typing import Any

from plaintree.errors import InputError, no_such_column
from plaintree.judge.drift import Drift
from plaintree.judge.drift_card import DriftCard
from plaintree.table.frames import as_frame
from plaintree.table.roles import checked_weights
from plaintree.tree.model import Tree, tree_in


def monitor(tree: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Drift:
    """How the rows of `X` fall among the rules, against training; with `y`, also how they end.

    `X` may be a path, which is streamed. `y` and `sample_weight` are then names of columns, and
    by default the labels are used if the file has the column that was the target.
    """
    tree = tree_in(tree, "monitor")
    if isinstance(X, str | os.PathLike):
        if not (isinstance(y, str | None) and isinstance(sample_weight, str | None)):
            raise InputError("Where X is a path, y and sample_weight must be names of columns.")
        drift, notes = monitor_file(tree, os.fspath(X), y, sample_weight, {}, lambda *_: None)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return drift
    card, frame = DriftCard(tree), as_frame(X)
    for name in (y, sample_weight):
        if isinstance(name, str) and name not in frame.names:
            raise no_such_column(name, frame.names, "was named")
    y, weights = (X[part] if isinstance(part, str) else part for part in (y, sample_weight))
    card.add(frame, checked_weights(weights, frame.n_rows), y)
    return card.drift()


def monitor_file(
    tree: Tree,
    path: str,
    target: str | None,
    weight: str | None,
    reading: dict[str, Any],
    progress: Any,
) -> tuple[Drift, list[str]]:
    """With the notes on how the file was read."""
    from plaintree.files.options import ReadOptions
    from plaintree.table.scored_file import ScoredFile

    name, card = target or tree.target, DriftCard(tree)
    file = ScoredFile(
        path,
        ReadOptions(**reading, remembered=tree.file_options),
        tree.columns,
        progress,
        replace(tree.as_target, name=name).as_column() if name else None,
        weight,
        [tree.columns[at] for at in tree.layout.tested_columns],
        tree.as_target,
        needs_target=target is not None,
    )
    for batch in file.with_any_labels():
        card.add(*batch)
    return card.drift(), file.notes
