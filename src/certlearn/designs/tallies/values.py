"""Draws from a known range: their mean and their quantiles."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from certlearn import bounds
from certlearn.bounds.sample_sizes import Outlook, mean_outlook
from certlearn.designs.tallies.base import TOLERANCE, Count, Tally
from certlearn.designs.tallies.measures import Described, Measure, Rate, Tails
from certlearn.errors import InputError
from certlearn.metrics.catalogue import Metric, Side
from certlearn.metrics.records import Record
from certlearn.metrics.terms import ANY_VALUE

# More distinct values than twice this are rounded; see `Histogram.of`.
CELLS = 2048


class Histogram(Record, frozen=True):
    """Ascending values with their counts. `total` is the sum before any rounding."""

    values: tuple[float, ...]
    counts: tuple[Count, ...]
    total: float

    def __post_init__(self) -> None:
        if len(self.values) != len(self.counts):
            raise ValueError("values and counts differ in length")

    @classmethod
    def of(
        cls,
        values: ArrayLike,
        counts: ArrayLike,
        *,
        up: bool,
        total: float | None = None,
        cells: int = CELLS,
    ) -> Self:
        """Count the values, moving each one `up` (or down) to a near neighbour if they are many.

        A bound on a mean rises with every value, so the rounded bound is never on the unsafe side
        of the exact one, however the cells were chosen. A cell spans at most 1/`cells` of the
        values' spread and about that share of the rows; a common value has its own.
        """
        distinct, position = np.unique(np.asarray(values, float), return_inverse=True)
        weights = np.bincount(position, np.asarray(counts, float), len(distinct))
        total = float(distinct @ weights) if total is None else total
        if len(distinct) > 2 * cells:
            share = weights * cells / weights.sum()
            by_value = np.floor((distinct - distinct[0]) / np.ptp(distinct) * cells)
            by_rank = np.floor(np.cumsum(share) - share)
            cut = (np.diff(by_value) > 0) | (np.diff(by_rank) > 0) | (share[1:] >= 1)
            starts = np.flatnonzero(np.r_[True, cut])
            distinct = (np.maximum if up else np.minimum).reduceat(distinct, starts)
            weights = np.add.reduceat(weights, starts)
        return cls(tuple(distinct.tolist()), tuple(weights.astype(np.int64).tolist()), total)

    def is_near(self, other: Self, slack: float) -> bool:
        """Compare rank by rank, since arithmetic that differs in the last digit can break ties."""
        ends = [np.cumsum(side.counts) for side in (self, other)]
        ranks = np.union1d(*ends)
        before, after = (
            np.array(side.values)[np.searchsorted(end, ranks)]
            for side, end in zip((self, other), ends, strict=True)
        )
        totals_agree = abs(self.total - other.total) <= slack * sum(other.counts)
        return totals_agree and bool(np.all(np.abs(before - after) <= slack))

    def merged(self, other: Self, *, up: bool) -> Self:
        values, counts = self.values + other.values, self.counts + other.counts
        return self.of(values, counts, up=up, total=self.total + other.total)


class Values(Tally, frozen=True, tag="values"):
    """Draws from the range `low` to `high`, which was fixed before they were seen.

    `most` holds the most that each draw can be and `least` the least. They differ only through
    rounding and missing values; otherwise `least` is None.
    """

    low: float
    high: float
    most: Histogram
    least: Histogram | None = None

    def __post_init__(self) -> None:
        values = self.most.values + self.side(up=False).values
        if not self.low < self.high or not all(self.low <= v <= self.high for v in values):
            raise ValueError("values lie outside their range")
        if sum(self.side(up=False).counts) != self.n:
            raise ValueError("`least` and `most` count different numbers of draws")
        sides = (self.side(up=False), self.most)
        least, most = (float(np.dot(side.values, side.counts)) for side in sides)
        slack = TOLERANCE * self.n * max(-self.low, self.high)
        if not all(least - slack <= side.total <= most + slack for side in sides):
            raise ValueError("a total does not fit the values")

    @classmethod
    def between(
        cls, least: ArrayLike, most: ArrayLike, counts: ArrayLike, low: float, high: float
    ) -> Self:
        below, above = Histogram.of(least, counts, up=False), Histogram.of(most, counts, up=True)
        return cls(low, high, above, None if below == above else below)

    @property
    def n(self) -> int:
        return sum(self.most.counts)

    def measure(self, metric: Metric) -> Measure:
        if metric.is_share and (self.low, self.high) != (0, 1):
            raise InputError(f"{metric.name} lies between 0 and 1, and its tally does not.")
        if metric.level is not None:
            return Quantile(self, metric.level)
        if metric.power:
            return Described(Mean(self), {"cap": self.high ** (1 / metric.power)})
        return Mean(self)

    def matches(self, other: Tally) -> bool:
        if not isinstance(other, Values):
            return False
        width = self.high - self.low
        if (self.low, self.high) == ANY_VALUE:
            width = max((abs(v) for v in self.most.values if v not in ANY_VALUE), default=0.0)
        slack = TOLERANCE * width
        return (self.low, self.high, self.n) == (other.low, other.high, other.n) and all(
            self.side(up=up).is_near(other.side(up=up), slack) for up in (False, True)
        )

    def side(self, *, up: bool) -> Histogram:
        return self.most if up or self.least is None else self.least

    def scaled(self, *, up: bool) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """One side's values on the scale from 0 to 1, and their counts."""
        side = self.side(up=up)
        values = (np.array(side.values) - self.low) / (self.high - self.low)
        return values, np.array(side.counts, np.int64)

    def __add__(self, other: Self) -> Self:
        if (self.low, self.high) != (other.low, other.high):
            raise ValueError("values from different ranges do not add up")
        below, above = (self.side(up=up).merged(other.side(up=up), up=up) for up in (False, True))
        return type(self)(self.low, self.high, above, None if below == above else below)


