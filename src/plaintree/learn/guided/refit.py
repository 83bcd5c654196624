"""Improving a tree one test at a time, with the subtrees below each test held fixed.

With the subtrees fixed, each row simply does better down one branch, by some amount. The best
test is then the split that makes the fewest weighted errors about that, which the grower finds
exactly. This is tree alternating optimisation (Carreira-Perpinan and Tavallali, 2018).
"""

from dataclasses import replace
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from plaintree.kernel import kernel
from plaintree.learn.bin_grower import new_grower
from plaintree.learn.coded_rows import CodedRouter, CodedRows
from plaintree.learn.guided.naming import candidate_bits
from plaintree.learn.level_grower import Level, first_best
from plaintree.learn.records import NONE, Items, SearchSettings
from plaintree.learn.tallies import MISTAKES
from plaintree.learn.thresholds import on_lower_value
from plaintree.learn.units import Units
from plaintree.table.target import Target
from plaintree.table.training import Table
from plaintree.threads import Workers
from plaintree.tree.layout import Layout, ranges, starts_of
from plaintree.tree.routing import Router

_LOSS_PER_BIT = 0.3  # The price of changing to a text column, whose many subsets would fit noise.
_ROWS_AT_ONCE = 2**15


class Losses(NamedTuple):
    by_class: np.ndarray  # [node, class]: the loss of a row that ends there. Empty for a number.
    values: np.ndarray  # Per node, its mean or its share of the last class.
    span: float  # No two rows' losses differ by more.


def refit(
    old: Layout,
    table: Table,
    losses: Losses,
    price: float,
    workers: Workers,
    coded: CodedRows | None = None,
) -> Layout:
    """A test goes if one subtree does as well for its price."""
    return _Refitter(old, table, losses, price, workers, coded).layout()


