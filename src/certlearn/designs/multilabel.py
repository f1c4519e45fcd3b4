"""Multi-label rows. A row, with all of its labels, is one draw; or a group of such rows is."""

from collections.abc import Sequence

import numpy as np

from certlearn.designs.accumulators.base import Accumulator, Column, Draws, Series
from certlearn.designs.design import AnyAccumulator, Design, Selection, by_family
from certlearn.designs.tallies.label_sets import LabelRates
from certlearn.designs.tallies.ratios import ClassShares, Shares
from certlearn.errors import InputError
from certlearn.metrics.label_sets import label_shares, row_shares
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading
from certlearn.metrics.rows import Side
from certlearn.tables.labels import class_named


class MultiLabel(Design, frozen=True):
    rows = "multi-label rows"
    supports = frozenset({"mean", "ratio", "class average", "slices", "compare", "best"})
    holds_rows_for = supports
    way_on = (
        "Choose subset_accuracy, hamming_loss, or a rate in a form such as micro_f1, macro_f1, "
        "per_class_recall or precision[LABEL]."
    )

    def for_candidate(
        self, candidate: int, known: Reading, metrics: Sequence[Metric], has_gaps: bool
    ) -> list[AnyAccumulator]:
        return [
            LabelRateAccumulator(
                candidates=(candidate,),
                quantity=family[0].family,
                has_gaps=has_gaps,
                metric=family[0],
                labels=known.label_sets.names,
                positive=known.terms.positive,
                positions=sorted({at for metric in family for at in self._labels(metric, known)}),
            )
            for family in by_family(metrics)
        ]

    def _labels(self, metric: Metric, known: Reading) -> Sequence[int]:
        """Those whose own rates the metric needs."""
        names = known.label_sets.names
        if metric.is_over_classes:
            return range(len(names))
        if metric.is_of_one_class and (label := metric.label or known.terms.positive):
            return [class_named(names, label)]
        if metric.counts_mistakes or metric.pooled:
            return []
        raise InputError(f"{metric.name} does not apply to {self.rows}. {self.way_on}")

    def pairs(self, metric: Metric) -> bool:
        """Where every row counts alike, the metric is a mean."""
        return metric.counts_mistakes and (metric.pooled is None or metric.pooled.counts_all)

    def draws(self, series: Series, selection: Selection) -> Draws:
        if selection.reading.observed.groups is None:
            return selection.row_draws(series)
        return selection.group_draws(series)


class LabelRateAccumulator(Accumulator[tuple[Draws, ...]], frozen=True, kw_only=True, eq=False):
    metric: Metric
    labels: tuple[str, ...]
    positive: str | None
    # Empty for a metric of all labels together.
    positions: Sequence[int]

    def series(self, reading: Reading) -> Series:
        """For each rate and side, the share of a row that succeeds and the share that counts."""
        sides: Sequence[Side] = ("lower", "upper") if self.has_gaps else ("upper",)
        sets, metric = reading.label_sets, self.metric
        if not self.positions:
            return Series([column for side in sides for column in row_shares(sets, metric, side)])
        pairs = [label_shares(sets, metric, at, side) for at in self.positions for side in sides]
        return Series([column for pair in pairs for column in pair])

    def summarise(self, draws: Sequence[Draws]) -> tuple[Draws, ...]:
        return tuple(draws)

    def tally(self, total: tuple[Draws, ...]) -> LabelRates:
        [draws] = total
        columns, shares = iter(draws.columns), []
        for at in self.positions or [0]:
            first = _shares(next(columns), next(columns), draws)
            most = _shares(next(columns), next(columns), draws) if self.has_gaps else first
            shares.append(ClassShares(at, most, None if first == most else first))
        return LabelRates(draws.n, self.labels, self.positive, tuple(shares))


def _shares(parts: Column, wholes: Column, draws: Draws) -> Shares:
    copies = 1 if draws.counts is None else draws.counts
    return Shares.of(*(np.repeat(column, copies).astype(float) for column in (parts, wholes)))
