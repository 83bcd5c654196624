"""The part of a tree that a picture holds. Where all will not fit, the busiest tests are opened."""

import heapq
import math
from dataclasses import dataclass, field, replace

import numpy as np

from plaintree.errors import InputError
from plaintree.show.outline import (
    MANY_BRANCHES,
    ROOT,
    Branch,
    Tally,
    branches_of,
    joined,
    tally,
)
from plaintree.tree import wording
from plaintree.tree.conditions import MARK
from plaintree.tree.model import Tree
from plaintree.tree.notes import CHOSEN, figure_notes, routing_notes

# Okabe and Ito's colours, which readers with any common kind of colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442")
ACCENT, ACCENT_INK = COLOURS[5], "#A84A00"  # For the class of interest; and darker, for text.
_PLAIN = "#9FB3C4"  # For the other one of two classes.

FOLDED_NOTE = "A dashed test is folded: its figures sum up the rules beneath it."
WHOLE_LEAVES, WHOLE_DEPTH = 2_500, 100  # A larger tree is folded, unless the caller says otherwise.
_OVERVIEW_LEAVES, _OVERVIEW_DEPTH = 40, 8


@dataclass(eq=False)
class Item:
    """A branch, and what it leads to: a leaf, a test, or a test that is folded."""

    branch: Branch
    parent: "Item | None"
    words: str
    tally: Tally
    n_rules: int
    is_leaf: bool
    test: str  # The tested column's title; empty at a leaf, or where several tests are gathered.
    children: list["Item"] = field(default_factory=list)


def fits_whole(tree: Tree) -> bool:
    n_held = (tree.layout.is_leaf & ~tree.is_empty).sum()
    return tree.depth <= WHOLE_DEPTH and bool(n_held <= WHOLE_LEAVES)


def chosen_scene(tree: Tree, max_leaves: int | None) -> list[Item]:
    """Folded as the caller asks; by default, only if the tree is very large."""
    if max_leaves is None:
        return scene(tree) if fits_whole(tree) else overview(tree)
    if max_leaves < 1:
        raise InputError(f"max_leaves is {max_leaves}, but must be at least 1.")
    return scene(tree, max_leaves)


def overview(tree: Tree) -> list[Item]:
    """About a screenful."""
    whole = tree.n_leaves <= _OVERVIEW_LEAVES
    return scene(tree, _OVERVIEW_LEAVES, math.inf if whole else _OVERVIEW_DEPTH)


def scene(tree: Tree, max_leaves: float = math.inf, max_depth: float = math.inf) -> list[Item]:
    """Items in reading order, of which at most `max_leaves` have no children.

    The root's test is always opened.
    """
    maker = _Maker(tree)
    root = maker.item(ROOT, None)
    waiting, n_ends = [(0.0, 0, root)] if root.test else [], 1
    while waiting and (n_ends < max_leaves or not root.children):
        _, node, item = heapq.heappop(waiting)
        branches = _few(tree, branches_of(tree, item.branch))
        if node and n_ends + len(branches) - 1 > max_leaves:
            continue
        n_ends += len(branches) - 1
        item.children = [maker.item(branch, item) for branch in branches]
        for child in item.children:
            if child.test and tree.layout.depths.item(child.branch.node) < max_depth:
                heapq.heappush(waiting, (-child.tally.weight, child.branch.node, child))
    items, unread = [], [root]
    while unread:
        items.append(item := unread.pop())
        unread += reversed(item.children)
    return items


def legend(tree: Tree, items: list[Item], estimates: bool = False) -> list[str]:
    marked = any(item.words.endswith(MARK) for item in items)
    return routing_notes(tree, marked) + figure_notes(tree, estimates)


def class_colours(tree: Tree) -> list[str]:
    """Empty where there are too many classes to tell apart, unless one is of interest."""
    positive, n_classes = tree.outcomes.positive, len(tree.classes)
    if positive is None:
        return list(COLOURS[:n_classes]) if n_classes <= len(COLOURS) else []
    others = [colour for colour in COLOURS if colour != ACCENT]
    if not 2 < n_classes <= len(COLOURS):
        others = [_PLAIN] * n_classes
    return [*others[:positive], ACCENT, *others[positive:]][:n_classes]


def paled(colour: str, strength: float = 0.35) -> str:
    """So that black text shows on it."""
    channels = bytes.fromhex(colour[1:])
    return "#" + bytes(round(255 - strength * (255 - channel)) for channel in channels).hex()


def _few(tree: Tree, branches: list[Branch]) -> list[Branch]:
    """Of very many branches that lead to further tests, all but the busiest are gathered."""
    inner = [branch for branch in branches if not tree.layout.is_leaf.item(branch.node)]
    if len(inner) <= MANY_BRANCHES + 1:
        return branches
    light = sorted(inner, key=lambda branch: -tree.totals.item(branch.node))[MANY_BRANCHES:]
    gathered = {branch.node for branch in light}
    return [joined(light), *(branch for branch in branches if branch.node not in gathered)]


class _Maker:
    def __init__(self, tree: Tree) -> None:
        self._tree, is_leaf = tree, tree.layout.is_leaf & ~tree.is_other
        self._n_rules = tree.layout.sum_up(is_leaf.astype(np.int64))
        self._first_rule = np.where(is_leaf, tree.rule_numbers, len(is_leaf))
        self._last_rule = tree.rule_numbers * is_leaf
        for level in tree.layout.levels[:0:-1]:
            np.minimum.at(self._first_rule, tree.layout.parent[level], self._first_rule[level])
            np.maximum.at(self._last_rule, tree.layout.parent[level], self._last_rule[level])

    def item(self, branch: Branch, parent: Item | None) -> Item:
        tree, node = self._tree, branch.node
        n_rules = sum(map(self._n_rules.item, branch.nodes))
        end, is_leaf, test = tally(tree, branch), tree.layout.is_leaf.item(node), ""
        if not is_leaf and len(branch.nodes) == 1:
            end = replace(end, rules=f"{self._first_rule[node]}-{self._last_rule[node]}")
            test = wording.title(tree.columns[tree.layout.column.item(node)])
            test += f" {CHOSEN}" * (node in tree.chosen_tests)
        elif not is_leaf:
            end = replace(end, rules="", label=int(np.argmax(end.probabilities)))
        return Item(branch, parent, branch.words(named=False), end, n_rules, is_leaf, test)
