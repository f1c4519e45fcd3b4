"""Accumulators for draws that have weights, or come from strata of known shares."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from certlearn.designs.accumulators.base import Accumulator, Column, Draws, Integers, Series
from certlearn.designs.accumulators.pairs import draw_values
from certlearn.designs.tallies.mixtures import Mixture, StratumShare, WeightedDraws, distinct_draws
from certlearn.designs.tallies.weighted import (
    JointDraws,
    WeightedPairs,
    WeightedRates,
    WeightedValues,
)
from certlearn.errors import InputError
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading, rows_by_code
from certlearn.metrics.rows import Floats, Outcome, Side, Span
from certlearn.tables.labels import Codes


class Weighting(NamedTuple):
    """How one candidate's rows were drawn."""

    strata: tuple[StratumShare, ...]
    # Each row's position among the strata, and its weight from 0 to 1 unless all weigh 1.
    codes: Codes
    weights: Floats | None = None
    # Where the strata are the labels, the predictions or the slices: that of each stratum.
    labels: tuple[int, ...] | None = None
    predictions: tuple[int, ...] | None = None
    slices: tuple[str, ...] | None = None
    # On a sheet: a class, and whether each stratum's rows are predicted as it. None if some are.
    flagged: tuple[int, tuple[bool | None, ...]] | None = None

    def may_be(self, outcomes: Sequence[Outcome], stratum: int, at: int) -> bool:
        """Whether any row of a stratum could have one of these outcomes for the class `at`."""
        return any(
            (self.labels is None or (self.labels[stratum] == at) == labelled)
            and (self.predictions is None or (self.predictions[stratum] == at) == predicted)
            and self._may_predict(stratum, at, predicted=predicted)
            for labelled, predicted in outcomes
        )

    def _may_predict(self, stratum: int, at: int, *, predicted: bool) -> bool:
        if self.flagged is None or (is_flagged := self.flagged[1][stratum]) is None:
            return True
        if at == self.flagged[0]:
            return predicted == is_flagged
        return not (predicted and is_flagged)


class StrataLayout(NamedTuple):
    """The strata that bear on a measure, and their positions among all."""

    strata: tuple[StratumShare, ...]
    positions: list[int]
    is_ratio: bool
    # For a rate, whether the rows of each stratum have just two possible outcomes.
    is_split: bool
    # Whether the measure is of a slice that has strata of its own.
    is_own_slice: bool


class _Weighed(NamedTuple):
    """Each draw's stratum and count, and for each series its values and their weights."""

    codes: Codes
    counts: Integers
    values: list[Floats]
    weights: list[Floats]
    span: Span


class HeldDraws(Struct, frozen=True):
    """Each candidate's draws. The strata's sizes are the whole table's, so it is one batch."""

    candidates: Sequence[_Weighed]

    def __add__(self, other: "HeldDraws") -> NoReturn:
        raise NotImplementedError


class WeighingAccumulator(Accumulator[HeldDraws], frozen=True, kw_only=True, eq=False):
    reads_rows = True

    metric: Metric
    # Of the first candidate, and how to find any candidate's.
    weighting: Weighting
    weighting_of: Callable[[Reading], Weighting]
    # On a sheet, it checks and completes the strata that bear on a measure.
    on_sheet: Callable[[StrataLayout], tuple[StratumShare, ...]] | None = None

    def weighed(self, reading: Reading, values: Sequence[Column], span: Span) -> Series:
        """The strata, the rows' weights and then the values, of which NaN does not count."""
        own = self.weighting_of(reading)
        weights = np.ones(len(own.codes)) if own.weights is None else own.weights
        return Series([own.codes, weights, *values], span)

    def summarise(self, draws: Sequence[Draws]) -> HeldDraws:
        return HeldDraws([_per_draw(own) for own in draws])

    def layout(self, at: int | None = None) -> StrataLayout:
        """For a mean, or for the rate of the class `at`."""
        weighting, rate = self.weighting, self.metric.rate
        strata = dict(enumerate(weighting.strata))
        is_ratio = weighting.weights is not None
        if self.slice is not None and weighting.slices:
            strata = {
                h: s for h, s in strata.items() if weighting.slices[h] == self.slice
            } or strata
        is_own_slice = self.slice in (weighting.slices or ())
        if self.slice is not None and not is_own_slice:
            is_ratio = True
        is_split = False
        if rate is not None and at is not None:
            strata = {
                h: s for h, s in strata.items() if weighting.may_be(rate.counted, h, at)
            } or strata
            others = [o for o in _OUTCOMES if o not in rate.counted]
            possible = (sum(weighting.may_be([o], h, at) for o in _OUTCOMES) for h in strata)
            is_split = not is_ratio and max(possible) <= 2
            is_ratio = is_ratio or any(weighting.may_be(others, h, at) for h in strata)
            for h, stratum in strata.items() if len(self.candidates) == 1 else ():
                succeeds, fails = (
                    weighting.may_be(o, h, at) for o in (rate.successes, rate.failures)
                )
                strata[h] = replace(stratum, may_succeed=succeeds, may_fail=fails)
        total = sum(stratum.share for stratum in strata.values())
        scaled = tuple(replace(s, share=min(s.share / total, 1.0)) for s in strata.values())
        found = StrataLayout(scaled, list(strata), is_ratio, is_split, is_own_slice)
        return found._replace(strata=self.on_sheet(found)) if self.on_sheet else found

    def rows_of(self, layout: StrataLayout, draws: _Weighed) -> list[Codes]:
        rows = rows_by_code(draws.codes, len(self.weighting.strata))
        return [rows[at] for at in layout.positions]

    def mixture(self, layout: StrataLayout, draws: _Weighed, least: int, most: int) -> Mixture:
        """From two of the series, by their positions."""
        draws_of = WeightedDraws.of if self.weighting.weights is None else WeightedDraws.compact
        below, above = (
            tuple(
                draws_of(draws.values[at][r], draws.weights[at][r], draws.counts[r], up=up)
                for r in self.rows_of(layout, draws)
            )
            for at, up in ((least, False), (most, True))
        )
        return Mixture(layout.strata, layout.is_ratio, above, None if below == above else below)


