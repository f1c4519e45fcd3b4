"""Hoeffding's and McDiarmid's inequalities, and their union over a finite class."""

import math

from numpy.typing import ArrayLike

from certlearn.bounds.arguments import checked_log_delta, checked_values
from certlearn.bounds.inversion import at_least, positive


def hoeffding_tail(n: int, epsilon: float, *, width: float = 1, two_sided: bool = False) -> float:
    """Bounds the chance that a mean of n values in a range of `width` is ε too high."""
    exponent = (
        2 * at_least("n", n, 1) * (at_least("epsilon", epsilon) / positive("width", width)) ** 2
    )
    return min(1.0, (1 + two_sided) * math.exp(-exponent))


def hoeffding_radius(
    n: int, delta: float, *, width: float = 1, hypotheses: int = 1, two_sided: bool = False
) -> float:
    """How far the means of any of `hypotheses` fixed losses stray: width·√(ln(M/δ) / 2n)."""
    nats = _nats(delta, hypotheses) + math.log(1 + two_sided)
    return positive("width", width) * math.sqrt(nats / (2 * at_least("n", n, 1)))


def hoeffding_sample_size(
    epsilon: float, delta: float, *, width: float = 1, hypotheses: int = 1, two_sided: bool = False
) -> int:
    """The least n at which `hoeffding_radius` is at most ε."""
    radius = hoeffding_radius(1, delta, width=width, hypotheses=hypotheses, two_sided=two_sided)
    return math.ceil((radius / positive("epsilon", epsilon)) ** 2)


def mcdiarmid_tail(changes: ArrayLike, t: float) -> float:
    """Bounds P(f − E f ≥ t), where independent input i moves f by at most `changes[i]`."""
    return hoeffding_tail(1, t, width=_width(changes))


def mcdiarmid_radius(changes: ArrayLike, delta: float) -> float:
    """The t at which `mcdiarmid_tail` is δ."""
    return hoeffding_radius(1, delta, width=_width(changes))


def agnostic_excess(n: int, delta: float, *, hypotheses: int) -> float:
    """How much worse than the best of a finite class its empirical minimiser can be."""
    return 2 * hoeffding_radius(n, delta, hypotheses=hypotheses, two_sided=True)


def agnostic_sample_size(epsilon: float, delta: float, *, hypotheses: int) -> int:
    """The least n at which `agnostic_excess` is at most ε."""
    return hoeffding_sample_size(epsilon, delta, width=2, hypotheses=hypotheses, two_sided=True)


def realisable_upper(n: int, delta: float, *, hypotheses: int) -> float:
    """Bounds the error of every member of a finite class that errs on none of n rows."""
    return _nats(delta, hypotheses) / at_least("n", n, 1)


def realisable_sample_size(epsilon: float, delta: float, *, hypotheses: int) -> int:
    """The least n at which `realisable_upper` is at most ε."""
    return math.ceil(_nats(delta, hypotheses) / positive("epsilon", epsilon))


def lucky_coin_chance(coins: int, tosses: int) -> float:
    """The chance that some fair coin shows only heads: why choosing needs a union bound."""
    all_heads = 0.5 ** at_least("tosses", tosses, 1)
    return -math.expm1(at_least("coins", coins) * math.log1p(-all_heads))


def _nats(delta: float, hypotheses: int) -> float:
    return math.log(at_least("hypotheses", hypotheses, 1)) - checked_log_delta(delta, None)


def _width(changes: ArrayLike) -> float:
    return math.hypot(*checked_values("changes", changes, 0))
