"""The points of the ROC, precision-recall and calibration plots, summed up batch by batch."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct

from certlearn.designs.accumulators.sketches import Sketch
from certlearn.designs.tallies.profiles import CalibrationBin, CurvePoint, ScoreProfile
from certlearn.errors import InputError
from certlearn.metrics.probabilities import BINS, bins_of, forecast_class, forecasts
from certlearn.metrics.reading import Reading
from certlearn.metrics.rows import Floats

# A plot has room for no more candidates, and needs no finer a curve.
_MOST_PLOTTED, _CELLS, _POINTS, _DIGITS = 6, 4096, 100, 4


class ProfileSum(Struct, frozen=True):
    """One candidate's scores in each class. Rows that lack a score or a label are left out."""

    candidate: str
    positive: str | None
    positives: Sketch
    negatives: Sketch

    @classmethod
    def of(cls, reading: Reading, known: Reading) -> Self:
        positive, counts = forecast_class(known), reading.observed.counts
        if counts is not None and (counts == 1).all():
            counts = None  # Values alone sort several times faster.
        scores, outcomes = forecasts(reading, positive)
        sketches = (
            Sketch.of(scores[rows], None, _CELLS, None if counts is None else counts[rows])
            for rows in (side & np.isfinite(scores) for side in (outcomes, ~outcomes))
        )
        return cls(known.observed.candidate, positive, *sketches)

    def __add__(self, other: Self) -> Self:
        sketches = self.positives + other.positives, self.negatives + other.negatives
        return type(self)(self.candidate, self.positive, *sketches)

    def finish(self) -> ScoreProfile:
        ours, theirs = self.positives, self.negatives
        # Each cell stands at its middle, which is closer than a plot can show.
        scores = np.append(ours.lows / 2 + ours.highs / 2, theirs.lows / 2 + theirs.highs / 2)
        counts = np.append(ours.counts, theirs.counts).astype(float)
        hits = np.append(counts[: len(ours.counts)], np.zeros(len(theirs.counts)))
        has_curve = self.positive is not None and len(ours.counts) and len(theirs.counts)
        curve = _curve(scores, hits, counts) if has_curve else ()
        bins = _bins(scores, hits, counts) if ((scores >= 0) & (scores <= 1)).all() else ()
        return ScoreProfile(self.candidate, self.positive, curve, bins)


def can_be_plotted(known: Sequence[Reading]) -> bool:
    """Whether the candidates are few, and it is clear which class their probabilities are of."""
    try:
        for reading in known[:_MOST_PLOTTED]:
            forecast_class(reading)
    except InputError:
        return False
    return len(known) <= _MOST_PLOTTED


def _curve(scores: Floats, hits: Floats, counts: Floats) -> tuple[CurvePoint, ...]:
    position = np.unique(-scores, return_inverse=True)[1]
    true, false = (np.bincount(position, side).cumsum() for side in (hits, counts - hits))
    points = np.column_stack([false / false[-1], true / true[-1], true / (true + false)])
    # The first threshold past each of equal steps along the ROC curve.
    kept = np.unique(np.searchsorted(points[:, :2].sum(axis=1), np.linspace(0, 2, _POINTS + 1)))
    return tuple(CurvePoint(*point) for point in points[kept].round(_DIGITS).tolist())


def _bins(scores: Floats, hits: Floats, counts: Floats) -> tuple[CalibrationBin, ...]:
    bins = bins_of(scores)
    sums = (np.bincount(bins, part, BINS).tolist() for part in (counts, counts * scores, hits))
    return tuple(
        CalibrationBin(int(rows), round(total / rows, _DIGITS), round(true / rows, _DIGITS))
        for rows, total, true in zip(*sums, strict=True)
        if rows
    )
