"""The grouped design: the rows of a group, or an item's repeats, are one draw."""

from collections.abc import Sequence

from msgspec.structs import replace

from certlearn.designs.accumulators.base import Draws, Series
from certlearn.designs.accumulators.blocks import BlockAccumulator
from certlearn.designs.accumulators.calibration import CalibrationAccumulator
from certlearn.designs.accumulators.classes import ConfusionAccumulator, RatioAccumulator
from certlearn.designs.accumulators.curves import GroupCurveAccumulator
from certlearn.designs.accumulators.group_quantiles import GroupQuantileAccumulator
from certlearn.designs.accumulators.means import ValueAccumulator
from certlearn.designs.accumulators.sums import SumAccumulator
from certlearn.designs.design import AnyAccumulator, Design, Selection, by_family
from certlearn.designs.kinds import Evidence
from certlearn.designs.tallies.confusion import Confusion
from certlearn.designs.tallies.group_quantiles import GroupQuantiles
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading
from certlearn.metrics.smooth import MOST_SMOOTH_CLASSES


class Grouped(Design, frozen=True):
    rows = "rows that come in groups or repeated items"
    supports = frozenset(
        {
            "mean",
            "ratio",
            "class average",
            "smooth",
            "ranks",
            "calibration",
            "quantile",
            "ratio of sums",
            "wins",
            "slices",
            "compare",
            "best",
            "threshold",
        }
    )
    holds_rows_for = frozenset({"ranks", "quantile", "ratio of sums", "threshold"})
    way_on = "Keep one row, chosen at random, from each, or choose another metric."
    shows_confusion = True

    def for_candidate(
        self, candidate: int, known: Reading, metrics: Sequence[Metric], has_gaps: bool
    ) -> list[AnyAccumulator]:
        confusion = ConfusionAccumulator.serving(candidate, known, metrics)
        found: list[AnyAccumulator] = []
        for family in by_family(metrics):
            metric = family[0]
            if metric.combination == "ratio":
                found.append(RatioAccumulator.serving(candidate, known, family, has_gaps))
            elif metric.combination == "ratio of sums":
                found.append(SumAccumulator.serving((candidate,), [known], metric, has_gaps))
            elif metric.combination == "ranks":
                found.append(BlockAccumulator.serving((candidate,), [known], metric))
            elif metric.combination == "calibration":
                found.append(CalibrationAccumulator.serving(candidate, known, metric))
            else:
                found += _of_values(candidate, family, has_gaps)
            if confusion and metric.from_confusion:
                found.append(confusion)
                confusion = None
        return found

    def for_threshold(self, known: Reading, *, answering: bool) -> AnyAccumulator:
        return GroupCurveAccumulator.serving(known, answering=answering)

    def smooths_average(self, metric: Metric, known: Reading) -> bool:
        return metric.over == "macro" and len(known.covered(metric)) <= MOST_SMOOTH_CLASSES

    def pairs(self, metric: Metric) -> bool:
        return metric.combination in ("mean", "ranks", "wins")

    def draws(self, series: Series, selection: Selection) -> Draws:
        return selection.group_draws(series)

    def arranged(self, evidence: list[Evidence]) -> list[Evidence]:
        """The confusion table of the single rows backs no claim. It goes with the tally before."""
        found: list[Evidence] = []
        for one in evidence:
            if isinstance(one.tally, Confusion):
                found[-1] = replace(found[-1], rows=one.tally)
                continue
            if (
                isinstance(one.tally, GroupQuantiles)
                and found
                and found[-1].quantity == one.quantity
            ):
                found[-1] = replace(found[-1], is_of_means=True)
            found.append(one)
        return found


def _of_values(candidate: int, family: Sequence[Metric], has_gaps: bool) -> list[AnyAccumulator]:
    """A mean needs each group's mean, and a quantile its single rows."""
    metric, found = family[0], list[AnyAccumulator]()
    whose, quantity = (candidate,), metric.family
    if any(one.level is None for one in family):
        found.append(
            ValueAccumulator(candidates=whose, quantity=quantity, has_gaps=has_gaps, metric=metric)
        )
    if levels := sorted({one.level for one in family if one.level is not None}):
        found.append(
            GroupQuantileAccumulator(
                candidates=whose, quantity=quantity, has_gaps=has_gaps, metric=metric, levels=levels
            )
        )
    return found
