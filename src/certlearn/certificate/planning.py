"""How many labels a requirement needs. These are plans, not guarantees."""

import math
from collections.abc import Callable

from scipy.special import betaincc, ndtri

from certlearn.evidence import Metric, Side, Tally, Values

POWER = 0.8
# Past this variance of the count, the normal formula is within a part in a thousand.
_EXACT_UP_TO = 1e5
# How many teeth of the sawtooth are inspected one by one.
_TEETH = 300


def labels_to_prove(
    metric: Metric, tally: Tally, side: Side, limit: float, delta: float
) -> int | None:
    """Fresh draws after which the bound on `side` clears `limit`, if the estimate is the truth."""
    expected, (low, high) = metric.estimate(tally, side), metric.span(tally)
    if expected is None:
        return None
    # On the scale from 0 to 1, and mirrored so that the bound is an upper one.
    start, width = (low, high - low) if side == "upper" else (high, low - high)
    expected, limit = max(0.0, (expected - start) / width), (limit - start) / width
    if not expected + 1e-12 < limit < 1:
        return None
    if isinstance(tally, Values):
        return labels_for_mean(expected, metric.deviation(tally) / abs(width), limit, delta)
    return labels_for_rate(expected, limit, delta)


def labels_for_rate(expected: float, limit: float, delta: float, power: float = POWER) -> int:
    """The n from which the exact binomial bound always proves rate ≤ limit with this power.

    Power is a sawtooth in n. It jumps at each n that first allows one more mistake, and is lowest
    just before. Where the teeth are too many to inspect, the answer errs a little on the high side.
    """
    gap = limit - expected
    spread = -ndtri(delta) * _deviation(limit) + ndtri(power) * _deviation(expected)
    normal: float = (spread / gap) ** 2 + 2 / gap
    if normal * _deviation(limit) ** 2 > _EXACT_UP_TO:
        return math.ceil(normal)

    def allowing(k: int) -> int:
        return _least(lambda n: _at_most(k, n, limit) <= delta, k + 1)

    # Counting one row too many puts a smooth, rising floor under the troughs.
    safe = _least(lambda k: _at_most(k, allowing(k + 1), expected) >= power, 0)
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
    normal = (ndtri(power) - ndtri(delta)) * deviation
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
    return float(betaincc(k + 1.0, float(n - k), rate)) if k < n else 1.0


def _least(holds: Callable[[int], bool], start: int) -> int:
    """The least integer from `start` at which a condition that stays true has become true."""
    low, high = start - 1, start
    while not holds(high):
        low, high = high, 2 * high + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
