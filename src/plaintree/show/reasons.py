"""A line of explanation, or ranked reasons, for each row of a table.

Python words each rule that is reached and each distinct category once. Arrow joins the pieces.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plaintree.limits import MAX_CATEGORIES
from plaintree.schema import UNSEEN, Column
from plaintree.show.changes import Changes, changes_of
from plaintree.show.explain import (
    BLENDS_SPELLED,
    NO_TEST,
    State,
    cell_text,
    heaviest_first,
    remark,
)
from plaintree.table.encode import locate
from plaintree.table.frames import Frame, as_frame
from plaintree.tree import wording
from plaintree.tree.layout import ranges, starts_of
from plaintree.tree.model import Tree
from plaintree.tree.routing import CHUNK_ROWS, Reach
from plaintree.tree.rules import Rules
from plaintree.tree.scoring import Scoring

_CODES = MAX_CATEGORIES + 2
_BLENDED_ENTRIES = 2**23  # How many (row, leaf) shares are held at once, at worst.


class Explainer:
    """Keep one for all the batches of a file, and each rule is worded only once."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self._rules = tree, Rules(tree)
        self._tested = [tree.columns[at] for at in tree.layout.tested_columns]
        self._place = {column.name: at for at, column in enumerate(self._tested)}
        # A clause is a condition of a rule. A leaf's clauses are adjacent in these arrays.
        self._first_clause = np.full(len(tree.layout), -1)
        self._n_clauses = np.zeros(len(tree.layout), np.int64)
        self._clause_place = np.empty(0, np.int32)
        self._remarks = _texts([])  # For each clause, one per State.
        # Each clause's set of the categories that training sent its way. `_arriving` has all their
        # members, as the set's number times _CODES plus the code.
        self._sets: dict[frozenset[int], int] = {}
        self._clause_set, self._arriving = np.empty(0, np.int64), np.empty(0, np.int64)

    def texts(self, X: Any) -> pa.Array:
        """Such as "Rule 3: age is 35 (> 30); housing is rent", for each row."""
        chunks = [_texts([])]
        for _, reach, word in self._in_chunks(X):
            n_rules = np.bincount(reach.rows)
            rank = np.arange(len(reach.rows)) - starts_of(n_rules)[reach.rows]
            reach = Reach(*(part[rank < BLENDS_SPELLED] for part in reach))
            bodies = pa.repeat(_text(NO_TEST), len(reach.rows))
            if self._tested:
                self._word_new_rules(reach.nodes)
                lengths = self._n_clauses[reach.nodes]
                clauses = ranges(self._first_clause[reach.nodes], lengths)
                bodies = _listed(word(reach.rows.repeat(lengths), clauses), lengths, "; ")
            chunks.append(self._lines(reach, bodies, n_rules))
        return pa.concat_arrays(chunks)

    def reasons(self, X: Any, count: int, adverse: bool = False) -> list[pa.Array]:
        """For each of the first few of a row's `reasons`, an array of texts and one of changes.

        They are null where a row has no more. `adverse` keeps only those that raised its answer.
        """
        columns = [[pa.array([], kind)] for kind in (pa.large_string(), pa.float64()) * count]
        for scoring, reach, word in self._in_chunks(X):
            changes, n_rows = self._changes(scoring, reach), len(scoring.matrix)
            if adverse:
                changes = Changes(*(part[changes.amounts > 0] for part in changes))
            lengths = np.bincount(changes.rows, minlength=n_rows)
            rank = np.arange(len(changes.rows)) - starts_of(lengths)[changes.rows]
            changes = Changes(*(part[rank < count] for part in changes))
            texts = (
                word(changes.rows, self._clauses_of(changes)) if len(changes.rows) else _texts([])
            )
            firsts = starts_of(np.minimum(lengths, count))
            for at in range(count):
                places = pa.array(firsts + at, mask=lengths <= at)
                columns[2 * at].append(texts.take(places))
                columns[2 * at + 1].append(pa.array(changes.amounts, pa.float64()).take(places))
        return list(map(pa.concat_arrays, columns))

    def _changes(self, scoring: Scoring, reach: Reach) -> Changes:
        tree = self._tree
        if tree.blends:
            return changes_of(tree, reach, scoring.labels())
        leaves, place = np.unique(reach.nodes, return_inverse=True)  # Their rows are all alike.
        labels = np.zeros(len(leaves), np.intp) if tree.means else tree.labels[leaves]
        found = changes_of(
            tree, Reach(np.arange(len(leaves)), leaves, np.ones(len(leaves))), labels
        )
        lengths = np.bincount(found.rows, minlength=len(leaves))
        entries = ranges(starts_of(lengths)[place], lengths[place])
        return Changes(reach.rows.repeat(lengths[place]), *(part[entries] for part in found[1:]))

    def _clauses_of(self, changes: Changes) -> np.ndarray:
        self._word_new_rules(changes.leaves)
        places = np.searchsorted(self._tree.layout.tested_columns, changes.columns)
        clauses = self._first_clause[changes.leaves]
        while (later := self._clause_place[clauses] != places).any():
            clauses += later
        return clauses

    def _in_chunks(self, X: Any) -> Iterator[tuple[Scoring, Reach, "Speller"]]:
        """Some rows, where they end, and what words any of them by the number of a clause."""
        tree, frame = self._tree, as_frame(X)
        whole = Scoring.of(tree, frame)
        positions = locate(frame, tree.columns, tree.layout.tested_columns)
        spellers = [
            _speller(column, frame, at) for column, at in zip(self._tested, positions, strict=True)
        ]
        inside = positions if whole.matrix is frame.floats else range(len(positions))
        for start, stop in self._chunks(whole):
            scoring = Scoring(tree, whole.matrix[start:stop], whole.router)
            word = partial(self._matches, scoring.matrix[:, inside], spellers, start)
            yield scoring, heaviest_first(tree, scoring), word

    def _chunks(self, scoring: Scoring) -> Iterator[tuple[int, int]]:
        """Spans of rows, each small enough to hold all the leaves that its rows may reach."""
        layout = self._tree.layout
        worst = layout.sum_up(layout.is_leaf.astype(np.int64))[scoring.router.stops(scoring.matrix)]
        entries, start = worst.cumsum(), 0
        while start < len(entries):
            fitting = int(np.searchsorted(entries, entries[start] + _BLENDED_ENTRIES))
            yield start, (start := min(fitting, start + CHUNK_ROWS))

    def _word_new_rules(self, leaves: np.ndarray) -> None:
        places: list[int] = []
        remarks: list[str] = []
        sets, n_sets = list[int](), len(self._sets)
        worded: dict[int, list[str]] = {}  # Neighbouring rules share most of their conditions.
        for leaf in np.unique(leaves[self._first_clause[leaves] < 0]).tolist():
            conditions = self._rules.conditions_at(leaf)
            self._first_clause[leaf] = len(self._clause_place) + len(places)
            self._n_clauses[leaf] = len(conditions)
            places += [self._place[condition.column.name] for condition in conditions]
            for part in conditions:
                if id(part) not in worded:
                    worded[id(part)] = [remark(part, state) for state in get_args(State)]
                remarks += worded[id(part)]
                sets.append(self._sets.setdefault(part.arriving or frozenset(), len(self._sets)))
        if places:
            self._clause_place = np.concatenate([self._clause_place, np.array(places, np.int32)])
            self._remarks = pa.concat_arrays([self._remarks, _texts(remarks)])
            self._clause_set = np.concatenate([self._clause_set, sets])
            new = islice(enumerate(self._sets), n_sets, None)
            members = [at * _CODES + code for at, codes in new for code in codes]
            self._arriving = np.concatenate([self._arriving, np.array(members, np.int64)])

    def _matches(
        self,
        matrix: np.ndarray,
        spellers: list["Speller"],
        start: int,
        rows: np.ndarray,
        clauses: np.ndarray,
    ) -> pa.Array:
        """For each row and clause, the row's value with its remark."""
        places = self._clause_place[clauses]
        values = matrix[rows, places].astype(np.float64)
        states = np.isnan(values).astype(np.intp)
        is_category = np.array([column.kind == "category" for column in self._tested])
        coded = np.flatnonzero(is_category[places] & (states == 0))
        codes = values[coded].astype(np.int64)
        is_met = np.isin(self._clause_set[clauses[coded]] * _CODES + codes, self._arriving)
        states[coded] = np.where(codes == UNSEEN, 2, np.where(is_met, 0, 3))
        by_place = np.argsort(places, kind="stable")
        groups = np.split(by_place, np.bincount(places, minlength=len(spellers)).cumsum()[:-1])
        spelled = pa.concat_arrays(
            [
                spell(start + rows[group], values[group])
                for spell, group in zip(spellers, groups, strict=True)
            ]
        )
        back = np.empty_like(by_place)
        back[by_place] = np.arange(len(by_place))
        return _joined(
            spelled.take(back), self._remarks.take(len(get_args(State)) * clauses + states)
        )

    def _lines(self, reach: Reach, bodies: pa.Array, n_rules: np.ndarray) -> pa.Array:
        tree = self._tree
        numbers = pa.array(tree.rule_numbers[reach.nodes]).cast(pa.large_string())
        if n_rules.max() == 1:
            return _joined("Rule ", numbers, ": ", bodies)
        labels = _texts([wording.label(name) for name in tree.classes])
        shares = _each_distinct(reach.shares, wording.percent)
        part = _joined(" (", labels.take(tree.labels[reach.nodes]), ", share ", shares, ")")
        part = pc.if_else(n_rules[reach.rows] > 1, part, _text(""))
        rules = _joined("Rule ", numbers, part, ": ", bodies)
        lighter = _each_distinct(
            n_rules - BLENDS_SPELLED,
            lambda count: f" | {wording.counted(count, 'more rule')}" if count > 0 else "",
        )
        return _joined(_listed(rules, np.minimum(n_rules, BLENDS_SPELLED), " | "), lighter)


