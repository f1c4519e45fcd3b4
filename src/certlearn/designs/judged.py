"""The judged design: every row has a judge's score, and a random sample has a human label too."""

from collections.abc import Sequence

import numpy as np

from certlearn.designs.accumulators.base import Draws, Series
from certlearn.designs.accumulators.judged import (
    JudgedAccumulator,
    JudgedPairAccumulator,
    labelled_in,
)
from certlearn.designs.design import AnyAccumulator, Design, Selection, Wanted, by_family
from certlearn.designs.tallies.pools import About
from certlearn.draws.labelled_rows import (
    are_whole,
    refuse_by_category,
    refuse_by_number,
    with_equal_chances,
)
from certlearn.errors import InputError
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading

_JUDGES_SCORE = "a score from the judge"


def _is_two_valued(known: Reading, metric: Metric) -> bool:
    """For scores, the claim then states it as a condition, so it must fit the whole column."""
    if known.observed.groups is not None or metric.quantity == "regression":
        return False
    values = known.values(metric)
    return bool(np.isin(values.most[labelled_in(known.observed)], values.span).all())


class JudgedSample(Design, frozen=True):
    rows = "--judge"
    supports = frozenset({"mean", "slices", "compare", "best"})
    holds_rows_for = supports
    way_on = (
        "A judge serves a mean score or loss, the error, the accuracy, or a capped regression "
        "error. For anything else, certify the labelled rows alone."
    )

    about: About

    def accumulators(
        self, known: Sequence[Reading], wanted: Wanted, has_gaps: bool
    ) -> list[AnyAccumulator]:
        for metric in wanted.metrics:
            is_given = metric.quantity in ("score", "loss") and not metric.attempts
            is_capped = metric.power and wanted.terms.cap is not None
            if not (is_given or is_capped or metric.counts_mistakes):
                raise self.refusal(metric.own_name)
        for reading in known:
            self._check_sample(reading)
        return super().accumulators(known, wanted, has_gaps)

    def for_candidate(
        self, candidate: int, known: Reading, metrics: Sequence[Metric], has_gaps: bool
    ) -> list[AnyAccumulator]:
        return [
            JudgedAccumulator(
                candidates=(candidate,),
                quantity=metric.family,
                metric=metric,
                about=self.about,
                is_two_valued=_is_two_valued(known, metric),
            )
            for metric, *_ in by_family(metrics)
        ]

    def for_pairs(self, known: Sequence[Reading], metric: Metric, has_gaps: bool) -> AnyAccumulator:
        return JudgedPairAccumulator(
            candidates=tuple(range(len(known))),
            quantity=metric.family,
            metric=metric,
            about=self.about,
            names=[reading.observed.candidate for reading in known],
        )

    def can_pair(self, metric: Metric, known: Sequence[Reading]) -> bool:
        """Only candidates that were labelled on the same rows."""
        first, *others = (reading.observed for reading in known)
        return not metric.is_gap and all(
            np.array_equal(labelled_in(first), labelled_in(other))
            and (first.groups is None or np.array_equal(first.grouping[0], other.grouping[0]))
            for other in others
        )

    def draws(self, series: Series, selection: Selection) -> Draws:
        """A labelled group's means are over its labelled rows, and another's over all its rows."""
        if selection.reading.observed.groups is None:
            return selection.row_draws(series)
        human, judge = (np.asarray(column[selection.rows], float) for column in series.columns)
        groups, weights, _ = selection.observed.grouping
        if not len(groups):
            return Draws([human, judge], series.span)
        labelled = with_equal_chances(~np.isnan(human), groups)
        has_label = np.bincount(groups, labelled) > 0
        weights = weights * (labelled | ~has_label[groups])
        means = [
            np.bincount(groups, np.nan_to_num(column) * weights) / np.bincount(groups, weights)
            for column in (human, judge)
        ]
        human_means = np.where(has_label, np.clip(means[0], *series.span), np.nan)
        return Draws([human_means, np.clip(means[1], judge.min(), judge.max())], series.span)

    def _check_sample(self, known: Reading) -> None:
        observed = known.observed
        labelled, judge, unit = labelled_in(observed), observed.judge, "rows"
        assert judge is not None
        if not labelled.any():
            raise InputError(
                f"No row of {observed.candidate!r} has a human label. A judge alone certifies "
                "nothing about the human score: label some rows that are drawn at random."
            )
        slices, codes = known.sliced
        if observed.groups is not None:
            groups = observed.grouping[0]
            sizes = np.bincount(groups).astype(float)
            if are_whole(labelled, groups):
                labelled, judge = observed.per_draw(labelled) > 0, observed.per_draw(judge)
                unit, slices = observed.draw, ()
            elif self.about == "pool" or observed.items is not None:
                raise InputError(
                    f"Some {observed.draw} are labelled only in part. With --about pool, or with "
                    "items that repeat within groups, label each one in full or not at all."
                )
            else:
                sizes = sizes[groups]
            refuse_by_number(labelled, sizes, "a group size", unit)
        refuse_by_number(labelled, judge, _JUDGES_SCORE, unit)
        if slices:
            phrases = [f"are in the slice {name!r}" for name in slices]
            refuse_by_category(labelled, codes, phrases, unit)
