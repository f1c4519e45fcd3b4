"""The accumulator for a ratio of sums: of one candidate, or of several on the same draws."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from certlearn.designs.accumulators.base import Accumulator, Draws, Integers, Series
from certlearn.designs.tallies.sums import DistinctDraws, RatioSums, products_of
from certlearn.errors import InputError
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading, numbers_for
from certlearn.metrics.rows import Floats, Span
from certlearn.metrics.terms import ANY_VALUE

# Up to this many values are stored one by one. Past it, two moments bound Gaffke's limit.
MOST_STORED = 60_000


class _MergedDraws(NamedTuple):
    series: Floats
    counts: Integers


def _distinct(series: Floats, counts: Integers) -> _MergedDraws | None:
    """Equal draws together, in sorted order. None if they are too many."""
    order = np.lexsort(series)
    series = series[:, order]
    starts = np.flatnonzero(np.diff(series, prepend=np.nan).any(axis=0))
    if len(starts) * len(series) > MOST_STORED:
        return None
    return _MergedDraws(series[:, starts], np.add.reduceat(counts[order], starts))


class _Products(Struct, frozen=True):
    products: Floats
    largest_denominator: float
    draws: _MergedDraws | None

    def __add__(self, other: Self) -> Self:
        draws = None
        if self.draws is not None and other.draws is not None:
            series = np.hstack([self.draws.series, other.draws.series])
            draws = _distinct(series, np.append(self.draws.counts, other.draws.counts))
        largest = max(self.largest_denominator, other.largest_denominator)
        return type(self)(self.products + other.products, largest, draws)


class SumAccumulator(Accumulator[_Products], frozen=True, kw_only=True, eq=False):
    metric: Metric
    names: Sequence[str]
    numerator: Span
    denominator: Span

    @classmethod
    def serving(
        cls, candidates: tuple[int, ...], known: Sequence[Reading], metric: Metric, has_gaps: bool
    ) -> Self:
        terms = known[0].terms
        return cls(
            candidates=candidates,
            quantity=metric.family,
            has_gaps=has_gaps,
            metric=metric,
            names=[reading.observed.candidate for reading in known],
            numerator=terms.range,
            denominator=terms.per_range or (0.0, ANY_VALUE[1]),
        )

    @property
    def compares(self) -> bool:
        return self.metric.is_difference

    @property
    def n_sketches(self) -> int:
        return 0

    @property
    def n_columns(self) -> int:
        return super().n_columns + len(self.candidates)

    def series(self, reading: Reading) -> Series:
        denominators = numbers_for(self.metric.name, reading.observed.denominators, "--per COL")
        if np.isnan(denominators).any():
            raise InputError(f"{self.metric.own_name} needs every candidate to have every item.")
        return Series([denominators, *self.sides(reading.values(self.metric))], ANY_VALUE)

    def summarise(self, draws: Sequence[Draws]) -> _Products:
        first, sides = draws[0], (-1, 1) if self.has_gaps else (-1,)
        if not all(np.allclose(first.floats(0), own.floats(0), 1e-12, 0) for own in draws):
            raise InputError("The candidates disagree on the denominators in a slice.")
        # A group's mean may round past the end of the range.
        numerators = [own.floats(side).clip(*self.numerator) for side in sides for own in draws]
        series = np.array([first.floats(0), *numerators])
        counts = np.ones(first.n, np.int64) if first.counts is None else first.counts
        products = products_of(series, counts.astype(float))
        return _Products(products, float(series[0].max(initial=0)), _distinct(series, counts))

    def tally(self, total: _Products) -> RatioSums:
        products, draws = total.products, None
        if total.draws is not None:
            series, counts = total.draws
            products = products_of(series, counts.astype(float))
            draws = DistinctDraws(tuple(map(tuple, series.tolist())), tuple(counts.tolist()))
        return RatioSums(
            self.metric.own_name,
            tuple(self.names),
            self.numerator,
            self.denominator,
            total.largest_denominator,
            tuple(map(tuple, products.tolist())),
            draws,
        )


def share_denominators(known: Sequence[Reading]) -> bool:
    """Whether the candidates' ratios can be compared draw by draw."""
    first, *others = (reading.observed for reading in known)
    # The candidates of a streamed table have one column of denominators, which is not held.
    return first.denominators is None or all(
        other.denominators is not None
        and np.allclose(
            first.per_draw(first.denominators), other.per_draw(other.denominators), 1e-12, 0
        )
        for other in others
    )
