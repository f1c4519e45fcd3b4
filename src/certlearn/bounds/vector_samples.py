"""Bounds on Gaffke's p-value for the values Y = a·x, where x is a draw's vector.

They hold for all coefficients a in an interval. Chernoff's bound on the p-value is exp(L), with
L = −Σ log(1 − Y) once the tilt is part of a. Arrays have a row for each set of coefficients.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from certlearn.bounds.arguments import Floats
from certlearn.bounds.gaffke_rates import overshoot
from certlearn.bounds.intervals import Interval


class Tangent(NamedTuple):
    """The log p-value is at most `intercept` + a·`slopes`, for each a in the interval."""

    intercept: Floats
    slopes: Floats


class VectorDraws(Struct, frozen=True, dict=True):
    """Distinct vectors, one in each row, and how often each was drawn."""

    vectors: Floats
    counts: Floats

    @property
    def n(self) -> float:
        return float(self.counts.sum())

    @property
    def totals(self) -> Floats:
        return self.counts @ self.vectors

    @property
    def size(self) -> int:
        """The numbers that are worked out for each set of coefficients."""
        return len(self.counts)

    @cached_property
    def products(self) -> Floats:
        return (self.vectors.T * self.counts) @ self.vectors

    def mapped(self, matrix: Floats) -> "VectorDraws":
        """The sample of `matrix` times each vector."""
        distinct, position = np.unique(self.vectors @ matrix.T, axis=0, return_inverse=True)
        counts = np.bincount(position.ravel(), self.counts, len(distinct))
        return VectorDraws(distinct, counts.astype(float))

    def tangent(self, coefficients: Interval, possible: Interval) -> Tangent:
        """Every draw that could have come has a value in `possible`, which ends below 1."""
        centre = coefficients.middle
        values, slack = centre @ self.vectors.T, coefficients.radius @ np.abs(self.vectors.T)
        inverse = 1 / (1 - values)
        slopes = (inverse * self.counts) @ self.vectors
        # L exceeds its tangent by Σ (−log(1 − v) − v), which is larger at v than at −v.
        moves = slack * inverse
        level = (np.log(inverse / (1 - moves)) - moves) @ self.counts
        ends = Interval(values - slack, values + slack)
        scales = Interval(ends.low / (1 - ends.low), ends.high / (1 - ends.high)).square().low
        factor = _log_factor(scales @ self.counts, np.sqrt(scales.max(axis=1)), possible.high)
        return Tangent(level + factor - (centre * slopes).sum(axis=1), slopes)


class VectorMoments(Struct, frozen=True):
    """The sums of the vectors and of their outer products, for draws too many to keep.

    The products may be of vectors that were rounded, by `rounding` at most in each place.
    """

    n: float
    totals: Floats
    products: Floats
    rounding: Floats

    @property
    def size(self) -> int:
        return len(self.totals)

    def mapped(self, matrix: Floats) -> "VectorMoments":
        products = matrix @ self.products @ matrix.T
        return VectorMoments(self.n, matrix @ self.totals, products, np.abs(matrix) @ self.rounding)

    def tangent(self, coefficients: Interval, possible: Interval) -> Tangent:
        centre, lengths = coefficients.middle, np.sqrt(np.diag(self.products).clip(0))
        pulled = centre @ self.products
        length = np.sqrt((pulled * centre).sum(axis=1).clip(0))
        moved = coefficients.radius @ lengths
        rounded = np.sqrt(self.n) * (coefficients.magnitude @ self.rounding)
        # (−log(1 − u) − u) / u² rises with u, and no value exceeds the root of all their squares.
        largest = length + moved + rounded
        top = np.minimum(possible.high, largest).clip(1e-4)
        curvature = (-np.log1p(-top) - top) / top**2
        slopes = self.totals + 2 * curvature[:, None] * pulled
        level = curvature * (moved**2 + rounded * (2 * largest - rounded) - length**2)
        # Each tilted scale is at least |Y| / (1 + max |Y|).
        widest = np.minimum(largest, possible.magnitude)
        least = (length - moved - rounded).clip(0) / (1 + widest)
        factor = _log_factor(least**2, widest / (1 + widest), possible.high)
        return Tangent(level + factor, slopes)


VectorSample = VectorDraws | VectorMoments


def _log_factor(squares: Floats, largest: Floats, most: Floats) -> Floats:
    """What Chernoff's bound leaves out, with the term for the range's end."""
    end = most / (1 - most)
    [area] = overshoot(squares[None], largest[None] + 1e-100, end[None])
    return np.asarray(np.minimum(np.log((1 + end) * area), 0))
