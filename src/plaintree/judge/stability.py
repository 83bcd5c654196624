"""Whether the trees of the folds begin as the tree itself does."""

import math
from collections.abc import Sequence

from plaintree.tree.findings import Stability
from plaintree.tree.layout import Layout
from plaintree.tree.model import Tree

_TOP_LEVELS, _MOST_TESTS = 3, 4


def stability(tree: Tree, folds: Sequence[Layout]) -> tuple[Stability, ...]:
    """For the first test on each of the top few columns, highest and busiest first."""
    if len(folds) < 2:
        return ()
    layout, firsts = tree.layout, dict[int, int]()
    top = _tests_within(layout, _TOP_LEVELS - 1)
    for node in sorted(top, key=lambda node: (layout.depths[node], -tree.totals[node])):
        firsts.setdefault(layout.column.item(node), node)
    return tuple(_of_test(tree, node, folds) for node in list(firsts.values())[:_MOST_TESTS])


def _tests_within(layout: Layout, depth: int) -> list[int]:
    stop = layout.levels[: depth + 1][-1].stop
    return (~layout.is_leaf[:stop]).nonzero()[0].tolist()


def _of_test(tree: Tree, node: int, folds: Sequence[Layout]) -> Stability:
    at, own = tree.layout.column[node], tree.layout.threshold.item(node)
    nearest = []
    for fold in folds:
        tests = _tests_within(fold, tree.layout.depths.item(node))
        if alike := [fold.threshold.item(test) for test in tests if fold.column[test] == at]:
            nearest.append(min(alike, key=lambda threshold: abs(threshold - own)))
    column, cuts = tree.columns[at], sorted(filter(math.isfinite, nearest))
    ends = (column.spell(cuts[0]), column.spell(cuts[-1])) if cuts and not column.is_flag else ()
    return Stability(node, column.title, len(nearest), len(folds), ends)
