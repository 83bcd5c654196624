"""Measuring, wrapping and aligning text, in which a Chinese character takes two cells."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import zip_longest

Measure = Callable[[str], float]
Lines = list[list[str]]  # A table in words. The first line is the heading.


@cache
def _character_cells(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def cells(text: str) -> int:
    """The width of text in a terminal."""
    return len(text) if text.isascii() else sum(map(_character_cells, text))


def pad(text: str, width: int, left: bool = True) -> str:
    space = " " * (width - cells(text))
    return text + space if left else space + text


def aligned(table: Sequence[Sequence[str]], left: Collection[int] = (0,)) -> list[list[str]]:
    """Cells padded to their column's width: to the right, but for the columns in `left`."""
    widths = [max(map(cells, column)) for column in zip_longest(*table, fillvalue="")]
    return [[pad(cell, widths[at], at in left) for at, cell in enumerate(row)] for row in table]


def wrap(text: str, width: float, measure: Measure = cells) -> list[str]:
    """Lines that break between the items of a list. An item is never divided."""
    if measure(text) <= width:
        return [text]
    lines: list[str] = []
    for piece in re.split(r"(?<=,) |(?<=^none of) | (?=or |and \d)", text):
        if lines and measure(f"{lines[-1]} {piece}") <= width:
            lines[-1] += f" {piece}"
        else:
            lines.append(piece)
    return lines


def halves(name: str) -> list[str]:
    """A name on two lines, broken between the words nearest its middle; on one if it is a word."""
    breaks = [found.end() for found in re.finditer(r"[ _-](?=\S{2})", name) if found.start() > 1]
    if not breaks:
        return [name]
    at = min(breaks, key=lambda at: abs(2 * at - len(name)))
    return [name[:at].rstrip(), name[at:]]


def shorten(text: str, width: float, measure: Measure = cells, others: Collection[str] = ()) -> str:
    """Text cut to a width, in the middle, since long names often differ only at the end.

    It stays longer where it would otherwise fit one of the `others` too.
    """
    if measure(text) <= width:
        return text
    rivals, short = [other for other in others if other != text], text
    for kept in range(min(len(text), int(width)) - 1, 1, -1):
        head, tail = text[: kept - kept // 3], text[len(text) - kept // 3 :]
        if any(other.startswith(head) and other.endswith(tail) for other in rivals):
            break
        if measure(short := f"{head}…{tail}") <= width:
            break
    return short


def printed(table: Lines, left: Collection[int] = (0,)) -> str:
    return "\n".join("  ".join(line).rstrip() for line in aligned(table, left))
