"""How many labels a requirement needs. These are plans, not guarantees."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from statistics import NormalDist
from typing import Self

import numpy as np
from msgspec.structs import replace

from certlearn.abstract import Abstract

POWER = 0.8
# Past this variance of the count, the normal formula is within a part in a thousand.
_EXACT_UP_TO = 1e5
# Past this many expected failures, it hardly matters that the number of rows that count varies.
_MIXED_UP_TO = 400
# How many teeth of the sawtooth are inspected one by one.
_TEETH = 300
_normal_quantile, _normal_cdf = NormalDist().inv_cdf, NormalDist().cdf


class Outlook(Abstract, frozen=True, kw_only=True):
    """The chance that a bound will meet a limit. Only a `share` of the labels count toward it."""

    share: float = 1.0

    @abstractmethod
    def power(self, n: int) -> float:
        """The chance with n labels."""

    def labels(self, power: float = POWER) -> int:
        """The n from which the chance is at least `power`."""
        return least_integer(lambda n: self.power(n) >= power, 1)

    def thinned(self, share: float) -> Self:
        return replace(self, share=self.share * share)


class RateOutlook(Outlook, frozen=True):
    """For the exact binomial bound, proving rate ≤ `limit`."""

    expected: float
    limit: float
    delta: float

    def power(self, n: int) -> float:
        failing = self.share * self.expected
        if self.share == 1 or n * failing > _MIXED_UP_TO:
            counted = round(n * self.share)
            return _at_most(self.allowed(counted), counted, self.expected)
        # Given k failures, enough of the other rows must count.
        passing, reach = (self.share - failing) / (1 - failing), 5 * math.sqrt(n * failing) + 5
        total = 0.0
        for k in range(max(int(n * failing - reach), 0), min(int(n * failing + reach), n) + 1):
            short = _allowing(k, self.limit, self.delta) - k - 1
            spare = ((n - k) * passing - short) / (math.sqrt(n - k) * _deviation(passing) + 1)
            if (enough := 1 if spare > 5 else 1 - _at_most(short, n - k, passing)) < 1e-6:
                break
            total += enough * (math.exp(_log_pmf(k, n, failing)) if failing else k == 0)
        return min(total, 1.0)

    def allowed(self, n: int) -> int:
        """The most failures among n rows that still prove the limit; -1 if none do."""
        guess = n * self.limit + _normal_quantile(self.delta) * _deviation(self.limit) * n**0.5
        return least_integer(lambda k: _at_most(k, n, self.limit) > self.delta, 0, int(guess)) - 1

    def labels(self, power: float = POWER) -> int:
        counted = labels_for_rate(self.expected, self.limit, self.delta, power)
        n = math.ceil(counted / self.share)
        if self.share == 1 or counted * self.expected > _MIXED_UP_TO:
            return n
        # Chance blurs the sawtooth, so steps of its width miss no trough.
        step = math.ceil(math.sqrt(counted * (1 - self.share)) / self.share / 2)
        n = least_integer(lambda n: self.power(n) >= power, n + 2 * step)
        while n > step and self.power(n - step) >= power:
            n -= step
        return least_integer(lambda n: self.power(n) >= power, max(n - step, 1), n)


class MeanOutlook(Outlook, frozen=True):
    """For Gaffke's bound on values from 0 to 1, by the first three moments of its Dirichlet sum."""

    expected: float
    variance: float
    # The third central moment.
    third: float
    limit: float
    delta: float

    def power(self, n: int) -> float:
        """Bisect for the unluckiest sample that passes, in standard errors."""
        low, high, counted = -6.0, 6.0, n * self.share
        for _ in range(16):
            luck = (low + high) / 2
            low, high = (luck, high) if self._bound(counted, luck) <= self.limit else (low, luck)
        return _normal_cdf(low)

    def labels(self, power: float = POWER) -> int:
        luck = _normal_quantile(power)
        return least_integer(lambda n: self._bound(n * self.share, luck) <= self.limit, 1)

    def _bound(self, n: float, luck: float) -> float:
        z, lean = -_normal_quantile(self.delta), self.third / max(self.variance, 1e-300)
        # The constants allow for a sample that moves in steps, and for luck in its variance.
        shift = (luck + 0.04) * math.sqrt(self.variance / n) + abs(lean) / (6 * n)
        variance, room = max(self.variance + shift * lean, 0), 1 - self.expected - shift
        # The bound adds one draw at the end of the range.
        squares = max(n * variance + room**2, 1e-300)
        skew = (n * (self.third + shift * lean**2) + room**3) / squares
        margin = room + z * math.sqrt(squares) + skew * (z * z - 1) / 3
        return self.expected + shift + margin / (n + 1) if n >= z * z else math.inf


class MarginOutlook(Outlook, frozen=True):
    """For any bound whose `margin` at `n` labels shrinks as 1/√n, and has to fit into `gap`."""

    n: int
    margin: float
    gap: float
    delta: float

    def power(self, n: int) -> float:
        fits = self.gap * math.sqrt(n * self.share / max(self.n, 1)) / max(self.margin, 1e-300)
        return _normal_cdf((fits - 1) * max(-_normal_quantile(self.delta), 0.5))


