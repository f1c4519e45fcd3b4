"""The gap between slices: the largest slice's value of a metric less the smallest's."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from certlearn.bounds import gaps
from certlearn.designs import (
    OTHER_SIDE,
    Confusion,
    Evidence,
    Measure,
    Metric,
    Parameters,
    Side,
    Successes,
    Values,
)
from certlearn.designs.tallies.label_sets import LabelRates
from certlearn.designs.tallies.measures import Complement, Described, Rate
from certlearn.designs.tallies.sums import RatioSums
from certlearn.errors import InputError
from certlearn.metrics.rows import Floats

# The joint limit on two rates is slow to compute for every pair of more slices than this.
_FEW_SLICES = 8


def slice_gap(
    metric: Metric, overall: Measure, slices: Mapping[str, Measure], tallies: Sequence[Evidence]
) -> "SliceGap":
    """With the tightest bound that the `tallies` of the slices allow."""
    if len(slices) < 2:
        raise InputError(f"{metric.name} needs two or more slices: name their column with --by.")
    if not all(map(_is_of_single_rows, tallies)):
        return SliceGap(overall, slices)
    rates = [rate for part in slices.values() if (rate := _binomial_in(part))]
    if len(rates) < len(slices) or len(slices) > _FEW_SLICES:
        return IndependentGap(overall, slices, [evidence.tally.size for evidence in tallies])
    if any(rate.least[1] != rate.most[1] for rate in rates):
        raise InputError(f"{metric.name} needs every {metric.given}. Fill in those missing.")
    return RateGap(overall, slices, rates)


def _is_of_single_rows(evidence: Evidence) -> bool:
    """Then no draw counts for two slices, as a group can."""
    return all(
        one.unit in ("rows", "distinct rows", "spaced rows")
        and isinstance(one.tally, Confusion | LabelRates | RatioSums | Successes | Values)
        for one in (evidence, *evidence.alternative)
    )


def _binomial_in(measure: Measure) -> Rate | None:
    """A rate has the same gap as its complement."""
    if isinstance(measure, Described | Complement):
        return _binomial_in(measure.inner)
    return measure if isinstance(measure, Rate) else None


class SliceGap(Measure, frozen=True):
    """The true gap is the difference of one fixed pair of slices.

    So for its upper limit every pair has the full δ. For the lower one, δ is divided among them.
    """

    method = "gap-union"
    theorem = "the widest distance between two slices' own limits, each at half of δ"

    overall: Measure
    slices: Mapping[str, Measure]

    @property
    def n(self) -> int:
        return self.overall.n

    @property
    def labels(self) -> int:
        return self.overall.labels

    @property
    def span(self) -> tuple[float, float]:
        low, high = self.overall.span
        return 0.0, high - low

    @property
    def parameters(self) -> Parameters:
        return self.overall.parameters | {"slices": tuple(self.slices)}

    def estimate(self, side: Side) -> float | None:
        ours, theirs = (
            np.array([part.estimate(end) for part in self.slices.values()], float)
            for end in (side, OTHER_SIDE[side])
        )
        return None if np.isnan([ours, theirs]).any() else _widest(np.subtract.outer(ours, theirs))

    def bound(self, side: Side, delta: float) -> float:
        if side == "upper":
            return min(_widest(self.uppers(delta)), self.span[1])
        size = len(self.slices)
        return _widest(-self.uppers(delta / (size * (size - 1))))

    def uppers(self, delta: float) -> Floats:
        """For each two slices, an upper limit on the first one's value less the second's."""
        return gaps.dependent_difference_uppers(self.limits("upper"), self.limits("lower"), delta)

    def limits(self, side: Side) -> list[gaps.Limit]:
        return [partial(part.bound, side) for part in self.slices.values()]


class IndependentGap(SliceGap, frozen=True):
    method = "gap-fisher"
    theorem = "the widest limit on two slices' difference, by Fisher's combination of their tests"

    sizes: Sequence[int]

    def uppers(self, delta: float) -> Floats:
        limits = self.limits("upper"), self.limits("lower")
        return gaps.independent_difference_uppers(*limits, self.sizes, delta)


class RateGap(SliceGap, frozen=True):
    method = "gap-joint-rates"
    theorem = "the widest joint limit on the difference of two slices' binomial rates"

    rates: Sequence[Rate]

    def uppers(self, delta: float) -> Floats:
        most, least = [rate.most for rate in self.rates], [rate.least for rate in self.rates]
        return gaps.rate_difference_uppers(most, least, delta)


def _widest(differences: Floats) -> float:
    """The largest between two different slices, and at least 0."""
    return float(differences.max(where=~np.eye(len(differences), dtype=bool), initial=0.0))
