"""Limits on the area under the ROC curve. docs/proofs/scores.md has the proofs."""

import math

import numpy as np
from numpy.typing import ArrayLike

from certlearn.bounds.arguments import Floats, checked_counts, checked_log_delta
from certlearn.bounds.binomial import binomial_log_pmf, binomial_lower
from certlearn.bounds.crossing import crossing
from certlearn.bounds.mean import gaffke
from certlearn.errors import InputError

_VARIANCE_SHARE = 0.05  # Of δ, spent on the variance of the larger class's placements.
_FLOOR_SHARE = 1e-3  # Of δ, the lowest level at which Gaffke's limit is taken.
_LEVELS = 24
# The stake may depend on the true AUC. It is constant between these edges.
_EDGES = np.concatenate([[0], 1 / (1 + np.exp(-np.linspace(-20, 20, 8001))), [1]])


def auc_lower(
    positives: ArrayLike, negatives: ArrayLike, delta: float, *, unordered: ArrayLike = False
) -> float:
    """A lower limit on P(a positive outscores a negative), with ties counting half.

    `positives[i]` and `negatives[i]` count the rows of each class at the i-th distinct score, in
    ascending order of score. Rows must be independent. With a class absent the limit is 0.
    Where `unordered[i]`, the i-th entry spans several scores, and the limit holds in any order.

    Parameters
    ----------
    positives : array-like
        The number of positives at each distinct score, in ascending order of score.
    negatives : array-like
        The number of negatives at each of those scores.
    delta : float
        The chance, between 0 and 1, that the bound may fail.
    unordered : array-like, default=False
        For each entry, whether it spans several scores.

    Returns
    -------
    float
        The lower limit.

    Examples
    --------
    >>> from certlearn.bounds import auc_lower
    >>> round(auc_lower([10, 30, 60], [70, 25, 5], 0.05), 4)
    0.7868
    """
    return _lower(*_classes(positives, negatives, unordered), checked_log_delta(delta, None))


def auc_upper(
    positives: ArrayLike, negatives: ArrayLike, delta: float, *, unordered: ArrayLike = False
) -> float:
    """The upper limit that mirrors `auc_lower`; 1 with a class absent.

    Parameters
    ----------
    positives : array-like
        The number of positives at each distinct score, in ascending order of score.
    negatives : array-like
        The number of negatives at each of those scores.
    delta : float
        The chance, between 0 and 1, that the bound may fail.
    unordered : array-like, default=False
        For each entry, whether it spans several scores.

    Returns
    -------
    float
        The upper limit.

    Examples
    --------
    >>> from certlearn.bounds import auc_upper
    >>> round(auc_upper([10, 30, 60], [70, 25, 5], 0.05), 4)
    0.9271
    """
    positives, negatives, mask = _classes(positives, negatives, unordered)
    return math.nextafter(1 - _lower(negatives, positives, mask, checked_log_delta(delta, None)), 1)


def _classes(
    positives: ArrayLike, negatives: ArrayLike, unordered: ArrayLike
) -> tuple[Floats, Floats, Floats]:
    positives = checked_counts("positives", positives, None)
    if np.shape(unordered) not in ((), positives.shape):
        raise InputError("unordered must have one entry for each of the positives' counts.")
    mask = np.broadcast_to(np.asarray(unordered, bool), positives.shape).astype(float)
    return positives, checked_counts("negatives", negatives, positives.size), mask


