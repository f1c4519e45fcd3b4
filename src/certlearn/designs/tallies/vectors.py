"""Each draw's vector, for a metric that is a smooth function of their means."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np
from msgspec import Struct, field

from certlearn.bounds.smooth import smooth_lower, smooth_upper
from certlearn.bounds.smooth_functions import SmoothFunction
from certlearn.bounds.vector_samples import VectorDraws, VectorMoments, VectorSample
from certlearn.designs.tallies.base import Count, Tally
from certlearn.designs.tallies.confusion import require_classes
from certlearn.designs.tallies.measures import Measure, Parameters
from certlearn.designs.tallies.weighted import proviso_for, weighted_draws
from certlearn.errors import InputError
from certlearn.metrics.catalogue import OTHER_SIDE, Metric, Side, metric_named
from certlearn.metrics.records import Unit
from certlearn.metrics.rows import Floats
from certlearn.metrics.smooth import SmoothForm, VectorLayout, smooth_form

Matrix = tuple[tuple[float, ...], ...]

NO_OTHER_CLASS = "No label or prediction is of a class that is neither in these rows nor listed."
# More than the rounding of a value before its products were summed, and of those sums.
_ROUNDING = 2.0**-24
# Up to this many ordered pairs of candidates, each gets the full search.
_PAIRS_IN_FULL = 12


class Vectors(Tally, frozen=True, tag="vectors", omit_defaults=True):
    """The vectors of one candidate or, side by side, of the `candidates` ones on the same draws.

    It holds the distinct `draws` with their `counts` or, if they are many, their `products`.
    """

    metric: str
    layout: VectorLayout
    n: Count
    totals: tuple[float, ...]
    candidates: tuple[str, ...] = ()
    draws: Matrix = ()
    counts: tuple[Count, ...] = ()
    products: Matrix = ()
    # Whether each vector, with its leading 1, was multiplied by its row's weight.
    is_weighted: bool = False

    def __post_init__(self) -> None:
        width = len(self.totals)
        if self.products:
            np.array(self.products).reshape(width, width)
            return
        draws = np.array(self.draws).reshape(len(self.counts), width)
        fits = np.allclose(np.array(self.counts) @ draws, self.totals, rtol=1e-9, atol=1e-9)
        if not fits or sum(self.counts) != self.n or (abs(draws - 0.5) > 0.5).any():
            raise ValueError("the draws do not fit their totals")

    def measure(self, metric: Metric) -> Measure | None:
        if self.candidates or metric.name != self.metric:
            return None
        require_classes(metric, self.layout.classes)
        return Smooth(metric, self.layout, self._sample())

    def assumptions(self, unit: Unit) -> tuple[str, ...]:
        is_of_all = len(self.layout.classes) > 1 and not self.layout.has_others
        drawn, *others = super().assumptions(unit)
        if self.is_weighted:
            drawn = f"{weighted_draws(unit).capitalize()}."
        return drawn, *others, *([NO_OTHER_CLASS] if is_of_all else [])

    def proviso(self, unit: Unit) -> str:
        if self.is_weighted:
            return proviso_for(weighted_draws(unit), unit)
        return super().proviso(unit)

    def estimates(self, side: Side) -> Iterator[float | None]:
        metric = self._own
        require_classes(metric, self.layout.classes)
        for totals in np.reshape(self.totals, (len(self.candidates), -1)):
            yield _estimate(metric, self.layout, totals, side)

    def differences(self) -> Callable[[int, int], Measure]:
        return partial(SmoothDifference, _Rivals(self._own, self.layout, self._sample(), self))

    @property
    def has_other_limits(self) -> bool:
        """Whether a limit for each candidate or class would have served in its place."""
        return bool(self.candidates) or self._own.combination != "smooth"

    @property
    def _own(self) -> Metric:
        return metric_named(self.metric)

    def _sample(self) -> VectorSample:
        totals = np.array(self.totals)
        if self.products:
            rounding = np.full(len(totals), _ROUNDING)
            return VectorMoments(self.n, totals, np.array(self.products), rounding)
        draws = np.array(self.draws).reshape(len(self.counts), len(totals))
        return VectorDraws(draws, np.array(self.counts, float))


def _form(metric: Metric) -> SmoothForm:
    if (form := smooth_form(metric)) is None:
        raise InputError(f"{metric.name} is not a smooth function of means.")
    return form


def _estimate(metric: Metric, layout: VectorLayout, totals: Floats, side: Side) -> float | None:
    """Of the metric itself, which may be its family's complement."""
    if not metric.is_complement:
        return _form(metric).estimate(layout, totals, side)
    value = _form(metric).estimate(layout, totals, OTHER_SIDE[side])
    return None if value is None else 1 - value


