"""Labels against predictions, and every metric that follows from those counts."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from certlearn import bounds
from certlearn.designs.tallies.base import Count, Successes, Tally
from certlearn.designs.tallies.measures import Average, Described, Measure, Rate, Tails, transformed
from certlearn.designs.tallies.values import Mean, Values
from certlearn.errors import InputError
from certlearn.metrics.catalogue import Metric, Side
from certlearn.metrics.reading import cells_by_name
from certlearn.metrics.rows import ClassPairs, ClassRate
from certlearn.tables.labels import Codes, class_named, positive_class


def require_classes(metric: Metric, covered: tuple[str, ...]) -> None:
    if metric.over == "macro" and len(covered) < 2:
        raise InputError(
            f"{metric.name} is an average over classes, and these rows hold only one. List "
            "every class with --classes (classes=...)."
        )


def class_measure(
    metric: Metric,
    classes: tuple[str, ...],
    positive: int | None,
    rate: Callable[[int], Measure],
    average: Callable[[], Measure],
    covered: tuple[str, ...],
) -> Measure:
    """The form of a rate that the metric names: for one class, or averaged over `covered`."""
    require_classes(metric, covered)
    if metric.over == "macro":
        return Described(average(), {"classes": covered})
    if metric.label is not None:
        return rate(class_named(classes, metric.label))
    at = positive_class(classes, metric.name) if positive is None else positive
    return Described(rate(at), {"positive": classes[at]})


class Confusion(Tally, frozen=True, tag="confusion", omit_defaults=True):
    """Cells are (label, prediction, count), by position in `classes`; None is a missing value."""

    classes: tuple[str, ...]
    cells: tuple[tuple[Count | None, Count | None, Count], ...]
    positive: Count | None = None
    # The classes that were listed beforehand, if any were.
    known: tuple[Count, ...] = ()
    # (label, prediction, cost). Any other right answer is free, and any other mistake the dearest.
    costs: tuple[tuple[Count, Count, float], ...] = ()

    def __post_init__(self) -> None:
        named = [i for cell in (*self.cells, *self.costs) for i in cell[:2]]
        if any(i is not None and i >= len(self.classes) for i in (*named, *self.known)):
            raise ValueError("a cell names a class that is not listed")
        if self.positive is not None and self.positive >= len(self.classes):
            raise ValueError("the positive class is not listed")

    @property
    def n(self) -> int:
        return sum(count for _, _, count in self.cells)

    def measure(self, metric: Metric) -> Measure | None:
        if metric.rate:
            return self._ratio(metric, metric.rate)
        if metric.class_values is None:
            return None
        truth, guess, counts = self._arrays()
        least, most, span = metric.class_values(
            ClassPairs(truth, guess, len(self.classes), self.costs)
        )
        if metric.is_binary:
            return Successes.of(least, most, counts).measure(metric)
        return Mean(Values.between(least, most, counts, *span))

    def _ratio(self, metric: Metric, rate: ClassRate) -> Measure:
        truth, guess, counts = self._arrays()
        rows, covered = self.n, self._covered(metric)
        has_fixed_trials = rate.given == "label" and not counts @ (truth < 0)

        def counted(at: int, side: Side) -> tuple[int, int]:
            successes, trials = rate.outcomes(truth, guess, at, side)
            return int(counts @ successes), int(counts @ trials)

        def binomial(at: int) -> Rate:
            return Rate(counted(at, "lower"), counted(at, "upper"), rows, has_fixed_trials)

        def one(at: int) -> Measure:
            return transformed(binomial(at), metric)

        def average() -> Measure:
            if not rate.splits_rows or rate.transform:
                return Average([one(at) for at in covered], rows)
            # Given the labels, recalls are independent; given the predictions, precisions are.
            if counts @ ((truth if rate.given == "label" else guess) < 0):
                raise InputError(
                    f"{metric.name} needs every {rate.given}, since they say which class a row "
                    f"counts for. Use per_class_{metric.family}."
                )
            return JointAverage([binomial(at) for at in covered], rows)

        names = tuple(self.classes[at] for at in covered)
        return class_measure(metric, self.classes, self.positive, one, average, names)

    def _covered(self, metric: Metric) -> tuple[int, ...]:
        """The classes of an average: those that were listed, or else those that were seen."""
        seen = [(label, prediction) for label, prediction, count in self.cells if count]
        return self.known or metric.classes_covered(seen, len(self.classes), self.positive)

    def class_names(self, metric: Metric) -> tuple[str, ...]:
        return tuple(self.classes[at] for at in self._covered(metric))

    def _arrays(self) -> tuple[Codes, Codes, NDArray[np.int64]]:
        cells = [[-1 if i is None else i for i in cell] for cell in self.cells]
        truth, guess, counts = np.array(cells, np.int64).reshape(-1, 3).T
        return truth, guess, counts

    def majority(self) -> tuple[str, float] | None:
        """The commonest label, and the error of always guessing it."""
        totals = Counter[int]()
        for label, _, count in self.cells:
            if label is not None and count:
                totals[label] += count
        if not totals:
            return None
        [(label, count)] = totals.most_common(1)
        return self.classes[label], 1 - count / totals.total()

    def by_name(self) -> Counter[tuple[str | None, str | None]]:
        return cells_by_name(self.cells, self.classes)

    def __add__(self, other: Self) -> Self:
        classes = tuple(dict.fromkeys(self.classes + other.classes))
        at: Mapping[str | None, int] = {name: i for i, name in enumerate(classes)}
        cells = (self.by_name() + other.by_name()).items()
        summed = tuple((at.get(a), at.get(b), n) for (a, b), n in cells)
        return replace(self, classes=classes, cells=summed)


class JointAverage(Average, frozen=True):
    """The average of independent binomial rates."""

    method = "joint-rates"
    theorem = "a joint limit on an average of independent binomial rates"

    parts: list[Rate]

    @property
    def tails(self) -> Tails | None:
        sizes = [part.n for part in self.parts]
        fixed = all(part.fixed_trials for part in self.parts)
        return Tails(len(sizes) * min(sizes)) if fixed else None

    def bound(self, side: Side, delta: float) -> float:
        k, n = zip(*(part.counts(side) for part in self.parts), strict=True)
        limit = bounds.weighted_rate_upper if side == "upper" else bounds.weighted_rate_lower
        return min(max(limit(k, n, delta), 0.0), 1.0)
