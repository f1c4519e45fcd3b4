"""Multi-label rows. Every metric of them is a ratio of two means over the draws."""

from certlearn.designs.tallies.base import Count, Tally
from certlearn.designs.tallies.measures import (
    Average,
    Complement,
    Described,
    Measure,
    transformed,
)
from certlearn.designs.tallies.ratios import ClassShares, Ratio
from certlearn.errors import InputError
from certlearn.metrics.catalogue import Metric
from certlearn.metrics.records import Unit
from certlearn.tables.labels import class_named

_COMPLETE = "No labels occur but those named; one that the sample lacks is not covered."


class LabelRates(Tally, frozen=True, tag="label-rates"):
    """One family of metrics. A rate of a label has `shares` for each label that was asked for.

    Any other has a single entry, for all of a row's labels together.
    """

    n: Count
    labels: tuple[str, ...]
    positive: str | None
    shares: tuple[ClassShares, ...]

    def assumptions(self, unit: Unit) -> tuple[str, ...]:
        return *super().assumptions(unit), _COMPLETE

    def class_names(self, metric: Metric) -> tuple[str, ...]:
        return self.labels

    def measure(self, metric: Metric) -> Measure:
        tallied = {shares.position: shares for shares in self.shares}

        def rate(at: int) -> Measure:
            if at not in tallied:
                raise InputError(f"The label {self.labels[at]!r} was not tallied.")
            return transformed(_DrawRatio(tallied[at], self.n), metric)

        if metric.label is not None:
            return rate(class_named(self.labels, metric.label))
        if metric.is_of_one_class:
            at = class_named(self.labels, str(self.positive))
            return Described(rate(at), {"positive": self.labels[at]})
        if metric.is_over_classes:
            found: Measure = Average([rate(at) for at in range(len(self.labels))], self.n)
        else:
            found = rate(0)
        # The family's own value is then one minus the pooled rate, as the error is of the accuracy.
        found = Complement(found) if metric.pooled and metric.is_complement else found
        return Described(found, {"classes": self.labels})


class _DrawRatio(Ratio, frozen=True):
    method = "gaffke-labels"
    theorem = "Gaffke's bound on a ratio of two means, where a row's labels are one draw"
