"""Gaffke's limit on the mean difference of every pair of columns."""

import math

import numpy as np
from numpy.typing import NDArray

from certlearn.bounds.arguments import Floats, checked_log_delta
from certlearn.bounds.dirichlet import dirichlet_quantile
from certlearn.bounds.mean import POOLING_SHARE, pooling_slack

_LEAST_POOLS, _MOST_POOLS, _POOLS_IN_ALL = 128, 4096, 300_000


def difference_uppers(first: Floats, second: Floats, counts: Floats, delta: float) -> Floats:
    """Entry (i, j) is an upper limit on the mean of first[i] − second[j], each at the whole δ.

    The values lie in [0, 1], and `counts` says how often each column was drawn. Close differences
    are pooled as in `mean_upper`, the more coarsely the more pairs there are. No claim compares
    a candidate with itself, so the diagonal is 1.
    """
    log_delta, size = checked_log_delta(delta, None), len(second)
    pools = min(max(_POOLS_IN_ALL // size**2, _LEAST_POOLS), _MOST_POOLS)
    level = np.array([log_delta + math.log1p(-POOLING_SHARE)])
    weights, ones = np.tile(counts, size), np.ones((size, 1))
    limits = []
    for own, row in enumerate(first):
        gaps = row - second
        pool = _pool_numbers(gaps, pools)
        pooled = np.bincount(pool.ravel(), weights, size * pools)
        sums = np.bincount(pool.ravel(), weights * gaps.ravel(), size * pools)
        means = sums / np.maximum(pooled, 1)
        residuals = np.subtract(gaps, means.take(pool), out=gaps)
        slack = pooling_slack(residuals, counts, log_delta + math.log(POOLING_SHARE))
        pooled, means = pooled.reshape(size, pools), means.reshape(size, pools)
        used = np.argsort(-pooled, axis=1)[:, : (pooled > 0).sum(axis=1).max()]
        values, draws = (np.hstack([np.take_along_axis(a, used, 1), ones]) for a in (means, pooled))
        values[own] = 1  # Its true quantile would be the slowest of all to find.
        limits.append(dirichlet_quantile(values.T, draws.T, level) + slack + 1e-14)
    return np.minimum(limits, 1.0)


def _pool_numbers(gaps: Floats, pools: int) -> NDArray[np.intp]:
    """Each row's range is cut into equal pools, which are numbered on from row to row."""
    places = gaps - gaps.min(axis=1, keepdims=True)
    places /= np.maximum(places.max(axis=1, keepdims=True), 1e-300)
    places *= pools - 1
    numbers: NDArray[np.intp] = places.astype(np.intp)
    numbers += pools * np.arange(len(gaps))[:, None]
    return numbers
