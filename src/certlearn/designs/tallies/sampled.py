"""Rows that were drawn from a pool, stratum by stratum, without replacement."""

import math

import numpy as np

from certlearn.bounds.binomial import binomial_upper
from certlearn.bounds.judged import post_stratified_upper
from certlearn.bounds.sample_sizes import MarginOutlook, Outlook
from certlearn.bounds.strata import MOST_DRAWN, is_enumerable, stratified_upper
from certlearn.designs.tallies.base import Count, Tally
from certlearn.designs.tallies.measures import Measure
from certlearn.designs.tallies.pools import About, sheet_assumptions, sheet_proviso, sheet_scope
from certlearn.metrics.catalogue import Metric, Side
from certlearn.metrics.records import Unit

_TWO_VALUED = "Every score or loss is 0 or 1, as on the sheet: none between is possible."


class Sampled(Tally, frozen=True, tag="sampled", omit_defaults=True):
    """Of each stratum's `sizes` rows, `drawn` were labelled: `ones` are 1, `missing` unknown."""

    about: About
    sizes: tuple[Count, ...]
    drawn: tuple[Count, ...]
    ones: tuple[Count, ...]
    missing: tuple[Count, ...]
    # For a slice, how many of the rows drawn lie in it. `ones` and `missing` are among those.
    in_slice: tuple[Count, ...] | None = None
    # Whether the step to future data adds its error in squares, and not in full.
    in_squares: bool = False
    # Whether the values are scores or losses, which were taken for 0/1 ones since all are 0 or 1.
    are_given: bool = False

    def __post_init__(self) -> None:
        strata = zip(self.ones, self.missing, self.counted, self.drawn, self.sizes, strict=True)
        fits = all(k + gaps <= m <= n <= size and n > 0 for k, gaps, m, n, size in strata)
        if not (fits and self.drawn and is_enumerable(self.drawn)):
            raise ValueError("the counts do not fit the strata")
        if self.in_squares and 2 * sum(self.drawn) > sum(self.sizes):
            raise ValueError("too much of the pool was drawn")

    @property
    def counted(self) -> tuple[int, ...]:
        return self.drawn if self.in_slice is None else self.in_slice

    @property
    def n(self) -> int:
        return sum(self.counted)

    @property
    def scope(self) -> str:
        return sheet_scope(self.about, sum(self.sizes))

    def measure(self, metric: Metric) -> Measure | None:
        is_given = metric.combination == "mean" and metric.quantity in ("score", "loss")
        if not (metric.counts_mistakes or is_given):
            return None
        if self.in_slice is not None:
            return PoolSliceRate(self)
        return FutureRate(self) if self.in_squares else PoolRate(self)

    def assumptions(self, unit: Unit) -> tuple[str, ...]:
        return (*sheet_assumptions(self.about), *([_TWO_VALUED] if self.are_given else []))

    def proviso(self, unit: Unit) -> str:
        return sheet_proviso(self.about, super().proviso(unit))


class PoolRate(Measure, frozen=True):
    method = "stratified"
    theorem = "a joint exact limit on the strata's hypergeometric counts (Buehler)"

    tally: Sampled

    @property
    def n(self) -> int:
        return self.tally.n

    def _toward(self, side: Side) -> list[int]:
        """In each stratum, the rows that may lie at `side`."""
        strata = zip(self.tally.ones, self.tally.missing, self.tally.counted, strict=True)
        return [k + gaps if side == "upper" else n - k for k, gaps, n in strata]

    def estimate(self, side: Side) -> float | None:
        strata = zip(self._toward(side), self.tally.drawn, self.tally.sizes, strict=True)
        total = math.fsum((k if side == "upper" else n - k) * size / n for k, n, size in strata)
        return total / sum(self.tally.sizes)

    def bound(self, side: Side, delta: float) -> float:
        tally, pool = self.tally, sum(self.tally.sizes)
        step = self._step_to_future(delta)
        most = stratified_upper(self._toward(side), tally.drawn, tally.sizes, delta - step)
        limit = binomial_upper(most, pool, step) if step else most / pool
        return math.nextafter(limit, 1) if side == "upper" else math.nextafter(1 - limit, 0)

    def _step_to_future(self, delta: float) -> float:
        """The part of δ for the step to future data: the larger the pool, the less."""
        if self.tally.about == "pool":
            return 0.0
        return min(math.sqrt(sum(self.tally.drawn) / sum(self.tally.sizes)), 0.5) * delta

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        found, pool = super().outlook(side, limit, delta), sum(self.tally.sizes)
        if not isinstance(found, MarginOutlook) or self.n == pool:
            return None
        if self.tally.about == "pool":
            found = _Exhausting(found, pool)
        return found if found.labels() <= min(pool, MOST_DRAWN) else None


class FutureRate(PoolRate, frozen=True):
    method = "stratified-future"
    theorem = "a joint test of the strata's hypergeometric counts and the pool's binomial total"

    def bound(self, side: Side, delta: float) -> float:
        limit = post_stratified_upper(self._toward(side), self.tally.drawn, self.tally.sizes, delta)
        return math.nextafter(limit, 1) if side == "upper" else math.nextafter(1 - limit, 0)


class PoolSliceRate(PoolRate, frozen=True):
    """The sheet does not say how large a slice of the pool is, so its rate is a ratio of counts."""

    method = "stratified-ratio"
    theorem = "joint exact limits on two counts in the pool, with half of δ each"

    def estimate(self, side: Side) -> float | None:
        weights = np.divide(self.tally.sizes, self.tally.drawn)
        if not (size := weights @ self.tally.counted):
            return None
        share = float(weights @ self._toward(side) / size)
        return share if side == "upper" else 1 - share

    def bound(self, side: Side, delta: float) -> float:
        tally, toward, step = self.tally, self._toward(side), self._step_to_future(delta)
        # All rows but those of the slice that lie away from `side`.
        others = [n - m + k for n, m, k in zip(tally.drawn, tally.counted, toward, strict=True)]
        most, most_others = (
            stratified_upper(counts, tally.drawn, tally.sizes, (delta - step) / 2)
            for counts in (toward, others)
        )
        size = most + sum(tally.sizes) - most_others
        if most == size:
            return 1.0 if side == "upper" else 0.0
        limit = binomial_upper(most, size, step) if step else most / size
        return math.nextafter(limit, 1) if side == "upper" else math.nextafter(1 - limit, 0)

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        return None


class _Exhausting(Outlook, frozen=True):
    """The margin shrinks to nothing as the labels near the size of the pool."""

    endless: MarginOutlook
    pool: int

    def power(self, n: int) -> float:
        unseen = self.pool - self.endless.n
        return self.endless.power(n * unseen // (self.pool - n)) if n < self.pool else 1.0
