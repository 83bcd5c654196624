"""Pieces of SVG. All of a user's text goes into a picture through `text` or `tooltip`."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache
from html import escape

from plaintree.typeset import cells, shorten

INK, MUTED, FAINT = "#1f2328", "#59636e", "#d1d9e0"
EDGE = "#b6c2cf"
FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
SIZE = 13

# Widths in ems, a little over those of FONT, since the viewer's font cannot be measured here.
_EMS = {
    character: width
    for characters, width in (
        ("ijl'|", 0.25),
        (" ft.,:;!I/\\[]", 0.3),
        ('r-(){}"*`', 0.38),
        ("cksvxyzJ", 0.52),
        ("abdeghnopqu0123456789L_$#?", 0.575),
        ("<>=≤+~FTZ^", 0.64),
        ("mM%", 0.9),
        ("W@…—", 1.04),
    )
    for character in characters
}


@cache
def _ems(character: str) -> float:
    if character in _EMS:
        return _EMS[character]
    if unicodedata.category(character) == "So":
        return 1.35
    if cells(character) != 1:
        return 0.52 * cells(character)
    return 0.76 if character.isascii() or character.islower() else 0.95


def width(words: str) -> float:
    """In pixels, at SIZE."""
    return SIZE * sum(map(_ems, words))


def bold_width(words: str) -> float:
    return 1.1 * width(words)


def fitted(words: str, room: float, others: Collection[str] = ()) -> str:
    return shorten(words, room, width, others)


def opening(across: float, down: float, about: str, more: str = "") -> str:
    """The start of a picture. Its own background keeps it legible on a dark page."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{across}" height="{down}" '
        f'viewBox="0 0 {across} {down}" font-family="{FONT}" font-size="{SIZE}" fill="{INK}" '
        f'aria-label="{escape(about)}"{more}>\n'
        '<rect width="100%" height="100%" rx="8" fill="#fff"/>'
    )


def size_of(svg: str) -> tuple[int, int]:
    across, down = re.findall(r'width="(\d+)" height="(\d+)"', svg[:200])[0]
    return int(across), int(down)


def tooltip(words: str) -> str:
    return f"<title>{escape(words)}</title>"


def text(words: str, x: float, y: float, style: str = "", whole: str = "") -> str:
    """`whole` is what the words were cut from, if they were."""
    tip = tooltip(whole) if whole and whole != words else ""
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(words)}{tip}</text>' if words else ""


def box(x: float, y: float, across: float, down: float, fill: str, style: str = "") -> str:
    size = f'width="{across:.1f}" height="{down:.0f}"'
    return f'<rect x="{x:.1f}" y="{y:.0f}" {size} fill="{fill}"{style}/>'
