"""The weighted design: independent draws, each with a survey or importance weight."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from msgspec.structs import replace

from certlearn.designs.accumulators.base import Draws, Series
from certlearn.designs.accumulators.vectors import VectorAccumulator
from certlearn.designs.accumulators.weighted import (
    WeightedPairAccumulator,
    WeightedRateAccumulator,
    WeightedValueAccumulator,
    Weighting,
)
from certlearn.designs.accumulators.weighted_ranks import WeightedRankAccumulator
from certlearn.designs.design import AnyAccumulator, Design, Feature, Selection, by_family
from certlearn.designs.tallies.mixtures import StratumShare
from certlearn.errors import InputError
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading


class Weighted(Design, frozen=True):
    rows = "rows that have weights"
    supports: ClassVar[frozenset[Feature]] = frozenset(
        {
            "mean",
            "ratio",
            "class average",
            "smooth",
            "ranks",
            "quantile",
            "slices",
            "compare",
            "best",
        }
    )
    holds_rows_for = supports
    way_on = "Choose a mean, or a rate such as recall, or certify on a plain random sample."

    def weighting_of(self, reading: Reading) -> Weighting:
        observed, most = reading.observed, reading.terms.max_weight
        if observed.weights is None or most is None:
            raise InputError("--weight COL and --max-weight W go together.")
        if not ((observed.weights >= 0) & (observed.weights <= most)).all():
            raise InputError(f"Every weight must lie between 0 and --max-weight, {most:g}.")
        if not observed.weights.any():
            raise InputError("Every weight is 0, so no row counts.")
        whole = StratumShare(None, 1.0, int(observed.draw_counts.sum()))
        return Weighting(
            (whole,), np.zeros(len(observed.weights), np.intp), observed.weights / most
        )

    def for_candidate(
        self, candidate: int, known: Reading, metrics: Sequence[Metric], has_gaps: bool
    ) -> list[AnyAccumulator]:
        found: list[AnyAccumulator] = []
        weighting = self.weighting_of(known)
        for family in by_family(metrics):
            metric = family[0]
            if known.observed.groups is not None and any(m.level is not None for m in family):
                raise self.refusal("a quantile over groups or repeated items")
            if metric.combination == "ranks":
                found.append(self.for_ranks(candidate, known, metric))
            elif metric.combination == "ratio":
                rates = WeightedRateAccumulator(
                    candidates=(candidate,),
                    quantity=metric.family,
                    metric=metric,
                    weighting=weighting,
                    weighting_of=self.weighting_of,
                    tallied=known.classes_for(family),
                    classes=known.classes.names,
                    positive=known.positive,
                    covered=known.covered(metric),
                )
                found.append(rates)
            else:
                values = WeightedValueAccumulator(
                    candidates=(candidate,),
                    quantity=metric.family,
                    has_gaps=has_gaps,
                    metric=metric,
                    weighting=weighting,
                    weighting_of=self.weighting_of,
                )
                found.append(values)
        return found

    def for_ranks(self, candidate: int, known: Reading, metric: Metric) -> AnyAccumulator:
        if known.observed.groups is not None:
            raise self.refusal(f"{metric.own_name} over groups or repeated items")
        weights = self.weighting_of(known).weights
        assert weights is not None
        return WeightedRankAccumulator(
            candidates=(candidate,),
            quantity=metric.family,
            positive=known.positive_name(metric.name),
            weights=weights,
        )

    def for_vectors(self, plain: VectorAccumulator) -> VectorAccumulator:
        return replace(plain, weights_of=lambda reading: self.weighting_of(reading).weights)

    def draws(self, series: Series, selection: Selection) -> Draws:
        is_grouped = selection.reading.observed.groups is not None
        return selection.group_draws(series) if is_grouped else selection.row_draws(series)

    def pairs(self, metric: Metric) -> bool:
        # The rows of one label are the same rows for every candidate.
        return metric.combination == "mean" or (metric.given == "label" and metric.is_of_one_class)

    def for_pairs(self, known: Sequence[Reading], metric: Metric, has_gaps: bool) -> AnyAccumulator:
        return WeightedPairAccumulator(
            candidates=tuple(range(len(known))),
            quantity=metric.family,
            has_gaps=has_gaps,
            metric=metric,
            weighting=self.weighting_of(known[0]),
            weighting_of=self.weighting_of,
            names=[reading.observed.candidate for reading in known],
            at=known[0].class_of(metric) if metric.rate else None,
        )
