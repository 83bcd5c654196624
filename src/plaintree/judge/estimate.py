"""The honest estimate: learn afresh in each fold, and score only rows that were held out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from warnings import catch_warnings

import numpy as np

from plaintree.judge.folds import HOLD_OUT_ROWS, Trials, trials_of
from plaintree.judge.scores import scorecard_for
from plaintree.judge.stability import stability
from plaintree.learn.cart import Cart, CartRegression
from plaintree.learn.learner import Learner
from plaintree.progress import Progress
from plaintree.table.training import Table
from plaintree.tree import wording
from plaintree.tree.class_estimate import Estimate
from plaintree.tree.class_figures import Lead
from plaintree.tree.error_estimate import ErrorEstimate
from plaintree.tree.findings import Findings, Size, sizes_text
from plaintree.tree.importance import column_importance
from plaintree.tree.model import Tree

TEST_TABLE = "a separate test table"
_SMALLER_SIZES = 5
_SUSPECT_ROWS = 30  # With fewer, a column may predict well by luck.
_SUSPECT_ERROR = 0.04
_SUSPECT_SHARE = 0.1  # A suspect column must also err under this share of the baseline's error.
_SUSPECT_UNEXPLAINED, _SUSPECT_LEAVES = 0.01, 64  # For a numeric target.


class SizeTable(tuple[Size, ...]):
    """Sizes, smallest first, that print as a table."""

    n_leaves: int | None = None
    lead: Lead = "accuracy"

    def __repr__(self) -> str:
        return sizes_text(self, self.n_leaves, self.lead)


def estimate_and_sizes(
    learner: Learner,
    table: Table,
    tree: Tree,
    groups: np.ndarray | None,
    test: Sequence[Table] | None,
    progress: Progress,
) -> Findings:
    """How `tree`, which `learner` learned from `table`, does on the test's rows or in folds."""
    if test is None:
        trials = trials_of(table, groups)
    else:
        trials = Trials(TEST_TABLE, 1, lambda _: (table, test))
    if not (trials and trials.count):
        return Findings()
    table.check_room(2 * len(tree.classes), "lines of confusion matrices", "Or pass --no-estimate.")
    with catch_warnings(action="ignore"):  # The real fit has given them already.
        return _run(learner, tree, trials, progress)


def ladder(n_leaves: int) -> list[int]:
    """A few sizes below a tree's own, evenly spread among the powers of two, and one above."""
    below = [2**power for power in range(1, (n_leaves - 1).bit_length())]
    if len(below) > _SMALLER_SIZES:
        below = [below[round(at)] for at in np.linspace(1, len(below) - 1, _SMALLER_SIZES)]
    return [*below, 2 ** n_leaves.bit_length()]


class _Trial(NamedTuple):
    trees: list[Tree]  # The learner's own, then one for each size.
    on_one_column: dict[int, Tree]
    held_out: Sequence[Table]


def _fitted_trials(
    learner: Learner, tree: Tree, trials: Trials, sizes: list[int], progress: Progress
) -> Iterator[_Trial]:
    simple: Learner = Cart(criterion="entropy", max_leaf_nodes=2 * len(tree.classes) + 4, n_jobs=1)
    if tree.means:
        simple = CartRegression(max_leaf_nodes=_SUSPECT_LEAVES, n_jobs=1)
    is_test, done = trials.method == TEST_TABLE, dict[int, _Trial]()

    def fit(number: int, _: int = 0) -> None:
        progress("Estimating accuracy", number / trials.count if trials.count > 1 else None)
        train, held_out = trials.pair(number)
        own, *others = learner.fit_sizes(train, sizes) if sizes or not is_test else [tree]
        on_one = {at: simple.fit(train.only([at])) for at in _suspects(tree)}
        done[number] = _Trial([tree if is_test else own, *others], on_one, held_out)

    # A small fit keeps few cores busy, so several run at once. Large ones would not have room.
    n_rows = int(tree.counts[0].sum())
    if n_rows < HOLD_OUT_ROWS:
        with learner.workers(200 * n_rows) as workers:
            workers.share(fit, range(trials.count))
    for number in range(trials.count):
        if number not in done:
            fit(number)
        yield done.pop(number)


def _run(learner: Learner, tree: Tree, trials: Trials, progress: Progress) -> Findings:
    sizes = ladder(tree.n_leaves) if learner.has_sizes else []
    sizes = [size for size in sizes[:-1] if size >= learner.least_leaves] + sizes[-1:]
    own, cards = scorecard_for(tree), [scorecard_for(tree) for _ in sizes]
    alone = {at: scorecard_for(tree) for at in _suspects(tree)}
    grew, layouts = False, []
    for trees, on_one, held_out in _fitted_trials(learner, tree, trials, sizes, progress):
        layouts.append(trees[0].layout)
        grew |= trees[-1].n_leaves > max(trees[0].n_leaves, tree.n_leaves)
        for rows in held_out:
            for card, one in zip([own, *cards], trees, strict=True):
                card.add_table(one, rows)
            for at, card in alone.items():
                card.add_table(on_one[at], rows.only([at]))
    own.n_rows = trials.n_cases or own.n_rows
    estimate = own.estimate(trials.method, tree, trials.n_independent)
    lines = [card.size(size) for size, card in zip(sizes, cards, strict=True)]
    smaller, larger = lines[:-1], lines[-1:] if grew else []
    table = SizeTable([*smaller, own.size(tree.n_leaves), *larger] if sizes else [])
    table.n_leaves, table.lead = tree.n_leaves, Findings(estimate).lead
    cautions = (
        *estimate.cautions,
        *_leaks(tree, estimate, {at: card.error for at, card in alone.items()}),
        *_copies(estimate),
    )
    return Findings(replace(estimate, cautions=cautions), table, (), stability(tree, layouts))


def _suspects(tree: Tree) -> list[int]:
    """The columns that may leak the answer: the one tested first, and the most important one."""
    if not tree.depth or len(tree.columns) == 1:
        return []
    return sorted({int(tree.layout.column[0]), int(column_importance(tree).argmax())})


def _leaks(tree: Tree, estimate: Estimate | ErrorEstimate, errors: dict[int, float]) -> list[str]:
    if isinstance(estimate, Estimate):
        most, measure = min(_SUSPECT_ERROR, _SUSPECT_SHARE * (1 - estimate.baseline)), ""
    else:
        most, measure = _SUSPECT_UNEXPLAINED, " of the variance"
    return [
        f"{tree.columns[at].title!r} alone predicts suspiciously well "
        f"({wording.percent(1 - error)}{measure}). If it is not known until the outcome is, "
        "it leaks the answer: leave it out."
        for at, error in errors.items()
        if error < most and estimate.n_rows >= _SUSPECT_ROWS
    ]


def _copies(estimate: Estimate | ErrorEstimate) -> list[str]:
    if 2 * (estimate.n_independent or estimate.n_rows) > estimate.n_rows:
        return []
    return [
        "Many rows repeat, and were held out together as copies of one case. If they are separate "
        "cases, the tree is better than this: give a column that numbers the cases as the group."
    ]
