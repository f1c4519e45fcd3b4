"""Features as small whole numbers, which boosted trees count into histograms."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from certlearn.models.arrays import Floats, Indices

Bytes = NDArray[np.uint8]
# Each cell's bin, each feature's number of bins, their edges, and which features are categories.
Binned = tuple[Bytes, Indices, Floats, NDArray[np.bool_]]

BINS = 256
# Bin 0 holds the missing values. Bin b holds category b - 1, or the numbers up to edges[b - 1].
MISSING_BIN = 0


def bin_features(features: Floats, categorical: NDArray[np.bool_]) -> Binned:
    bins = np.full(features.shape, MISSING_BIN, np.uint8)
    edges = np.full((features.shape[1], BINS), np.finfo(float).max)
    columns = np.ascontiguousarray(features.T)
    most_edges = min(BINS - 2, 8 + len(features) // 20)
    _fill(columns, np.argsort(columns), categorical, most_edges, bins, edges)
    return bins, bins.max(axis=0).astype(np.int32) + 1, edges, categorical


@njit(cache=True, nogil=True)
def _fill(
    columns: Floats,
    orders: NDArray[np.intp],
    categorical: NDArray[np.bool_],
    most_edges: int,
    bins: Bytes,
    edges: Floats,
) -> None:
    """Bins of about equal count. A value is never split, and has its own bin if there is room."""
    for j in range(len(columns)):
        column, order = columns[j], orders[j]
        n_filled = n_distinct = 0
        # NaN sorts last.
        while n_filled < len(order) and not np.isnan(column[order[n_filled]]):
            n_distinct += n_filled == 0 or column[order[n_filled]] > column[order[n_filled - 1]]
            n_filled += 1
        n_edges = opened = 0
        for i in range(n_filled):
            value, before = column[order[i]], column[order[max(i - 1, 0)]]
            if value > before:
                n_distinct -= 1
                room = most_edges - n_edges
                if room > 0 and (n_distinct <= room or (i - opened) * room >= n_filled - i):
                    edges[j, n_edges] = before / 2 + value / 2
                    n_edges, opened = n_edges + 1, i
            bins[order[i], j] = 1 + (int(value) if categorical[j] else n_edges)
