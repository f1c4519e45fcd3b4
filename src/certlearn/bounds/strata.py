"""An exact limit on the failures in a pool, from a sample without replacement in each stratum.

This is Buehler's construction on independent hypergeometric counts. Outcomes are ranked by an
approximate upper limit that rises with each count. The limit is the largest total at which an
outcome ranked this low has probability above δ. Stored certificates depend on the constants.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from certlearn.bounds.arguments import Floats, checked_log_delta, checked_successes
from certlearn.bounds.buehler import rank_quantile, wilson_margin
from certlearn.errors import InputError

MOST_DRAWN, MOST_DRAWN_FROM_THREE = 50_000, 5000
_BOX_SHARE = 0.006  # Of δ, spent on a wide interval around each stratum's failures.
_WINDOW_SHARE = 1e-4  # Of δ, for counts too unlikely to enumerate, and for rounding.
_CELLS = 300
_RUNS = 2000  # Of neighbouring totals, which share the largest of their p-values.
UNCOVERED_SHARE = _BOX_SHARE


class _Stratum(NamedTuple):
    """Cells of plausible totals, each with its largest total and the pmf at its smallest."""

    tops: NDArray[np.int64]
    counts: Floats
    pmf: Floats


def stratified_upper(
    failures: Sequence[int], drawn: Sequence[int], sizes: Sequence[int], delta: float
) -> int:
    """An upper limit on the failures among all rows, which is too low with probability at most δ.

    Stratum h has `sizes[h]` rows, of which `drawn[h]` were drawn at random without replacement and
    `failures[h]` failed. There are up to three strata, beside any that were drawn in full.

    Parameters
    ----------
    failures : Sequence[int]
        For each stratum, how many of the drawn rows failed.
    drawn : Sequence[int]
        For each stratum, how many rows were drawn.
    sizes : Sequence[int]
        For each stratum, how many rows it has.
    delta : float
        The chance, between 0 and 1, that the bound may fail.

    Returns
    -------
    int
        The upper limit, as a number of rows.

    Examples
    --------
    >>> from certlearn.bounds import stratified_upper
    >>> stratified_upper([8, 1], [40, 60], [200, 800], 0.05)
    97
    """
    known, strata = _partly_drawn(failures, drawn, sizes, delta)
    if len(strata) < 2:
        return known + sum(_most(*stratum, delta) for stratum in strata)
    totals, slabs = _chances(strata, delta)
    # If no cell passes, the sample alone still shows its own failures.
    found = sum(k for k, _, _ in strata)
    for top, chances in slabs:
        if not (passes := chances > delta * (1 - _BOX_SHARE - _WINDOW_SHARE)).any():
            break
        found = max(found, int(top + totals[passes].max()))
    return known + found


def stratified_p_values(
    failures: Sequence[int], drawn: Sequence[int], sizes: Sequence[int], delta: float
) -> tuple[NDArray[np.int64], Floats]:
    """Rising totals of failures, each with a p-value for the totals above the one before it.

    Outside an event of probability `UNCOVERED_SHARE`·δ, the true total is at most the last, and its
    p-value is no less than a valid one.
    """
    known, strata = _partly_drawn(failures, drawn, sizes, delta)
    if not strata:
        return np.array([known]), np.ones(1)
    totals, slabs = _chances(strata, delta)
    order = np.argsort(totals, axis=None)
    ascending = totals.ravel()[order]
    ends = np.linspace(0, ascending.size, _RUNS + 1).astype(np.intp)
    # Equal totals share a run, since their sorted order differs between processors.
    ends = np.union1d(0, ascending.searchsorted(ascending[ends[ends > 0] - 1], "right"))
    points = [
        (top + ascending[ends[1:] - 1], np.maximum.reduceat(chances.ravel()[order], ends[:-1]))
        for top, chances in slabs
    ]
    tops, position = np.unique(np.concatenate([top for top, _ in points]), return_inverse=True)
    highest = np.zeros(len(tops))
    np.maximum.at(highest, position, np.concatenate([chances for _, chances in points]))
    falling = np.maximum.accumulate(highest[::-1])[::-1] + delta * _WINDOW_SHARE
    return known + tops, np.minimum(falling, 1.0)


class TwoOutcomes(NamedTuple):
    """A stratum whose rows are good or bad for a ratio. `bad` of those `drawn` were bad."""

    bad: int
    drawn: int
    size: int
    # Whether a good row is a success, and a bad one a failure. If not, it does not count.
    succeeds: bool
    fails: bool


def stratified_share_lower(strata: Sequence[TwoOutcomes], delta: float) -> float:
    """A lower limit on the successes' share of the successes and failures among all rows.

    Every stratum has draws, and at most three are drawn in part. Outcomes are ranked by an
    approximate upper limit on the odds of failing.
    """
    checked_log_delta(delta, None)
    z = rank_quantile(delta)
    for one in strata:
        checked_successes(one.bad, checked_successes(one.drawn, one.size)[0])
    full = [one for one in strata if one.drawn == one.size]
    partly = sorted((s for s in strata if s.drawn < s.size), key=lambda s: s.size / s.drawn)

    def totals(bad: Sequence[Floats | NDArray[np.int64] | int]) -> tuple[Floats, Floats]:
        """The successes and failures, if the partly drawn strata have so many bad rows."""
        each = [*zip(partly, bad, strict=True), *((one, one.bad) for one in full)]
        successes = sum(one.size - k for one, k in each if one.succeeds)
        failures = sum(k for one, k in each if one.fails)
        return np.asarray(successes, float), np.asarray(failures, float)

    def share(bad: Sequence[NDArray[np.int64] | int]) -> Floats:
        successes, failures = totals(bad)
        return np.asarray(successes / np.maximum(successes + failures, 1))

    def rank(*counts: Floats) -> Floats:
        each = list(zip(partly, counts, strict=True))
        successes, failures = totals([k * one.size / one.drawn for one, k in each])
        odds = failures / (successes + 1)
        squares = sum(
            ((fails + succeeds * odds) * wilson_margin(k, n, z)) ** 2 * size * (size - n)
            for (_, n, size, succeeds, fails), k in each
        )
        return np.asarray(odds + np.sqrt(squares) / (successes + 1))

    # If no cell passes, the sample alone still shows its own bad rows.
    found = float(share([one.bad for one in partly]))
    if partly:
        tops, slabs = _cells([one[:3] for one in partly], delta, rank)
        for top, chances in slabs:
            if not (passes := chances > delta * (1 - _BOX_SHARE - _WINDOW_SHARE)).any():
                break
            found = min(found, np.broadcast_to(share([*tops, top]), passes.shape)[passes].min())
    return float(np.nextafter(found, 0))


def _partly_drawn(
    failures: Sequence[int], drawn: Sequence[int], sizes: Sequence[int], delta: float
) -> tuple[int, list[tuple[int, int, int]]]:
    """The most failures in the strata that were drawn in full or not at all, and the others."""
    checked_log_delta(delta, None)
    strata = list(zip(failures, drawn, sizes, strict=True))
    for k, n, size in strata:
        checked_successes(k, checked_successes(n, size)[0])
    known = sum(k + size - n for k, n, size in strata if n in (0, size))
    strata = sorted((s for s in strata if 0 < s[1] < s[2]), key=lambda s: s[2] / s[1])
    if not is_enumerable([n for _, n, _ in strata]):
        raise InputError("There are too many strata, or too many rows were drawn from them.")
    return known, strata


def _chances(
    strata: Sequence[tuple[int, int, int]], delta: float
) -> tuple[NDArray[np.int64], Iterator[tuple[int, Floats]]]:
    """As `_cells`, for a limit on the sum, with the first strata's totals added up."""
    z = rank_quantile(delta)

    def rank(*counts: Floats) -> Floats:
        parts = [(k, n, size) for k, (_, n, size) in zip(counts, strata, strict=True)]
        squares = sum(size * (size - n) * wilson_margin(k, n, z) ** 2 for k, n, size in parts)
        return np.asarray(sum(k * size / n for k, n, size in parts) + np.sqrt(squares))

    tops, slabs = _cells(strata, delta, rank)
    return np.asarray(sum(tops, np.array(0))), slabs


