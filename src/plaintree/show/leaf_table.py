"""The table at the right of a picture: each leaf's rule, prediction, rows and spread."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from plaintree.show import markup
from plaintree.show.markup import FAINT, INK, MUTED, bold_width, box, fitted, text, tooltip
from plaintree.show.outline import Figures, Tally, mean_figures
from plaintree.show.scene import ACCENT_INK, COLOURS, Item, class_colours
from plaintree.tree import wording
from plaintree.tree.means import Means
from plaintree.tree.model import Tree
from plaintree.tree.notes import is_weighted

_GAP, _BAR, _SWATCH, _NAME_ROOM = 14, 60, 15, 190
_NOTE_LINE = 19
_SCALE, _BAND = 170, COLOURS[4]
_RIGHT, _BOLD, _QUIET = ' text-anchor="end"', ' font-weight="bold"', f' fill="{MUTED}"'

_ACCENTED = f' fill="{ACCENT_INK}"'


class _Cell(NamedTuple):
    words: str
    style: str = _RIGHT
    colour: str = ""  # Of a swatch before the words.
    rivals: tuple[str, ...] = ()  # What it must not be taken for, if it is cut short.


class LeafTable(ABC):
    """Its columns are as wide as these items need. Positions are from its left edge."""

    def __init__(self, heading: list[_Cell], items: list[Item], bar_width: float) -> None:
        """The fourth column is left for a bar."""
        self._heading = heading
        self._cells = {item: self._cells_of(item) for item in items}
        columns = zip(self._heading, *self._cells.values(), strict=True)
        self._widths = [max(map(_cell_width, set(column))) for column in columns]
        self._widths[3] = bar_width
        self.width = sum(self._widths) + _GAP * (len(self._widths) - 1)

    def heading(self) -> str:
        return f"<g{_QUIET}>{self._line(self._heading)}</g>"

    @property
    def _bar_left(self) -> float:
        return sum(self._widths[:3]) + 3 * _GAP

    @abstractmethod
    def key(self) -> list[tuple[str, str]]:
        """The colours that the heading does not explain, with their meanings."""

    @abstractmethod
    def _cells_of(self, item: Item) -> list[_Cell]: ...

    @abstractmethod
    def _bar(self, item: Item, left: float) -> str: ...

    def line(self, item: Item) -> str:
        bar = self._bar(item, self._bar_left)
        return self._line(self._cells[item]) + bar

    def _line(self, cells: list[_Cell]) -> str:
        parts, left = [], 0.0
        for cell, across in zip(cells, self._widths, strict=True):
            words, x = _fitted(cell), left + across if _RIGHT in cell.style else left
            if cell.colour and _RIGHT in cell.style:
                parts.append(swatch(x - markup.width(words) - _SWATCH, 0, cell.colour))
            elif cell.colour:
                parts.append(swatch(x, 0, cell.colour))
                x += _SWATCH
            parts.append(text(words, x, 4, cell.style, cell.words))
            left += across + _GAP
        return "".join(parts)


class ClassTable(LeafTable):
    def __init__(self, tree: Tree, items: list[Item]) -> None:
        self._names = tuple(map(wording.label, tree.classes))
        self._positive = tree.outcomes.positive
        self._colours, self._figures = class_colours(tree), Figures(tree)
        self._weighted = is_weighted(tree)
        by_class = self._positive is None and not self._figures.follows_prediction
        figures = self._figures.of(items[0].tally)
        heading = [
            _Cell("rule"),
            _Cell(wording.inert(tree.target or "prediction"), ""),
            _Cell("rows"),
            _Cell(""),  # The bar.
            *([_Cell("weight")] if self._weighted else []),
            *(
                _Cell(
                    one.heading,
                    _RIGHT + _ACCENTED * one.is_rate,
                    self._colours[at] if by_class else "",
                    self._names,
                )
                for at, one in enumerate(figures)
            ),
            *([_Cell("in other classes", "")] if self._figures.follows_prediction else []),
        ]
        super().__init__(heading, items, _BAR)

    def key(self) -> list[tuple[str, str]]:
        if not self._colours:
            return [(COLOURS[0], "the predicted class"), (FAINT, "other classes")]
        if self._positive is None and not self._figures.follows_prediction:
            return []
        if len(self._names) > len(COLOURS) and self._positive is not None:
            return [
                (self._colours[self._positive], self._names[self._positive]),
                (self._colours[self._positive - 1], "other classes"),
            ]
        return list(zip(self._colours, self._names, strict=True))

    def _cells_of(self, item: Item) -> list[_Cell]:
        end = item.tally
        quiet = "" if end.rows else _QUIET
        style = (quiet or _BOLD) if item.is_leaf else _QUIET + ' font-style="italic"'
        colour = self._colours[end.label] if self._colours else ""
        return [
            _Cell(end.rules, _RIGHT + _QUIET),
            _Cell(self._names[end.label], style, colour, self._names),
            _Cell(wording.amount(end.rows), _RIGHT + quiet),
            _Cell(""),
            *([_Cell(wording.amount(end.weight), _RIGHT + quiet)] if self._weighted else []),
            *(
                _Cell(one.text, _RIGHT + (quiet or (_ACCENTED + _BOLD) * one.is_rate))
                for one in self._figures.of(end, item.is_leaf)
            ),
            *([self._others(item)] if self._figures.follows_prediction else []),
        ]

    def _others(self, item: Item) -> _Cell:
        end = item.tally
        others = sorted((-n, at) for at, n in enumerate(end.counts) if n and at != end.label)
        if not others:
            return _Cell("")
        count, at = others[0]
        words = f"{fitted(self._names[at], _NAME_ROOM - 60, self._names)}: {wording.amount(-count)}"
        rest = -sum(count for count, _ in others[1:])
        words += f", rest: {wording.amount(rest)}" * bool(rest)
        # The words are short already, and this rival keeps them from being cut again.
        return _Cell(words, _QUIET, rivals=(words + words,))

    def _bar(self, item: Item, left: float) -> str:
        end = item.tally
        held = [(name, n) for name, n in zip(self._names, end.counts, strict=True) if n]
        tip = ", ".join(f"{name}: {wording.amount(n)}" for name, n in held[:30])
        bar = rate_bar(end, self._colours, self._positive, left, -6, _BAR, 12)
        return f"<g>{tooltip(tip or 'No training rows came here.')}{bar}</g>"


def rate_bar(
    end: Tally,
    colours: list[str],
    positive: int | None,
    x: float,
    y: float,
    across: float,
    down: float,
) -> str:
    """The observed rates. That of the class of interest comes first, so that bars compare."""
    if not end.rows:
        return ""
    if not colours:
        pieces = {COLOURS[0]: end.rates[end.label], FAINT: 1 - end.rates[end.label]}
    else:
        pieces = dict.fromkeys([colours[positive or 0], *colours], 0.0)
        for colour, rate in zip(colours, end.rates, strict=True):
            pieces[colour] += rate
    parts = []
    for colour, share in pieces.items():
        if share > 0:
            parts.append(box(x, y, max(across * share, 0.5), down, colour))
            x += across * share
    return "".join(parts)


class MeanTable(LeafTable):
    """Every line has the same scale. It spans the leaves' bands, and longer lines are cut short."""

    def __init__(self, tree: Tree, means: Means, items: list[Item]) -> None:
        self._means, self._weighted = means, is_weighted(tree)
        std, lows, highs = means.spread
        self._bands = np.maximum(means.mean - std, lows), np.minimum(means.mean + std, highs)
        ends = np.array([*self._bands, means.prediction])[:, [item.branch.node for item in items]]
        room = np.ptp(ends) / 4
        self._low = max(ends.min() - room, min(lows[0], ends.min()))
        self._high = min(ends.max() + room, max(highs[0], ends.max()))
        self._ends = [fitted(means.text(end), _NAME_ROOM) for end in (self._low, self._high)]
        self._across = max(_SCALE, sum(map(markup.width, self._ends)) + _GAP)
        names = ["rule", wording.inert(tree.target or "prediction"), "rows", ""]
        names += [*mean_figures(means, None), *(["weight"] if self._weighted else [])]
        super().__init__(list(map(_Cell, names)), items, self._across)

    def heading(self) -> str:
        low, high = self._ends
        scale = text(low, self._bar_left, 4) + text(high, self._bar_left + self._across, 4, _RIGHT)
        return f"{super().heading()}<g{_QUIET}>{scale}</g>"

    def key(self) -> list[tuple[str, str]]:
        key = [(INK, "prediction"), (_BAND, "mean ± std"), (FAINT, "lowest to highest")]
        return key[: 1 + self._means.knows("std") + self._means.knows("low")]

    def _cells_of(self, item: Item) -> list[_Cell]:
        end, means = item.tally, self._means
        style = _BOLD if item.is_leaf else _QUIET + ' font-style="italic"'
        figures = [
            *mean_figures(means, end.node),
            *([wording.amount(end.weight)] if self._weighted else []),
        ]
        return [
            _Cell(end.rules, _RIGHT + _QUIET),
            _Cell(means.text(means.prediction[end.node]), _RIGHT + style),
            *map(_Cell, [wording.amount(end.rows), "", *figures]),
        ]

    def _bar(self, item: Item, left: float) -> str:
        means, node = self._means, item.tally.node

        def place(values: np.ndarray) -> float:
            share = (values[node] - self._low) / (self._high - self._low or 1)
            return left + self._across * min(max(share, 0), 1)

        low, high, start, stop = map(place, (*means.spread[1:], *self._bands))
        return (
            "<g>"
            + tooltip(f"From {means.text(means.low[node])} to {means.text(means.high[node])}")
            * means.knows("low")
            + box(low, -1, high - low, 2, FAINT)
            + box(start, -5, stop - start, 10, _BAND)
            + box(place(means.prediction) - 1, -7, 2, 14, INK)
            + "</g>"
        )


def leaf_table(tree: Tree, items: list[Item]) -> LeafTable:
    return MeanTable(tree, tree.means, items) if tree.means else ClassTable(tree, items)


def swatch(x: float, y: float, colour: str) -> str:
    return box(x, y - 5, 10, 10, colour, ' rx="2"')


def _fitted(cell: _Cell) -> str:
    return fitted(cell.words, _NAME_ROOM + 40, cell.rivals)


def _cell_width(cell: _Cell) -> float:
    measure = bold_width if _BOLD in cell.style else markup.width
    return measure(_fitted(cell)) + _SWATCH * bool(cell.colour)


def footer(key: list[tuple[str, str]], lines: list[str], left: float) -> tuple[str, float, float]:
    """A key to the colours, and notes beneath it; with their right edge and their height."""
    parts, x, y, right = [], left, 10.0, 0.0
    for colour, meaning in key:
        words = fitted(meaning, 160, [name for _, name in key])
        parts += [swatch(x, 20, colour), text(words, x + 15, 24, whole=meaning)]
        x = right = x + markup.width(words) + 30
        y = 26
    for line in lines:
        y += _NOTE_LINE
        parts.append(text(line, left, y))
        right = max(right, left + markup.width(line))
    return "".join(parts), right, y if parts else 0