Speller = Callable[[np.ndarray, np.ndarray], pa.Array]


def _speller(column: Column, frame: Frame, position: int) -> Speller:
    """What gives `cell_text` for some rows of a column, from their numbers and encoded values."""
    if column.kind == "category":
        # The table's own cells are used, since an unseen value has no code to spell it by.
        held, distinct = frame.cells(position).factorized()
        return lambda rows, _: _each_distinct(
            held[rows], lambda at: cell_text(column, distinct[at])
        )
    opening = f"{wording.title(column)} is "

    def spell(_: np.ndarray, values: np.ndarray) -> pa.Array:
        # Within this range, Arrow writes a number just as Column.spell does.
        usual = (np.abs(values) >= 1e-4) & (np.abs(values) < 1e10) & (column.kind == "number")
        others = _each_distinct(
            values[~usual], lambda value: column.spell(value) if value == value else "missing"
        )
        texts = pa.array(values).cast(pa.large_string())
        return _joined(opening, pc.replace_with_mask(texts, pa.array(~usual), others))

    return spell


def _each_distinct(values: np.ndarray, word: Callable[[Any], str]) -> pa.Array:
    coded = pa.array(values).dictionary_encode()
    return _texts([word(value) for value in coded.dictionary.to_pylist()]).take(coded.indices)


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _texts(texts: list[str]) -> pa.Array:
    return pa.array(texts, pa.large_string())


def _joined(*parts: str | pa.Array) -> pa.Array:
    pieces = (_text(part) if isinstance(part, str) else part for part in (*parts, ""))
    return pc.binary_join_element_wise(*pieces)


def _listed(items: pa.Array, lengths: np.ndarray, separator: str) -> pa.Array:
    offsets = np.concatenate([[0], lengths.cumsum()])
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, items), _text(separator))
