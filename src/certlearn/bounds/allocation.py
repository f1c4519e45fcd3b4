"""Which strata to draw labels from, and how many from each. Any choice gives a valid bound."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from certlearn.bounds.arguments import Floats
from certlearn.bounds.buehler import wilson_margin
from certlearn.bounds.strata import MOST_DRAWN_FROM_THREE

Integers = NDArray[np.int64]

# Where a stratum may end, as a share of the pool.
_CUTS = (0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.65)
_JUDGE_CUTS = np.linspace(0.05, 0.95, 19)
_STEPS = 40
# With fewer labels in a stratum, Wilson's margin is far below that of the exact limit.
_LEAST_DRAWN = 5
# If the confidences say nothing, the variance is at most this many times a uniform sample's.
_WORST_VARIANCE = 1.35
# Models are surer than they should be: this share of the mistakes is taken to fall anywhere.
_STRAY, _TEMPER = 0.05, 0.75
# A judge is taken to be wrong, with full confidence, on this share of the pool in each direction.
_JUDGE_SLIPS = 0.005
_Z = 1.645


def allocate(doubts: Floats, labels: int) -> tuple[list[int], list[int]]:
    """The strata's sizes and their labels, for rows in falling order of their chance of error."""
    pool, chances = len(doubts), doubts**_TEMPER
    cuts = {round(cut * pool) for cut in _CUTS}
    chances += _STRAY * chances.mean()
    return _best_strata(chances, cuts, labels, lambda r: r.clip(max=0.5))


def allocate_by_judge(scores: Floats, labels: int) -> tuple[list[int], list[int]]:
    """The same, for rows in falling order of a judge's score from 0 to 1."""
    at = -scores[(_JUDGE_CUTS * len(scores)).astype(np.intp)]
    # Rows with one score stay together.
    cuts = {*np.searchsorted(-scores, at).tolist(), *np.searchsorted(-scores, at, "right").tolist()}
    return _best_strata(judged_chances(scores), cuts, labels, lambda r: np.minimum(r, 1 - r))


def judged_chances(scores: Floats) -> Floats:
    """The human scores to expect, from a judge's that are surer than they should be."""
    high = float(scores.mean())
    false_high, false_low = (
        _JUDGE_SLIPS / (share + 3 * _JUDGE_SLIPS) for share in (high, 1 - high)
    )
    return scores * (1 - false_high) + (1 - scores) * false_low


def _best_strata(
    chances: Floats, cuts: set[int], labels: int, rarer: Callable[[Floats], Floats]
) -> tuple[list[int], list[int]]:
    """`rarer` gives the rate of a stratum's rarer outcome, from the mean of its rows' chances."""
    pool = len(chances)
    edges = sorted(cuts | {0, pool})
    # The sum of the chances before each edge.
    totals = dict(zip(edges, [0, *np.add.reduceat(chances, edges[:-1]).cumsum()], strict=True))
    best = np.inf, [pool], [labels]
    for count in range(3 if labels <= MOST_DRAWN_FROM_THREE else 2):
        splits = [(0, *inner, _STEPS) for inner in combinations(range(1, _STEPS), count)]
        drawn = np.diff(np.array(splits) * labels // _STEPS)
        drawn = drawn[(drawn >= (_LEAST_DRAWN if count else 1)).all(axis=1)]
        for inner in combinations(edges[1:-1], count) if len(drawn) else ():
            ends = np.array([0, *inner, pool])
            sizes = np.diff(ends)
            # Labels that a stratum has no rows for go to the last one.
            n = np.minimum(drawn, sizes)
            n[:, -1] += labels - n.sum(axis=1)
            rates = rarer(np.diff([totals[end] for end in ends.tolist()]) / sizes)
            unseen = sizes * (sizes - n)
            margins = (unseen * wilson_margin(rates * n, n, _Z) ** 2).sum(axis=1)
            variances = (unseen / n).sum(axis=1) * labels / pool**2
            # Each further stratum loosens the exact limit a little.
            margins *= 1.03**count
            margins[(variances > _WORST_VARIANCE) | (n[:, -1] > sizes[-1])] = np.inf
            if margins.min() < best[0]:
                best = margins.min(), sizes.tolist(), n[margins.argmin()].tolist()
    return best[1:]


def shared_evenly(capacities: Sequence[int], labels: int) -> list[int]:
    """The same number of labels for each, but for those that have no room for so many."""
    shares, left = [0] * len(capacities), labels
    for done, at in enumerate(np.argsort(capacities, kind="stable").tolist()):
        shares[at] = min(capacities[at], left // (len(capacities) - done))
        left -= shares[at]
    return shares


def effective_draws(drawn: Integers, sizes: Integers, *, is_exact: bool) -> Floats:
    """The independent draws that a sample without replacement is worth, to either kind of limit."""
    with np.errstate(divide="ignore"):
        if is_exact:
            return np.asarray(drawn / (1 - drawn / sizes))
        return np.asarray(-sizes * np.log1p(-drawn / sizes))


def expected_lower(
    sizes: Integers, draws: Floats, successes: Floats, failures: Floats, z: float
) -> Floats:
    """About where the lower limit on the successes' share will lie. The last axis is the strata.

    A stratum's rows succeed and fail at these rates. The limit is taken to lie z standard errors
    away, after one more failure of the heaviest kind.
    """
    weights = sizes / draws
    heaviest = np.where(failures > 0, weights, 0).max(axis=-1)
    low, high = np.zeros(heaviest.shape), np.ones(heaviest.shape)
    for _ in range(18):
        ratio = (low + high) / 2
        gain, loss = 1 - ratio[..., None], ratio[..., None]
        means = gain * successes - loss * failures
        variances = gain**2 * successes + loss**2 * failures - means**2
        jump = heaviest * ratio
        spread = np.sqrt((sizes * weights * variances).sum(axis=-1) + jump**2)
        is_proved = (sizes * means).sum(axis=-1) > z * spread + jump * (0.6 + 0.8 * ratio)
        low, high = np.where(is_proved, (ratio, high), (low, ratio))
    return low
