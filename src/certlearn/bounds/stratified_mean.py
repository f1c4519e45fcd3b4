"""Gaffke's test, inverted for a weighted sum of the means of independent strata.

Given the strata's true means, the draws are independent with known means, so the test applies to
them. The limit is the least sum among the means that pass it and a betting test, which keeps them
from lying far from the sample's. docs/proofs/strata.md has the proof. Stored certificates depend
on the constants.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from certlearn.bounds.arguments import Floats, checked_log_delta
from certlearn.bounds.crossing import crossing
from certlearn.bounds.gaffke_rates import overshoot
from certlearn.bounds.mean import gaffke, mean_lower
from certlearn.bounds.ratio import ratio_lower

_BETTING_SHARE = 0.02  # Of δ.
_NO_BET = 0.5  # The weight, in each stratum's mixture of bets, of staking nothing.
_NODES = np.linspace(0, 1, 49)
_TILT_GRID = np.array([0.02, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1.05])
_PRICES = np.array([0, 0.002, 0.005, 0.012, 0.03, 0.07, 0.16])[:, None]


class Stratum(NamedTuple):
    """`counts[i]` independent draws had `values[i]`. No draw is negative."""

    share: float
    values: Floats
    counts: Floats
    # Whether the values are the draws' own, from 0 to 1, which allows bets on either side of the
    # mean. If not, the limit still holds after any lowering of them, however it was chosen.
    is_exact: bool = False


class RatioStratum(NamedTuple):
    """In `counts[i]` draws, `successes[i]` succeeded and `failures[i]` failed, out of at most 1."""

    share: float
    successes: Floats
    failures: Floats
    counts: Floats
    # What any draw of this stratum could do, as known beforehand.
    may_succeed: bool = True
    may_fail: bool = True


def stratified_mean_lower(strata: Sequence[Stratum], delta: float) -> float:
    """A lower limit on Σ share·mean, for values in [0, 1]. A stratum with no draws counts as 0.

    Parameters
    ----------
    strata : Sequence[Stratum]
        Each stratum's share and draws, as `certlearn.bounds.stratified_mean.Stratum`.
    delta : float
        The chance, between 0 and 1, that the bound may fail.

    Returns
    -------
    float
        The lower limit.

    Examples
    --------
    >>> import numpy as np
    >>> from certlearn.bounds import stratified_mean_lower
    >>> from certlearn.bounds.stratified_mean import Stratum
    >>> values = np.array([0.0, 1.0])
    >>> easy = Stratum(0.7, values, counts=np.array([5.0, 95.0]))
    >>> hard = Stratum(0.3, values, counts=np.array([40.0, 60.0]))
    >>> round(stratified_mean_lower([easy, hard], 0.05), 3)
    0.789
    """
    if len(strata) == 1:
        [only] = strata
        return only.share * mean_lower(only.values, delta, counts=only.counts)
    return _sum_lower(strata, 1.0, checked_log_delta(delta, None))


def stratified_ratio_lower(strata: Sequence[RatioStratum], delta: float) -> float:
    """A lower limit on the successes' share of successes and failures, in the mixed strata.

    The ratio's odds are r just when Σ share·E[top − successes + r·failures] = Σ share·top, where
    `top` is the most that can succeed. Those values are not negative, and rise with r.

    Parameters
    ----------
    strata : Sequence[RatioStratum]
        Each stratum's share and draws, as `certlearn.bounds.stratified_mean.RatioStratum`.
    delta : float
        The chance, between 0 and 1, that the bound may fail.

    Returns
    -------
    float
        The lower limit.

    Examples
    --------
    >>> import numpy as np
    >>> from certlearn.bounds import stratified_ratio_lower
    >>> from certlearn.bounds.stratified_mean import RatioStratum
    >>> successes, failures = np.array([1.0, 0.0]), np.array([0.0, 1.0])
    >>> only = RatioStratum(1.0, successes, failures, counts=np.array([90.0, 10.0]))
    >>> round(stratified_ratio_lower([only], 0.05), 3)
    0.836
    """
    log_delta = checked_log_delta(delta, None)
    strata = [one for one in strata if one.may_succeed or one.may_fail]
    # The odds of failing are at most r if the sum that shows it exceeds `level`.
    level = math.fsum(one.share * one.may_fail for one in strata)

    def excess(most: float, ratio: float) -> float:
        odds = _odds_against(ratio)
        shifted = [
            Stratum(one.share, one.may_fail - one.failures + odds * one.successes, one.counts)
            for one in strata
        ]
        return (level - _sum_lower(shifted, most, log_delta)) / (1 + odds)

    successes, failures = (
        math.fsum(one.share * (one[at] @ one.counts) / max(one.counts.sum(), 1) for one in strata)
        for at in (1, 2)
    )
    if not successes:
        return 0.0
    if len(strata) == 1:
        [only] = strata
        wholes = np.minimum(only.successes + only.failures, 1)
        return ratio_lower(only.successes, wholes, delta, counts=only.counts)
    estimate = successes / (successes + failures)
    limit = crossing(lambda ratio: excess(math.inf, ratio), 1e-9, estimate)
    if limit > 1e-9 and len(strata) > 2:
        # The first limit caps every value at the true odds, and so each stratum's mean.
        most = 1 + _odds_against(limit)
        limit = crossing(lambda ratio: excess(most, ratio), limit, estimate)
    return limit if limit > 1e-9 else 0.0


def _odds_against(ratio: float) -> float:
    return (1 - ratio) / ratio


def _sum_lower(strata: Sequence[Stratum], most: float, log_delta: float) -> float:
    """A lower limit on Σ share·mean, if no stratum's mean is over `most`."""
    strata = [one for one in strata if one.counts.sum()]
    if not (scale := max((one.values[one.counts > 0].max() for one in strata), default=0.0)):
        return 0.0
    if len(strata) == 1:
        share, values, counts, _ = strata[0]
        return -share * scale * gaffke(-values / scale, counts, 0.0, log_delta).item()
    return _DualSearch(strata, log_delta).limit(most)


