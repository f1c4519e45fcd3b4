"""The accumulator for the confusion table of two classes over strata."""

import math

import numpy as np
from msgspec.structs import replace

from certlearn.designs.accumulators.base import Series
from certlearn.designs.accumulators.weighted import HeldDraws, WeighingAccumulator
from certlearn.designs.tallies.mixtures import Mixture, StratumShare, WeightedDraws
from certlearn.designs.tallies.stratified_cells import CELLS, CellShare, StratifiedCells
from certlearn.metrics.reading import Reading
from certlearn.metrics.rows import UNIT_SPAN, Outcome
from certlearn.metrics.smooth import refuse_gaps
from certlearn.tables.columns import Rows


class CellAccumulator(WeighingAccumulator, frozen=True, kw_only=True, eq=False):
    classes: tuple[str, str]

    def series(self, reading: Reading) -> Series:
        reading.check_coding()
        _, truth, guess = reading.classes
        refuse_gaps(self.metric, (truth < 0) | (guess < 0))
        cells = [(truth == label) & (guess == predicted) for label, predicted in CELLS]
        return self.weighed(reading, cells, UNIT_SPAN)

    def tally(self, total: HeldDraws) -> StratifiedCells:
        strata = self.layout().strata
        cells = tuple(self._cell(total, at) for at in range(len(CELLS)))
        is_split = len(strata) == 2 and all(len(cell.mixture.strata) == 1 for cell in cells)
        return StratifiedCells(self.classes, strata, cells, is_split and self.slice is None)

    def _cell(self, total: HeldDraws, at: int) -> CellShare:
        [draws], layout, (label, guess) = total.candidates, self.layout(), CELLS[at]
        each = zip(layout.strata, layout.positions, self.rows_of(layout, draws), strict=True)
        possible = [
            (stratum, rows)
            for stratum, position, rows in each
            if self.weighting.may_be([Outcome(label == 1, guess == 1)], position, 1)
        ]

        def padded(stratum: StratumShare, rows: Rows, *, up: bool) -> WeightedDraws:
            """A draw outside the slice is in no cell."""
            values, counts = np.append(draws.values[at][rows], 0.0), draws.counts[rows]
            counts = np.append(counts, stratum.drawn - counts.sum())
            return WeightedDraws.of(values, np.where(counts > 0, 1.0, 0.0), counts, up=up)

        share = math.fsum(stratum.share for stratum, _ in possible)
        strata = tuple(replace(one, share=one.share / share) for one, _ in possible)
        least, most = (tuple(padded(*one, up=up) for one in possible) for up in (False, True))
        return CellShare(Mixture(strata, False, most, None if least == most else least), share)
