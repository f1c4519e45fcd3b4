"""The accumulator for a smooth function of means, of one candidate or of several side by side."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import numpy as np
from msgspec import Struct

from certlearn.designs.accumulators.base import Accumulator, Column, Draws, Integers, Series
from certlearn.designs.accumulators.sketches import Moments
from certlearn.designs.tallies.vectors import Matrix, Vectors
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading
from certlearn.metrics.rows import UNIT_SPAN, Floats
from certlearn.metrics.smooth import (
    MOST_SMOOTH_CLASSES,
    SmoothForm,
    VectorLayout,
    require_few_classes,
    smooth_form,
)

# Past this many distinct draws, or values in them, only their products are kept.
_MOST_DRAWS, _MOST_VALUES = 4096, 100_000
# Each pair of candidates takes a search of its own, and each pair of places a product.
_MOST_COMPARED, _MOST_PLACES = 25, 700


class _Distinct(Struct, frozen=True):
    """Distinct vectors, one in each row, in ascending order."""

    vectors: Floats
    counts: Integers

    @classmethod
    def of(cls, columns: Sequence[Column], counts: Integers | None) -> Self | None:
        """None if they are too many."""
        most = min(_MOST_DRAWS, _MOST_VALUES // len(columns))
        keys, size = np.zeros(len(columns[0]), np.int64), 1
        for column in columns:
            if column.dtype == bool:
                keys, size = 2 * keys + column.astype(np.int64), 2 * size
            elif len(levels := np.unique(column)) > most:
                return None
            else:
                keys, size = len(levels) * keys + levels.searchsorted(column), len(levels) * size
            if size > 2**48:
                distinct, keys = np.unique(keys, return_inverse=True)
                size = len(distinct)
        _, firsts, position = np.unique(keys, return_index=True, return_inverse=True)
        if len(firsts) > most:
            return None
        vectors = np.array([column[firsts] for column in columns], float).T
        return cls(vectors, np.bincount(position, counts).astype(np.int64))


class _VectorSums(Struct, frozen=True):
    distinct: _Distinct | None
    # None for a table that is held, if its distinct draws are kept.
    moments: Moments | None

    def __add__(self, other: Self) -> Self:
        assert self.moments is not None
        assert other.moments is not None
        ours, theirs, distinct = self.distinct, other.distinct, None
        if ours is not None and theirs is not None:
            columns = list(np.vstack([ours.vectors, theirs.vectors]).T)
            distinct = _Distinct.of(columns, np.append(ours.counts, theirs.counts))
        return type(self)(distinct, self.moments + other.moments)


class VectorAccumulator(Accumulator[_VectorSums], frozen=True, kw_only=True, eq=False):
    metric: Metric
    form: SmoothForm
    layout: VectorLayout
    # Of the candidates, if they are compared.
    names: tuple[str, ...] = ()
    # Each row's weight from 0 to 1, unless all weigh 1.
    weights_of: Callable[[Reading], Floats | None] | None = None

    @classmethod
    def serving(cls, candidate: int, known: Reading, metric: Metric) -> Self:
        form = smooth_form(metric)
        assert form is not None
        layout = form.layout(metric, [known])
        require_few_classes(metric, layout)
        return cls(
            candidates=(candidate,), quantity=metric.name, metric=metric, form=form, layout=layout
        )

    @classmethod
    def comparing(cls, known: Sequence[Reading], metric: Metric) -> Self | None:
        """None if the metric is not smooth, or if the candidates or the classes are too many."""
        if (form := smooth_form(metric)) is None or len(known) > _MOST_COMPARED:
            return None
        layout = form.layout(metric, known)
        size = len(layout.classes)
        if size > MOST_SMOOTH_CLASSES or 3 * size * len(known) > _MOST_PLACES:
            return None
        return cls(
            candidates=tuple(range(len(known))),
            quantity=metric.family,
            metric=metric,
            form=form,
            layout=layout,
            names=tuple(reading.observed.candidate for reading in known),
        )

    @property
    def compares(self) -> bool:
        return bool(self.names)

    @property
    def n_sketches(self) -> int:
        return 0

    @property
    def n_columns(self) -> int:
        return len(self.candidates) * max(1 + 3 * len(self.layout.classes), 4)

    def series(self, reading: Reading) -> Series:
        columns = self.form.vectors(self.metric, reading, self.layout)
        if self.weights_of and (weights := self.weights_of(reading)) is not None:
            return Series([column * weights for column in columns])
        return Series(columns, is_binary=self.form.is_binary)

    def summarise(self, draws: Sequence[Draws]) -> _VectorSums:
        columns, counts = [column for own in draws for column in own.columns], draws[0].counts
        distinct = _Distinct.of(columns, counts)
        if distinct is not None and self.room is None:
            return _VectorSums(distinct, None)
        series = [np.asarray(c if counts is None else c.repeat(counts), float) for c in columns]
        return _VectorSums(distinct, Moments.of(series, UNIT_SPAN))

    def tally(self, total: _VectorSums) -> Vectors:
        is_weighted = self.weights_of is not None
        vectors_of = partial(
            Vectors, self.metric.name, self.layout, candidates=self.names, is_weighted=is_weighted
        )
        if (distinct := total.distinct) is not None:
            vectors, counts = distinct.vectors, distinct.counts
            totals, n = tuple((counts @ vectors).tolist()), int(counts.sum())
            return vectors_of(n, totals, draws=_matrix(vectors), counts=tuple(counts.tolist()))
        moments = total.moments
        assert moments is not None
        totals, products = tuple(map(float, moments.totals)), _matrix(moments.gram())
        return vectors_of(moments.n, totals, products=products)


def _matrix(values: Floats) -> Matrix:
    return tuple(map(tuple, values.tolist()))
