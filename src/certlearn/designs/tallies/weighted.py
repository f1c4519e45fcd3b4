"""Draws that do not all weigh the same: they have weights, or come from strata of known shares."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from certlearn.bounds.sample_sizes import Outlook
from certlearn.designs.tallies.base import Count, Tally
from certlearn.designs.tallies.confusion import class_measure
from certlearn.designs.tallies.measures import METHODS, Average, Described, Measure, transformed
from certlearn.designs.tallies.mixtures import Mixture, Numbers, StratumShare, WeightedDraws
from certlearn.designs.tallies.pools import (
    PoolStratum,
    sheet_assumptions,
    sheet_proviso,
    sheet_scope,
)
from certlearn.errors import InputError
from certlearn.metrics.catalogue import Metric, Side
from certlearn.metrics.records import Record, Unit
from certlearn.metrics.rows import Floats, Span

METHODS["gaffke-weights"] = "Gaffke's bound on a ratio of two means, the second of the weights"


def weighted_draws(unit: Unit) -> str:
    return (
        f"the {unit} are independent draws, their weights make them like the data to come, and no "
        "weight can exceed the stated maximum"
    )


def proviso_for(drawn: str, unit: Unit) -> str:
    return f"This holds if {drawn}, and if the {unit} were not used to build or choose the model."


class WeightedTally(Tally, frozen=True):
    @property
    def layout(self) -> tuple[StratumShare, ...]:
        raise NotImplementedError

    @property
    def size(self) -> int:
        return sum(stratum.drawn for stratum in self.layout)

    @property
    def pool(self) -> PoolStratum | None:
        """On a sheet, what all of its strata have in common."""
        return self.layout[0].pool

    @property
    def scope(self) -> str:
        return sheet_scope(self.pool.about, self.pool.rows) if self.pool else super().scope

    def assumptions(self, unit: Unit) -> tuple[str, ...]:
        if self.pool:
            return sheet_assumptions(self.pool.about)
        return f"{self._drawn(unit).capitalize()}.", *super().assumptions(unit)[1:]

    def proviso(self, unit: Unit) -> str:
        if self.pool:
            return sheet_proviso(self.pool.about, super().proviso(unit))
        return proviso_for(self._drawn(unit), unit)

    def _drawn(self, unit: Unit) -> str:
        if self.layout[0].name is None:
            return weighted_draws(unit)
        return (
            f"the {unit} of each stratum are independent draws from that stratum of the data to "
            "come, and the shares are right and were not taken from these results"
        )


class WeightedValues(WeightedTally, frozen=True, tag="weighted values"):
    """Values from the range `low` to `high`, which was fixed before they were seen."""

    low: float
    high: float
    mixture: Mixture

    def __post_init__(self) -> None:
        sides = (*self.mixture.most, *(self.mixture.least or ()))
        if not all(self.low <= value <= self.high for side in sides for value in side.values):
            raise ValueError("values lie outside their range")

    @property
    def layout(self) -> tuple[StratumShare, ...]:
        return self.mixture.strata

    def measure(self, metric: Metric) -> Measure:
        if metric.level is not None:
            return WeightedQuantile(self.mixture, (self.low, self.high), metric.level)
        mean = WeightedMean(self.mixture, (self.low, self.high))
        return Described(mean, {"cap": self.high ** (1 / metric.power)}) if metric.power else mean


class WeightedRates(WeightedTally, frozen=True, tag="weighted rates"):
    """One rate of some of the `classes`, by their positions. An average is over those `covered`."""

    classes: tuple[str, ...]
    positive: Count | None
    covered: tuple[Count, ...]
    rates: tuple[tuple[Count, Mixture], ...]

    def __post_init__(self) -> None:
        if max((self.positive or 0, *self.covered)) >= len(self.classes) or not self.rates:
            raise ValueError("a class is not listed")

    @property
    def layout(self) -> tuple[StratumShare, ...]:
        return self.rates[0][1].strata

    def class_names(self, metric: Metric) -> tuple[str, ...]:
        return tuple(self.classes[at] for at in self.covered)

    def measure(self, metric: Metric) -> Measure:
        def mixture(at: int) -> Mixture:
            if (found := dict(self.rates).get(at)) is None:
                raise InputError(f"The class {self.classes[at]!r} was not tallied.")
            return found

        def one(at: int) -> Measure:
            return transformed(WeightedMean(mixture(at)), metric)

        def average() -> Measure:
            rates = [mixture(at) for at in self.covered]
            # Each class is a stratum, all of whose rows count for it, and for no other.
            is_split = metric.rate and metric.rate.splits_rows and not self.pool
            if is_split and not any(r.is_ratio for r in rates):
                return WeightedMean(_side_by_side(rates))
            return Average([one(at) for at in self.covered], self.size)

        names = self.class_names(metric)
        return class_measure(metric, self.classes, self.positive, one, average, names)


def _side_by_side(rates: Sequence[Mixture]) -> Mixture:
    strata = [StratumShare(r.strata[0].name, 1 / len(rates), r.strata[0].drawn) for r in rates]
    most, least = (tuple(rate.side(side)[0][1] for rate in rates) for side in ("upper", "lower"))
    return Mixture(tuple(strata), False, most, least)


class JointDraws(Record, frozen=True):
    """A stratum's distinct draws, with a row for each candidate. `least` is None without gaps."""

    weights: Numbers
    counts: tuple[Count, ...]
    most: tuple[Numbers, ...]
    least: tuple[Numbers, ...] | None


