"""Human scores on a random sample of draws that all have a judge's score."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from certlearn.bounds.judged import post_stratified_upper
from certlearn.bounds.sample_sizes import Outlook, mean_outlook
from certlearn.bounds.strata import is_enumerable, stratified_upper
from certlearn.designs.tallies.base import (
    FIXED_BEFOREHAND,
    HELD_OUT,
    INDEPENDENT,
    LABELS_RIGHT,
    Count,
    Tally,
)
from certlearn.designs.tallies.measures import Derived, Measure
from certlearn.designs.tallies.pools import About
from certlearn.designs.tallies.values import Mean, Values
from certlearn.metrics.catalogue import OTHER_SIDE, Metric, Side
from certlearn.metrics.records import Record, Unit
from certlearn.tables.parallel import one_blas_thread

_TWO_VALUED = "Every human score is at one end of its range, as here: none between is possible."
# In plans, for the labels that the exact limit needs beyond the normal one.
EXACTNESS = 1.08


class JudgeStrata(Record, frozen=True):
    """Of each stratum's `sizes` draws, `drawn` were labelled, and `ones` of those are highest."""

    sizes: tuple[Count, ...]
    drawn: tuple[Count, ...]
    ones: tuple[Count, ...]

    def __post_init__(self) -> None:
        strata = zip(self.ones, self.drawn, self.sizes, strict=True)
        if not (all(k <= n <= size for k, n, size in strata) and is_enumerable(self.drawn)):
            raise ValueError("the counts do not fit the strata")


class JudgeEstimates(Record, frozen=True):
    """How the judge compares with the human scores, on the labelled draws."""

    # The judge's mean less theirs, and the mean distance. None if its scale is another.
    bias: float | None
    distance: float | None
    # None if either never varies.
    correlation: float | None
    # The standard deviation of the judge's scores.
    deviation: float | None


class _Judging(Tally, frozen=True, omit_defaults=True):
    about: About
    # The draws, with a label or without.
    pool: Count

    @property
    def scope(self) -> str:
        return "on the pool (this table's own rows)" if self.about == "pool" else "on new data"

    def assumptions(self, unit: Unit) -> tuple[str, ...]:
        sample = (
            "The labelled rows, or whole groups of them, were drawn at random from the table. A "
            "blank means that a row was not drawn, and never that it was hard to label."
        )
        judge = "The judge was not tuned or chosen on these labels. It may be biased in any way."
        if self.about == "pool":
            model = "The results were fixed before the labels were known."
            only = "The claims are about the table's own rows, and say nothing of other data."
            return sample, judge, model, only, FIXED_BEFOREHAND, LABELS_RIGHT
        return INDEPENDENT[unit], sample, judge, HELD_OUT, FIXED_BEFOREHAND, LABELS_RIGHT

    def proviso(self, unit: Unit) -> str:
        judged = (
            "The claims are about the human labels, however biased the judge is, if the labelled "
            "rows were drawn at random and the judge was not tuned on them."
        )
        if self.about == "pool":
            return f"{judged} They say nothing of data outside this table."
        return f"{super().proviso(unit)} {judged}"


class Judged(_Judging, frozen=True, tag="judged"):
    """With neither `strata` nor `corrected`, the judge had too little to add, and is not used."""

    human: Values
    estimate: float | None
    judge: JudgeEstimates
    # For human scores that all lie at the ends of their range.
    strata: JudgeStrata | None = None
    # For any others: independent draws that have the human scores' mean.
    corrected: Values | None = None

    def __post_init__(self) -> None:
        strata, n = self.strata, self.human.n
        if n > self.pool or (self.corrected and self.corrected.n != n):
            raise ValueError("the labels do not fit the pool")
        if strata and (sum(strata.sizes), sum(strata.drawn)) != (self.pool, n):
            raise ValueError("the strata do not fit the pool")
        if strata and not 0 < n <= (self.pool if self.about == "pool" else self.pool / 2):
            raise ValueError("the strata have no labels, or too many")

    @property
    def n(self) -> int:
        return self.human.n

    @property
    def uses_judge(self) -> bool:
        return bool(self.strata or self.corrected)

    def measure(self, metric: Metric) -> Measure | None:
        if metric.combination != "mean":
            return None
        alone = self.human.measure(metric)
        return self.mean(alone) if self.uses_judge else alone

    def mean(self, alone: Measure) -> Measure:
        """`alone` is the measure of the labels alone, which gives the range and the parameters."""
        if self.strata:
            return _PostStratified(alone, self, self.strata)
        return _Corrected(alone, self, Mean(self.corrected)) if self.corrected else alone

    def assumptions(self, unit: Unit) -> tuple[str, ...]:
        return (*super().assumptions(unit), *([_TWO_VALUED] if self.strata else []))

    def margins(self, side: Side, delta: float) -> tuple[float, float]:
        """That of the labels alone, and that with the judge."""
        alone = Mean(self.human)
        first, second = (
            abs(measure.bound(side, delta) - (measure.estimate(side) or 0))
            for measure in (alone, self.mean(alone))
        )
        return first, second