class _DualSearch:
    """Arrays run over tilts of Chernoff's bound, prices of the bets, strata, and nodes.

    A stratum's nodes are means that it may have. Every tilt, price and multiplier gives a valid
    limit by Lagrangian duality, so the searches for them need not be exact.
    """

    def __init__(self, strata: Sequence[Stratum], log_delta: float) -> None:
        self.sizes = np.array([one.counts.sum() for one in strata], float)
        self.shares = np.array([one.share for one in strata])
        self.values = np.concatenate([one.values for one in strata]).astype(float)[:, None]
        self.counts = np.concatenate([one.counts for one in strata]).astype(float)[:, None]
        self.two_sided = np.array([one.is_exact for one in strata])
        lengths = [len(one.values) for one in strata]
        self.owners = np.repeat(np.arange(len(strata)), lengths)
        self.starts = np.cumsum([0, *lengths[:-1]])
        self.means = self._totals(self.values)[:, 0] / self.sizes
        scatter = self._totals((self.values - self.means[self.owners, None]) ** 2)[:, 0]
        self.spreads = (np.sqrt(scatter) + self.means) / self.sizes
        self.deviation = math.sqrt((self.shares / self.sizes) ** 2 @ scatter)
        self.z = -NormalDist().inv_cdf(min(max(math.exp(log_delta), 1e-300), 0.4))
        self.budget = -log_delta - math.log(_BETTING_SHARE)
        self.log_delta = log_delta + math.log1p(-_BETTING_SHARE)

    def limit(self, most: float) -> float:
        # No more than this is claimed, so only the means with a smaller sum need be ruled out.
        estimate = float(self.shares @ self.means)
        ceiling = max(estimate - self.z * self.deviation, estimate / 2)
        tops = np.minimum(most, ceiling / self.shares)
        floor, others = self._by_betting(self._nodes(tops))
        if floor >= ceiling:
            return ceiling
        tops = np.minimum(tops, (ceiling - others) / self.shares)
        found = self._by_gaffke(self._nodes(tops))
        return max(0.0, max(floor, min(found, ceiling)) - 1e-12 * estimate)

    def _totals(self, of_values: Floats) -> Floats:
        """Over each stratum's draws."""
        return np.add.reduceat(self.counts * of_values, self.starts, axis=-2)

    def _nodes(self, tops: Floats) -> Floats:
        """From 0 to the top, and closest together around the sample's mean."""
        centres, spreads = np.minimum(self.means, tops), np.maximum(self.spreads, tops / 1e6)
        first, last = np.arcsinh(-centres / spreads), np.arcsinh((tops - centres) / spreads)
        steps = np.sinh(first[:, None] + (last - first)[:, None] * _NODES)
        nodes: Floats = centres[:, None] + spreads[:, None] * steps
        nodes[:, 0], nodes[:, -1] = 0.0, tops
        return nodes

    def _log_wealth(self, nodes: Floats) -> Floats:
        """Of the bets against each mean. Chords between the results lie below the true curve."""
        means = nodes[self.owners, 1:-1]
        gains = [self.values / means - 1]
        if self.two_sided.any():
            downward = (1 - self.values) / (1 - means) - 1
            gains.append(np.where(self.two_sided[self.owners, None], downward, gains[0]))
        stakes = 0.95 / 2.0 ** np.arange(3 + int(math.log(self.sizes.min(), 4)))
        bets = np.array([self._totals(np.log1p(stake * g)) for stake in stakes for g in gains])
        mixed = np.logaddexp.reduce(bets) + math.log((1 - _NO_BET) / len(bets))
        return _below_convex(nodes, np.logaddexp(mixed, math.log(_NO_BET)))

    def _by_betting(self, nodes: Floats) -> tuple[float, Floats]:
        """The least sum that the bets leave, and for each stratum the least sum of the others."""
        prices = np.geomspace(0.02, 3, 16)[:, None] * (self.shares @ self.spreads)
        prices /= math.sqrt(len(nodes))
        least = (self.shares[:, None] * nodes + prices[..., None] * self._log_wealth(nodes)).min(2)
        sums = least.sum(axis=1, keepdims=True) - prices * self.budget
        others = sums - least + prices * math.log(_NO_BET)
        return float(max(sums.max(), others.max())), np.maximum(others.max(axis=0), 0)

    def _by_gaffke(self, nodes: Floats) -> float:
        row_weights = self.shares / self.sizes
        jump = float((row_weights * nodes[:, -1]).max())
        tilts = 1 / (jump + _TILT_GRID * math.hypot(self.deviation, jump) / self.z)
        gaps = row_weights[self.owners, None] * (nodes[self.owners] - self.values)
        log_mgf = np.array([-self._totals(np.log1p(-tilt * gaps)) for tilt in tilts])
        needed = self.log_delta - np.array([self._log_factor(t * gaps, t * jump) for t in tilts])

        # The log MGF is convex in each mean, so the best means lie at nodes.
        tilts, needed = tilts[:, None, None], needed[:, None, None]
        prices, log_mgf = _PRICES / tilts, log_mgf[:, None]
        costs = self.shares[:, None] * nodes + prices[..., None] * self._log_wealth(nodes)
        low, high, found = np.full_like(prices, -3.0), np.full_like(prices, 3.0), 0.0
        for _ in range(16):
            middle = (low + high) / 2
            multipliers = np.exp(middle) / tilts
            net = costs - multipliers[..., None] * log_mgf
            best = net.argmin(axis=3, keepdims=True)
            least, reached = (np.take_along_axis(part, best, 3).sum(2) for part in (net, log_mgf))
            found = max(found, float((least + multipliers * needed - prices * self.budget).max()))
            low, high = np.where(reached < needed, (middle, high), (low, middle))
        return found

    def _log_factor(self, tilted_gaps: Floats, tilted_jump: float) -> float:
        """What the chance of passing Gaffke's test can be, over the draws' own MGF."""
        scales, end = tilted_gaps / (1 - tilted_gaps), tilted_jump / (1 - tilted_jump)
        # A scale rises with the mean, so between two nodes it is least at one, or passes 0.
        least = np.maximum(np.maximum(scales[:, :-1], -scales[:, 1:]), 0)
        squares = self._totals(least**2).min(axis=1).sum()
        factor = overshoot(np.array(squares), np.array(least.max() + 1e-100), np.array(end))
        return min(math.log((1 + end) * factor.item()), math.log1p(end))


def _below_convex(nodes: Floats, inner: Floats) -> Floats:
    """Values at the nodes whose chords lie below a convex curve, from its values at `inner` ones.

    Between two nodes the curve lies above either neighbouring chord, continued.
    """
    widths, unknown = np.diff(nodes), np.full((len(nodes), 2), -np.inf)
    slopes = np.diff(inner) / widths[:, 1:-1]
    starts, ends = inner[:, :-1], inner[:, 1:]
    from_next = [np.hstack([at, unknown]) for at in (starts - slopes * widths[:, :-2], starts)]
    from_last = [np.hstack([unknown, at]) for at in (ends, ends + slopes * widths[:, 2:])]
    left, right = np.where(sum(from_next) > sum(from_last), from_next, from_last)
    return np.column_stack([left[:, 0], np.minimum(left[:, 1:], right[:, :-1]), right[:, -1]])
