"""An exact confidence region for a classifier's miss rate on positives and its share flagged.

Buehler's construction: rank the outcomes by a statistic fixed beforehand, and keep the rates at
which an outcome ranked this low has probability above δ. Any function that rises with both rates is
then at most its largest value in the region, and all such limits hold at once.
"""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from certlearn.bounds.arguments import Floats
from certlearn.bounds.binomial import (
    binomial_log_pmf,
    binomial_lower,
    binomial_quantile,
    binomial_upper,
)
from certlearn.bounds.buehler import rank_quantile, wilson_margin

Design = Literal["single", "separate"]
# Of the miss rate and the share flagged. It must not fall with either.
Badness = Callable[[Floats, Floats], Floats]

_BOX_SHARE = 0.02  # Of δ, spent on a wide interval around each rate.
_WINDOW_SHARE = 1e-3  # Of δ, for counts too unlikely to enumerate, and for rounding.
_CELLS = {"single": 150, "separate": 400}
_MOST_ROWS = {"single": 100_000, "separate": 2_000_000}
_LABELLING_CELLS, _BLOCKS = 100, 160
_ANGLES = np.radians([10, 28, 45, 62, 80])


class Counts(NamedTuple):
    """`missed` of the labelled `positives` were not flagged; `flagged` of the `unlabelled` were."""

    missed: int
    positives: int
    flagged: int
    unlabelled: int

    def marginal(self, design: Design) -> tuple[int, int]:
        """The flagged rows and all rows in the sample of the whole population."""
        if design == "separate":
            return self.flagged, self.unlabelled
        return self.flagged + self.positives - self.missed, self.unlabelled + self.positives

    def mirrored(self) -> "Counts":
        """The counts of the classifier that flags the other rows."""
        missed, positives, flagged, unlabelled = self
        return Counts(positives - missed, positives, unlabelled - flagged, unlabelled)


