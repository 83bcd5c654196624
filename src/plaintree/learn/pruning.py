"""Choosing which splits to keep, given what each node would cost as a leaf."""

import heapq

import numpy as np

from plaintree.kernel import kernel
from plaintree.tree.layout import Layout

_ROUNDING = 1e-12


def worth_keeping(layout: Layout, costs: np.ndarray, prices: float | np.ndarray) -> np.ndarray:
    """The splits of the smallest subtree with the least cost, when each split has a price."""
    return least_costs(layout, costs, prices) < costs


def least_costs(layout: Layout, costs: np.ndarray, prices: float | np.ndarray) -> np.ndarray:
    """Per node, the cost of the best subtree from there down, with its splits' prices."""
    best, prices = costs.copy(), np.where(layout.is_leaf, np.inf, prices)
    for level, below in zip(layout.levels[-2::-1], layout.levels[:0:-1], strict=True):
        parents = layout.parent[below] - level.start
        divided = prices[level] + np.bincount(parents, best[below], level.stop - level.start)
        best[level] = np.where(divided < best[level] * (1 - _ROUNDING), divided, best[level])
    return best


def weakest_links(layout: Layout, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The price per leaf at which each pruning step pays, ascending from 0, and the cost after it.

    A node's step swallows the steps beneath it that would pay only later.
    """
    own = costs.tolist()
    steps: list[list[tuple[float, float, int]]] = [[] for _ in own]  # (-price, saving, leaves)
    for node in np.flatnonzero(~layout.is_leaf)[::-1].tolist():
        children = layout.children(node)
        heap, *others = sorted((steps[child] for child in children), key=len, reverse=True)
        for other in others:
            while other:
                heapq.heappush(heap, other.pop())
        saving, leaves = own[node] - sum(own[child] for child in children), len(children) - 1
        while heap and -heap[0][0] >= saving / leaves:
            _, more_saving, more_leaves = heapq.heappop(heap)
            saving, leaves = saving + more_saving, leaves + more_leaves
        heapq.heappush(heap, (-saving / leaves, saving, leaves))
        steps[node] = heap
    ordered = np.array([(0.0, costs[layout.is_leaf].sum(), 0), *sorted(steps[0], reverse=True)])
    return np.maximum(-ordered[:, 0], 0.0) + 0.0, ordered[:, 1].cumsum()


class Subtrees:
    """The cheapest subtree of every size, for a binary layout: a knapsack at each node."""

    def __init__(self, layout: Layout, costs: np.ndarray, max_leaves: int) -> None:
        # Each node has a table of its least cost with 1, 2, ... leaves. They lie end to end.
        sizes = layout.sum_up(layout.is_leaf.astype(np.intp)).clip(max=min(max_leaves, len(layout)))
        starts = np.r_[0, sizes.cumsum()]
        tables = np.full(starts[-1], np.inf)
        tables[starts[:-1]] = costs
        self._arrays = layout.first_child.astype(np.intp), starts, tables
        _fill_tables(*self._arrays)
        self.costs = tables[: starts[1]]

    def splits(self, n_leaves: int) -> np.ndarray:
        leaves = np.zeros_like(self._arrays[0])
        leaves[0] = n_leaves
        _share_leaves(*self._arrays, leaves)
        return leaves > 1


@kernel
def _fill_tables(first_child: np.ndarray, starts: np.ndarray, tables: np.ndarray) -> None:
    """From the last node up, try every way of sharing a number of leaves between its children."""
    for node in range(first_child.size - 1, -1, -1):
        own, left, right = starts[node], first_child[node], first_child[node] + 1
        size = starts[node + 1] - own
        if size == 1:
            continue
        for on_left in range(starts[left + 1] - starts[left]):
            for on_right in range(min(starts[right + 1] - starts[right], size - on_left - 1)):
                cost = tables[starts[left] + on_left] + tables[starts[right] + on_right]
                if cost < tables[own + on_left + on_right + 1]:
                    tables[own + on_left + on_right + 1] = cost


@kernel
def _share_leaves(
    first_child: np.ndarray, starts: np.ndarray, tables: np.ndarray, leaves: np.ndarray
) -> None:
    """From the root down, give each child its part of its parent's leaves in the cheapest way."""
    for node in range(leaves.size):
        if leaves[node] < 2:
            continue
        left, right, least = first_child[node], first_child[node] + 1, np.inf
        fewest = max(1, leaves[node] - (starts[right + 1] - starts[right]))
        for on_left in range(fewest, min(starts[left + 1] - starts[left] + 1, leaves[node])):
            on_right = leaves[node] - on_left
            cost = tables[starts[left] + on_left - 1] + tables[starts[right] + on_right - 1]
            if on_left == fewest or cost < least:
                least, leaves[left], leaves[right] = cost, on_left, on_right
