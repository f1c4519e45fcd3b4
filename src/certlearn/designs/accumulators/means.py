"""Accumulators for a mean, or a quantile, of one value for each draw."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Self

from msgspec import Struct

from certlearn.designs.accumulators.base import Accumulator, Draws, Each, Integers, Series, Sum
from certlearn.designs.accumulators.sketches import Sketch, exact_total
from certlearn.designs.tallies.base import Successes
from certlearn.designs.tallies.values import CELLS, Histogram, Values
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading
from certlearn.metrics.rows import Floats, Span

# Stored cells for each √n, so that rounding stays a small share of the margin.
_CELLS_PER_ROOT = 2


class OfRowValues(Accumulator[Sum], frozen=True, kw_only=True, eq=False):
    """Reads the values that a metric declares for each row."""

    metric: Metric

    def series(self, reading: Reading) -> Series:
        values = reading.values(self.metric)
        return Series(self.sides(values), values.span, self.metric.is_binary)


class SuccessCounter(OfRowValues[Successes], frozen=True):
    """For values of 0 and 1."""

    def summarise(self, draws: Sequence[Draws]) -> Successes:
        [own] = draws
        least, most = own.floats(0), own.floats(-1)
        return Successes(own.count(least > 0), own.n, own.count(most > least))

    def tally(self, total: Successes) -> Successes:
        return total


class ValueSum(Struct, frozen=True):
    sketch: Sketch
    # Needed only once the sketch has had to round.
    total: Fraction

    @classmethod
    def of(cls, values: Floats, span: Span, room: int | None, counts: Integers | None) -> Self:
        total = Fraction() if room is None else exact_total(values, span)
        return cls(Sketch.of(values, span, room, counts), total)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.sketch + other.sketch, self.total + other.total)

    def histogram(self, *, up: bool) -> Histogram:
        sketch = self.sketch
        if not sketch.shift:
            return Histogram.of(sketch.lows, sketch.counts, up=up)
        cells = max(CELLS, _CELLS_PER_ROOT * math.isqrt(int(sketch.counts.sum())))
        values = sketch.highs if up else sketch.lows
        return Histogram.of(values, sketch.counts, up=up, total=float(self.total), cells=cells)


class ValueAccumulator(OfRowValues[Each[ValueSum]], frozen=True):
    def summarise(self, draws: Sequence[Draws]) -> Each[ValueSum]:
        [own] = draws
        columns = map(own.floats, range(len(own.columns)))
        return Each(tuple(ValueSum.of(c, own.span, self.room, own.counts) for c in columns))

    def tally(self, total: Each[ValueSum]) -> Values:
        least, most = total.parts[0], total.parts[-1]
        below, above = least.histogram(up=False), most.histogram(up=True)
        assert most.sketch.span is not None
        return Values(*most.sketch.span, above, None if below == above else below)