def _parameters(metric: Metric, layout: VectorLayout) -> Parameters:
    found: Parameters = {}
    if metric.over == "positive":
        found["positive"] = layout.classes[0]
    elif layout.classes and metric.label is None:
        found["classes"] = layout.classes
    if layout.cap is not None:
        found["cap"] = layout.cap
    return found


class Smooth(Measure, frozen=True):
    method = "gaffke-smooth"
    theorem = "Gaffke's test along the metric's gradient, inverted over all means that it passes"

    metric: Metric
    layout: VectorLayout
    sample: VectorSample
    _limits: dict[tuple[Side, float], float] = field(default_factory=dict)

    @cached_property
    def function(self) -> SmoothFunction:
        return _form(self.metric).function(self.layout)

    @property
    def n(self) -> int:
        return round(self.sample.n)

    @property
    def span(self) -> tuple[float, float]:
        return self.function.span

    @property
    def parameters(self) -> Parameters:
        return _parameters(self.metric, self.layout)

    def estimate(self, side: Side) -> float | None:
        return _form(self.metric).estimate(self.layout, self.sample.totals, side)

    def bound(self, side: Side, delta: float) -> float:
        if (side, delta) not in self._limits:
            limit = smooth_upper if side == "upper" else smooth_lower
            self._limits[side, delta] = limit(self.function, self.sample, delta)
        return self._limits[side, delta]


class _Rivals(Struct, frozen=True, dict=True):
    """The limits for all pairs of candidates, each computed once."""

    metric: Metric
    layout: VectorLayout
    sample: VectorSample
    tally: Vectors
    _limits: dict[tuple[int, int, float], float] = field(default_factory=dict)

    @cached_property
    def function(self) -> SmoothFunction:
        return _form(self.metric).difference(self.layout)

    def upper(self, first: int, second: int, delta: float) -> float:
        if first == second:
            return 0.0
        if self.metric.is_complement:
            first, second = second, first
        if (first, second, delta) not in self._limits:
            size, width = len(self.tally.candidates), len(self.tally.totals)
            picks = np.eye(width).reshape(size, -1, width)[[first, second]].reshape(-1, width)
            effort = min(1, _PAIRS_IN_FULL / (size * (size - 1)))
            found = smooth_upper(self.function, self.sample.mapped(picks), delta, effort=effort)
            self._limits[first, second, delta] = found
        return self._limits[first, second, delta]


class SmoothDifference(Measure, frozen=True):
    method = "gaffke-smooth-paired"
    theorem = "Gaffke's test along the difference's gradient, on the same draws"

    rivals: _Rivals
    first: int
    second: int

    @property
    def n(self) -> int:
        return self.rivals.tally.n

    @property
    def span(self) -> tuple[float, float]:
        return self.rivals.function.span

    @property
    def parameters(self) -> Parameters:
        return _parameters(self.rivals.metric, self.rivals.layout)

    def estimate(self, side: Side) -> float | None:
        metric, tally = self.rivals.metric, self.rivals.tally
        totals = np.reshape(tally.totals, (len(tally.candidates), -1))
        ours = _estimate(metric, tally.layout, totals[self.first], side)
        theirs = _estimate(metric, tally.layout, totals[self.second], OTHER_SIDE[side])
        return None if ours is None or theirs is None else ours - theirs

    def bound(self, side: Side, delta: float) -> float:
        if side == "upper":
            return self.rivals.upper(self.first, self.second, delta)
        return 0.0 - self.rivals.upper(self.second, self.first, delta)
