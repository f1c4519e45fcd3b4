"""One limit on the true value of whichever candidate scored best.

Bonferroni pays for every candidate. Here a small share of δ shows which ones never had a chance of
winning, and the rest is divided among the others (locally simultaneous inference, after Zrnic and
Fithian). docs/proofs/winner.md has the proof.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from certlearn.bounds.arguments import Floats, checked_log_delta, checked_successes, checked_values
from certlearn.bounds.binomial import binomial_lower, binomial_quantile
from certlearn.bounds.crossing import crossing
from certlearn.errors import InputError

# The winner's limit keeps (δ/K)^0.047 of δ, so that log(1/level) grows by at most 4.7% over
# Bonferroni's, and never less than 0.65, so that it grows by under 15% over a lone candidate's.
_SCREENING_EXPONENT, _LEAST_KEPT = 0.047, 0.65


@dataclass(frozen=True)
class Winner:
    """The best-scoring candidate, its limit, and how many candidates that limit pays for.

    Parameters
    ----------
    index : int
        The winner's position among the estimates.
    limit : float
        Its confidence limit.
    contenders : int
        How many candidates the limit pays for.

    Examples
    --------
    >>> from certlearn.bounds import Winner
    >>> Winner(index=0, limit=0.84, contenders=2).limit
    0.84
    """

    index: int
    limit: float
    contenders: int


def winner_lower(
    estimates: ArrayLike,
    limit: Callable[[int, float], float],
    delta: float,
    *,
    draws: int | None,
    binary: bool = False,
    variances: ArrayLike | None = None,
    tried: int | None = None,
) -> Winner:
    """A lower limit on the true value of the candidate with the highest estimate (the first such).

    Candidates may depend on each other in any way. Estimates and limits are on a scale of 0 to 1.

    `limit(i, d)` is any lower limit on candidate i that fails with probability at most d. It is
    called for the winner only, about twice for each doubling of the number of candidates.

    `draws` is a sample size for which every estimate has Hoeffding's kl tails about its true value:
    the number of rows or groups for a mean or for accuracy; the size of the smaller class for AUC;
    the number of classes times the size of the smallest for a macro average; the size of the class
    for recall. Pass None where there is none (precision, F1, quantiles), to get Bonferroni's limit.
    `binary` says that each estimate is a binomial count over `draws`. For other means of `draws`
    values, `variances` may give each candidate's sample variance (divided by draws − 1). Both make
    it easier to rule candidates out.

    `tried` counts all candidates that were scored on these items. If some are not among
    `estimates`, one of those may have scored best, so all are paid for: the limit is Bonferroni's.

    For a two-sided claim, the winner's own upper limit at d / `tried` costs a further d.

    Parameters
    ----------
    estimates : array-like
        Each candidate's estimate.
    limit : callable
        Gives candidate i's lower limit at a chance of failure d.
    delta : float
        The chance, between 0 and 1, that the bound may fail.
    draws : int
        The sample size for the estimates' tails, or None.
    binary : bool, default=False
        Whether each estimate is a binomial count over `draws`.
    variances : array-like, optional
        Each candidate's sample variance.
    tried : int, optional
        How many candidates were scored on these items in all.

    Returns
    -------
    Winner
        The winner's position and limit.

    Examples
    --------
    >>> from certlearn.bounds import binomial_lower, winner_lower
    >>> def limit(i, d):
    ...     return binomial_lower([900, 890, 600][i], 1000, d)
    >>> winner = winner_lower([0.9, 0.89, 0.6], limit, 0.05, draws=1000, binary=True)
    >>> winner.index, round(winner.limit, 3)
    (0, 0.879)
    """
    log_delta = checked_log_delta(delta, None)
    estimates = checked_values("estimates", estimates, 0, 1)
    size = estimates.size
    tried = size if tried is None else tried
    if not 0 < size <= tried:
        raise InputError(f"There are {size} estimates; there must be from 1 to tried = {tried}.")
    best = int(estimates.argmax())
    if size == 1 or tried > size or not draws:
        return Winner(best, limit(best, delta / tried), tried)

    kept = max((delta / size) ** _SCREENING_EXPONENT, _LEAST_KEPT)
    variances = None if binary else variances
    part = log_delta + math.log((1 - kept) / (3.1 if variances is None else 3.2))
    minor = part + math.log(0.1)
    draws = checked_successes(0, draws)[1]
    tails = _Tails(draws, binary, _deviation(variances, size, draws, minor))
    # A short ladder of levels and a running minimum, since a limit need not be monotone in δ.
    ladder = sorted({min(base << i, size) for base in (1, 3) for i in range(size.bit_length() + 1)})
    limits = [limit(best, delta * kept / rung) for rung in ladder]
    rung = len(ladder) - 1
    while True:
        contenders, found = ladder[rung], min(limits[: rung + 1])
        # The best true value is at least `found`, which puts a floor under the winning estimate,
        # so under the true values that could reach it, and so under their estimates.
        could_win = tails.lowest_truth(tails.lowest_estimate(found, part), part - math.log(size))
        every, most = (
            int((estimates >= tails.lowest_estimate(could_win, level)).sum())
            for level in (minor - math.log(contenders), part - math.log(2))
        )
        lower_rung = bisect_left(ladder, min(every, 2 * most - 1))
        if lower_rung >= rung:
            return Winner(best, found, contenders)
        rung = lower_rung


def winner_upper(
    estimates: ArrayLike,
    limit: Callable[[int, float], float],
    delta: float,
    *,
    draws: int | None,
    binary: bool = False,
    variances: ArrayLike | None = None,
    tried: int | None = None,
) -> Winner:
    """`winner_lower` for losses: the lowest estimate wins, and `limit` gives upper limits.

    Parameters
    ----------
    estimates : array-like
        Each candidate's estimate.
    limit : callable
        Gives candidate i's upper limit at a chance of failure d.
    delta : float
        The chance, between 0 and 1, that the bound may fail.
    draws : int
        The sample size for the estimates' tails, or None.
    binary : bool, default=False
        Whether each estimate is a binomial count over `draws`.
    variances : array-like, optional
        Each candidate's sample variance.
    tried : int, optional
        How many candidates were scored on these items in all.

    Returns
    -------
    Winner
        The winner's position and limit.

    Examples
    --------
    >>> from certlearn.bounds import binomial_upper, winner_upper
    >>> def limit(i, d):
    ...     return binomial_upper([100, 110, 400][i], 1000, d)
    >>> winner = winner_upper([0.1, 0.11, 0.4], limit, 0.05, draws=1000, binary=True)
    >>> winner.index, round(winner.limit, 3)
    (0, 0.121)
    """
    uppers = []

    def mirrored(index: int, level: float) -> float:
        uppers.append(limit(index, level))
        return 1 - uppers[-1]

    gains = 1 - checked_values("estimates", estimates, 0, 1)
    winner = winner_lower(
        gains, mirrored, delta, draws=draws, binary=binary, variances=variances, tried=tried
    )
    return replace(winner, limit=max(upper for upper in uppers if 1 - upper == winner.limit))


def _deviation(variances: ArrayLike | None, size: int, draws: int, log_delta: float) -> float:
    """An upper limit on the largest standard deviation (Maurer and Pontil 2009, Theorem 10)."""
    if variances is None or draws < 2:
        return 0.5
    sample: Floats = checked_values("variances", variances, 0, 1, size=size)
    return float(np.sqrt(sample.max())) + math.sqrt(-2 * log_delta / (draws - 1))


class _Tails(Struct, frozen=True):
    """How far any candidate's estimate and true value can lie below each other, but for δ."""

    draws: int
    binary: bool
    deviation: float

    def lowest_estimate(self, truth: float, log_delta: float) -> float:
        if self.binary:  # Half a count lower, so that rounding in an estimate cannot matter.
            return (binomial_quantile(truth, self.draws, log_delta) - 0.5) / self.draws
        return self._lowest(truth, lambda estimate: _kl(estimate, truth), log_delta)

    def lowest_truth(self, estimate: float, log_delta: float) -> float:
        if self.binary:
            count = math.ceil(estimate * self.draws)
            return binomial_lower(count, self.draws, log_delta=log_delta)
        return self._lowest(estimate, lambda truth: _kl(estimate, truth), log_delta)

    def _lowest(self, start: float, kl: Callable[[float], float], log_delta: float) -> float:
        """The better of Hoeffding's kl bound and Bernstein's."""
        rate = -log_delta / self.draws
        if start <= 1e-12 or kl(1e-12) <= rate:
            return 0.0
        bernstein = start - self.deviation * math.sqrt(2 * rate) - rate / 3
        return max(crossing(lambda x: rate - kl(x), 1e-12, start), bernstein) - 1e-12


def _kl(a: float, b: float) -> float:
    a, b = min(a, 1 - 1e-15), min(b, 1 - 1e-15)
    return a * math.log(a / b) + (1 - a) * math.log((1 - a) / (1 - b))
