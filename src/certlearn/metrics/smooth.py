"""Metrics as smooth functions of means: each row's vector, and the function of its means."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from certlearn.abstract import Abstract
from certlearn.bounds.intervals import Interval
from certlearn.bounds.smooth_functions import SmoothFunction
from certlearn.errors import InputError
from certlearn.metrics import gradients
from certlearn.metrics.metric import Metric
from certlearn.metrics.records import Record
from certlearn.metrics.rows import ClassRate, Floats, Mask, Side

if TYPE_CHECKING:
    from certlearn.metrics.reading import Reading

# Past this many classes the vectors are too long.
MOST_SMOOTH_CLASSES = 100


class VectorLayout(Record, frozen=True, omit_defaults=True):
    """What the places in a vector mean. It is the same for all candidates and slices."""

    classes: tuple[str, ...] = ()
    # Whether a label or a prediction may be of some other class.
    has_others: bool = False
    # On a regression's misses, and the range of its labels.
    cap: float | None = None
    range: tuple[float, float] | None = None


class SmoothForm(Abstract, frozen=True):
    """A subclass declares one metric. A vector starts with 1, and has values from 0 to 1."""

    is_binary: ClassVar[bool] = False
    # Whether, for two classes, it has the sign of TP·TN − FP·FN and, where it is positive, rises
    # with each kind of hit and falls with each kind of mistake.
    rises_with_hits: ClassVar[bool] = False

    @abstractmethod
    def layout(self, metric: Metric, known: Sequence["Reading"]) -> VectorLayout: ...

    @abstractmethod
    def vectors(
        self, metric: Metric, reading: "Reading", layout: VectorLayout
    ) -> Sequence[Floats | Mask]:
        """A column for each place."""

    @abstractmethod
    def function(self, layout: VectorLayout) -> SmoothFunction: ...

    def difference(self, layout: VectorLayout) -> SmoothFunction:
        """Of two candidates' vectors, side by side."""
        return self.function(layout).paired()

    def estimate(self, layout: VectorLayout, totals: Floats, side: Side) -> float | None:
        """In a sample with these totals. A rate for which no row counts is pushed to `side`."""
        function = self.function(layout)
        ratios, is_empty = function.ratios(totals), function.denominators @ totals <= 0
        if is_empty[function.denominator_means >= 0].all() and is_empty.any():
            return None
        value = function.evaluate(Interval(ratios, np.where(is_empty, 1, ratios))[None]).value
        return float((value.high if side == "upper" else value.low).clip(*function.span).item())


class OfClasses(SmoothForm, frozen=True):
    """By default, of every class that a label or a prediction has."""

    is_binary = True

    def classes(self, metric: Metric, reading: "Reading") -> Sequence[int]:
        return range(len(reading.classes.names))

    def layout(self, metric: Metric, known: Sequence["Reading"]) -> VectorLayout:
        for reading in known:
            reading.check_coding()
        own = {r.classes.names[at]: None for r in known for at in self.classes(metric, r)}
        everyone = {name for reading in known for name in reading.classes.names}
        return VectorLayout(tuple(own), has_others=len(everyone) > len(own))

    def vectors(self, metric: Metric, reading: "Reading", layout: VectorLayout) -> Sequence[Mask]:
        names, truth, guess = reading.classes
        refuse_gaps(metric, (truth < 0) | (guess < 0))
        # A class that only another candidate predicts has no position here.
        places = [names.index(name) if name in names else len(names) for name in layout.classes]
        return gradients.class_vectors(truth, guess, places)


class OfRates(OfClasses, frozen=True):
    """One class's rate, or its plain average over classes."""

    rate: ClassRate

    def classes(self, metric: Metric, reading: "Reading") -> Sequence[int]:
        return reading.classes_for([metric])

    def function(self, layout: VectorLayout) -> SmoothFunction:
        if self._has_shared_mistakes(layout):
            return gradients.two_class_macro_f1()
        return gradients.average_rate(self.rate, len(layout.classes))

    def estimate(self, layout: VectorLayout, totals: Floats, side: Side) -> float | None:
        return super().estimate(VectorLayout(layout.classes, has_others=True), totals, side)

    def _has_shared_mistakes(self, layout: VectorLayout) -> bool:
        return len(self.rate.mistakes) == len(layout.classes) == 2 and not layout.has_others


class WeightedF1(OfClasses, frozen=True):
    rate: ClassRate

    def function(self, layout: VectorLayout) -> SmoothFunction:
        return gradients.weighted_f1(self.rate, len(layout.classes))


class Agreement(OfClasses, frozen=True):
    """Cohen's kappa, or the Matthews correlation."""

    rises_with_hits = True

    as_correlation: bool

    def function(self, layout: VectorLayout) -> SmoothFunction:
        return gradients.agreement(len(layout.classes), as_correlation=self.as_correlation)

    def estimate(self, layout: VectorLayout, totals: Floats, side: Side) -> float | None:
        hits, flagged, missed = totals[1:].reshape(-1, 3).T
        labelled, predicted = (np.flatnonzero(hits + wrong) for wrong in (missed, flagged))
        if len(np.union1d(labelled, predicted)) <= 1 and not self.as_correlation:
            return None
        if 1 in (len(labelled), len(predicted)):
            return 0.0
        return super().estimate(layout, totals, side)


def smooth_form(metric: Metric) -> SmoothForm | None:
    """Every rate has one, beside the metrics that declare their own."""
    if metric.rate is not None and metric.over != "each":
        return OfRates(metric.rate)
    return metric.smooth


def refuse_gaps(metric: Metric, is_missing: Mask) -> None:
    if is_missing.any():
        raise InputError(
            f"{metric.own_name} needs every label and prediction, and --missing worst does not "
            "cover it. Fill in those that are missing, or choose another metric."
        )


def require_few_classes(metric: Metric, layout: VectorLayout) -> None:
    if len(layout.classes) > MOST_SMOOTH_CLASSES:
        raise InputError(
            f"There is no bound on {metric.own_name} past {MOST_SMOOTH_CLASSES} classes. Choose "
            "accuracy or balanced_accuracy."
        )
