"""The accumulator for win rates."""

from collections.abc import Sequence

import numpy as np

from certlearn.designs.accumulators.base import Draws
from certlearn.designs.accumulators.means import OfRowValues
from certlearn.designs.tallies.wins import WinCounts, Wins

# Values closer than this share are tied: the same repeats, added in another order, differ so much.
_TIE = 1e-12


class WinAccumulator(OfRowValues[Wins], frozen=True, kw_only=True, eq=False):
    names: tuple[str, ...]

    @property
    def compares(self) -> bool:
        return True

    @property
    def n_sketches(self) -> int:
        return 0

    def summarise(self, draws: Sequence[Draws]) -> Wins:
        def wins(ours: int, theirs: int) -> WinCounts:
            marks = [own.floats(theirs) + _TIE * np.abs(own.floats(theirs)) for own in draws]
            return tuple(
                tuple(
                    0 if i == j else own.count(own.floats(ours) > mark)
                    for j, mark in enumerate(marks)
                )
                for i, own in enumerate(draws)
            )

        least = wins(0, -1)
        most = wins(-1, 0) if self.has_gaps else least
        return Wins(self.metric.name, self.names, draws[0].n, least, most)

    def tally(self, total: Wins) -> Wins:
        return total