def _cells(
    strata: Sequence[tuple[int, int, int]], delta: float, rank: Callable[..., Floats]
) -> tuple[Sequence[NDArray[np.int64]], Iterator[tuple[int, Floats]]]:
    """How likely an outcome ranked this low is, for each cell of totals.

    First come the totals of all strata but the last. Then, for each of the last one's totals in
    turn, the chances that go with them. The rank rises with each count, so the chance falls with
    each total, and a cell is tested at its lower corner and counted at its upper one.
    """
    *first, last = (_enumerate(*stratum, delta) for stratum in strata)
    seen = rank(*(np.array(float(k)) for k, _, _ in strata)) * (1 + 1e-13)
    # For each of the other strata's counts, how many of the last one's rank no higher than seen.
    within = (rank(*np.ix_(*(s.counts for s in (*first, last)))) <= seen).sum(axis=-1)
    cdf = np.pad(last.pmf.cumsum(axis=1), ((0, 0), (1, 0)))

    def slabs() -> Iterator[tuple[int, Floats]]:
        for top, row in zip(last.tops, cdf, strict=True):
            chances = first[0].pmf @ row[within] if first else np.asarray(row[within])
            yield top, chances @ first[1].pmf.T if len(first) == 2 else chances

    return np.ix_(*(stratum.tops for stratum in first)), slabs()


