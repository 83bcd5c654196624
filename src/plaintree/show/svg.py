"""The picture of a tree: tests from left to right, ending at a table with a line per leaf.

Labels cannot overlap, since each lies within the band of lines that its branch leads to, and to
the left of everything that follows it. A branch's place across depends only on its ancestors, so
the report folds a test just by moving branches up or down (`arrange` in picture.js).
"""

import re
from dataclasses import dataclass

from plaintree.show import markup
from plaintree.show.leaf_table import footer, leaf_table
from plaintree.show.markup import FAINT, MUTED, bold_width, box, fitted, text, tooltip
from plaintree.show.outline import observed
from plaintree.show.scene import (
    ACCENT_INK,
    FOLDED_NOTE,
    WHOLE_DEPTH,
    Item,
    chosen_scene,
    fits_whole,
    legend,
    overview,
    scene,
)
from plaintree.tree import wording
from plaintree.tree.model import Tree
from plaintree.typeset import halves, wrap

_NOTEBOOK_LEAVES = 80  # A notebook shows a tree of up to this many whole.
_PART_LEAVES = 600  # What the report draws of a tree that is too large to draw whole.

_MARGIN, _TOP = 16, 40
_BEND = 24  # How far across an edge goes while it turns.
_ABOVE, _BELOW = 19, 11  # The least room on either side of a line of the table.
_LINE = 15
_LABEL_ROOM, _TEST_ROOM = 170, 220
_WIDE, _TIGHT_ROOM = 720, 72  # A tree wider than the first is wrapped to the second, if it can be.
_THICKEST = 11


@dataclass
class _Place:
    label: list[str]
    test: list[str]
    thickness: float
    start: float  # Where the edge leaves the parent's test.
    stop: float  # Where the label ends, and a test begins.
    right: float  # Where the test ends.
    rise: float  # The room needed above the edge.
    y: float = 0

    @property
    def drop(self) -> float:
        """The room needed below the edge, which is half of a test's height."""
        return _BELOW + 7 * (len(self.test) > 1)

    @property
    def padding(self) -> float:
        """What an open test needs above its first branch, having half a line to spare."""
        return max(0, self.rise - _ABOVE - (_ABOVE + _BELOW) / 2)


def to_svg(tree: Tree, max_leaves: int | None = None) -> str:
    """`max_leaves` folds the least busy tests. By default, only a very large tree is folded."""
    return _Picture(tree, chosen_scene(tree, max_leaves), foldable=False).svg()


def overview_svg(tree: Tree) -> str:
    """At a size that suits a notebook."""
    items = scene(tree) if tree.n_leaves <= _NOTEBOOK_LEAVES else overview(tree)
    return _Picture(tree, items, foldable=False).svg()


def clickable_svg(tree: Tree) -> str:
    """With each branch's node, for the editor."""
    return _Picture(tree, chosen_scene(tree, None), foldable=False, with_nodes=True).svg()


def foldable_svg(tree: Tree) -> tuple[str, list[Item]]:
    """For the report, with what its script needs to fold any test; and the items drawn."""
    items = scene(tree) if fits_whole(tree) else scene(tree, _PART_LEAVES, WHOLE_DEPTH)
    return _Picture(tree, items, foldable=True).svg(), items


