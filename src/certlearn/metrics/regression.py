"""Metrics of predicted numbers."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import Struct

from certlearn.bounds.smooth_functions import SmoothFunction
from certlearn.errors import InputError
from certlearn.metrics import gradients
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading, numbers_for
from certlearn.metrics.rows import Floats, PerRow, Side, Span
from certlearn.metrics.smooth import SmoothForm, VectorLayout, refuse_gaps
from certlearn.metrics.terms import ANY_VALUE, Terms


class _CappedLoss(Struct, frozen=True):
    """The distance between prediction and truth, cut off at the cap and raised to a power."""

    name: str
    power: int

    def span(self, terms: Terms) -> Span:
        if terms.cap is None:
            raise InputError(
                f"{self.name} needs --cap (cap=...): the largest miss worth telling apart, in the "
                "target's units. Choose it without looking at these rows."
            )
        return 0.0, terms.cap**self.power

    def __call__(self, reading: Reading) -> PerRow:
        labels = _labels(self.name, reading)
        predictions = numbers_for(self.name, reading.observed.predictions, "numeric predictions")
        span = self.span(reading.terms)
        misses = np.clip(np.abs(labels - predictions), 0, reading.terms.cap)
        return PerRow.of(misses**self.power, span)


def _labels(name: str, reading: Reading) -> Floats:
    labels = numbers_for(name, reading.observed.labels, "numeric labels")
    low, high = reading.terms.range
    if reading.terms.checks_labels and (outside := labels[(labels < low) | (labels > high)]).size:
        raise InputError(
            f"The label {outside[0]:g} is not between {low:g} and {high:g}. --range (range=...) "
            "must hold the least and the most that any label can be."
        )
    return labels


def _capped(family: str, power: int, what: str, synonyms: tuple[str, ...]) -> Metric:
    loss = _CappedLoss(f"capped_{family}", power)
    return Metric(
        name=loss.name,
        family=family,
        quantity="regression",
        side="upper",
        row_values=loss,
        span=loss.span,
        extremes=(0.0, math.inf),
        power=power,
        meaning=f"the average {what} between prediction and truth, where a miss past the cap "
        "counts as the cap",
        synonyms=synonyms,
        is_share=False,
    )


CAPPED_ABSOLUTE_ERROR = _capped("absolute_error", 1, "distance", ("mae", "absolute_error"))
CAPPED_SQUARED_ERROR = _capped("squared_error", 2, "squared distance", ("mse", "squared_error"))


def _scaled_squares(metric: Metric, reading: Reading, cap: float | None) -> Floats:
    """Each capped miss's square, over the cap's."""
    assert cap is not None
    labels = _labels(metric.own_name, reading)
    guesses = numbers_for(metric.own_name, reading.observed.predictions, "numeric predictions")
    refuse_gaps(metric, np.isnan(labels - guesses))
    return np.minimum(np.abs(labels - guesses) / cap, 1) ** 2


class _RootOfSquares(SmoothForm, frozen=True):
    def layout(self, metric: Metric, known: Sequence[Reading]) -> VectorLayout:
        metric.span(known[0].terms)  # Asks for the cap.
        return VectorLayout(cap=known[0].terms.cap)

    def vectors(self, metric: Metric, reading: Reading, layout: VectorLayout) -> Sequence[Floats]:
        squares = _scaled_squares(metric, reading, layout.cap)
        return [np.ones_like(squares), squares]

    def function(self, layout: VectorLayout) -> SmoothFunction:
        assert layout.cap is not None
        return gradients.root_mean(layout.cap)


_SQUARES = _CappedLoss("rmse", 2)
RMSE = replace(
    CAPPED_SQUARED_ERROR,
    name="rmse",
    family="rmse",
    row_values=_SQUARES,
    span=_SQUARES.span,
    is_root=True,
    smooth=_RootOfSquares(),
    meaning=f"the root of {CAPPED_SQUARED_ERROR.meaning}",
    synonyms=("root_mean_squared_error",),
    spelling="RMSE",
)
_R2_SPAN = (ANY_VALUE[0], 1.0)


def _r2_span(terms: Terms) -> Span:
    return _R2_SPAN


class _ExplainedShare(SmoothForm, frozen=True):
    def layout(self, metric: Metric, known: Sequence[Reading]) -> VectorLayout:
        terms = known[0].terms
        return VectorLayout(cap=terms.cap or terms.range[1] - terms.range[0], range=terms.range)

    def vectors(self, metric: Metric, reading: Reading, layout: VectorLayout) -> Sequence[Floats]:
        assert layout.range is not None
        squares, (low, high) = _scaled_squares(metric, reading, layout.cap), layout.range
        labels = np.asarray(reading.observed.labels, float)
        if (outside := labels[(labels < low) | (labels > high)]).size:
            raise InputError(
                f"{metric.own_name} needs --range LOW HIGH (range=...): the least and the most "
                f"that a label can be, chosen without looking at these rows. The label "
                f"{outside[0]:g} is not between {low:g} and {high:g}."
            )
        scaled = (labels - low) / (high - low)
        return [np.ones_like(scaled), squares, scaled, scaled**2]

    def function(self, layout: VectorLayout) -> SmoothFunction:
        return gradients.explained_share(self._scaled_cap(layout), _R2_SPAN)

    def difference(self, layout: VectorLayout) -> SmoothFunction:
        return gradients.explained_difference(self._scaled_cap(layout), ANY_VALUE)

    def _scaled_cap(self, layout: VectorLayout) -> float:
        assert layout.cap is not None
        assert layout.range is not None
        return layout.cap / (layout.range[1] - layout.range[0])

    def estimate(self, layout: VectorLayout, totals: Floats, side: Side) -> float | None:
        n, _, total, squares = totals
        is_constant = n * squares - total**2 <= 1e-14 * n * squares
        return None if is_constant else super().estimate(layout, totals, side)


R2 = Metric(
    name="r2",
    family="r2",
    quantity="regression",
    side="lower",
    combination="smooth",
    smooth=_ExplainedShare(),
    span=_r2_span,
    extremes=(-math.inf, 1.0),
    meaning="the share of the labels' variance that the predictions explain, where a miss past the "
    "cap counts as the cap",
    synonyms=("r2_score", "r_squared"),
    spelling="R²",
    is_share=False,
)


def _inside_interval(reading: Reading) -> PerRow:
    return PerRow.of(numbers_for("interval_coverage", reading.observed.inside, "intervals"))


INTERVAL_COVERAGE = Metric(
    name="interval_coverage",
    family="interval",
    quantity="regression",
    side="lower",
    row_values=_inside_interval,
    is_binary=True,
    needs_fit=True,
    meaning="the share of true values that fall inside the prediction interval",
)