class _Refitter:
    """Grows the tree anew. Each new node stands in for an old one, and the class of a row there is
    whether the old node's subtree of higher value suits it better. So directions still apply.
    """

    def __init__(
        self,
        old: Layout,
        table: Table,
        losses: Losses,
        price: float,
        workers: Workers,
        coded: CodedRows | None = None,
    ) -> None:
        self._old, self._table, self._losses = old, table, losses
        self._router = CodedRouter(old, coded) if coded else Router(old)
        self._units_per_loss = 2.0**50 / (table.row_weights().sum() * (losses.span + 1e-9))
        self._prices = price * old.sum_up(old.is_leaf.astype(int))
        pairs = np.where(old.is_leaf, 0, old.first_child + np.array([[0], [1]]))
        self._low_and_high = np.where(np.greater(*losses.values[pairs]), pairs[::-1], pairs)
        self._originals = np.zeros(1, np.intp)  # The old node of each new one.
        sides = replace(table, target=Target((0, 1)), labels=np.zeros(len(table), np.int32))
        units = Units(np.ones(len(table), np.int64), 1.0, float(len(table)))
        self._grower = new_grower(
            sides, units, SearchSettings(MISTAKES, every_column=True), workers, coded
        )
        self._labels = table.labels.astype(float)
        self._weights = np.empty(0) if table.weights is None else table.weights
        # Each row's leaf under the two subtrees of its node. One of those is known from the level
        # above, as the node's own leaf, so only the other is looked for.
        self._leaves = np.empty((len(table), 2), np.uint32)
        self._leaves[:, 0] = Router(old).stops(table.matrix, workers)
        self._own_subtree = np.zeros(1, np.intp)  # Which of the two each new node stands in for.
        self._places = old.places_in_depth_first_order()

    def layout(self) -> Layout:
        grower, old = self._grower, self._old
        while (open_nodes := np.flatnonzero(~old.is_leaf[self._originals[grower.newest]])).size:
            undecided = open_nodes = grower.newest.start + open_nodes
            while len(undecided):
                undecided = self._label_by_better_subtree(undecided)
            grower.items_changed()
            chosen = self._choose(grower.search(open_nodes))
            grower.divide(chosen)
            leanings = np.diff(grower.totals[grower.newest]).reshape(-1, 2)
            swapped = leanings[:, 0] > leanings[:, 1]
            pairs = self._low_and_high[:, self._originals[open_nodes[chosen != NONE]]]
            originals = np.where(swapped, pairs[::-1], pairs).T.ravel()
            self._originals = np.concatenate([self._originals, originals])
            sides = np.array([swapped, ~swapped]).T.ravel()
            self._own_subtree = np.concatenate([self._own_subtree, sides])
            grower.nodes["is_open"][grower.newest] = ~old.is_leaf[originals]
        return grower.layout(on_lower_value)

    def _choose(self, level: Level) -> np.ndarray:
        found = level.candidates
        is_category = self._grower.is_category
        bits = candidate_bits(found, is_category) * is_category[:, None]
        bits[self._old.column[self._originals[level.ids]], np.arange(len(level.ids))] = 0
        gains = found["gain"] - _LOSS_PER_BIT * self._units_per_loss * bits
        chosen = first_best(np.where(found["gain"] > 0, gains, -np.inf), 0.0)
        return np.where(self._old.is_leaf[self._originals[level.ids]], NONE, chosen)

    def _label_by_better_subtree(self, nodes: np.ndarray) -> np.ndarray:
        """Return the nodes that now stand in for one of their old children, as that did better."""
        grower, originals = self._grower, self._originals[nodes]
        options = np.array([originals, *self._low_and_high[:, originals]])
        # Pieces of nodes, so that the threads can share even the root.
        sizes = grower.nodes["stop"][nodes] - grower.nodes["start"][nodes]
        n_pieces = -(-sizes // _ROWS_AT_ONCE)
        owners = np.arange(len(nodes)).repeat(n_pieces)
        starts = (
            grower.nodes["start"][nodes][owners] + ranges(0 * n_pieces, n_pieces) * _ROWS_AT_ONCE
        )
        stops = np.minimum(starts + _ROWS_AT_ONCE, grower.nodes["stop"][nodes][owners])
        pieces = np.column_stack(
            [starts, stops, self._own_subtree[nodes][owners], *options[1:, owners]]
        )
        losses, stakes = np.zeros((len(pieces), 3)), np.zeros((len(pieces), 2), np.int64)
        edges = np.flatnonzero(np.diff(starts_of(stops - starts) // _ROWS_AT_ONCE, prepend=-1))
        grower.workers.share(
            lambda own, _: self._label_pieces(pieces[own], losses[own], stakes[own]),
            starmap(slice, pairwise([*edges.tolist(), len(pieces)])),
        )
        grower.totals[nodes] = np.add.reduceat(stakes, starts_of(n_pieces))
        totals = np.add.reduceat(losses, starts_of(n_pieces)).T + self._prices[options]
        best = totals.argmin(axis=0)
        self._originals[nodes] = options[best, np.arange(len(nodes))]
        self._own_subtree[nodes] = best - 1
        return nodes[(best > 0) & ~self._old.is_leaf[self._originals[nodes]]]

    def _label_pieces(self, pieces: np.ndarray, losses: np.ndarray, stakes: np.ndarray) -> None:
        items, size = self._grower.items, (pieces[:, 1] - pieces[:, 0]).sum()
        rows, others = np.empty(size, np.intp), np.empty(size, np.uint32)
        _untried_subtrees(pieces, items.rows, self._leaves, self._places, rows, others)
        own_is_high = others == pieces[:, 3].repeat(pieces[:, 1] - pieces[:, 0])
        self._router.advance(self._table.matrix, rows, others)
        truth = self._labels, self._weights, self._losses.by_class, self._losses.values
        found = rows, others, own_is_high, self._leaves
        _compare_subtrees(pieces, *found, *truth, self._units_per_loss, items, losses, stakes)


@kernel
def _untried_subtrees(
    pieces: np.ndarray,
    item_rows: np.ndarray,
    leaves: np.ndarray,
    places: np.ndarray,
    rows: np.ndarray,
    others: np.ndarray,
) -> None:
    """List the pieces' rows, each with the subtree that its old test does not send it to.

    A piece is a span of items, which of a row's `leaves` is its own, and the node's two subtrees.
    """
    at = np.uint64(0)
    for piece in range(len(pieces)):
        start, stop, own, low, high = pieces[piece]
        first, second = min(low, high), max(low, high)
        for item in range(np.uint64(start), np.uint64(stop)):
            rows[at] = row = item_rows[item]
            others[at] = second if places[leaves[np.uint64(row), own]] < places[second] else first
            at += np.uint64(1)


@kernel
def _compare_subtrees(
    pieces: np.ndarray,
    rows: np.ndarray,
    other_leaves: np.ndarray,
    own_is_high: np.ndarray,
    leaves: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    by_class: np.ndarray,
    means: np.ndarray,
    units_per_loss: float,
    items: Items,
    losses: np.ndarray,
    stakes: np.ndarray,
) -> None:
    """Label each item by its better subtree, and weigh it by the difference that this makes.

    Per piece, add up those weights, and the losses with the old test and with each subtree alone.
    """
    at = np.uint64(0)
    for piece in range(len(pieces)):
        start, stop, own, _, _ = pieces[piece]
        as_it_is, all_low, all_high, for_high, in_all = 0.0, 0.0, 0.0, 0, 0
        for item in range(np.uint64(start), np.uint64(stop)):
            row, is_high, other = np.uint64(rows[at]), own_is_high[at], other_leaves[at]
            leaf = leaves[row, own]
            label = labels[row]
            weight = weights[row] if weights.size else 1.0
            low, high = (other if is_high else leaf), (leaf if is_high else other)
            leaves[row, 0], leaves[row, 1] = low, high
            if by_class.size:
                if_low, if_high = by_class[low, np.uint64(label)], by_class[high, np.uint64(label)]
            else:
                if_low, if_high = (label - means[low]) ** 2, (label - means[high]) ** 2
            if_low, if_high = if_low * weight, if_high * weight
            stake = int(abs(if_low - if_high) * units_per_loss) + 1
            items.labels[item], items.weights[item] = if_low > if_high, stake
            as_it_is += if_high if is_high else if_low
            all_low, all_high = all_low + if_low, all_high + if_high
            for_high, in_all = for_high + stake * (if_low > if_high), in_all + stake
            at += np.uint64(1)
        losses[piece, 0], losses[piece, 1], losses[piece, 2] = as_it_is, all_low, all_high
        stakes[piece, 0], stakes[piece, 1] = in_all - for_high, for_high