class Together(Outlook, frozen=True):
    """All parts must succeed. They are taken as independent, which slices nearly are."""

    parts: tuple[Outlook, ...]

    def power(self, n: int) -> float:
        copies = Counter(part.thinned(self.share) for part in self.parts)
        return math.prod(part.power(n) ** count for part, count in copies.items())

    def labels(self, power: float = POWER) -> int:
        if len(self.parts) == 1:
            return self.parts[0].thinned(self.share).labels(power)
        n = super().labels(power)
        # Look past the troughs of the parts' sawteeth, which are blurred where few rows count.
        is_sharp = max(part.share for part in self.parts) * self.share > 0.6
        later = range(n, math.ceil(1.2 * n), 1 + n // (500 if is_sharp else 20))
        last = max((size for size in later if self.power(size) < power), default=n - 1)
        return least_integer(lambda size: self.power(size) >= power, last + 1) if last >= n else n


def mean_outlook(
    expected: float, variance: float, limit: float, delta: float, third: float | None = None
) -> Outlook:
    """For values from 0 to 1. An unknown `third` central moment is taken at its worst."""
    if variance >= expected * (1 - expected) * (1 - 1e-9):
        return RateOutlook(expected, limit, delta)
    if third is not None and variance > 1e-18:
        return MeanOutlook(expected, variance, third, limit, delta)
    # The most skewed values are a floor and a rare 1, on which Gaffke's bound is the binomial one.
    floor = expected - variance / (1 - expected)
    return RateOutlook((expected - floor) / (1 - floor), (limit - floor) / (1 - floor), delta)


def labels_for_rate(expected: float, limit: float, delta: float, power: float = POWER) -> int:
    """The n from which the exact binomial bound always proves rate ≤ limit with this power.

    Power is a sawtooth in n. It jumps at each n that first allows one more mistake, and is lowest
    just before. Where the teeth are too many to inspect, the answer errs a little on the high side.
    """
    gap = limit - expected
    spread = -_normal_quantile(delta) * _deviation(limit) + _normal_quantile(power) * _deviation(
        expected
    )
    normal: float = (spread / gap) ** 2 + 2 / gap
    if normal * _deviation(limit) ** 2 > _EXACT_UP_TO:
        return math.ceil(normal)
    # Counting one row too many puts a smooth, rising floor under the troughs.
    safe = least_integer(
        lambda k: _at_most(k, _allowing(k + 1, limit, delta), expected) >= power,
        0,
        int(normal * expected),
    )
    for k in range(safe, max(safe - _TEETH, 0), -1):
        n = _allowing(k, limit, delta)
        if _at_most(k - 1, n - 1, expected) < power:
            return n
    return _allowing(max(safe - _TEETH, 0), limit, delta)


@lru_cache(maxsize=4096)
def _allowing(k: int, limit: float, delta: float) -> int:
    """The least n at which k failures prove the limit."""
    z = -_normal_quantile(delta) * math.sqrt(1 - limit)
    guess = (z / 2 + math.sqrt(z * z / 4 + k + 0.5)) ** 2 / limit
    return least_integer(lambda n: _at_most(k, n, limit) <= delta, k + 1, int(guess))


def _deviation(rate: float) -> float:
    return math.sqrt(rate * (1 - rate))


def _at_most(k: int, n: int, rate: float) -> float:
    """P(Binomial(n, rate) ≤ k), from the smaller tail. Importing SciPy would take far longer."""
    if k >= n or (k >= 0 and rate <= 0):
        return 1.0
    if k < 0 or rate >= 1:
        return 0.0
    is_lower = k <= n * rate
    reach = int(9 * math.sqrt(n) * _deviation(rate)) + 20
    if reach > _EXACT_UP_TO:
        return _normal_cdf((k + 0.5 - n * rate) / math.sqrt(n) / _deviation(rate))
    if is_lower:
        counts = np.arange(k, max(k - reach, 0), -1.0)
        ratios = counts / (n - counts + 1) * ((1 - rate) / rate)
    else:
        counts = np.arange(k := k + 1, min(k + reach, n), 1.0)
        ratios = (n - counts) / (counts + 1) * (rate / (1 - rate))
    tail = math.exp(_log_pmf(k, n, rate)) * (1 + float(ratios.cumprod().sum()))
    return tail if is_lower else 1 - tail


def _log_pmf(k: int, n: int, rate: float) -> float:
    # A difference of two huge log-gammas would lose every digit.
    few = min(k, n - k)
    falling = math.lgamma(n + 1) - math.lgamma(n - few + 1)
    if n > 10**7:
        falling = few * math.log(n) - few - (n - few + 0.5) * math.log1p(-few / n)
    return falling - math.lgamma(few + 1) + k * math.log(rate) + (n - k) * math.log1p(-rate)


def least_integer(holds: Callable[[int], bool], start: int, guess: int = 0) -> int:
    """The least integer from `start` at which a condition that stays true has become true."""
    high, step = max(start, guess), 1
    low = high - 1
    while not holds(high):
        low, high, step = high, high + step, 2 * step
    while low >= start and holds(low):
        low, high, step = max(low - step, start - 1), low, 2 * step
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