_OUTCOMES = [
    Outcome(labelled, predicted) for labelled in (False, True) for predicted in (False, True)
]


def _per_draw(draws: Draws) -> _Weighed:
    """A group weighs the mean of its rows' weights, and has their weighted mean as its value."""
    codes, series = draws.codes(0), [draws.floats(at) for at in range(2, len(draws.columns))]
    weights = [np.where(np.isnan(column), 0, draws.floats(1)) for column in series]
    values = [np.nan_to_num(column, nan=draws.span[0]) for column in series]
    counts = np.ones(len(codes), np.int64) if draws.counts is None else draws.counts
    if (rows := draws.rows) is not None:
        codes, counts = np.rint(rows.per_draw(codes)).astype(np.intp), rows.draw_counts
        totals = [rows.per_draw(v * w) for v, w in zip(values, weights, strict=True)]
        weights = [np.minimum(rows.per_draw(w), 1) for w in weights]
        means = (t / np.where(w > 0, w, 1) for t, w in zip(totals, weights, strict=True))
        values = [np.clip(column, *draws.span) for column in means]
    return _Weighed(codes, counts, values, weights, draws.span)


class WeightedValueAccumulator(WeighingAccumulator, frozen=True):
    def series(self, reading: Reading) -> Series:
        values = reading.values(self.metric)
        return self.weighed(reading, self.sides(values), values.span)

    def tally(self, total: HeldDraws) -> WeightedValues:
        [draws] = total.candidates
        return WeightedValues(*draws.span, self.mixture(self.layout(), draws, 0, -1))


class WeightedRateAccumulator(WeighingAccumulator, frozen=True, kw_only=True, eq=False):
    classes: tuple[str, ...]
    positive: int | None
    covered: tuple[int, ...]
    tallied: Sequence[int]

    def series(self, reading: Reading) -> Series:
        sides: list[Side] = ["lower", "upper"]
        found = (reading.outcomes(self.metric, at, side) for at in self.tallied for side in sides)
        values = [np.where(counts, succeeds, np.nan) for succeeds, counts in found]
        return self.weighed(reading, values, (0.0, 1.0))

    def tally(self, total: HeldDraws) -> WeightedRates:
        [draws] = total.candidates
        rates = tuple(
            (at, self.mixture(self.layout(at), draws, 2 * place, 2 * place + 1))
            for place, at in enumerate(self.tallied)
        )
        return WeightedRates(self.classes, self.positive, self.covered, rates)


class WeightedPairAccumulator(WeighingAccumulator, frozen=True, kw_only=True, eq=False):
    """The metric is a difference."""

    names: Sequence[str]
    # For a rate, its class.
    at: int | None

    @property
    def compares(self) -> bool:
        return True

    def series(self, reading: Reading) -> Series:
        values = draw_values(reading, self.metric)
        sides = self.sides(values)
        if self.metric.is_complement:
            sides = [1 - np.asarray(column, float) for column in reversed(sides)]
        return self.weighed(reading, sides, values.span)

    def tally(self, total: HeldDraws) -> WeightedPairs:
        first, *others = total.candidates
        for other in others:
            is_same = np.allclose(first.weights[0], other.weights[0], rtol=1e-6, atol=0)
            if not (is_same and np.array_equal(first.codes, other.codes)):
                raise InputError("The candidates disagree on an item's stratum, weight or label.")
        size, layout = len(self.names), self.layout(self.at)
        sides = (-1, 0) if self.has_gaps else (-1,)
        series = [own.values[side] for side in sides for own in total.candidates]
        draws = []
        for rows in self.rows_of(layout, first):
            columns = [column[rows] for column in (first.weights[0], *series)]
            (weights, *values), counts = distinct_draws(columns, first.counts[rows])
            most, least = tuple(values[:size]), tuple(values[size:])
            draws.append(JointDraws(weights, counts, most, least or None))
        name, strata = self.metric.own_name, layout.strata
        return WeightedPairs(
            name, tuple(self.names), *first.span, strata, layout.is_ratio, tuple(draws)
        )
