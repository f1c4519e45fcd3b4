"""A measure is one metric of one tally: its estimate, and its bound at any δ."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from certlearn import bounds
from certlearn.abstract import Abstract
from certlearn.bounds.sample_sizes import MarginOutlook, Outlook, RateOutlook
from certlearn.metrics.catalogue import OTHER_SIDE, Metric, Side
from certlearn.metrics.rows import Transform

Parameters = dict[str, float | str | tuple[str, ...]]

# Each method's name in certificates, and in words. Subclasses of Measure fill it.
METHODS: dict[str, str] = {}


class Tails(NamedTuple):
    """What `bounds.winner_lower` may assume of an estimate, on the scale from 0 to 1."""

    draws: int
    binary: bool = False
    variance: float | None = None


class Measure(Abstract, frozen=True):
    """Each method is a subclass, which names itself in `method` and explains it in `theorem`."""

    method: ClassVar[str]
    theorem: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "theorem" in vars(cls):
            METHODS[cls.method] = cls.theorem

    @property
    @abstractmethod
    def n(self) -> int:
        """The number of independent draws that count."""

    @abstractmethod
    def estimate(self, side: Side) -> float | None:
        """The sample's value, with missing values pushed to `side`. None if no draw counts."""

    @abstractmethod
    def bound(self, side: Side, delta: float) -> float:
        """A limit that the true value passes with probability at most `delta`.

        Missing values are filled with whatever moves it outward. It may be the end of the span.
        """

    @property
    def span(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def method_name(self) -> str:
        return self.method

    @property
    def parameters(self) -> Parameters:
        """What, beside its name, defines the metric."""
        return {}

    @property
    def tails(self) -> Tails | None:
        return None

    def event(self, side: Side) -> str | None:
        """A name shared by those of a tally's bounds that can only fail together."""
        return None

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        """The prospect that fresh labels put the bound within `limit`, if the estimate is right."""
        if (gap := self.room(side, limit)) is None:
            return None
        margin = abs(self.bound(side, delta) - (self.estimate(side) or 0))
        return MarginOutlook(self.labels, margin, gap, delta)

    def labels_to_prove(self, side: Side, limit: float, delta: float) -> int | None:
        outlook = self.outlook(side, limit, delta)
        return outlook.labels() if outlook else None

    @property
    def labels(self) -> int:
        """The labels that it took to get the `n` draws that count."""
        return self.n

    def room(self, side: Side, limit: float) -> float | None:
        """How far the estimate is inside `limit`; None if it is not."""
        estimate, (low, high) = self.estimate(side), self.span
        if estimate is None or not low < limit < high:
            return None
        gap = limit - estimate if side == "upper" else estimate - limit
        scale = min(high - low, max(abs(limit), 1))
        return gap if gap > 1e-12 * scale else None


class Derived(Measure, frozen=True):
    """Like `inner`, except where a subclass says otherwise."""

    inner: Measure

    @property
    def n(self) -> int:
        return self.inner.n

    @property
    def labels(self) -> int:
        return self.inner.labels

    @property
    def span(self) -> tuple[float, float]:
        return self.inner.span

    @property
    def method_name(self) -> str:
        return self.inner.method_name

    @property
    def parameters(self) -> Parameters:
        return self.inner.parameters

    @property
    def tails(self) -> Tails | None:
        return self.inner.tails

    def estimate(self, side: Side) -> float | None:
        return self.inner.estimate(side)

    def bound(self, side: Side, delta: float) -> float:
        return self.inner.bound(side, delta)

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        return self.inner.outlook(side, limit, delta)


class Described(Derived, frozen=True):
    terms: Parameters

    @property
    def parameters(self) -> Parameters:
        return self.inner.parameters | self.terms


class Complement(Derived, frozen=True):
    def event(self, side: Side) -> str | None:
        return self.inner.event(OTHER_SIDE[side])

    def estimate(self, side: Side) -> float | None:
        value = self.inner.estimate(OTHER_SIDE[side])
        return None if value is None else round(1 - value, 15)

    def bound(self, side: Side, delta: float) -> float:
        return math.nextafter(1 - self.inner.bound(OTHER_SIDE[side], delta), side == "upper")

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        return self.inner.outlook(OTHER_SIDE[side], 1 - limit, delta)


class Transformed(Derived, frozen=True):
    """A rising function of the inner rate, as F1 is of the Jaccard index."""

    transform: Transform

    def estimate(self, side: Side) -> float | None:
        value = self.inner.estimate(side)
        return None if value is None else self.transform.forward(value)

    def bound(self, side: Side, delta: float) -> float:
        value = self.transform.forward(self.inner.bound(side, delta))
        return math.nextafter(value, side == "upper")

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        return self.inner.outlook(side, self.transform.inverse(limit), delta)


def transformed(rate: Measure, metric: Metric) -> Measure:
    """From the rate that is tallied to the metric, where the two differ."""
    return Transformed(rate, metric.transform) if metric.transform else rate


class Rate(Measure, frozen=True):
    """A binomial rate. `least` and `most` are (successes, trials) with missing values pushed."""

    method = "clopper-pearson"
    theorem = "exact binomial limit (Clopper and Pearson)"

    least: tuple[int, int]
    most: tuple[int, int]
    rows: int
    # Whether the trials are the same rows for every candidate, as they are not for precision.
    fixed_trials: bool = True

    def counts(self, side: Side) -> tuple[int, int]:
        return self.most if side == "upper" else self.least

    @property
    def n(self) -> int:
        return min(self.least[1], self.most[1])

    @property
    def labels(self) -> int:
        return self.rows

    @property
    def tails(self) -> Tails | None:
        return Tails(self.n, binary=True) if self.fixed_trials else None

    def estimate(self, side: Side) -> float | None:
        k, n = self.counts(side)
        return k / n if n else None

    def bound(self, side: Side, delta: float) -> float:
        limit = bounds.binomial_upper if side == "upper" else bounds.binomial_lower
        return limit(*self.counts(side), delta)

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        if self.room(side, limit) is None:
            return None
        k, n = self.counts(side)
        expected, limit = (k / n, limit) if side == "upper" else ((n - k) / n, 1 - limit)
        return RateOutlook(expected, limit, delta, share=n / self.rows)


class Average(Measure, frozen=True):
    """The average of measures that may depend on each other. One with no draws is at its worst."""

    method = "union"
    theorem = "the average of one limit for each class, with δ divided among them"

    parts: Sequence[Measure]
    draws: int

    @property
    def n(self) -> int:
        return self.draws

    def estimate(self, side: Side) -> float | None:
        values = [part.estimate(side) for part in self.parts]
        if all(value is None for value in values):
            return None
        return math.fsum(side == "upper" if v is None else v for v in values) / len(values)

    def bound(self, side: Side, delta: float) -> float:
        share = delta / len(self.parts)
        return math.fsum(part.bound(side, share) for part in self.parts) / len(self.parts)
