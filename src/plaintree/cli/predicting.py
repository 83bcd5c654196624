"""`plaintree predict`, `evaluate` and `monitor`, a batch of rows at a time."""

import sys
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa

from plaintree.atomic import replacing
from plaintree.cli import terminal
from plaintree.cli.paths import check_outputs, table_name
from plaintree.cli.shared_options import reading_options
from plaintree.errors import InputError
from plaintree.files.arrays import from_numpy, texts
from plaintree.files.options import ReadOptions
from plaintree.files.sources import Written, find_files
from plaintree.files.wanted_columns import WantedTarget
from plaintree.files.writing import is_parquet, writing_table
from plaintree.judge.strays import StrayCounts
from plaintree.table.frames import Frame
from plaintree.table.scored_file import ScoredFile
from plaintree.threads import ahead
from plaintree.tree.cutoffs import check_has_positive
from plaintree.tree.model import Tree
from plaintree.tree.outcomes import labels_array
from plaintree.tree.outputs import Output, free_names
from plaintree.tree.storage import load
from plaintree.tree.wording import counted

_MOST_EMPTY_REASONS = 20  # No row has more reasons than the tree has tested columns.


class _Scorer:
    """A file opened for a tree. It counts the cells that the tree has no value for."""

    def __init__(self, tree: Tree, given: dict[str, Any], target: WantedTarget = None) -> None:
        self.tree, self.tested = tree, [tree.columns[at] for at in tree.layout.tested_columns]
        options = ReadOptions(**reading_options(given), remembered=tree.file_options)
        self.file = ScoredFile(
            given["table"],
            options,
            tree.columns,
            terminal.progress,
            target,
            given.get("weight"),
            self.tested,
            tree.as_target,
        )
        self._strays = StrayCounts(tree)
        self.score = self._strays.score

    def notes(self) -> list[str]:
        return [*self.file.notes, *self._strays.notes()]


def predict(given: dict[str, Any]) -> None:
    output = None if given["output"] == "-" else given["output"]
    check_outputs({"--output": output}, [given["model"], *find_files(given["table"])])
    answering = _Answering(load(given["model"]), given, is_parquet(output))
    on_screen = output is None and sys.stdout.isatty()
    with writing_table(output) as writer:
        rows = _Scorer(answering.tree, given)
        batches = (answering.added(rows, *batch) for batch in rows.file.with_cells())
        for written, answers in ahead(batches):
            with terminal.progress_hidden() if on_screen else nullcontext():
                writer.write(written.cells, answers, rows.file.source.from_csv, written.lines)
    terminal.clear_progress()
    renamed = [name for name in answers.column_names if name.startswith("tree_")]
    clash = [f"Added {', '.join(renamed)}, since the usual names are taken."] if renamed else []
    terminal.note([*rows.notes(), *clash, *writer.notes])
    if output:
        terminal.tell(f"Wrote {counted(rows.file.done, 'row')} to {output}.")


class _Answering:
    """The columns that `predict` was asked to add."""

    def __init__(self, tree: Tree, given: dict[str, Any], typed: bool) -> None:
        self.tree, self._typed = tree, typed
        self._explain, self._adverse = given["explain"], given["adverse"]
        most = max(len(tree.layout.tested_columns), _MOST_EMPTY_REASONS)
        self._n_reasons = min(given["reasons"] or 0, most)
        if self._adverse and not self._n_reasons:
            raise InputError("--adverse chooses among reasons. Add --reasons N.")
        if self._adverse and not tree.means:
            check_has_positive(tree.classes, tree.outcomes.positive, "--adverse")
        if self._explain or self._n_reasons:
            from plaintree.show.reasons import Explainer

            self._explainer = Explainer(tree)

    def added(self, rows: _Scorer, frame: Frame, written: Written) -> tuple[Written, pa.Table]:
        outputs, places = rows.score(frame).outputs()
        names, indices = [output.name for output in outputs], from_numpy(places)
        answers = [_as_arrow(output, indices, self._typed) for output in outputs]
        if self._explain:
            names.append("explanation")
            answers.append(self._explainer.texts(frame))
        if self._n_reasons:
            numbers = range(1, self._n_reasons + 1)
            names += [f"reason_{number}{end}" for number in numbers for end in ("", "_change")]
            answers += self._explainer.reasons(frame, self._n_reasons, self._adverse)
        return written, pa.Table.from_arrays(answers, free_names(names, written.cells.column_names))


def _as_arrow(output: Output, places: pa.Array, typed: bool) -> pa.Array:
    """For a CSV it is a dictionary, so that each leaf's answer is put into words once."""
    values = from_numpy(output.values)
    if output.choices:
        choices = labels_array(output.choices)
        as_given = typed and choices.dtype != object
        values = (from_numpy(choices) if as_given else texts(map(str, choices))).take(values)
    return values.take(places) if typed else pa.DictionaryArray.from_arrays(places, values)


def evaluate(given: dict[str, Any]) -> None:
    from plaintree.judge.scores import scorecard_for

    tree = load(given["model"])
    name, card = given["target"] or tree.target, scorecard_for(tree)
    rows = _Scorer(tree, given, replace(tree.as_target, name=name).as_column() if name else -1)
    for examples in rows.file.examples():
        card.add(rows.score(examples.X), examples)
    estimate = card.estimate("standard input" if given["table"] == "-" else given["table"], tree)
    last = [] if name else [f"The true labels are the last column, {rows.file.source.target!r}."]
    terminal.note([*rows.notes(), *last])
    terminal.show(repr(estimate))


def monitor(given: dict[str, Any]) -> bool:
    """Whether nothing has moved."""
    from plaintree.monitoring import monitor_file

    check_outputs({"--report": given["report"]}, [given["model"], *find_files(given["table"])])
    roles, reading = (given["target"], given["weight"]), reading_options(given)
    drift, notes = monitor_file(
        load(given["model"]), given["table"], *roles, reading, terminal.progress
    )
    terminal.note(notes)
    if given["report"]:
        name = table_name(given["table"])
        page = drift.to_html(given["title"] or (name and f"{name} against training"))
        with replacing(given["report"]) as file:
            file.write(page.encode(errors="backslashreplace"))
        terminal.tell(f"Wrote the report to {given['report']}.")
    with suppress(BrokenPipeError):  # A scheduled job must still get its exit status.
        terminal.show(repr(drift))
    return drift.ok
