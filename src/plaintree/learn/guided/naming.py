"""The bits that it takes to name a test. The more tests there were to pick from, the more luck."""

import numpy as np

from plaintree.tree.layout import Layout


def candidate_bits(
    found: np.ndarray, is_category: np.ndarray, most_cuts: np.ndarray | float = np.inf
) -> np.ndarray:
    """For a level's [column, node] candidates."""
    n_choices = found["n_choices"]
    bits = np.log2(np.maximum(np.minimum(n_choices, most_cuts), 1))
    bits[is_category] = _subset_bits(n_choices[is_category], found["cut"][is_category])
    return bits


def layout_bits(layout: Layout, n_cuts: np.ndarray) -> np.ndarray:
    """For each node's test."""
    owners = np.arange(len(layout)).repeat(layout.n_routes)
    subsets = _subset_bits(layout.n_routes, np.bincount(owners, layout.route_branch, len(layout)))
    return np.where(layout.n_routes > 0, subsets, np.log2(np.maximum(n_cuts, 1)))


def _subset_bits(n_values: np.ndarray, n_chosen: np.ndarray) -> np.ndarray:
    """One per category beyond two; or fewer, if it is shorter to list those of one side."""
    n_values = np.maximum(n_values, 2)
    share = (n_chosen / n_values).clip(1e-9, 1 - 1e-9)
    entropy = -share * np.log2(share) - (1 - share) * np.log2(1 - share)
    return np.minimum(n_values - 2, n_values * entropy)