class _OfValues(Measure, frozen=True):
    tally: Values

    @property
    def n(self) -> int:
        return self.tally.n

    @property
    def span(self) -> tuple[float, float]:
        return self.tally.low, self.tally.high


class Mean(_OfValues, frozen=True):
    method = "gaffke"
    theorem = "Gaffke's bound on a bounded mean"

    @property
    def tails(self) -> Tails | None:
        if self.n < 2:
            return None
        sides = [self.tally.scaled(up=up) for up in (False, True)]
        binary = all(np.isin(values, (0, 1)).all() for values, _ in sides)
        variance = max(float(np.cov(values, fweights=counts)) for values, counts in sides)
        return Tails(self.n, binary, variance)

    def estimate(self, side: Side) -> float | None:
        return self.tally.side(up=side == "upper").total / self.n if self.n else None

    def bound(self, side: Side, delta: float) -> float:
        low, high = self.span
        values, counts = self.tally.scaled(up=side == "upper")
        limit = bounds.mean_upper if side == "upper" else bounds.mean_lower
        return min(high, low + (high - low) * limit(values, delta, counts=counts))

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        if (gap := self.room(side, limit)) is None:
            return None
        values, counts = self.tally.scaled(up=side == "upper")
        values = values if side == "upper" else 1 - values
        expected = float(values @ counts / self.n)
        variance, third = (float((values - expected) ** k @ counts / self.n) for k in (2, 3))
        limit = expected + gap / (self.tally.high - self.tally.low)
        return mean_outlook(expected, variance, limit, delta, third)


class Quantile(_OfValues, frozen=True):
    method = "order-statistic"
    theorem = "an order statistic, ranked by the exact binomial limit"

    level: float

    def estimate(self, side: Side) -> float | None:
        draws = self.tally.side(up=side == "upper")
        rank = np.searchsorted(np.cumsum(draws.counts), self.level * self.n * (1 - 1e-15))
        return draws.values[rank] if self.n else None

    def bound(self, side: Side, delta: float) -> float:
        draws = self.tally.side(up=side == "upper")
        limit = bounds.quantile_upper if side == "upper" else bounds.quantile_lower
        found = limit(draws.values, self.level, delta, counts=draws.counts)
        return min(max(found, self.tally.low), self.tally.high)

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        draws = self.tally.side(up=side == "upper")
        past = np.greater(draws.values, limit) if side == "upper" else np.less(draws.values, limit)
        counts = int(past @ np.array(draws.counts)), self.n
        allowed = 1 - self.level if side == "upper" else self.level
        return Rate(counts, counts, self.n).outlook("upper", allowed, delta)
