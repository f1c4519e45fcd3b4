"""The accumulator for how a score orders two classes."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from certlearn.designs.accumulators.base import Accumulator, Draws, Each, Series
from certlearn.designs.accumulators.sketches import Sketch
from certlearn.designs.tallies.ranks import Ranks
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading
from certlearn.metrics.rows import Span

# Stored runs for each √n, so that rounding stays a small share of the margin.
_RUNS_PER_ROOT = 8


class _ClassScores(Struct, frozen=True):
    sketch: Sketch
    unscored: int

    def __add__(self, other: Self) -> Self:
        return type(self)(self.sketch + other.sketch, self.unscored + other.unscored)


class RankAccumulator(Accumulator[Each[_ClassScores]], frozen=True, kw_only=True, eq=False):
    """The scores of the positives, and then those of the negatives."""

    positive: str
    keeps_ties: bool = False
    zoomed: Sequence[Span] = ()

    @classmethod
    def serving(cls, candidate: int, known: Reading, metric: Metric) -> Self:
        return cls(
            candidates=(candidate,),
            quantity=metric.family,
            positive=known.positive_name(metric.name),
            keeps_ties=metric.curve_summary == "mean precision",
        )

    @property
    def n_columns(self) -> int:
        return 2

    def series(self, reading: Reading) -> Series:
        scores, is_positive, _ = reading.scored(self.quantity)
        return Series([scores, is_positive])

    def summarise(self, draws: Sequence[Draws]) -> Each[_ClassScores]:
        [own] = draws
        scores, is_positive = own.floats(0), own.mask(1)
        gaps, classes = np.isnan(scores), []
        for members in (is_positive, ~is_positive):
            scored = members & ~gaps
            sketch = Sketch.of(scores[scored], None, self.room, own.counts_of(scored), self.zoomed)
            classes.append(_ClassScores(sketch, own.count(members & gaps)))
        return Each(tuple(classes))

    def refined(self) -> Self | None:
        """If a very common score shares a cell with others, its ties would count as lost."""
        if self.total is None or self.zoomed:
            return None
        crowded = [span for scores in self.total.parts for span in scores.sketch.crowded()]
        return replace(self, zoomed=crowded, total=None) if crowded else None

    def tally(self, total: Each[_ClassScores]) -> Ranks:
        positives, negatives = total.parts
        ours, theirs = positives.sketch, negatives.sketch
        lows, highs = np.append(ours.lows, theirs.lows), np.append(ours.highs, theirs.highs)
        counts = np.zeros((2, len(lows)), np.int64)
        counts[0, : len(ours.lows)], counts[1, len(ours.lows) :] = ours.counts, theirs.counts
        order = lows.argsort(kind="stable")
        lows, highs, counts = lows[order], np.maximum.accumulate(highs[order]), counts[:, order]
        # Cells of the two classes that overlap are one run.
        starts = np.flatnonzero(np.r_[True, lows[1:] > highs[:-1]][: len(lows)])
        if ours.shift or theirs.shift:
            runs = np.add.reduceat(counts, starts, axis=1)
            share = (runs / runs.sum(axis=1, keepdims=True).clip(1)).mean(axis=0)
            share *= _RUNS_PER_ROOT * math.sqrt(runs.sum())
            is_new = np.diff(np.floor(share.cumsum() - share), prepend=-1) > 0
            starts = starts[is_new | (share >= 1)]
        ups, downs = np.add.reduceat(counts, starts, axis=1)
        is_spread = np.maximum.reduceat(highs, starts) > lows[starts]
        unscored = positives.unscored, negatives.unscored
        return Ranks.of_runs(
            self.positive, ups, downs, unscored, is_spread, keeps_ties=self.keeps_ties
        )
