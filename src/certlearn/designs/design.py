"""What a design is: how the rows were drawn, and so which accumulators and bounds serve them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from certlearn.abstract import Abstract
from certlearn.designs.accumulators.base import Accumulator, Draws, Series
from certlearn.designs.accumulators.blocks import BlockAccumulator
from certlearn.designs.accumulators.classes import ConfusionAccumulator
from certlearn.designs.accumulators.pairs import PairAccumulator
from certlearn.designs.accumulators.sums import SumAccumulator, share_denominators
from certlearn.designs.accumulators.vectors import VectorAccumulator
from certlearn.designs.accumulators.wins import WinAccumulator
from certlearn.designs.kinds import Evidence
from certlearn.errors import InputError
from certlearn.metrics.catalogue import metric_named
from certlearn.metrics.metric import Metric
from certlearn.metrics.observed import Observed
from certlearn.metrics.reading import Reading
from certlearn.metrics.terms import Terms
from certlearn.tables.columns import Rows

# Each has a sum of its own type.
AnyAccumulator = Accumulator[Any]
# The ways in which rows combine into a metric, and then what a job may ask besides.
Feature = Literal[
    "mean",
    "ratio",
    "class average",
    "smooth",
    "ranks",
    "curve",
    "calibration",
    "quantile",
    "ratio of sums",
    "wins",
    "slices",
    "compare",
    "best",
    "threshold",
]
_OPTIONS: dict[Feature, str] = {
    "slices": "--by",
    "compare": "`compare`",
    "best": "--best",
    "threshold": "`threshold`",
}
# The quantity of a confusion table that backs no claim, and goes with the tally before it.
SHOWN_ONLY = ""


def feature_of(metric: Metric) -> Feature:
    return "class average" if metric.is_over_classes else metric.combination


class Wanted(Struct, frozen=True):
    """What a job needs tallied."""

    metrics: Sequence[Metric]
    terms: Terms
    # For a threshold: whether it is about the rows that are answered, or those that are flagged.
    answering: bool | None = None
    # Whether only the best candidate, or the set of those that could be, is asked for.
    best: bool = False
    # The differences, by name, that come from the candidates' own limits though they pair.
    unpaired: frozenset[str] = frozenset()
    # Whether an average or a difference that has other limits too is bounded as a smooth function.
    prefers_smooth: bool = True


class Selection(Struct, frozen=True, dict=True):
    """A candidate's rows in one batch and slice."""

    reading: Reading
    rows: Rows | slice

    @cached_property
    def observed(self) -> Observed:
        return self.reading.part(self.rows)

    def row_draws(self, series: Series) -> Draws:
        counts = self.reading.observed.counts
        counts = None if counts is None else np.asarray(counts, np.int64)[self.rows]
        return Draws([column[self.rows] for column in series.columns], series.span, counts)

    def group_draws(self, series: Series) -> Draws:
        """Each group's means, in the order of the groups' numbers."""
        means = (self.observed.per_draw(column[self.rows]) for column in series.columns)
        return Draws([np.clip(column, *series.span) for column in means], series.span)


