"""Bounds on the error of every hypothesis in a class at once, from its growth function.

Each takes k errors on n rows and `log_growth`, a function that bounds ln τ(m) from above.
"""

import math
from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from certlearn.bounds.arguments import checked_log_delta, checked_successes
from certlearn.bounds.inversion import at_least, whole

LogGrowth = Callable[[int], float]

GHOSTS_PER_ROW = 4
_TERMS = 2000


def sauer_shelah(m: int, d: int) -> int:
    """The most dichotomies of m points in a class of VC dimension d: C(m, 0) + … + C(m, d)."""
    m, d = whole("m", m), whole("d", d)
    total = term = 1
    for i in range(min(d, m)):
        term = term * (m - i) // (i + 1)
        total += term
    return total


def vc_log_growth(d: int) -> LogGrowth:
    """Sauer–Shelah's closed form for VC dimension d: τ(m) ≤ (em/d)^d, or 2^m below m = d."""
    whole("d", d, 1)
    return lambda m: d * math.log(math.e * m / d) if m >= d else m * math.log(2)


def textbook_vc_tail(n: int, epsilon: float, log_growth: LogGrowth) -> float:
    """4τ(2n)·exp(−ε²n/8): bounds the chance that some hypothesis strays by ε. It may exceed 1."""
    exponent = log_growth(2 * whole("n", n, 1)) - at_least("epsilon", epsilon) ** 2 * n / 8
    return 4 * math.exp(exponent) if exponent < 700 else math.inf


def textbook_vc_upper(k: int, n: int, delta: float, log_growth: LogGrowth) -> float:
    """k/n + √(8E), with E = ln(4τ(2n)/δ)/n. The radius holds on both sides."""
    rate, capacity = _rate_and_capacity(k, n, delta, log_growth)
    return rate + math.sqrt(8 * capacity)


def vapnik_pessimistic_upper(k: int, n: int, delta: float, log_growth: LogGrowth) -> float:
    """k/n + 1/n + √E."""
    rate, capacity = _rate_and_capacity(k, n, delta, log_growth)
    return rate + 1 / n + math.sqrt(capacity)


def vapnik_relative_upper(k: int, n: int, delta: float, log_growth: LogGrowth) -> float:
    """k/n + 2E(1 + √(1 + k/(nE)))."""
    rate, capacity = _rate_and_capacity(k, n, delta, log_growth)
    return rate + 2 * capacity * (1 + math.sqrt(1 + rate / capacity))


def hypergeometric_upper(
    k: int,
    n: int,
    delta: float | None,
    log_growth: LogGrowth,
    *,
    ghosts: int | None = None,
    log_delta: float | None = None,
) -> float:
    """Hypergeometric tail inversion (Leboeuf, LeBlanc and Marchand 2021, Theorem 5).

    `ghosts` is the size of an imagined second sample, 4n by default. It must not depend on k.
    """
    log_delta = checked_log_delta(delta, log_delta)
    k, n = checked_successes(k, n)
    if k == n:
        return 1.0
    ghosts = GHOSTS_PER_ROW * n if ghosts is None else whole("ghosts", ghosts, 1)
    total = n + ghosts
    level = log_delta - math.log(4) - at_least("log_growth", log_growth(total))
    # This outweighs the rounding in the log-gamma functions.
    level -= 4e-15 * total * math.log(total)
    unlikely = bisect_left(
        range(k + ghosts + 1), True, k + 1, key=lambda bad: _log_tail(k, n, bad, total) <= level
    )
    errors = max(1, unlikely - 1 - k)
    top, bottom = (bound := errors / ghosts).as_integer_ratio()
    return bound if top * ghosts >= errors * bottom else math.nextafter(bound, 2)


def best_ghosts(
    expected_k: int, n: int, delta: float, log_growth: LogGrowth, candidates: range | None = None
) -> int:
    """The ghost size with the lowest bound at an error count guessed before seeing the rows."""
    return min(
        candidates or range(3 * n, 13 * n + 1, max(n // 50, 1)),
        key=lambda size: hypergeometric_upper(expected_k, n, delta, log_growth, ghosts=size),
    )


def log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _log_tail(k: int, n: int, bad: int, total: int) -> float:
    """At least log P(at most k bad ones among n drawn from `total`); equal where it is small."""
    if k * total >= n * bad:
        return 0.0
    log_last = log_choose(bad, k) + log_choose(total - bad, n - k) - log_choose(total, n)
    fewest = max(0, n - total + bad)
    if k == fewest:
        return log_last
    j = np.arange(k, max(fewest, k - _TERMS), -1, dtype=float)
    ratios = j * (total - bad - n + j) / ((bad - j + 1) * (n - j + 1))
    terms = ratios.cumprod()
    # The ratios only fall, so a geometric series covers the terms that were not summed.
    rest = terms[-1] * ratios[-1] / (1 - ratios[-1]) if k - _TERMS > fewest else 0
    return log_last + math.log1p(terms.sum() + rest)


def _rate_and_capacity(k: int, n: int, delta: float, log_growth: LogGrowth) -> tuple[float, float]:
    k, n = checked_successes(k, whole("n", n, 1))
    nats = math.log(4) + at_least("log_growth", log_growth(2 * n))
    return k / n, (nats - checked_log_delta(delta, None)) / n
