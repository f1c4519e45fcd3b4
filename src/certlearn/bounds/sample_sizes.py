"""How many labels a requirement needs. These are plans, not guarantees."""

import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np

POWER = 0.8
# Past this variance of the count, the normal formula is within a part in a thousand.
_EXACT_UP_TO = 1e5
# How many teeth of the sawtooth are inspected one by one.
_TEETH = 300
_normal_quantile = NormalDist().inv_cdf


def labels_for_margin(n: int, margin: float, gap: float, delta: float, power: float = POWER) -> int:
    """About the n at which a bound clears `gap`, if its `margin` at this `n` shrinks as 1/√n."""
    needed = margin * (1 - _normal_quantile(power) / min(_normal_quantile(delta), -0.5))
    return max(math.ceil(n * (needed / gap) ** 2), n + 1)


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

    def allowing(k: int) -> int:
        z = -_normal_quantile(delta) * math.sqrt(1 - limit)
        guess = (z / 2 + math.sqrt(z * z / 4 + k + 0.5)) ** 2 / limit
        return _least(lambda n: _at_most(k, n, limit) <= delta, k + 1, int(guess))

    # Counting one row too many puts a smooth, rising floor under the troughs.
    safe = _least(
        lambda k: _at_most(k, allowing(k + 1), expected) >= power, 0, int(normal * expected)
    )
    for k in range(safe, max(safe - _TEETH, 0), -1):
        n = allowing(k)
        if _at_most(k - 1, n - 1, expected) < power:
            return n
    return allowing(0 if safe <= _TEETH else safe - _TEETH)


def labels_for_mean(
    expected: float, deviation: float, limit: float, delta: float, power: float = POWER
) -> int:
    """About the n at which Gaffke's bound proves mean ≤ limit, for values from 0 to 1.

    The bound's margin is close to the normal one plus the margin that it has on constant values.
    """
    normal = (_normal_quantile(power) - _normal_quantile(delta)) * deviation
    return _least(
        lambda n: (
            normal / math.sqrt(n) - (1 - expected) * math.expm1(math.log(delta) / n)
            <= limit - expected
        ),
        1,
    )


def _deviation(rate: float) -> float:
    return math.sqrt(rate * (1 - rate))


def _at_most(k: int, n: int, rate: float) -> float:
    """P(Binomial(n, rate) ≤ k), from the smaller tail. Importing SciPy would take far longer."""
    if k >= n or rate <= 0:
        return 1.0
    if k < 0 or rate >= 1:
        return 0.0
    is_lower = k <= n * rate
    reach = int(9 * math.sqrt(n) * _deviation(rate)) + 20
    if is_lower:
        counts = np.arange(k, max(k - reach, 0), -1.0)
        ratios = counts / (n - counts + 1) * ((1 - rate) / rate)
    else:
        counts = np.arange(k := k + 1, min(k + reach, n), 1.0)
        ratios = (n - counts) / (counts + 1) * (rate / (1 - rate))
    # A difference of two huge log-gammas would lose every digit.
    few = min(k, n - k)
    falling = math.lgamma(n + 1) - math.lgamma(n - few + 1)
    if n > 10**7:
        falling = few * math.log(n) - few - (n - few + 0.5) * math.log1p(-few / n)
    log_first = falling - math.lgamma(few + 1) + k * math.log(rate) + (n - k) * math.log1p(-rate)
    tail = math.exp(log_first) * (1 + float(ratios.cumprod().sum()))
    return tail if is_lower else 1 - tail


def _least(holds: Callable[[int], bool], start: int, guess: int = 0) -> int:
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
