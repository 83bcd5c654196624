"""Putting a tree back on rows, which may be others than it learned from."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from plaintree.errors import InputError, no_such_column
from plaintree.fitting import in_memory
from plaintree.fitting.in_memory import InMemory
from plaintree.fitting.job import Job
from plaintree.fitting.opening import opened
from plaintree.learn.from_tree import learner_of
from plaintree.learn.learner import Learner
from plaintree.learn.steps import Steps, steps_of
from plaintree.schema import Column
from plaintree.table.declared import listed_columns
from plaintree.table.roles import Examples, Roles
from plaintree.tree.layout import LEAF, Layout
from plaintree.tree.model import Tree, tree_in


class Placed(NamedTuple):
    given: Tree
    rows: InMemory
    tree: Tree  # The given one, testing the columns and categories as the rows number them.


def placed(model: Any, X: Any, y: Any, sample_weight: Any, asker: str) -> Placed:
    """`model` is a Tree or an estimator. One that is not yet fitted is fitted on a copy."""
    has_learner = hasattr(model, "_learner") and not isinstance(model, type)
    if has_learner and not hasattr(model, "tree_"):
        model = type(model)(**model.get_params()).fit(X, y, sample_weight)
    tree = tree_in(model, asker)
    learner = model._learner() if has_learner else learner_of(tree)

    def read(learner: Learner) -> InMemory:
        source = X if isinstance(y, str) else Examples(X, y, sample_weight)
        roles = Roles(y, sample_weight) if isinstance(y, str) else Roles()
        with opened(learner, source, roles, Job()) as rows:
            return in_memory(rows, asker)

    rows = read(learner)
    kinds = {column.name: column.kind for column in rows.table.columns}
    codes = [
        column.name
        for column in tree.columns
        if column.kind == "category"
        and (
            kinds.get(column.name, "category") != "category"
            or (column.categories and column.name in rows.contents.identifiers)
        )
    ]
    if codes:  # A tree does not record which columns were declared to be categories.
        rows = read(replace(learner, categorical=[*listed_columns(learner.categorical), *codes]))
    columns = rows.table.columns
    return Placed(tree, rows, replace(tree, columns=columns, layout=_layout_on(tree, columns)))


def steps(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Steps:
    """The working at each test of a tree: its impurity, and every column's gain.

    Parameters
    ----------
    model : estimator or Tree
        An estimator that is not fitted yet is fitted on a copy.
    X, y, sample_weight
        The rows that it learns from.

    Examples
    --------
    >>> import plaintree
    >>> loans = plaintree.read_table("examples/loans.csv")
    >>> X, y = loans.drop_columns("repaid"), loans["repaid"]
    >>> tree = plaintree.CARTClassifier(max_depth=2).fit(X, y).tree_
    >>> plaintree.steps(tree, X, y)[0].chosen
    'late_payments'
    """
    _, rows, tree = placed(model, X, y, sample_weight, "steps")
    if tree.classes != rows.table.target.classes or round(tree.root.rows) != len(rows.table):
        raise InputError("The tree did not learn from these rows. Give the table that it did.")
    return steps_of(rows.learner, rows.table, tree)


def _layout_on(tree: Tree, columns: tuple[Column, ...]) -> Layout:
    layout, names = tree.layout, {column.name: at for at, column in enumerate(columns)}
    places, codes = np.full(len(tree.columns) + 1, LEAF, np.int32), layout.route_code.copy()
    owners = np.arange(len(layout)).repeat(layout.n_routes)
    for at in layout.tested_columns:
        old = tree.columns[at]
        if old.name not in names:
            raise no_such_column(old.name, names, "the tree tests")
        places[at], new = names[old.name], columns[names[old.name]]
        if new.kind != old.kind:
            raise InputError(
                f"The tree tests {old.title!r} as a {old.kind}, but here it is a {new.kind}."
            )
        own = layout.column[owners] == at
        codes[own] = np.nan_to_num([new.encode(value) for value in old.categories], nan=-1)[
            codes[own]
        ]
    order = np.lexsort((codes, owners))
    order = order[codes[order] >= 0]
    n_routes = np.bincount(owners[order], minlength=len(layout)).astype(np.int32)
    if (lost := (layout.n_routes > 0) & (n_routes == 0)).any():
        name = tree.columns[layout.column[lost.argmax()]].title
        raise InputError(f"These rows have none of the values of {name!r} that the tree tests.")
    return replace(
        layout,
        column=places[layout.column],
        n_routes=n_routes,
        route_code=codes[order],
        route_branch=layout.route_branch[order],
    )
