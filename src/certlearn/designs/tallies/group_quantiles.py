"""Quantiles of rows that come in groups, from each group's share of rows on one side of a cut."""

import math
from bisect import bisect_left

from certlearn import bounds
from certlearn.designs.tallies.base import Count, Tally
from certlearn.designs.tallies.measures import Measure
from certlearn.designs.tallies.values import Histogram
from certlearn.metrics.catalogue import Metric, Side
from certlearn.metrics.records import Record


class QuantileCut(Record, frozen=True):
    value: float
    # Each group's share of rows that are not past the value, rounded down.
    shares: Histogram


class QuantileCuts(Record, frozen=True):
    """The sample's quantile, and values from there outward that could be its limit on one side."""

    level: float
    side: Side
    estimate: float | None
    cuts: tuple[QuantileCut, ...]


class GroupQuantiles(Tally, frozen=True, tag="group quantiles"):
    low: float
    high: float
    n: Count
    quantiles: tuple[QuantileCuts, ...]

    def __post_init__(self) -> None:
        for cut in (cut for quantile in self.quantiles for cut in quantile.cuts):
            if sum(cut.shares.counts) != self.n or not self.low <= cut.value <= self.high:
                raise ValueError("a cut does not fit the groups or the range")

    def measure(self, metric: Metric) -> Measure | None:
        sides = {found.side: found for found in self.quantiles if found.level == metric.level}
        return GroupQuantile(self, sides) if sides else None


class GroupQuantile(Measure, frozen=True):
    method = "group-shares"
    theorem = "Gaffke's bound on the groups' shares of rows that do not pass the limit"

    tally: GroupQuantiles
    sides: dict[Side, QuantileCuts]

    @property
    def n(self) -> int:
        return self.tally.n

    @property
    def span(self) -> tuple[float, float]:
        return self.tally.low, self.tally.high

    def estimate(self, side: Side) -> float | None:
        return self.sides[side].estimate

    def bound(self, side: Side, delta: float) -> float:
        found = self.sides[side]
        needed = found.level if side == "upper" else math.nextafter(1 - found.level, 1)

        def is_limit(cut: QuantileCut) -> bool:
            return bounds.mean_lower(cut.shares.values, delta, counts=cut.shares.counts) > needed

        # Bisection ends on a cut that passed, or past the last.
        at = bisect_left(found.cuts, True, key=is_limit)
        return found.cuts[at].value if at < len(found.cuts) else self.span[side == "upper"]