class WeightedPairs(WeightedTally, frozen=True, tag="weighted pairs"):
    """Several candidates' values, from `low` to `high`, on the same draws."""

    metric: str
    candidates: tuple[str, ...]
    low: float
    high: float
    strata: tuple[StratumShare, ...]
    is_ratio: bool
    draws: tuple[JointDraws, ...]

    def __post_init__(self) -> None:
        for _, own in zip(self.strata, self.draws, strict=True):
            for rows in (own.most, own.least or own.most):
                values = np.reshape(rows, (len(self.candidates), len(own.counts)))
                if ((values < self.low) | (values > self.high)).any():
                    raise ValueError("values lie outside their range")

    @property
    def layout(self) -> tuple[StratumShare, ...]:
        return self.strata

    @property
    def has_only_differences(self) -> bool:
        """Whether `estimates` leave out the rows on which the candidates agree."""
        return not all(stratum.drawn for stratum in self.strata)

    def measure(self, metric: Metric) -> None:
        return None

    def differences(self) -> Callable[[int, int], Measure]:
        width = self.high - self.low

        def difference(i: int, j: int) -> Measure:
            def gaps(own: JointDraws, up: bool) -> Floats:
                least = own.least or own.most
                ours, theirs = (own.most, least) if up else (least, own.most)
                return np.asarray(np.subtract(ours[i], theirs[j]))

            return WeightedMean(self._mixture(gaps), (-width, width))

        return difference

    def estimates(self, side: Side) -> Iterator[float | None]:
        for at in range(len(self.candidates)):

            def values(own: JointDraws, up: bool, at: int = at) -> Floats:
                return np.array((own.most if up else own.least or own.most)[at])

            yield WeightedMean(self._mixture(values)).estimate(side)

    def _mixture(self, values: Callable[[JointDraws, bool], Floats]) -> Mixture:
        def side(up: bool) -> tuple[WeightedDraws, ...]:
            return tuple(
                WeightedDraws.of(values(o, up), np.array(o.weights), np.array(o.counts, int), up=up)
                for o in self.draws
            )

        return Mixture(self.strata, self.is_ratio, side(True), side(False))


class WeightedMean(Measure, frozen=True):
    method = "gaffke-strata"
    theorem = "Gaffke's test on the draws of all strata, at the strata's least favourable means"

    mixture: Mixture
    ends: Span = (0.0, 1.0)

    @property
    def method_name(self) -> str:
        if self.mixture.strata[0].pool:
            return "pool-strata"
        return "gaffke-weights" if self.mixture.strata[0].name is None else self.method

    @property
    def span(self) -> Span:
        return self.ends

    @property
    def n(self) -> int:
        sides = self.mixture.side("lower"), self.mixture.side("upper")
        return min(sum(sum(draws.counts) for _, draws in side) for side in sides)

    @property
    def labels(self) -> int:
        return sum(stratum.drawn for stratum in self.mixture.strata)

    def estimate(self, side: Side) -> float | None:
        strata = [(s.share / s.drawn, draws) for s, draws in self.mixture.side(side) if s.drawn]
        weight = math.fsum(each * draws.weight for each, draws in strata)
        # A stratum needs no draws where all of its differences are known to be 0.
        weight += math.fsum(s.share for s in self.mixture.strata if s.pool and not s.drawn)
        return math.fsum(each * draws.total for each, draws in strata) / weight if weight else None

    def bound(self, side: Side, delta: float) -> float:
        start, end = self.ends if side == "lower" else self.ends[::-1]

        def score(values: Floats) -> Floats:
            return np.clip((values - start) / (end - start), 0, 1)

        limit = start + (end - start) * self.mixture.lower(side, score, delta, is_fixed=True)
        if self.mixture.strata[0].pool and (estimate := self.estimate(side)) is not None:
            # The draws that stand in for the sample may have another mean.
            return min(limit, estimate) if side == "lower" else max(limit, estimate)
        return limit

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        found, pools = super().outlook(side, limit, delta), [s.pool for s in self.mixture.strata]
        if found is None or pools[0] is None:
            return found
        rows = sum(s.pool.size for s in self.mixture.strata if s.pool and s.drawn)
        return found if self.labels < rows and (found.labels() or math.inf) <= rows else None


class WeightedQuantile(WeightedMean, frozen=True):
    level: float = 0.5

    def estimate(self, side: Side) -> float | None:
        values, masses = self._distribution(side)
        if not len(values):
            return None
        rank = np.searchsorted(masses.cumsum(), self.level * masses.sum() * (1 - 1e-12))
        return float(values[rank])

    def bound(self, side: Side, delta: float) -> float:
        """The nearest value that, with those past it, provably leaves too little beyond."""
        sign, needed = (1, self.level) if side == "upper" else (-1, 1 - self.level)
        outward = self._distribution(side)[0][::sign].tolist()

        def is_proved(limit: float) -> bool:
            def is_within(values: Floats) -> Floats:
                return np.asarray(sign * values <= sign * limit, float)

            return self.mixture.lower(side, is_within, delta, is_fixed=False) > needed

        at = bisect_left(outward, True, key=is_proved)
        return float([*outward, self.ends[side == "upper"]][at])

    def _distribution(self, side: Side) -> tuple[Floats, Floats]:
        """The distinct values, ascending, and the weight of each."""
        strata = [(s, draws) for s, draws in self.mixture.side(side) if s.drawn]
        masses = [s.share / s.drawn * np.multiply(d.weights, d.counts) for s, d in strata]
        values, same = np.unique([v for _, d in strata for v in d.values], return_inverse=True)
        return values, np.bincount(same, np.concatenate([[], *masses])).astype(float)