class JudgedPairs(_Judging, frozen=True, tag="judged pairs"):
    """`gaps[i][j]`, for j < i, is of candidate i's value less candidate j's."""

    metric: str
    candidates: tuple[str, ...]
    means: tuple[float | None, ...]
    gaps: tuple[tuple[Judged, ...], ...]

    def __post_init__(self) -> None:
        size = len(self.candidates)
        if len(self.means) != size or list(map(len, self.gaps)) != list(range(size)):
            raise ValueError("the differences are not one for each pair")

    @property
    def n(self) -> int:
        return self.gaps[1][0].n if len(self.gaps) > 1 else 0

    def measure(self, metric: Metric) -> None:
        return None

    def estimates(self, side: Side) -> Iterator[float | None]:
        return iter(self.means)

    def between(self, first: int, second: int) -> Judged:
        """The tally of the later candidate's value less the earlier one's."""
        return self.gaps[max(first, second)][min(first, second)]

    def differences(self) -> Callable[[int, int], Measure]:
        def difference(first: int, second: int) -> Measure:
            if first == second:
                return _Nothing(difference(1, 0))
            gap = self.between(first, second)
            found = gap.mean(Mean(gap.human))
            return found if first > second else _Negated(found)

        return difference


class _WithJudge(Derived, frozen=True):
    tally: Judged

    @property
    def method_name(self) -> str:
        return self.method

    @property
    def tails(self) -> None:
        return None

    def estimate(self, side: Side) -> float | None:
        return self.tally.estimate


class _Spread(NamedTuple):
    variance: float
    third: float


class _PostStratified(_WithJudge, frozen=True):
    method = "judge-strata"
    theorem = "a joint exact limit on the human labels, in strata of the judge's score"

    strata: JudgeStrata

    def bound(self, side: Side, delta: float) -> float:
        low, high = self.span
        reach = (high - low) * _most_toward(side, self.strata, self.tally.about, delta)
        if side == "upper":
            return min(math.nextafter(low + reach, high), high)
        return max(math.nextafter(high - reach, low), low)

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        if (gap := self.room(side, limit)) is None:
            return None
        # As for Gaffke's bound on the labels less their strata's rates, which lie from −1 to 1.
        variance, third = self._spread()
        gap /= self.span[1] - self.span[0]
        third *= 1 if side == "upper" else -1
        return mean_outlook(0.5, variance / 4, 0.5 + gap / 2, delta, third / 8)

    def _spread(self) -> _Spread:
        strata, tally = self.strata, self.tally
        # A stratum whose few labels all agree is not taken to be pure.
        rates = (np.array(strata.ones) + 0.25) / (np.array(strata.drawn) + 0.5)
        shares = np.array(strata.sizes) / tally.pool
        variance = shares @ (rates * (1 - rates))
        if tally.about == "future":
            variance += shares @ (rates - shares @ rates) ** 2 * tally.n / tally.pool
        third = shares @ (rates * (1 - rates) * (1 - 2 * rates))
        return _Spread(float(variance) * EXACTNESS, float(third))


@lru_cache(maxsize=256)
def _most_toward(side: Side, strata: JudgeStrata, about: About, delta: float) -> float:
    """An upper limit on the share of draws at this end of the range."""
    toward = list(strata.ones)
    if side == "lower":
        toward = [n - k for k, n in zip(strata.ones, strata.drawn, strict=True)]
    # There are hundreds of small products, on which threads mostly wait for each other.
    with one_blas_thread():
        if about == "pool":
            return stratified_upper(toward, strata.drawn, strata.sizes, delta) / sum(strata.sizes)
        return post_stratified_upper(toward, strata.drawn, strata.sizes, delta)


class _Corrected(_WithJudge, frozen=True):
    method = "judge-gaffke"
    theorem = "Gaffke's bound on the human scores, corrected by a fixed part of the judge's"

    draws: Mean

    def bound(self, side: Side, delta: float) -> float:
        tally, end = self.tally, self.span[side == "upper"]
        if tally.about == "pool":
            # No more than if every other draw were at this end.
            end = (tally.human.most.total + end * (tally.pool - tally.n)) / tally.pool
        limit = self.draws.bound(side, delta)
        estimate = limit if tally.estimate is None else tally.estimate
        if side == "upper":
            return min(max(limit, estimate), math.nextafter(end, self.span[1]))
        return max(min(limit, estimate), math.nextafter(end, self.span[0]))

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        if self.room(side, limit) is None:
            return None
        offset = (self.draws.estimate(side) or 0) - (self.tally.estimate or 0)
        return self.draws.outlook(side, limit + offset, delta)


class _Negated(Derived, frozen=True):
    """Of a measure whose span is the same on both sides of 0."""

    def estimate(self, side: Side) -> float | None:
        value = self.inner.estimate(OTHER_SIDE[side])
        return None if value is None else 0.0 - value

    def bound(self, side: Side, delta: float) -> float:
        return 0.0 - self.inner.bound(OTHER_SIDE[side], delta)

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        return self.inner.outlook(OTHER_SIDE[side], -limit, delta)


class _Nothing(Derived, frozen=True):
    """A candidate's value less its own."""

    def estimate(self, side: Side) -> float | None:
        return 0.0

    def bound(self, side: Side, delta: float) -> float:
        return 0.0
