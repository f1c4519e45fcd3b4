"""The accumulator for the differences between candidates on the same draws."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct

from certlearn.designs.accumulators.base import Accumulator, Draws, Integers, Series
from certlearn.designs.accumulators.sketches import Moments
from certlearn.designs.tallies.pairs import MOST_VALUES, Pairs
from certlearn.errors import InputError
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading
from certlearn.metrics.rows import Floats, PerRow, Span


def draw_values(reading: Reading, metric: Metric) -> PerRow:
    """Each row's value in a mean, or in one class's ratio. NaN is a row that does not count."""
    if metric.rate is None:
        return reading.values(metric)
    if metric.is_difference and (reading.classes.truth < 0).any():
        raise InputError(f"Comparing {metric.own_name} needs every label. Fill in those missing.")
    sides = []
    for side in ("lower", "upper"):
        succeeds, counts = reading.outcomes(metric, reading.class_of(metric), side)
        sides.append(np.where(counts, succeeds, np.nan))
    return PerRow(sides[0], sides[1], (0.0, 1.0))


class _PairSums(Struct, frozen=True):
    """The series are each candidate's most and then, if they may differ, each one's least."""

    span: Span
    # The draws themselves, while there is room for them.
    series: Sequence[Floats] | None
    counts: Integers | None
    # None for a table that is held, which is one batch.
    moments: Moments | None = None
    most_draws: int = 0

    def __add__(self, other: Self) -> Self:
        assert self.moments is not None
        assert other.moments is not None
        series, moments = None, self.moments + other.moments
        if self.series is not None and other.series is not None and moments.n <= self.most_draws:
            series = list(np.hstack([self.series, other.series]))
        return type(self)(self.span, series, None, moments, self.most_draws)


class PairAccumulator(Accumulator[_PairSums], frozen=True, kw_only=True, eq=False):
    # A difference.
    metric: Metric
    names: Sequence[str]

    @property
    def compares(self) -> bool:
        return True

    @property
    def n_sketches(self) -> int:
        return 0

    def series(self, reading: Reading) -> Series:
        values = draw_values(reading, self.metric)
        return Series(self.sides(values), values.span, self.metric.is_binary)

    def summarise(self, draws: Sequence[Draws]) -> _PairSums:
        least, most = ([own.floats(side) for own in draws] for side in (0, -1))
        if self.metric.is_complement:
            least, most = most, least
        series, counts, span = most, draws[0].counts, draws[0].span
        if self.has_gaps:
            series = most + least
        if self.metric.rate is not None:
            counted = ~np.isnan(series[0])
            if any((np.isnan(row) == counted).any() for row in series[1:]):
                raise InputError("The candidates disagree on which items belong to a label.")
            series, counts = [row[counted] for row in series], draws[0].counts_of(counted)
        if self.metric.is_complement:
            series = [1 - row for row in series]
        if self.room is None:
            return _PairSums(span, series, counts)
        most_draws = MOST_VALUES // len(self.names)
        kept = series if len(series[0]) <= most_draws else None
        return _PairSums(span, kept, None, Moments.of(series, span), most_draws)

    def tally(self, total: _PairSums) -> Pairs:
        name, size, span = self.metric.own_name, len(self.names), total.span
        if (series := total.series) is not None:
            if self.room is not None:
                # Sorted, so that the order of the batches leaves no trace in the last digits.
                series = list(np.array(series)[:, np.lexsort(series)])
            counts = np.ones(len(series[0]), np.int64) if total.counts is None else total.counts
            return Pairs.of(name, self.names, series[-size:], series[:size], counts, span)
        moments = total.moments
        assert moments is not None
        totals = tuple(map(float, moments.totals))
        squares = tuple(map(tuple, moments.squares()[:size, -size:].tolist()))
        return Pairs(
            metric=name,
            candidates=tuple(self.names),
            low=span[0],
            high=span[1],
            n=moments.n,
            binary=moments.binary,
            most=totals[:size],
            least=totals[-size:],
            squares=squares,
            draws=None,
        )