def _lower(few: Floats, many: Floats, unordered: Floats, log_delta: float) -> float:
    if few.sum() > many.sum():  # Swapping the classes and reversing the scores keeps the AUC.
        few, many, unordered = many[::-1], few[::-1], unordered[::-1]
    m, n = int(few.sum()), int(many.sum())
    if m == 0:
        return 0.0
    lost = many * (1 + unordered) / 2
    placements = (many.cumsum() - lost) / n
    # Each value of the AUC has its own test, chosen from that value and the class sizes alone.
    switch = max(1 - (1 - log_delta + 64 * (m / n) ** 2) / m, 0.0)
    if switch > 0:
        deficit = _variance_deficit(few, many, unordered, log_delta + math.log(_VARIANCE_SHARE))
        limit = _placement_lower(placements, few, n, deficit, log_delta)
        if limit < switch:
            return limit
    misses = float(few @ (n - many.cumsum() + lost)) / n
    return math.nextafter(1 - _paired_upper(misses, m, min(1 - switch, 1 - 1e-15), log_delta), 0)


def _paired_upper(misses: float, m: int, most: float, log_delta: float) -> float:
    """The rate, up to `most`, at which the lowest δ of Binomial(m, rate) averages to `misses`."""
    counts = range(min(m, int(3 * m * most) + 30))

    def excess(rate: float) -> float:
        weighted = np.exp(np.minimum(binomial_log_pmf(counts, m, rate) - log_delta, 600))
        shortfalls = weighted.cumsum().cumsum()  # E(h − B)₊ / δ, for h from 1.
        lowest_mean = (np.arange(1, len(counts) + 1) - shortfalls).max()
        return math.asinh(misses + 1e-10 - lowest_mean)  # Tames values as large as 1/δ.

    return crossing(excess, safe=most, unsafe=0.0) + 1e-15


def _variance_deficit(few: Floats, many: Floats, unordered: Floats, log_delta: float) -> float:
    """A lower limit on E[V(1 − V)], with V the chance that a row of `few` beats one of `many`."""
    m, n = few.sum(), many.sum()
    if m < 2:
        return 0.0
    beaten = few.cumsum() - few / 2
    # The count of split pairs is concave in `beaten`, so the worst order is at one end of the run.
    at_worst = np.minimum(*(end * (m - end) for end in (beaten - few / 2, beaten + few / 2)))
    splits = np.where(unordered, at_worst, beaten * (m - beaten) - few / 4)
    split = 2 * many @ splits / (m * (m - 1) * n)
    pairs = int(m // 2)
    return binomial_lower(int(split * pairs), pairs, log_delta=log_delta - 1) / 2


def _placement_lower(
    placements: Floats, counts: Floats, n: int, deficit: float, log_delta: float
) -> float:
    """Gaffke's limit given the larger class, at a level weighted by an e-value for that class."""
    levels = -np.geomspace(-log_delta - math.log(_FLOOR_SHARE), 0.1, _LEVELS)
    limits = -gaffke(-placements, counts, 0.0, levels)
    log_delta += math.log1p(-_VARIANCE_SHARE - _FLOOR_SHARE)

    left, right = _EDGES[:-1], _EDGES[1:]
    nearest = np.clip(0.5, left, right)
    worst = nearest * (1 - nearest)
    m = counts.sum()
    guess = np.sqrt(worst * (1 / (3 * m) + 0.5 / n) / (-1.4 * log_delta))
    stake = 1 / (guess + 0.7 * nearest / m + 0.5 / n)
    # Bennett's two-point bound on the log MGF of the larger class's mean.
    variance, room, bet = np.maximum(worst - deficit, 1e-30), 1 - left, stake / n
    rise = variance * np.expm1(bet * room) + room**2 * np.expm1(-bet * variance / room)
    log_mgf = n * np.log1p(rise / (variance + room**2))

    # These are convex in the level, so between levels they stay above the preceding secant.
    heights = limits[:, None] - levels[:, None] / stake
    gaps = np.diff(levels, append=0)[:, None]
    ahead = heights[1:] + np.diff(heights, axis=0) * gaps[1:] / gaps[:-1]
    first = limits[0] - levels[1] / stake
    lowest = np.minimum(np.minimum(heights[1:], ahead).min(axis=0), first)
    rejected_below = lowest + (log_delta - log_mgf) / stake - 1e-12
    return float(np.maximum(rejected_below, left)[rejected_below <= right].min(initial=1.0))
