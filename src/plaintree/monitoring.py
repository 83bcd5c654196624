"""Comparing a later table with a tree's training rows."""

import os
import warnings
from dataclasses import replace
from typing import Any

from plaintree.errors import InputError, no_such_column
from plaintree.judge.drift import Drift
from plaintree.judge.drift_card import DriftCard
from plaintree.progress import Progress, unreported
from plaintree.table.frames import as_frame
from plaintree.table.roles import checked_weights
from plaintree.tree.model import Tree, tree_in


def monitor(tree: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Drift:
    """Compare a later table with a tree's training rows, rule by rule.

    Parameters
    ----------
    tree : Tree or fitted estimator
    X : table or path
        A file is streamed, and its labels are used if it has the column that was the target.
    y, sample_weight : column or str, optional
        With true answers, each rule's rate or mean is compared too. For a path, give names.

    Returns
    -------
    Drift
        Print it, or read `ok`, `alerts`, `psi` and `moved`.

    Examples
    --------
    >>> import plaintree
    >>> loans = plaintree.read_table("examples/loans.csv")
    >>> X, y = loans.drop_columns("repaid"), loans["repaid"]
    >>> tree = plaintree.CARTClassifier(max_depth=2).fit(X, y).tree_
    >>> plaintree.monitor(tree, X, y).ok
    True
    """
    tree = tree_in(tree, "monitor")
    if isinstance(X, str | os.PathLike):
        if not (isinstance(y, str | None) and isinstance(sample_weight, str | None)):
            raise InputError("Where X is a path, y and sample_weight must be names of columns.")
        drift, notes = monitor_file(tree, os.fspath(X), y, sample_weight, {}, unreported)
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
    progress: Progress,
) -> tuple[Drift, list[str]]:
    """Monitor a file, a batch at a time. Also gives the notes on how it was read."""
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
