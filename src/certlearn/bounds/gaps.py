"""Limits on the differences between slices, on which the gap between them rests."""

import math
from collections.abc import Callable, Sequence
from itertools import permutations

import numpy as np

from certlearn.bounds.arguments import Floats, checked_log_delta
from certlearn.bounds.crossing import crossing
from certlearn.bounds.weighted import weighted_rate_upper

# One quantity's limit at a given δ.
Limit = Callable[[float], float]

_STEPS = 64


def rate_difference_uppers(
    most: Sequence[tuple[int, int]], least: Sequence[tuple[int, int]], delta: float
) -> Floats:
    """Entry (i, j) is an upper limit on binomial rate i less rate j, each at the whole δ.

    Each independent sample is (successes, trials), with missing values pushed up and down.
    """
    found = np.zeros((len(most), len(most)))
    for i, j in permutations(range(len(most)), 2):
        (hits, ours), (others, theirs) = most[i], least[j]
        found[i, j] = 2 * weighted_rate_upper([hits, theirs - others], [ours, theirs], delta) - 1
    return found


def dependent_difference_uppers(
    uppers: Sequence[Limit], lowers: Sequence[Limit], delta: float
) -> Floats:
    """The same for any quantities, however their limits depend on each other."""
    return np.subtract.outer(
        [upper(delta / 2) for upper in uppers], [lower(delta / 2) for lower in lowers]
    )


def independent_difference_uppers(
    uppers: Sequence[Limit], lowers: Sequence[Limit], sizes: Sequence[int], delta: float
) -> Floats:
    """The same for limits from independent samples, whose `sizes` do not depend on their results.

    It inverts Good's weighted form of Fisher's combination of two p-values; see
    docs/proofs/combined.md.
    """
    log_delta = checked_log_delta(delta, None)
    # Each level is −log p. The last is past any at which one p-value rejects on its own.
    levels = np.linspace(math.sqrt(math.log(2)), math.sqrt(_critical(1, log_delta)), _STEPS) ** 2
    levels = np.append(levels, levels[-1] * 1.25 ** np.arange(1, 9))
    deltas = np.exp(-levels).tolist()
    most = np.maximum.accumulate([[upper(p) for p in deltas] for upper in uppers], axis=1)
    least = np.minimum.accumulate([[lower(p) for p in deltas] for lower in lowers], axis=1)
    # The smaller sample is the less precise, and so weighs more: by half octaves, up to 4 times.
    logs = np.log2(np.maximum(sizes, 1))
    steps = np.clip(np.rint(np.subtract.outer(logs, logs)), -4, 4).astype(int)
    found = np.empty(steps.shape)
    for step in np.unique(steps).tolist():
        first, second = _corners(levels, 2 ** (-step / 2), log_delta)
        for i in np.flatnonzero((steps == step).any(axis=1)):
            others = steps[i] == step
            found[i, others] = (most[i, first] - least[others][:, second]).max(axis=1)
    return found


def _corners(levels: Floats, weight: float, log_delta: float) -> tuple[list[int], list[int]]:
    """Pairs of levels, by position, of which one covers any x, y that `weight`·x + y passes."""
    critical = _critical(weight, log_delta)
    starts = np.append(0, levels[:-1])
    first = np.flatnonzero(weight * starts <= critical)
    second = np.searchsorted(levels, critical - weight * starts[first])
    return first.tolist(), second.tolist()


def _critical(weight: float, log_delta: float) -> float:
    """What `weight`·X + Y exceeds with probability δ, for independent standard exponentials."""
    small, large = sorted((weight, 1.0))

    def excess(total: float) -> float:
        x = total / large
        if small == large:
            return math.log1p(x) - x - log_delta
        return (
            math.log((large - small * math.exp(x - total / small)) / (large - small))
            - x
            - log_delta
        )

    return crossing(excess, safe=large * (10 - 2 * log_delta), unsafe=0.0)