def is_enumerable(drawn: Sequence[int]) -> bool:
    return len(drawn) <= 3 and sum(drawn) <= (
        MOST_DRAWN_FROM_THREE if len(drawn) == 3 else MOST_DRAWN
    )


def _most(k: int, n: int, size: int, delta: float) -> int:
    """The largest total at which k or fewer failures have probability above δ."""

    def is_excluded(total: int) -> bool:
        return bool(_pmf(np.array(total), n, size)[: k + 1].sum() <= delta * (1 - 1e-8))

    return bisect_left(range(size - n + k + 1), True, k, key=is_excluded) - 1


def _enumerate(k: int, n: int, size: int, delta: float) -> _Stratum:
    box, window = delta * _BOX_SHARE / 6, delta * _WINDOW_SHARE / 7
    low, high = size - _most(n - k, n, size, box), _most(k, n, size, box)
    edges = np.unique(np.linspace(low, high + 1, _CELLS + 1).round().astype(np.int64))
    pmf = _pmf(edges[:-1], n, size)
    start, stop = (pmf[0].cumsum() <= window).sum(), (pmf[-1, ::-1].cumsum() > window).sum()
    return _Stratum(edges[1:] - 1, np.arange(start, stop, dtype=float), pmf[:, start:stop])


def _pmf(totals: NDArray[np.int64], n: int, size: int) -> Floats:
    logs = log_choose(totals, n) + log_choose(size - totals, n)[..., ::-1]
    # Numbers near underflow are slow to multiply.
    ways = np.exp(np.maximum(logs - logs.max(axis=-1, keepdims=True), -230))
    return np.asarray(ways / ways.sum(axis=-1, keepdims=True))


def log_choose(totals: NDArray[np.int64], most: int) -> Floats:
    """log C(total, k) for k from 0 to `most`, along a new last axis."""
    steps = np.arange(most)
    with np.errstate(divide="ignore"):
        logs = np.log(np.maximum(totals[..., None] - steps, 0) / (steps + 1))
    return np.concatenate([np.zeros((*totals.shape, 1)), logs.cumsum(axis=-1)], axis=-1)
