"""Any learner on a table that is held whole."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from plaintree.fitting.job import Contents, Job
from plaintree.judge.estimate import estimate_and_sizes
from plaintree.judge.folds import group_numbers
from plaintree.judge.runners_up import runners_up
from plaintree.learn.learner import Learner
from plaintree.limits import MAX_MODEL_COUNTS
from plaintree.table.frames import as_frame
from plaintree.table.roles import Examples, Roles
from plaintree.table.training import Table, training_table
from plaintree.tree.findings import Findings
from plaintree.tree.model import Tree


class InMemory:
    def __init__(
        self,
        learner: Learner,
        rows: Examples,
        roles: Roles,
        job: Job,
        contents: Contents,
        most_counts: int = MAX_MODEL_COUNTS,
    ) -> None:
        self.learner, self.job, self.contents = learner, job, contents
        frame = as_frame(rows.X)
        table, found = training_table(
            rows._replace(X=frame), learner.declared(roles.keep), learner.n_jobs, contents.target
        )
        for one in found:
            contents.add(one)
        kept = [at for at, one in enumerate(found) if not one.identifier]
        if roles.target is not None:
            contents.refuse_no_columns(len(kept), roles.target)
            table = replace(table, target=replace(table.target, name=roles.target))
        if 0 < len(kept) < len(found):
            contents.given, table = table.columns * (roles.target is None), table.only(kept)
        if kept:
            columns = learner.with_directions(table.columns, frame.names, table.target)
            table = replace(table, columns=columns)
        learner.review(table.columns, len(table))
        job.check(learner, table.target)
        self.table, self.groups = replace(table, most_counts=most_counts), None
        if rows.groups is not None:
            self.groups = group_numbers(rows.groups, len(table), rows.weights)
        contents.columns, contents.target = table.columns, table.target
        contents.weightless, contents.count = frame.n_rows - len(table), partial(_count, table)

    def fit(self) -> Tree:
        return self.learner.fit(self.table)

    def count_blanks(self, at: int) -> int:
        return int(np.count_nonzero(np.isnan(self.table.matrix[:, at])))

    def are_flags(self, columns: list[int]) -> np.ndarray:
        return self.table.are_flags(columns)

    def findings(self, tree: Tree, test: Iterable[Table] | None) -> Findings:
        found, fitted = Findings(), (self.learner, self.table, tree)
        if self.job.estimate:
            batches = None if test is None else list(test)
            found = estimate_and_sizes(*fitted, self.groups, batches, self.job.progress)
        if not self.job.runners_up:
            return found
        self.job.progress("Finding each test's runner-up", None)
        return replace(found, runners_up=runners_up(*fitted))


def _count(table: Table) -> tuple[list[int], list[int]]:
    class_rows = table.target.totals(table.labels, None)
    return class_rows.tolist(), [int(np.isnan(cells).sum()) for cells in table.matrix.T]
