"""The one way from a table to a tree. The command line, the estimators and `assess` all call `fit`.

opening.py turns any source into rows that are in memory (in_memory.py) or in a store (stored.py).
"""

import warnings
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from plaintree.errors import InputError
from plaintree.fitting.in_memory import InMemory
from plaintree.fitting.job import Contents, Job
from plaintree.fitting.opening import opened, test_tables
from plaintree.learn.learner import Learner
from plaintree.learn.steps import steps_of
from plaintree.limits import MANY_CLASSES
from plaintree.table.roles import Examples, Roles
from plaintree.tree.layout import LEAF
from plaintree.tree.model import Tree
from plaintree.tree.wording import counted

if TYPE_CHECKING:
    from plaintree.fitting.stored import Stored


class Fitted(NamedTuple):
    tree: Tree
    contents: Contents


def fit(
    learner: Learner, source: Any, roles: Roles | None = None, job: Job | None = None
) -> Fitted:
    """Learn from `Examples`, or from a path, frame or stream whose columns have these roles."""
    job, roles = job or Job(), roles or Roles()
    with opened(learner, source, roles, job) as rows:
        test = test_tables(rows.contents, roles, job)  # A mistake in it should show early.
        held = in_memory(rows, "--steps") if job.steps else None
        job.progress("Learning", None)
        tree = with_column_facts(rows.fit(), rows)
        if held:
            job.progress("Working out the steps", None)
            rows.contents.steps = repr(steps_of(held.learner, held.table, tree))
        tree = replace(tree, findings=rows.findings(tree, test))
    if job.cutoff is not None:
        tree = tree.with_cutoff(job.cutoff)
    if job.recall is not None:
        tree = tree.with_recall(job.recall)
    return Fitted(as_given(tree, rows.contents), rows.contents)


def fit_from_python(
    learner: Learner, X: Any, y: Any, sample_weight: Any, job: Job, groups: Any = None
) -> Tree:
    """With scikit-learn's arguments. If `y` is a name, so are the others. Notes become warnings."""
    if not isinstance(y, str):
        if job.memory is not None:
            raise InputError('memory applies where the target is named, as in fit(path, "target").')
        tree, contents = fit(learner, Examples(X, y, sample_weight, groups), job=job)
    elif isinstance(sample_weight, str | None) and isinstance(groups, str | None):
        tree, contents = fit(learner, X, Roles(y, sample_weight, groups), job)
    else:
        name = "groups" if isinstance(sample_weight, str | None) else "sample_weight"
        raise InputError(f"Where the target is given by name, {name} must be a column's name too.")
    left_out = [
        f"Left out {name!r}, as {why}. List it in `categorical` to learn from it."
        for name, why in contents.identifiers.items()
    ]
    if contents.unlabelled:
        left_out.append(f"Left out {counted(contents.unlabelled, 'row')} with no label.")
    if len(tree.classes) > MANY_CLASSES and all(type(label) is int for label in tree.classes):
        contents.notes.append(
            f"Each of the target's {len(tree.classes):,} whole numbers is taken as a class. "
            "If they are amounts, use TreeRegressor or CARTRegressor."
        )
    for note in (*left_out, *contents.notes):
        warnings.warn(note, stacklevel=3)
    return tree


def in_memory(rows: "InMemory | Stored", asker: str) -> InMemory:
    if not isinstance(rows, InMemory):
        raise InputError(f"{asker} needs the table in memory. Give a data frame, or a sample.")
    return rows


def as_given(tree: Tree, contents: Contents) -> Tree:
    """A tree that was learned on the rows' own columns, as its user gets it."""
    tree = replace(_without_unused_values(tree), file_options=contents.file_options)
    return _with_given_columns(tree, contents)


def with_column_facts(tree: Tree, rows: "InMemory | Stored") -> Tree:
    """Of the tested columns: their blanks, for monitoring; and which hold only 0 and 1."""
    layout, columns = tree.layout, list(tree.columns)
    for at in layout.tested_columns:
        if columns[at].had_missing:
            columns[at] = replace(columns[at], n_missing=rows.count_blanks(at))
    at_zero = set(layout.column[layout.threshold == 0].tolist())
    if maybe := sorted(at for at in at_zero if columns[at].kind == "number"):
        for at in compress(maybe, rows.are_flags(maybe)):
            columns[at] = replace(columns[at], is_flag=True)
    return replace(tree, columns=tuple(columns))


def _without_unused_values(tree: Tree) -> Tree:
    """A model keeps no value of a column that it never tests: those may be people's names."""
    unused = {
        at for at, column in enumerate(tree.columns) if column.categories and not column.direction
    }
    if unused:
        unused -= set(tree.layout.tested_columns)
    if not unused:
        return tree
    columns = list(tree.columns)
    for at in unused:
        columns[at] = replace(columns[at], categories=(), spellings={})
    return replace(tree, columns=tuple(columns))


def _with_given_columns(tree: Tree, contents: Contents) -> Tree:
    """With the identifiers back in their places, untested, so that X can be scored as it is."""
    if not contents.given:
        return tree
    places, learned = contents.places, {column.name: column for column in tree.columns}
    rivals = tuple(
        replace(rival, column=places[rival.column]) for rival in tree.findings.runners_up
    )
    return replace(
        tree,
        columns=tuple(learned.get(column.name, column) for column in contents.given),
        layout=replace(tree.layout, column=np.array([*places, LEAF], np.int32)[tree.layout.column]),
        findings=replace(tree.findings, runners_up=rivals),
    )
