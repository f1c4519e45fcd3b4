"""A limit on a ratio of means, such as precision when rows come in groups."""

import math

from numpy.typing import ArrayLike

from certlearn.bounds.arguments import Floats, checked_counts, checked_log_delta, checked_values
from certlearn.bounds.crossing import crossing
from certlearn.bounds.mean import gaffke
from certlearn.errors import InputError


def ratio_upper(
    numerators: ArrayLike, denominators: ArrayLike, delta: float, *, counts: ArrayLike | None = None
) -> float:
    """An upper limit on E[numerator] / E[denominator] over independent groups; 1 with no data.

    Every possible group must have 0 ≤ numerator ≤ denominator ≤ 1: divide both by the group's size,
    or by a cap on it fixed beforehand. For precision these are a group's shares of true positives
    and of flagged rows; for F1, TP and TP + (FP + FN)/2. Groups with a denominator of 0 change
    nothing. `counts[i]` says how many groups had the i-th pair (one by default).
    """
    return _upper(*_groups(numerators, denominators, counts), checked_log_delta(delta, None))


def ratio_lower(
    numerators: ArrayLike, denominators: ArrayLike, delta: float, *, counts: ArrayLike | None = None
) -> float:
    """The lower limit that mirrors `ratio_upper`; 0 with no data."""
    parts, wholes, counts = _groups(numerators, denominators, counts)
    rest = _upper(wholes - parts, wholes, counts, checked_log_delta(delta, None))
    return math.nextafter(1 - rest, 0)


def _groups(
    numerators: ArrayLike, denominators: ArrayLike, counts: ArrayLike | None
) -> tuple[Floats, Floats, Floats]:
    parts = checked_values("numerators", numerators, 0, 1)
    wholes = checked_values("denominators", denominators, 0, 1, size=parts.size)
    if (parts > wholes).any():
        raise InputError(f"Numerator {(parts > wholes).argmax()} exceeds its denominator.")
    counts = checked_counts("counts", counts, parts.size)
    return parts[wholes > 0], wholes[wholes > 0], counts[wholes > 0]


def _upper(parts: Floats, wholes: Floats, counts: Floats, log_delta: float) -> float:
    def excess(ratio: float) -> float:
        return gaffke(parts - ratio * wholes, counts, 1 - ratio, log_delta).item()

    return crossing(excess, safe=1.0, unsafe=0.0)