def pu_corners(
    counts: Counts, design: Design, badness: Badness, delta: float
) -> tuple[Floats, Floats]:
    """Miss rates and shares flagged. Except with probability δ, one pair is at least the truth."""
    missed, positives, flagged, unlabelled = counts
    total, rows = counts.marginal(design)
    if max(rows, positives) > _MOST_ROWS[design] or rows == 0:
        # So many rows leave little doubt about the share flagged.
        miss = binomial_upper(missed, positives, 0.8 * delta)
        return np.array([miss]), np.array([binomial_upper(total, rows, 0.2 * delta)])
    box, window = (math.log(delta) + math.log(share / 7) for share in (_BOX_SHARE, _WINDOW_SHARE))
    level = delta * (1 - _BOX_SHARE - _WINDOW_SHARE)
    misses = _edges(missed, positives, box, _CELLS[design])
    flags = _edges(flagged, unlabelled, box, _CELLS[design])
    most_flagged = _ranking(counts, design, badness, delta)

    if design == "separate":
        b, c = _window(misses, [positives], window), _window(flags, [unlabelled], window)
        most = most_flagged(np.array(b), positives)
        passes = _chance(_pmf(b, positives, misses), _pmf(c, unlabelled, flags), most - c.start)
        shares = np.where(passes > level, flags[1:], -1).max(axis=1)
    else:
        # Given the number of labelled rows, the two counts are independent binomials. That number
        # is binomial too, at a third unknown rate.
        labelling = _edges(positives, rows, box, _LABELLING_CELLS)
        sizes = _window(labelling, [rows], window)
        firsts = np.array(sizes[:: -(-len(sizes) // _BLOCKS)])
        lasts = np.append(firsts[1:] - 1, sizes[-1])
        b = _window(misses, [sizes[0], sizes[-1]], window)
        c = _window(flags, [rows - sizes[-1], rows - sizes[0]], window)
        # A block of sizes counts with the fewest trials and the most lenient limit of any.
        most = most_flagged(np.array(b), lasts[:, None]) - firsts[:, None] + b
        most[lasts[:, None] < np.array(b)] = -1
        given_size = [
            _chance(_pmf(b, first, misses), _pmf(c, rows - last, flags), limits - c.start)
            for first, last, limits in zip(firsts.tolist(), lasts.tolist(), most, strict=True)
        ]
        weights = np.add.reduceat(_envelope(sizes, rows, labelling), firsts - sizes[0], axis=1)
        passing = np.tensordot(weights, np.array(given_size), 1) > level
        top = np.where(passing, flags[1:], -1).max(axis=2)
        ends = [s[:, None] * (1 - misses[:-1] - top) + top for s in (labelling[:-1], labelling[1:])]
        shares = np.where(top < 0, -1, np.maximum(*ends)).max(axis=0)
    # The lowest cell always counts, so that the region is never empty.
    shares[0] = max(shares[0], 0)
    return misses[1:][shares >= 0], shares[shares >= 0]


def _ranking(
    counts: Counts, design: Design, badness: Badness, delta: float
) -> Callable[[Floats, Floats | int], Floats]:
    """For misses among positives, the most flagged rows that rank no higher than `counts`."""
    total, rows = counts.marginal(design)
    z = rank_quantile(delta)

    def wilson(k: Floats, n: Floats | int, shares: Floats) -> Floats:
        n = np.maximum(n, 1e-9)
        k = np.minimum(k, n)
        limits = [k / n + wilson_margin(k, n, z * share) for share in shares]
        return np.minimum(limits, 1)

    def rank(misses: Floats, flagged: Floats) -> Floats:
        """An approximate upper limit: the worst of a few points on a quarter ellipse."""
        return np.asarray(badness(misses, wilson(flagged, rows, np.sin(_ANGLES))).max(axis=0))

    own = wilson(np.array([counts.missed]), counts.positives, np.cos(_ANGLES))
    seen = rank(own, np.array([total]))[0] + 1e-12

    def most_flagged(missed: Floats, positives: Floats | int) -> Floats:
        misses = wilson(missed, positives, np.cos(_ANGLES))
        most = np.full(misses.shape[1:], -1)
        for bit in reversed(range((rows + 1).bit_length())):
            further = np.minimum(most + 2**bit, rows)
            most = np.where(rank(misses, further) <= seen, further, most)
        return most

    return most_flagged


def _chance(first: Floats, second: Floats, most: Floats) -> Floats:
    """For each pair of cells, P(the second count's place is at most `most[the first's place]`).

    The event is widened until it is monotone. Its probability then falls with each rate, so a cell
    is tested at its lower corner and counted at its upper one.
    """
    places = np.maximum.accumulate(most[::-1])[::-1].astype(np.intp)
    below = second.cumsum(axis=1)[:, places.clip(0, second.shape[1] - 1)]
    return np.asarray((first * (places >= 0)) @ below.T)


def _edges(k: int, n: int, log_delta: float, cells: int) -> Floats:
    limits = (limit(k, n, log_delta=log_delta) for limit in (binomial_lower, binomial_upper))
    return np.linspace(next(limits), next(limits), cells + 1)


def _window(edges: Floats, trials: list[int], log_delta: float) -> range:
    """The counts that are not too unlikely at any of these rates and numbers of trials."""
    last = trials[-1] - binomial_quantile(1 - edges[-1], trials[-1], log_delta)
    return range(binomial_quantile(edges[0], trials[0], log_delta), last + 1)


def _pmf(counts: range, n: int, edges: Floats) -> Floats:
    """One row for each cell's lower edge."""
    possible = range(counts.start, min(counts.stop, n + 1))
    pmf = np.exp(binomial_log_pmf(possible, n, edges[:-1, None]))
    return pmf if possible == counts else np.pad(pmf, ((0, 0), (0, len(counts) - len(possible))))


def _envelope(counts: range, n: int, edges: Floats) -> Floats:
    """For each cell, the most that each count's probability can be within it."""
    likeliest = np.clip(np.array(counts) / n, edges[:-1, None], edges[1:, None])
    return np.exp(binomial_log_pmf(counts, n, np.minimum(likeliest, 1 - 1e-16)))
