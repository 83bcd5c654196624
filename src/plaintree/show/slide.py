"""The picture for a slide: from the top down, with the size and the rate in every node."""

import re
from dataclasses import dataclass, field
from itertools import zip_longest

from plaintree.show import markup
from plaintree.show.leaf_table import footer, rate_bar
from plaintree.show.markup import INK, MUTED, bold_width, box, fitted, text, tooltip
from plaintree.show.outline import observed
from plaintree.show.scene import (
    ACCENT_INK,
    COLOURS,
    FOLDED_NOTE,
    Item,
    chosen_scene,
    class_colours,
    legend,
    paled,
)
from plaintree.tree import wording
from plaintree.tree.model import Tree
from plaintree.tree.rules import prediction_text

_MARGIN, _GAP, _PADDING = 12, 8, 6
_LINE, _BAR, _EDGE_HEIGHT, _THICKEST = 16, 5, 24, 9
_LEAF_ROOM, _TEST_ROOM, _LONGEST_WORD = 80, 150, 150  # Eight leaves fit across a page of A4.
_CENTRED = ' text-anchor="middle"'


@dataclass
class _Card:
    """A node's box, and above it the words of the branch that leads there."""

    label: list[str]
    figures: list[tuple[str, str]]  # Lines, each with its colour.
    name: list[str]  # The tested column, or the answer.
    depth: int
    x: float = 0  # Of its middle: first from its parent's, and in the end from the left edge.
    # The left and right edges of its subtree at each depth, from its own middle.
    outline: list[tuple[float, float]] = field(default_factory=list)

    @property
    def width(self) -> float:
        widths = [*map(bold_width, self.name), *(markup.width(line) for line, _ in self.figures)]
        return max(widths) + 2 * _PADDING

    @property
    def height(self) -> float:
        return _LINE * (len(self.figures) + len(self.name)) + _BAR + 2 * _PADDING + 2


def to_slide(tree: Tree, max_leaves: int | None = None) -> str:
    return _Slide(tree, chosen_scene(tree, max_leaves)).svg()


