"""The uniform design: each row is an independent draw."""

from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from certlearn.designs.accumulators.calibration import CalibrationAccumulator
from certlearn.designs.accumulators.classes import ConfusionAccumulator, RatioAccumulator
from certlearn.designs.accumulators.curves import CurveAccumulator
from certlearn.designs.accumulators.means import SuccessCounter, ValueAccumulator
from certlearn.designs.accumulators.ranks import RankAccumulator
from certlearn.designs.accumulators.sums import SumAccumulator
from certlearn.designs.design import SHOWN_ONLY, AnyAccumulator, Design, Feature, by_family
from certlearn.designs.kinds import Evidence
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading
from certlearn.metrics.smooth import MOST_SMOOTH_CLASSES

# With fewer rows for each class, a limit for each is tighter than one on a smooth function.
_ROWS_PER_CLASS = 40


class Uniform(Design, frozen=True):
    rows = "independent rows"
    supports = frozenset(get_args(Feature))
    shows_confusion = True

    def for_candidate(
        self, candidate: int, known: Reading, metrics: Sequence[Metric], has_gaps: bool
    ) -> list[AnyAccumulator]:
        found: list[AnyAccumulator] = []
        if confusion := ConfusionAccumulator.serving(candidate, known, metrics):
            found.append(confusion)
            metrics = [metric for metric in metrics if not metric.from_confusion]
        for metric, *forms in by_family(metrics):
            whose, family = (candidate,), metric.family
            if metric.combination in ("ranks", "curve"):
                found.append(RankAccumulator.serving(candidate, known, metric))
            elif metric.combination == "calibration":
                found.append(CalibrationAccumulator.serving(candidate, known, metric))
            elif metric.combination == "ratio":
                found.append(RatioAccumulator.serving(candidate, known, [metric, *forms], has_gaps))
            elif metric.combination == "ratio of sums":
                found.append(SumAccumulator.serving(whose, [known], metric, has_gaps))
            else:
                kind = SuccessCounter if metric.is_binary else ValueAccumulator
                found.append(
                    kind(candidates=whose, quantity=family, has_gaps=has_gaps, metric=metric)
                )
        return found

    def for_threshold(self, known: Reading, *, answering: bool) -> AnyAccumulator:
        return CurveAccumulator.serving(known, answering=answering)

    def smooths_average(self, metric: Metric, known: Reading) -> bool:
        if metric.over != "macro" or metric.rate is None or metric.rate.splits_rows:
            return False
        most = min(known.observed.copies.sum() / _ROWS_PER_CLASS, MOST_SMOOTH_CLASSES)
        return bool(len(known.covered(metric)) <= most)

    def arranged(self, evidence: list[Evidence]) -> list[Evidence]:
        found: list[Evidence] = []
        for one in evidence:
            if one.quantity == SHOWN_ONLY:
                found[-1] = replace(found[-1], rows=one.confusion)
            else:
                found.append(one)
        return found

    def pairs(self, metric: Metric) -> bool:
        if metric.combination in ("mean", "ranks", "wins"):
            return True
        # The rows of one label are the same rows for every candidate.
        return metric.given == "label" and metric.is_of_one_class