class Design(Abstract, frozen=True):
    """A subclass is one file, and one line in `support.py`."""

    # The rows, as in "There is no bound on auc for <rows>."
    rows: ClassVar[str]
    supports: ClassVar[frozenset[Feature]]
    # Those that take the whole table at once, so that it cannot be streamed.
    holds_rows_for: ClassVar[frozenset[Feature]] = frozenset()
    # What to do about a feature that it lacks.
    way_on: ClassVar[str] = ""
    # Whether the plain counts of labels against predictions describe the data to come.
    shows_confusion: ClassVar[bool] = False

    def check(self, wanted: Wanted, *, sliced: bool) -> None:
        """Refuse what the design does not support."""
        for feature, name in self._features(wanted, sliced).items():
            if feature in self.supports:
                continue
            if feature in _OPTIONS:
                raise self.conflict(name)
            raise self.refusal(name)

    def conflict(self, option: str) -> InputError:
        return InputError(f"{option} does not go with {self.rows}. {self.way_on}")

    def refusal(self, metric: str) -> InputError:
        return InputError(f"There is no bound on {metric} for {self.rows}. {self.way_on}")

    def accumulators(
        self, known: Sequence[Reading], wanted: Wanted, has_gaps: bool
    ) -> list[AnyAccumulator]:
        """Empty ones, for all rows. `known` reads each candidate's classes and slices."""
        if wanted.answering is not None:
            return [self.for_threshold(known[0], answering=wanted.answering)]
        compared = [metric for metric in wanted.metrics if metric.is_difference]
        paired = [m for m in compared if m.name not in wanted.unpaired and self.can_pair(m, known)]
        found = [self.for_pairs(known, metric, has_gaps) for metric in paired]
        # Only the other limits allow for missing values.
        prefers_smooth = wanted.prefers_smooth and not has_gaps and "smooth" in self.supports
        for metric in compared:
            if not prefers_smooth or metric in paired or metric.is_gap:
                continue
            if vectors := VectorAccumulator.comparing(known, metric_named(metric.own_name)):
                paired.append(metric)
                found.append(self.for_vectors(vectors))
        own = [metric for metric in wanted.metrics if not metric.is_difference]
        own += [metric_named(metric.own_name) for metric in compared if metric not in paired]
        for candidate, reading in enumerate(known if own else ()):
            smooth = [
                metric
                for metric in own
                if metric.combination == "smooth"
                or (prefers_smooth and self.smooths_average(metric, reading))
            ]
            found += self.for_smooth(candidate, reading, smooth)
            rest = [metric for metric in own if metric not in smooth]
            found += self.for_candidate(candidate, reading, rest, has_gaps)
        return found

    def for_smooth(
        self, candidate: int, known: Reading, metrics: Sequence[Metric]
    ) -> list[AnyAccumulator]:
        names = dict.fromkeys(metric.sliced_name for metric in metrics)
        found: list[AnyAccumulator] = [
            self.for_vectors(VectorAccumulator.serving(candidate, known, metric_named(name)))
            for name in names
        ]
        if self.shows_confusion and (
            table := ConfusionAccumulator.serving(candidate, known, metrics)
        ):
            found.insert(1, replace(table, quantity=SHOWN_ONLY))
        return found

    def for_vectors(self, plain: VectorAccumulator) -> VectorAccumulator:
        """From the accumulator of a smooth metric on draws that weigh the same."""
        return plain

    def smooths_average(self, metric: Metric, known: Reading) -> bool:
        """Whether this is an average over classes that is best bounded as a smooth function."""
        return False

    def for_pairs(self, known: Sequence[Reading], metric: Metric, has_gaps: bool) -> AnyAccumulator:
        """The one for the differences between all candidates, in a metric that it `pairs`."""
        everyone = tuple(range(len(known)))
        if metric.combination == "ratio of sums":
            return SumAccumulator.serving(everyone, known, metric, has_gaps)
        if metric.combination == "ranks":
            return BlockAccumulator.serving(everyone, known, metric)
        kind = WinAccumulator if metric.combination == "wins" else PairAccumulator
        return kind(
            candidates=everyone,
            quantity=metric.family,
            has_gaps=has_gaps,
            metric=metric,
            names=tuple(reading.observed.candidate for reading in known),
        )

    def can_pair(self, metric: Metric, known: Sequence[Reading]) -> bool:
        if metric.is_gap or metric.is_root:
            return False
        return (
            share_denominators(known)
            if metric.combination == "ratio of sums"
            else self.pairs(metric)
        )

    def for_candidate(
        self, candidate: int, known: Reading, metrics: Sequence[Metric], has_gaps: bool
    ) -> list[AnyAccumulator]:
        """Those for one candidate's own metrics."""
        raise NotImplementedError

    def for_threshold(self, known: Reading, *, answering: bool) -> AnyAccumulator:
        raise NotImplementedError

    def pairs(self, metric: Metric) -> bool:
        """Whether a difference is bounded draw by draw, and not by the candidates' own limits."""
        return False

    def draws(self, series: Series, selection: Selection) -> Draws:
        """From each row's values to each draw's."""
        return selection.row_draws(series)

    def arranged(self, evidence: list[Evidence]) -> list[Evidence]:
        """The finished tallies of one candidate and slice, as a certificate stores them."""
        return evidence

    @staticmethod
    def _features(wanted: Wanted, sliced: bool) -> dict[Feature, str]:
        asked: dict[Feature, bool] = {
            "slices": sliced,
            "compare": any(metric.is_difference for metric in wanted.metrics),
            "best": wanted.best,
            "threshold": wanted.answering is not None,
        }
        options = {feature: _OPTIONS[feature] for feature in asked if asked[feature]}
        return options | {feature_of(metric): metric.own_name for metric in wanted.metrics}


def by_family(metrics: Sequence[Metric]) -> list[list[Metric]]:
    """The metrics that one tally serves, such as error and accuracy, together."""
    families: dict[str, list[Metric]] = {}
    for metric in metrics:
        families.setdefault(metric.family, []).append(metric)
    return list(families.values())
