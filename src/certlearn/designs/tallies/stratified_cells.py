"""The confusion table of two classes over strata, for metrics such as MCC that rise with hits."""

import numpy as np

from certlearn.designs.tallies.measures import Described, Measure
from certlearn.designs.tallies.mixtures import Mixture, StratumShare
from certlearn.designs.tallies.vectors import NO_OTHER_CLASS
from certlearn.designs.tallies.weighted import WeightedMean, WeightedTally
from certlearn.metrics.gradients import class_vectors
from certlearn.metrics.metric import Metric
from certlearn.metrics.records import Record, Unit
from certlearn.metrics.rows import OTHER_SIDE, Side, Span
from certlearn.metrics.smooth import VectorLayout

# Each cell's label and prediction.
CELLS = ((0, 0), (0, 1), (1, 0), (1, 1))


class CellShare(Record, frozen=True):
    """The strata in which a cell can occur, and their share of all."""

    mixture: Mixture
    share: float

    def bound(self, side: Side, delta: float) -> float:
        """On the cell's share of those strata's rows. It is 0 if it can occur in none."""
        return WeightedMean(self.mixture).bound(side, delta) if self.mixture.strata else 0.0


class StratifiedCells(WeightedTally, frozen=True, tag="stratified cells"):
    classes: tuple[str, str]
    strata: tuple[StratumShare, ...]
    # In the order of CELLS.
    cells: tuple[CellShare, ...]
    # Whether each of two strata is split between one kind of hit and one kind of mistake.
    is_paired: bool

    def __post_init__(self) -> None:
        if len(self.cells) != len(CELLS):
            raise ValueError("two classes have four cells")

    @property
    def layout(self) -> tuple[StratumShare, ...]:
        return self.strata

    def measure(self, metric: Metric) -> Measure | None:
        if metric.smooth is None or not metric.smooth.rises_with_hits:
            return None
        return Described(WorstCells(self, metric), {"classes": self.classes})

    def assumptions(self, unit: Unit) -> tuple[str, ...]:
        return *super().assumptions(unit), NO_OTHER_CLASS


class WorstCells(Measure, frozen=True):
    method = "worst-cells"
    theorem = "the metric at a limit on each cell of the confusion table, with δ divided among them"

    tally: StratifiedCells
    metric: Metric

    @property
    def n(self) -> int:
        return self.tally.size

    @property
    def span(self) -> Span:
        return self.metric.extremes

    def estimate(self, side: Side) -> float | None:
        means = [WeightedMean(cell.mixture).estimate(side) or 0.0 for cell in self.tally.cells]
        return self._at(means, side)

    def bound(self, side: Side, delta: float) -> float:
        # A stratum's lower limit on its hits is its upper limit on its mistakes.
        each = delta / (2 if self.tally.is_paired else 4)
        means = [
            cell.bound(side if label == guess else OTHER_SIDE[side], each)
            for (label, guess), cell in zip(CELLS, self.tally.cells, strict=True)
        ]
        value, (least, most) = self._at(means, side), self.span
        # It is known to rise with the hits only where it is positive.
        if side == "lower":
            return value - 1e-9 if value is not None and value > 0 else least
        return (
            most
            if value is None or not (means[0] and means[3])
            else min(max(value, 0) + 1e-9, most)
        )

    def _at(self, means: list[float], side: Side) -> float | None:
        masses = np.multiply(means, [cell.share for cell in self.tally.cells])
        if not masses.any():
            return None
        truth, guess = np.transpose(CELLS)
        totals = np.array(class_vectors(truth, guess, range(2)), float) @ masses / masses.sum()
        assert self.metric.smooth is not None
        return self.metric.smooth.estimate(VectorLayout(self.tally.classes), totals, side)
