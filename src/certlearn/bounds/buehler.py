"""Buehler's exact limit on a weighted sum of two independent binomial rates."""

import math
from statistics import NormalDist

import numpy as np

from certlearn.bounds.arguments import Floats
from certlearn.bounds.binomial import (
    binomial_log_pmf,
    binomial_lower,
    binomial_quantile,
    binomial_upper,
)

_BOX_SHARE = 0.004  # Of δ, spent on a wide interval around each rate.
_WINDOW_SHARE = 1e-4  # Of δ, for counts too unlikely to enumerate, and for rounding.
_CELLS = 600


def buehler_upper(k: Floats, n: Floats, weights: Floats, log_delta: float) -> float:
    """The largest sum at which an outcome ranked this low has probability above δ."""
    (rates1, counts1, pmf1), (rates2, counts2, pmf2) = (
        _enumerate(int(k[c]), int(n[c]), log_delta) for c in (0, 1)
    )
    z = rank_quantile(math.exp(log_delta))

    def rank(first: Floats, second: Floats) -> Floats:
        """An approximate upper limit, which rises with each count."""
        margin = np.hypot(
            weights[0] * wilson_margin(first, n[0], z), weights[1] * wilson_margin(second, n[1], z)
        )
        return np.asarray(weights[0] * first / n[0] + weights[1] * second / n[1] + margin)

    # For each first count, bisect for the number of second counts that rank no higher than seen.
    seen = rank(k[:1], k[1:]) * (1 + 1e-13)
    within = np.zeros(counts1.size, dtype=np.intp)
    for bit in reversed(range(counts2.size.bit_length())):
        further = np.minimum(within + 2**bit, counts2.size)
        within = np.where(rank(counts1, counts2[further - 1]) <= seen, further, within)
    cdf2 = np.pad(pmf2.cumsum(axis=1), ((0, 0), (1, 0)))
    # The probability falls with each rate, so a cell is tested at its lower corner and counted at
    # its upper one.
    passes = pmf1 @ cdf2[:, within].T > math.exp(log_delta) * (1 - _BOX_SHARE - _WINDOW_SHARE)
    sums = weights[0] * rates1[1:, None] + weights[1] * rates2[1:]
    return float(sums[passes].max(initial=sums[0, 0]))


def _enumerate(k: int, n: int, log_delta: float) -> tuple[Floats, Floats, Floats]:
    """The edges of cells of plausible rates, the likely counts, and a pmf at each lower edge."""
    box, window = log_delta + math.log(_BOX_SHARE / 4), log_delta + math.log(_WINDOW_SHARE / 5)
    low, high = binomial_lower(k, n, log_delta=box), binomial_upper(k, n, log_delta=box)
    counts = range(
        binomial_quantile(low, n, window), n + 1 - binomial_quantile(1 - high, n, window)
    )
    rates = np.linspace(low, high, _CELLS + 1)
    pmf = np.exp(binomial_log_pmf(counts, n, rates[:-1, None]))
    return rates, np.array(counts, dtype=np.float64), pmf


def rank_quantile(delta: float) -> float:
    """The z of the approximate limits that rank outcomes. It is positive at any δ."""
    return -NormalDist().inv_cdf(min(delta, 0.25))


def wilson_margin(k: Floats, n: float | Floats, z: float) -> Floats:
    """How far Wilson's upper limit lies above k/n."""
    return (k + z * z / 2 + z * np.sqrt(k * (n - k) / n + z * z / 4)) / (n + z * z) - k / n
