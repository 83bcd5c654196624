"""Choosing which splits to keep, given what each node would cost as a leaf."""

import heapq

import numpy as np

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
        self._first_child = layout.first_child.tolist()
        self._tables = list(costs[:, None])  # Per node, the least cost with 1, 2, ... leaves.
        for node in np.flatnonzero(~layout.is_leaf)[::-1].tolist():
            first = self._first_child[node]
            short, long = sorted(self._tables[first : first + 2], key=len)
            table = np.empty(len(short) + len(long))
            table[0], table[len(long) + 1 :] = costs[node], np.inf
            np.add(long, short[0], out=table[1 : len(long) + 1])
            for leaves, cost in enumerate(short.tolist()[1:], 2):
                span = table[leaves : leaves + len(long)]
                np.minimum(span, long + cost, out=span)
            self._tables[node] = table[:max_leaves]
        self.costs: np.ndarray = self._tables[0]

    def splits(self, n_leaves: int) -> np.ndarray:
        splits, waiting = np.zeros(len(self._tables), bool), [(0, n_leaves)]
        while waiting:
            node, leaves = waiting.pop()
            if leaves > 1:
                splits[node], first = True, self._first_child[node]
                left, right = self._tables[first : first + 2]
                fewest, most = max(1, leaves - len(right)), min(len(left), leaves - 1)
                on_left = fewest
                if fewest < most:
                    others = right[leaves - most - 1 : leaves - fewest][::-1]
                    on_left += int((left[fewest - 1 : most] + others).argmin())
                waiting += [(first, on_left), (first + 1, leaves - on_left)]
        return splits
