"""Sorting values into bins, for counting in memory (histograms.py) and over a store (scale/)."""

import numpy as np

from plaintree.kernel import inline
from plaintree.schema import Column
from plaintree.tree.layout import starts_of

CHUNK = 256  # Values that search for their bins in step, so that the processor overlaps them.
_CELLS_PER_BIN = 8
# A value's bin is how many of its column's edges it reaches. The range of the edges is cut into
# equal cells, and a guide has each cell's lowest bin, which leaves little to search.
_AXIS = np.dtype(
    [("origin", "f8"), ("scale", "f8"), ("first_step", "u8"), ("start", "u8"), ("blank", "u8"),
     ("is_category", "u8")]
)  # fmt: skip


class Bins:
    """All columns' bins, end to end: one per category or range of values, then one for blanks."""

    def __init__(self, columns: tuple[Column, ...], sample: np.ndarray, most_edges: int) -> None:
        """The edges are values in `sample`, a matrix of some rows."""
        self.is_category = np.array([column.is_unordered for column in columns])
        self.sizes = np.array([len(column.categories) + 1 for column in columns])
        self.axes = axes = np.zeros(len(columns), _AXIS)
        self.edges = np.full((len(columns), 3 * most_edges), np.nan)  # A search may overshoot.
        self.guides = np.zeros((len(columns), _CELLS_PER_BIN * most_edges), np.uint16)
        for at in np.flatnonzero(~self.is_category).tolist():
            edges = _edges(sample[:, at].astype(float), most_edges)
            self.edges[at, : len(edges)], self.sizes[at] = edges, len(edges) + 2
            _fill_guide(edges, axes[at], self.guides[at])
        self.starts, self.total = starts_of(self.sizes), int(self.sizes.sum())
        axes["start"], axes["blank"] = self.starts, self.sizes - 1
        axes["is_category"] = self.is_category

    def of(self, column: int) -> slice:
        return slice(self.starts[column], self.starts[column] + self.sizes[column])


def _edges(values: np.ndarray, most: int) -> np.ndarray:
    """Bins are finer towards the ends, where small and unusual groups of rows are."""
    known = np.sort(values[np.isfinite(values)])
    if len(distinct := np.unique(known)) <= most:
        return distinct
    shares = np.sin((np.arange(most) + 0.5) * (np.pi / 2 / most)) ** 2
    edges = known[(shares * len(known)).astype(np.intp)]
    # A value that fills several bins gets one to itself, which ends at the next larger value.
    repeated = edges[1:][edges[1:] == edges[:-1]]
    return np.union1d(edges, distinct.take(distinct.searchsorted(repeated) + 1, mode="clip"))


def _fill_guide(edges: np.ndarray, axis: np.void, guide: np.ndarray) -> None:
    if not len(edges):
        return
    with np.errstate(all="ignore"):
        scale = len(guide) / (edges[-1] - edges[0])
        cells = np.fmin(np.fmax((edges - edges[0]) * scale, 0), len(guide) - 1).astype(np.intp)
    per_cell = np.bincount(cells, minlength=len(guide))
    guide[:] = starts_of(per_cell)
    axis["origin"], axis["scale"] = edges[0], scale
    axis["first_step"] = 2 ** int(per_cell.max()).bit_length() // 2


@inline
def find_bins(
    values: np.ndarray, axis: np.void, guide: np.ndarray, edges: np.ndarray, found: np.ndarray
) -> None:
    """Put in `found` each value's bin, among those of its column."""
    origin, scale, last_cell = axis["origin"], axis["scale"], guide.size - 1.0
    if axis["is_category"]:
        for at in range(values.size):
            found[at] = np.int64(values[at] if values[at] > 0 else 0.0)
    else:
        for at in range(values.size):
            cell = (values[at] - origin) * scale
            cell = min(cell if cell > 0 else 0.0, last_cell)
            found[at] = guide[np.uint64(np.int64(cell))]
    step, blank = axis["first_step"], axis["blank"]
    while step:
        for at in range(values.size):
            found[at] += step * np.uint64(edges[found[at] + step - np.uint64(1)] <= values[at])
        step >>= np.uint64(1)
    for at in range(values.size):
        found[at] = blank if np.isnan(values[at]) else found[at]