class _Picture:
    def __init__(
        self, tree: Tree, items: list[Item], foldable: bool, with_nodes: bool = False
    ) -> None:
        self._with_nodes = with_nodes or foldable
        self._tree, self._items, self._foldable = tree, items, foldable
        self._titles = {item.test for item in items}
        self._ends = [item for item in items if not item.children]
        self._table = leaf_table(tree, items if foldable else self._ends)
        self._places: dict[Item, _Place] = {}
        for tight in (False, True):
            for item in items:
                self._places[item] = self._place(item, tight)
            self._table_left = round(max(self._places[end].right for end in self._ends)) + _MARGIN
            if self._table_left <= _WIDE:
                break
        self._bottom = self._stack()

    def _place(self, item: Item, tight: bool) -> _Place:
        root = self._items[0]
        words = re.sub("^<= ", "≤ ", item.words) if item.parent or not item.test else ""
        room = _TIGHT_ROOM if tight and item.test else _LABEL_ROOM
        label = wrap(words, room, markup.width) if words else []
        siblings = [other.words for other in item.parent.children] if item.parent else []
        label = [fitted(line, _LABEL_ROOM + 50, siblings) for line in label]
        thickness = round(1.2 + (_THICKEST - 1.2) * item.tally.rows / root.tally.rows, 1)
        start = self._places[item.parent].right if item.parent else _MARGIN
        stop = start + (
            _BEND + max(map(markup.width, [*label, self._rate(item)])) + 9 if label else 0
        )
        halved = markup.width(item.test) > (_TIGHT_ROOM if tight else _TEST_ROOM)
        test = [
            fitted(line, _TEST_ROOM, self._titles)
            for line in (halves(item.test) if halved else [item.test])
        ]
        right = stop + (max(map(bold_width, test)) + 12 if item.test else 0)
        rise = max(_ABOVE, round(_LINE * len(label) + thickness / 2 + 3))
        return _Place(label, test, thickness, round(start), round(stop), round(right), rise)

    def _stack(self) -> float:
        """Give each line its room, and set each test midway between its outer branches."""
        cursor: float = _TOP
        for item, place in self._places.items():
            if item.children:
                cursor += place.padding
            else:
                place.y = cursor + place.rise
                cursor = place.y + place.drop
        for item in reversed(self._items):
            if item.children:
                first, last = self._places[item.children[0]], self._places[item.children[-1]]
                self._places[item].y = (first.y + last.y) / 2
        return cursor

    def svg(self) -> str:
        tree, table = self._tree, self._table
        notes, notes_width, notes_height = self._notes()
        width = round(max(self._table_left + table.width, notes_width) + _MARGIN)
        height = round(self._bottom + notes_height + _MARGIN)
        size = wording.counted(self._items[0].tally.rows, "training row")
        if tree.outcomes.positive is not None:
            size += f", {observed(tree, self._items[0].tally)}"
        about = f"A decision tree with {wording.counted(tree.n_leaves, 'leaf', 'leaves')}"
        data = ""
        if self._foldable:
            data = _data(top=_TOP, bend=_BEND, margin=_MARGIN, table=table.width)
            data += _data(footer=height - self._bottom, least=notes_width)
        return "\n".join(
            [
                markup.opening(width, height, about, data),
                text(size, _MARGIN, _TOP - 12, f' fill="{MUTED}"')
                * (markup.width(size) + 2 * _MARGIN < self._table_left),
                *map(self._branch, self._items),
                f'<g class="heading" transform="translate({self._table_left} {_TOP - 16})">'
                f"{box(-4, -_TOP + 17, table.width + 8, _TOP - 5, '#fff')}{table.heading()}"
                f"{box(0, 12, table.width, 1, FAINT)}</g>",
                f'<g class="notes" transform="translate(0 {self._bottom:.0f})" fill="{MUTED}">'
                f"{notes}</g>",
                "</svg>\n",
            ]
        )

    def _branch(self, item: Item) -> str:
        place, parts = self._places[item], []
        data = _data(node=item.branch.node) * self._with_nodes
        if place.label:
            parts.append(self._edge(item))
        for at, line in enumerate(reversed(place.label)):
            x, y = place.start + _BEND + place.thickness / 4, -place.thickness / 2 - 4 - _LINE * at
            parts.append(text(line, x, y, whole=item.words if "…" in line else ""))
        if rate := self._rate(item):
            x, y = place.start + _BEND + place.thickness / 4, place.thickness / 2 + 13
            parts.append(text(rate, x, y, f' class="rate" fill="{ACCENT_INK}"'))
        if item.test:
            parts.append(self._test(item))
        if self._foldable or not item.children:
            hidden = ' display="none"' if item.children else ""
            parts.append(
                f'<g class="figures" transform="translate({self._table_left})"{hidden}>'
                f"{self._table.line(item)}</g>"
            )
        if self._foldable:
            data += _data(start=place.start, stop=place.stop)
            data += _data(
                right=place.right, rise=place.rise, drop=place.drop, padding=place.padding
            )
        return (
            f'<g class="branch" transform="translate(0 {place.y:.1f})"{data}>{"".join(parts)}</g>'
        )

    def _edge(self, item: Item) -> str:
        place = self._places[item]
        lift = self._places[item.parent].y - place.y if item.parent else 0
        middle, turned = place.start + _BEND / 2, place.start + _BEND
        stop = place.stop if item.children else self._table_left - _MARGIN / 2
        dashes = "" if item.tally.rows else ' stroke-dasharray="3 3"'
        return (
            f'<path d="M{place.start} {lift:.1f}C{middle} {lift:.1f} {place.start} 0 {turned} 0'
            f'H{stop}" fill="none" stroke="{markup.EDGE}" '
            f'stroke-width="{place.thickness}"{dashes}/>'
        )

    def _test(self, item: Item) -> str:
        place = self._places[item]
        across = place.right - place.stop
        middle, first = place.stop + across / 2, 15 - place.drop
        size = wording.rows(item.tally.rows, item.tally.weight)
        outline = f' rx="6" stroke="{MUTED}"' + ("" if item.children else ' stroke-dasharray="3 2"')
        centred = ' text-anchor="middle" font-weight="bold"'
        return (
            '<g class="test">'
            + tooltip(f"{item.test}: {size}, rules {item.tally.rules}")
            + box(place.stop, 1 - place.drop, across, 2 * place.drop - 2, "#f6f8fa", outline)
            + "".join(
                text(line, middle, first + 14 * at, centred) for at, line in enumerate(place.test)
            )
            + "</g>"
        )

    def _notes(self) -> tuple[str, float, float]:
        lines = legend(self._tree, self._items, estimates=True)
        if not self._foldable and not all(item.is_leaf for item in self._ends):
            lines.append(FOLDED_NOTE)
        return footer(self._table.key(), lines, _MARGIN)

    def _rate(self, item: Item) -> str:
        """What an open test shows beneath the edge that leads to it."""
        at = self._tree.outcomes.positive
        is_shown = at is not None and item.parent and item.children
        return wording.percent(item.tally.rates[at or 0]) if is_shown else ""


def _data(**numbers: float) -> str:
    return "".join(f' data-{name}="{round(number)}"' for name, number in numbers.items())