class _Slide:
    def __init__(self, tree: Tree, items: list[Item]) -> None:
        self._tree, self._items, self._colours = tree, items, class_colours(tree)
        self._names = {*map(wording.label, tree.classes), *(item.test for item in items)}
        self._cards: dict[Item, _Card] = {}
        for item in items:
            self._cards[item] = self._card(item)
        self._width = self._place_across()
        self._tops, self._bottom = self._place_down()

    def _card(self, item: Item) -> _Card:
        tree, end = self._tree, item.tally
        room = _TEST_ROOM if item.children else _LEAF_ROOM
        siblings = [other.words for other in item.parent.children] if item.parent else []
        label = (
            _lines(re.sub("^<= ", "≤ ", item.words), room + _PADDING, siblings)
            if item.parent
            else []
        )
        ink = INK if tree.outcomes.positive is None else ACCENT_INK
        sizes = wording.rows(end.rows, end.weight).split(", ")
        figures = [(line, MUTED) for line in sizes]
        figures += [(line, ink) for line in _lines(observed(tree, end), room, self._names)]
        name = item.test or prediction_text(tree, tree.prediction_at(end.node))
        depth = self._cards[item.parent].depth + 1 if item.parent else 0
        return _Card(label, figures, _lines(name, room / 1.1, self._names), depth)

    def _place_across(self) -> float:
        """Push each subtree against those to its left, and centre a test over its branches."""
        for item in reversed(self._items):
            card, below = self._cards[item], list[tuple[float, float]]()
            children = [self._cards[child] for child in item.children]
            for child in children:
                pairs = zip(below, child.outline, strict=False)
                child.x = max((right + _GAP - left for (_, right), (left, _) in pairs), default=0)
                moved = [(left + child.x, right + child.x) for left, right in child.outline]
                below = [((a or b)[0], (b or a)[1]) for a, b in zip_longest(below, moved)]
            middle = children[-1].x / 2 if children else 0
            for child in children:
                child.x -= middle
            half = max([card.width, *map(markup.width, card.label)]) / 2
            card.outline = [(-half, half), *((a - middle, b - middle) for a, b in below)]
        root = self._cards[self._items[0]]
        lefts, rights = zip(*root.outline, strict=True)
        root.x = _MARGIN - min(lefts)
        for item in self._items:
            self._cards[item].x += self._cards[item.parent].x if item.parent else 0
        return root.x + max(rights) + _MARGIN

    def _place_down(self) -> tuple[list[float], float]:
        """The top of the boxes at each depth, and the bottom of the last."""
        levels: dict[int, list[_Card]] = {}
        for card in self._cards.values():
            levels.setdefault(card.depth, []).append(card)
        tops, bottom = [], float(_MARGIN - _EDGE_HEIGHT)
        for level in levels.values():
            tops.append(bottom + _EDGE_HEIGHT + max(map(_label_height, level)))
            bottom = tops[-1] + max(card.height for card in level)
        return tops, bottom

    def svg(self) -> str:
        tree = self._tree
        lines = (
            [f"A leaf gives its prediction of {wording.inert(tree.target)}."] if tree.target else []
        )
        lines += legend(tree, self._items)
        if any(item.test and not item.children for item in self._items):
            lines.append(FOLDED_NOTE)
        named = zip(self._colours, map(wording.label, tree.classes), strict=False)
        key = list(named) if 2 < len(self._colours) <= len(COLOURS) else []
        notes, notes_width, notes_height = footer(key, lines, _MARGIN)
        width = round(max(self._width, notes_width + _MARGIN))
        height = round(self._bottom + notes_height + _MARGIN)
        opening = markup.opening(
            width,
            height,
            f"A decision tree with {wording.counted(tree.n_leaves, 'leaf', 'leaves')}",
        )
        return "\n".join(
            [
                opening,
                f'<g transform="translate({(width - self._width) / 2:.0f})">',
                *map(self._edge, self._items[1:]),
                *map(self._node, self._items),
                f'</g><g transform="translate(0 {self._bottom:.0f})" fill="{MUTED}">{notes}</g>',
                "</svg>\n",
            ]
        )

    def _edge(self, item: Item) -> str:
        assert item.parent is not None
        card, above = self._cards[item], self._cards[item.parent]
        start = self._tops[above.depth] + above.height - 2
        stop = self._tops[card.depth] - _label_height(card)
        tallest = max(_label_height(self._cards[other]) for other in item.parent.children)
        turned = self._tops[card.depth] - tallest
        middle = turned - _EDGE_HEIGHT / 2
        thickness = 1.2 + (_THICKEST - 1.2) * item.tally.rows / self._items[0].tally.rows
        return (
            f'<path d="M{above.x:.0f} {start:.0f}V{middle:.0f}H{card.x:.0f}V{stop:.0f}" '
            'fill="none" '
            f'stroke="{markup.EDGE}" stroke-width="{thickness:.1f}" stroke-linejoin="round"/>'
        )

    def _node(self, item: Item) -> str:
        card, end, tree = self._cards[item], item.tally, self._tree
        top, left = self._tops[card.depth], card.x - card.width / 2
        fill = paled(self._colours[end.label], 0.18) if item.is_leaf and self._colours else "#fff"
        dashes = ' stroke-dasharray="3 2"' * bool(item.test and not item.children)
        parts = [
            tooltip(f"{item.words}: rule{'s' * (item.n_rules > 1)} {end.rules}"),
            box(left, top, card.width, card.height, fill, f' rx="6" stroke="{MUTED}"{dashes}'),
        ]
        for at, line in enumerate(reversed(card.label)):
            parts.append(text(line, card.x, top - 5 - _LINE * at, _CENTRED))
        y = top + _PADDING - 4
        for line, colour in card.figures:
            parts.append(text(line, card.x, y := y + _LINE, f'{_CENTRED} fill="{colour}"'))
        across = card.width - 2 * _PADDING
        if tree.means:
            parts.append(self._mean_bar(end.node, left + _PADDING, y + 5, across))
        else:
            positive = tree.outcomes.positive
            parts.append(
                rate_bar(end, self._colours, positive, left + _PADDING, y + 5, across, _BAR)
            )
        y += _BAR + 4
        for line in card.name:
            parts.append(text(line, card.x, y := y + _LINE, f'{_CENTRED} font-weight="bold"'))
        return f'<g class="node">{"".join(parts)}</g>'

    def _mean_bar(self, node: int, x: float, y: float, across: float) -> str:
        """From the lowest of the tree's means, or from zero, to the highest."""
        assert self._tree.means is not None
        means = self._tree.means.mean
        low = min(means.min(), 0)
        share = (means[node] - low) / (means.max() - low or 1)
        return box(x, y, across, _BAR, markup.FAINT) + box(x, y, across * share, _BAR, COLOURS[0])


def _label_height(card: _Card) -> float:
    return _LINE * len(card.label) + 3 * bool(card.label)


def _lines(words: str, room: float, others: set[str] | list[str]) -> list[str]:
    """Broken after spaces and joining marks, except within a figure or before it."""
    lines: list[str] = []
    breaks = r"(?<=[^≤>=] )(?<!^mean )(?!\*$)|(?<=[^\W\d][_/-])(?<!\bnon-)"
    for piece in re.split(breaks, words) if words else ():
        if lines and markup.width((lines[-1] + piece).rstrip()) <= room:
            lines[-1] += piece
        else:
            lines.append(piece)
    return [fitted(line.rstrip(), max(_LONGEST_WORD, room), others) for line in lines]
