"""Precision, recall and the like, where rows come in groups."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from certlearn import bounds
from certlearn.designs.tallies.base import Count, Tally
from certlearn.designs.tallies.confusion import class_measure
from certlearn.designs.tallies.measures import Average, Measure, transformed
from certlearn.errors import InputError
from certlearn.metrics.catalogue import Metric, Side
from certlearn.metrics.records import Record


class Shares(Record, frozen=True):
    """`counts[i]` groups have these shares of their rows succeed (`parts`) and count (`wholes`)."""

    parts: tuple[float, ...]
    wholes: tuple[float, ...]
    counts: tuple[Count, ...]

    def __post_init__(self) -> None:
        if not len(self.parts) == len(self.wholes) == len(self.counts):
            raise ValueError("shares and counts differ in length")

    @classmethod
    def of(cls, parts: NDArray[np.float64], wholes: NDArray[np.float64]) -> Self:
        """From each group's shares. A group with no row that counts is left out."""
        parts, wholes = parts[wholes > 0], wholes[wholes > 0]
        order = np.lexsort((wholes, parts))
        parts, wholes = parts[order], wholes[order]
        is_new = (np.diff(parts, prepend=-1) != 0) | (np.diff(wholes, prepend=-1) != 0)
        counts = np.diff(np.flatnonzero(is_new), append=len(parts))
        return cls(
            tuple(parts[is_new].tolist()), tuple(wholes[is_new].tolist()), tuple(counts.tolist())
        )


class ClassShares(Record, frozen=True):
    """One class's shares, with missing values pushed up (`most`) and, if that differs, down."""

    position: Count
    most: Shares
    least: Shares | None = None


class Ratios(Tally, frozen=True, tag="ratios"):
    """One rate of some of the `classes`; an average is over those `covered`."""

    groups: Count
    classes: tuple[str, ...]
    positive: Count | None
    covered: tuple[Count, ...]
    shares: tuple[ClassShares, ...]

    def __post_init__(self) -> None:
        if max((self.positive or 0, *self.covered)) >= len(self.classes):
            raise ValueError("a class is not listed")

    @property
    def n(self) -> int:
        return self.groups

    def class_names(self, metric: Metric) -> tuple[str, ...]:
        return tuple(self.classes[at] for at in self.covered)

    def measure(self, metric: Metric) -> Measure | None:
        tallied = {shares.position: Ratio(shares, self.groups) for shares in self.shares}
        if metric.over == "macro" and not tallied.keys() >= set(self.covered):
            return None

        def one(at: int) -> Measure:
            if at not in tallied:
                raise InputError(f"The class {self.classes[at]!r} was not tallied.")
            return transformed(tallied[at], metric)

        def average() -> Measure:
            return Average([one(at) for at in self.covered], self.groups)

        names = self.class_names(metric)
        return class_measure(metric, self.classes, self.positive, one, average, names)


class Ratio(Measure, frozen=True):
    method = "gaffke-ratio"
    theorem = "Gaffke's bound on a ratio of two means over groups"

    shares: ClassShares
    groups: int

    def _side(self, side: Side) -> Shares:
        return self.shares.most if side == "upper" else self.shares.least or self.shares.most

    @property
    def n(self) -> int:
        return min(sum(self._side("lower").counts), sum(self._side("upper").counts))

    @property
    def labels(self) -> int:
        return self.groups

    def estimate(self, side: Side) -> float | None:
        shares = self._side(side)
        whole = np.dot(shares.wholes, shares.counts)
        return float(np.dot(shares.parts, shares.counts) / whole) if whole else None

    def bound(self, side: Side, delta: float) -> float:
        shares = self._side(side)
        limit = bounds.ratio_upper if side == "upper" else bounds.ratio_lower
        return limit(shares.parts, shares.wholes, delta, counts=shares.counts)
