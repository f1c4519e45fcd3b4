"""Interval arithmetic on arrays: each result holds every value that its arguments allow.

Ends are not rounded outward. Callers add an allowance, far above the error of a few operations.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from certlearn.bounds.arguments import Floats

# Stands in for 0 as a divisor, so that no product overflows or is undefined.
TINY = 1e-30


class Interval(Struct, frozen=True):
    low: Floats
    high: Floats

    # So that `array * interval` is left to this class.
    __array_ufunc__ = None

    @classmethod
    def of(cls, value: "Interval | ArrayLike") -> "Interval":
        if isinstance(value, Interval):
            return value
        point = np.asarray(value, float)
        return cls(point, point)

    @classmethod
    def joined(cls, parts: Sequence["Interval"]) -> "Interval":
        """Side by side, along the last axis."""
        lows, highs = [part.low for part in parts], [part.high for part in parts]
        return cls(np.concatenate(lows, axis=-1), np.concatenate(highs, axis=-1))

    @property
    def middle(self) -> Floats:
        return (self.low + self.high) / 2

    @property
    def radius(self) -> Floats:
        return (self.high - self.low) / 2

    @property
    def magnitude(self) -> Floats:
        return np.maximum(-self.low, self.high)

    def __getitem__(self, index: Any) -> "Interval":
        return Interval(self.low[index], self.high[index])

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __add__(self, other: "Interval | ArrayLike") -> "Interval":
        other = Interval.of(other)
        return Interval(self.low + other.low, self.high + other.high)

    def __sub__(self, other: "Interval | ArrayLike") -> "Interval":
        return self + -Interval.of(other)

    def __rsub__(self, other: ArrayLike) -> "Interval":
        return -self + other

    def __mul__(self, other: "Interval | ArrayLike") -> "Interval":
        if not isinstance(other, Interval):
            first, second = self.low * np.asarray(other), self.high * np.asarray(other)
            return Interval(np.minimum(first, second), np.maximum(first, second))
        by_low, by_high = self * other.low, self * other.high
        return Interval(np.minimum(by_low.low, by_high.low), np.maximum(by_low.high, by_high.high))

    __radd__ = __add__
    __rmul__ = __mul__

    def reciprocal(self) -> "Interval":
        """Of a quantity that is known to be positive."""
        return Interval(1 / np.maximum(self.high, TINY), 1 / np.maximum(self.low, TINY))

    def root(self) -> "Interval":
        """Of a quantity that is known not to be negative."""
        return Interval(np.sqrt(self.low.clip(0)), np.sqrt(self.high.clip(0)))

    def square(self) -> "Interval":
        nearest = np.maximum(np.maximum(self.low, -self.high), 0)
        return Interval(nearest**2, self.magnitude**2)

    def clip(self, least: float, most: float) -> "Interval":
        return Interval(self.low.clip(least, most), self.high.clip(least, most))

    def total(self) -> "Interval":
        """The sum along the last axis, which is kept."""
        return Interval(self.low.sum(-1, keepdims=True), self.high.sum(-1, keepdims=True))
