"""Summaries of the ROC and precision-recall curves, other than the area under the first."""

import math

import numpy as np

from certlearn.bounds import score_curves
from certlearn.bounds.score_curves import ScoreRuns
from certlearn.designs.tallies.measures import Measure, Parameters
from certlearn.metrics.catalogue import Metric, Side


class _OfScoreRuns(Measure, frozen=True):
    positive: str
    # With the rows that have no score placed against the model, and in its favour.
    runs: dict[Side, ScoreRuns]
    metric: Metric

    @property
    def n(self) -> int:
        return int(self.runs["lower"].positives.sum() + self.runs["lower"].negatives.sum())

    @property
    def parameters(self) -> Parameters:
        return {"positive": self.positive}


class KolmogorovSmirnov(_OfScoreRuns, frozen=True):
    method = "dkw"
    theorem = "the Dvoretzky–Kiefer–Wolfowitz inequality, for each class's scores"

    def _directions(self, side: Side) -> tuple[ScoreRuns, ScoreRuns]:
        """Either class may be the higher one."""
        return self.runs[side], self.runs["lower" if side == "upper" else "upper"].swapped()

    def estimate(self, side: Side) -> float | None:
        if not (self.runs[side].positives.any() and self.runs[side].negatives.any()):
            return None
        return max(float(runs.leads().max()) for runs in self._directions(side))

    def bound(self, side: Side, delta: float) -> float:
        if side == "upper":  # Only the true direction's limit has to hold.
            return max(score_curves.lead_upper(runs, delta) for runs in self._directions(side))
        return max(score_curves.lead_lower(runs, delta / 2) for runs in self._directions(side))


class AveragePrecision(_OfScoreRuns, frozen=True):
    method = "bands"
    theorem = "the worst precision-recall curve within binomial bands on each class's scores"

    def estimate(self, side: Side) -> float | None:
        positives, negatives, _ = self.runs[side]
        if not positives.any():
            return None
        precision = positives.cumsum() / (positives + negatives).cumsum().clip(1)
        return float(positives @ precision / positives.sum())

    def bound(self, side: Side, delta: float) -> float:
        if side == "upper":
            return score_curves.average_precision_upper(self.runs[side], delta)
        return score_curves.average_precision_lower(self.runs[side], delta)


class TopPrecision(_OfScoreRuns, frozen=True):
    method = "top-rows"
    theorem = "the exact binomial limit, at the worst number of rows that may be in the top share"

    @property
    def share(self) -> float:
        assert self.metric.level is not None
        return self.metric.level

    def estimate(self, side: Side) -> float | None:
        if not self.n:
            return None
        positives, negatives, _ = self.runs[side]
        top = math.ceil(self.share * self.n * (1 - 1e-12))
        rows, hits = (np.append(0, runs.cumsum()) for runs in (positives + negatives, positives))
        return float(np.interp(top, rows, hits) / top)

    def bound(self, side: Side, delta: float) -> float:
        runs = self.runs[side]
        if side == "upper":
            return 1 - score_curves.top_precision_lower(runs.swapped(), self.share, delta)
        return score_curves.top_precision_lower(runs, self.share, delta)


CURVE_MEASURES: dict[str, type[KolmogorovSmirnov | AveragePrecision | TopPrecision]] = {
    "widest gap": KolmogorovSmirnov,
    "mean precision": AveragePrecision,
    "top rows": TopPrecision,
}
