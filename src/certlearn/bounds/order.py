"""Telling rows that are in no random order from a lucky stream."""

import math

import numpy as np
from numpy.typing import NDArray

from certlearn.bounds.arguments import Floats
from certlearn.bounds.strata import log_choose

# Each of the two tests is a permutation test at this level.
_LOG_LEVEL = math.log(5e-7)
# Fewer draws have too few orders to reach that level.
FEWEST = 24


def is_ordered(values: Floats) -> bool:
    """Whether high values cluster or drift. For a random order, at most once in a million."""
    if len(values) < FEWEST:
        return False
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) == 1:
        return False
    # The cut that halves the values most evenly does not depend on their order.
    high = values > distinct[np.abs(counts.cumsum()[:-1] - len(values) / 2).argmin()]
    return min(_log_few_runs(high), _log_drift(high)) < _LOG_LEVEL


def _log_few_runs(high: NDArray[np.bool_]) -> float:
    """The exact chance of so few runs (Wald and Wolfowitz), where they are far too few."""
    n, k, runs = len(high), int(high.sum()), 1 + int((high[1:] != high[:-1]).sum())
    if runs > max(2, k * (n - k) / n):
        return 0.0
    sizes = np.arange(2, runs + 1)
    ours, theirs = (log_choose(np.array(count - 1), runs) for count in (k, n - k))
    more, fewer = (sizes - 1) // 2, sizes // 2 - 1
    ways = np.logaddexp(ours[more] + theirs[fewer], ours[fewer] + theirs[more])
    return float(np.logaddexp.reduce(ways) - log_choose(np.array(n), k)[k])


def _log_drift(high: NDArray[np.bool_]) -> float:
    """Bounds the chance that the rows before and after some cut differ this much.

    This is Chernoff's bound for independent rows, given their total, whose chance is at least
    1/√(2n); summed over the cuts and the two directions.
    """
    n, k = len(high), int(high.sum())
    rows, hits = np.arange(1, n), high.cumsum()[:-1]

    def fit(hits: NDArray[np.int64], rows: NDArray[np.int64]) -> Floats:
        return np.asarray(sum(c * np.log(np.maximum(c, 1) / rows) for c in (hits, rows - hits)))

    gain = fit(hits, rows) + fit(k - hits, n - rows) - fit(np.array(k), np.array(n))
    return math.log(2 * n * math.sqrt(2 * n)) - float(gain.max())
