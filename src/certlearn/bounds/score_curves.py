"""Limits on summaries of the ROC and precision-recall curves.

docs/proofs/scores.md has the proofs.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from certlearn.bounds.arguments import Floats, checked_log_delta
from certlearn.bounds.binomial import binomial_lower, binomial_quantile, binomial_upper
from certlearn.bounds.crossing import crossing
from certlearn.bounds.mean import mean_upper_batch

# Of δ, for average precision: each class's band, the positives' share, and a band for ties.
_BAND_SHARE, _PREVALENCE_SHARE, _TIE_SHARE = 0.42, 0.12, 0.04
# Of δ, for precision at the top: each end of the number of rows there, and the order among ties.
_COUNT_SHARE, _ORDER_SHARE = 0.1, 0.05
_MOST_RANKS, _MOST_COUNTS = 1024, 128


class ScoreRuns(NamedTuple):
    """Independent rows, counted in runs of descending score."""

    positives: Floats
    negatives: Floats
    # Whether all of a run's rows have one score. Otherwise they may be in any order.
    is_tied: NDArray[np.bool_]

    def swapped(self) -> "ScoreRuns":
        return ScoreRuns(self.negatives, self.positives, self.is_tied)

    def leads(self) -> Floats:
        """After each run, the share of the positives seen less that of the negatives."""
        positives, negatives = self.positives, self.negatives
        return np.asarray(
            positives.cumsum() / positives.sum() - negatives.cumsum() / negatives.sum()
        )


def lead_lower(runs: ScoreRuns, delta: float) -> float:
    """A lower limit on the most by which the true positive rate exceeds the false positive rate."""
    log_delta = checked_log_delta(delta, None)
    if (scale := _scale(runs)) is None:
        return 0.0
    # The sum of two exponentials passes this with probability δ.
    level = crossing(lambda x: math.log1p(x) - x - log_delta, safe=2 - 2 * log_delta, unsafe=0.0)
    return max(float(runs.leads().max()) - math.sqrt(level * scale), 0.0)


def lead_upper(runs: ScoreRuns, delta: float) -> float:
    """The upper limit that goes with `lead_lower`."""
    log_delta = checked_log_delta(delta, None)
    if (scale := _scale(runs)) is None:
        return 1.0
    highest = runs.leads() + ~runs.is_tied * runs.negatives / runs.negatives.sum()
    return min(float(highest.max()) + math.sqrt(-log_delta * scale), 1.0)


def _scale(runs: ScoreRuns) -> float | None:
    m, n = runs.positives.sum(), runs.negatives.sum()
    return float(1 / m + 1 / n) / 2 if m and n else None


def average_precision_lower(runs: ScoreRuns, delta: float) -> float:
    """A lower limit on the mean, over the positives, of the precision at each one's score."""
    log_delta = checked_log_delta(delta, None)
    m, n = int(runs.positives.sum()), int(runs.negatives.sum())
    if m == 0:
        return 0.0
    share = binomial_lower(m, m + n, delta * _PREVALENCE_SHARE)
    found = np.append(0, runs.positives.cumsum())
    recall = _band_lower(found, m, delta * _BAND_SHARE)
    false_rate = 1 - _band_lower(n - runs.negatives.cumsum(), n, delta * _BAND_SHARE)
    # Precision at a recall u is at least u / (u + cost).
    cost = np.maximum(false_rate * (1 - share) / max(share, 1e-300), 1e-300)
    start, end = recall[:-1], recall[1:]
    # Past the most that the earlier runs can hold, a positive is in this tie, and has its recall.
    earlier = found[:-1] / m + math.sqrt(-(log_delta + math.log(_TIE_SHARE)) / (2 * m))
    tie = np.where(runs.is_tied, earlier.clip(start, end), end)
    rising = tie - start - cost * np.log1p((tie - start) / (start + cost))
    return max(float((rising + (end - tie) * end / (end + cost)).sum()) - 1e-12, 0.0)


def average_precision_upper(runs: ScoreRuns, delta: float) -> float:
    """The upper limit that goes with `average_precision_lower`."""
    checked_log_delta(delta, None)
    m, n = int(runs.positives.sum()), int(runs.negatives.sum())
    share = binomial_upper(m, m + n, delta * (_PREVALENCE_SHARE + _TIE_SHARE))
    recall = 1 - _band_lower(m - np.append(0, runs.positives.cumsum()), m, delta * _BAND_SHARE)
    passed = np.append(0, runs.negatives.cumsum() - ~runs.is_tied * runs.negatives)
    false_rate = _band_lower(passed, n, delta * _BAND_SHARE)
    precision = share * recall / (share * recall + (1 - share) * false_rate)
    falling = np.maximum.accumulate(precision[::-1])[::-1]
    return min(float(falling @ np.diff(recall, prepend=0)) + 1e-12, 1.0)


def _band_lower(counts: Floats, n: int, delta: float) -> Floats:
    """Lower limits, all at once, on the chance to reach a score that `counts` of n draws do."""
    if n == 0:
        return np.zeros(len(counts))
    # These ranks lie about two thirds of a standard deviation apart.
    angles = np.linspace(0, math.pi / 2, min(math.ceil(5 * math.sqrt(n)), _MOST_RANKS))
    ranks = np.unique(np.rint(n * np.sin(angles) ** 2))
    limits = np.append(0, _rates_lower(ranks[1:], n - ranks[1:], delta / (len(ranks) - 1)))
    return np.maximum.accumulate(limits)[np.searchsorted(ranks, counts, "right") - 1]


def _rates_lower(successes: Floats, failures: Floats, delta: float) -> Floats:
    """`binomial_lower` for many counts at once."""
    limits = mean_upper_batch([0, 1], np.column_stack([successes, failures]), delta)
    return np.asarray(1 - limits.clip(0, 1))


def top_precision_lower(runs: ScoreRuns, share: float, delta: float) -> float:
    """A lower limit on the precision in the population's top `share`, with ties split at random.

    For the upper limit, swap the classes and take the result from 1.
    """
    log_delta, sizes = checked_log_delta(delta, None), runs.positives + runs.negatives
    n, count_delta = int(sizes.sum()), log_delta + math.log(_COUNT_SHARE)
    fewest = binomial_quantile(share, n, count_delta)
    if fewest == 0:
        return 0.0
    # How many of the rows may lie in the population's top.
    counts = np.arange(fewest, n - binomial_quantile(1 - share, n, count_delta) + 1)
    at = np.searchsorted(sizes.cumsum(), counts)
    size, positives = sizes[at], runs.positives[at]
    taken = counts - (sizes.cumsum() - sizes)[at]
    luck = np.sqrt(-(log_delta + math.log(_ORDER_SHARE)) * np.minimum(taken, size - taken) / 2)
    likely = np.where(runs.is_tied[at], np.ceil(taken * positives / size - luck - 1e-9), 0)
    inside = np.maximum(likely, taken - (size - positives)).clip(0)
    hits = (runs.positives.cumsum() - runs.positives)[at] + inside
    starts = np.arange(0, len(counts), math.ceil(len(counts) / _MOST_COUNTS))
    worst = np.minimum.reduceat(hits, starts), np.maximum.reduceat(counts - hits, starts)
    return float(_rates_lower(*worst, delta * (1 - 2 * _COUNT_SHARE - _ORDER_SHARE)).min())
