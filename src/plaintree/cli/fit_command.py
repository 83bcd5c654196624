"""`plaintree fit` and `plaintree splits`."""

import os
from dataclasses import replace
from typing import Any

from plaintree import fitting
from plaintree.atomic import replacing
from plaintree.cli import summary, terminal
from plaintree.cli.learners import Learners
from plaintree.cli.paths import check_outputs, table_name
from plaintree.cli.shared_options import reading_options
from plaintree.errors import InputError
from plaintree.files.sources import find_files
from plaintree.fitting.job import Job
from plaintree.learn.learner import Learner
from plaintree.table.roles import Roles
from plaintree.tree.model import Tree

Given = dict[str, Any]  # The command's options, by their Python names.


def fit(given: Given) -> None:
    check(given)
    learner, roles, job = _asked_for(given)
    endings = {os.path.splitext(given[name] or "")[1].lower() for name in ("table", "test")}
    job = replace(
        job,
        memory=given["memory"],
        estimate=not given["no_estimate"],
        test=given["test"],
        cutoff=given["cutoff"],
        recall=given["recall"],
        steps=given["steps"],
        test_reading={"sheet": None} if len(endings) > 1 else {},
        # Only a report shows runners-up, but one can be made from a saved tree.
        runners_up=bool(given["save"] or given["report"]),
    )
    with terminal.compiling_announced():
        tree, contents = fitting.fit(learner, given["table"], roles, job)
    terminal.note(contents.test_notes)
    if job.estimate and tree.findings.estimate is None:
        terminal.note(["There are too few rows or groups to estimate the accuracy."])
    saved = save(tree, given)  # Before printing, so that a closed pipe loses nothing.
    about = "\n\n".join(filter(None, [summary.contents_text(contents, given), contents.steps]))
    terminal.show(summary.fit_text(about, tree))
    for line in saved:
        terminal.tell(line)


def _asked_for(given: Given) -> tuple[Learner, Roles, Job]:
    learners = Learners(given)
    roles = Roles(given["target"], given["weight"], given.get("group"), keep=given["keep"])
    job = Job(
        reading=reading_options(given), learner_for=learners.for_target, progress=terminal.progress
    )
    return learners.first, roles, job


def check(given: Given) -> None:
    if given["test"] and given["no_estimate"]:
        raise InputError("--test asks for an estimate. Drop it, or drop --no-estimate.")
    if given["recall"] is not None and given["no_estimate"]:
        raise InputError("--recall needs held-out rows. Drop --no-estimate, or give --cutoff.")
    if given["title"] and not given["report"]:
        raise InputError("--title is the report's heading. Add --report FILE.")
    if given["test"] == given["table"] == "-":
        raise InputError("Standard input can hold only one table. Give --test a file.")
    tables = [path for path in (given["table"], given["test"]) if path]
    inputs = [file for path in tables for file in find_files(path)]
    check_outputs({"--save": given["save"], "--report": given["report"]}, inputs)


def save(tree: Tree, given: Given) -> list[str]:
    """Write the files that were asked for, and say which. The model is replaced last."""
    done = []
    if given["report"]:
        from plaintree.show.report import default_title

        terminal.progress("Writing the report")
        title = given["title"] or default_title(tree, table_name(given["table"]))
        with replacing(given["report"]) as file:
            file.write(tree.to_html(title).encode(errors="backslashreplace"))
        done.append(f"Wrote the report to {given['report']}.")
    if given["save"]:
        tree.save(given["save"])
        done.append(f"Saved the tree to {given['save']}.")
    return done


def splits(given: Given) -> None:
    from plaintree.fitting.opening import whole_file
    from plaintree.learn.measures import ranked_splits, variance_splits

    learner, roles, job = _asked_for(given | {"algorithm": "cart"})
    rows = whole_file(learner, given["table"], roles, job)
    terminal.progress("Ranking the columns")
    with terminal.compiling_announced():
        if rows.table.target.classes:
            ranked = summary.splits_text(ranked_splits(rows.table), rows.table.class_totals())
        else:
            ranked = summary.variance_text(variance_splits(rows.table))
    terminal.show(f"{summary.contents_text(rows.contents, given)}\n\n{ranked}")
