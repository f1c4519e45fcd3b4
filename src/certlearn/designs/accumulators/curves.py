"""Accumulators for the rates at every threshold on a probability."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from certlearn.designs.accumulators.base import Accumulator, Draws, Series, Sum
from certlearn.designs.accumulators.counts import KeyCounts
from certlearn.designs.tallies.curves import FINEST, Curve, thresholds
from certlearn.errors import InputError
from certlearn.metrics.observed import Observed
from certlearn.metrics.reading import Reading
from certlearn.metrics.rows import Floats
from certlearn.tables.labels import class_named

_PURPOSE = "A threshold"
# Not known, negative and positive.
_OUTCOMES = (-1, 0, 1)


class _OfScoredRows(Accumulator[Sum], frozen=True, kw_only=True, eq=False):
    reads_rows = True

    # None if a positive is a right answer.
    positive: str | None

    @classmethod
    def serving(cls, known: Reading, *, answering: bool) -> Self:
        positive = None if answering else known.positive_name(_PURPOSE)
        return cls(candidates=(0,), quantity="threshold", positive=positive)

    @property
    def n_columns(self) -> int:
        return 2

    def series(self, reading: Reading) -> Series:
        if self.positive is None:
            return Series(_answers(reading))
        scores, is_positive, _ = reading.scored(_PURPOSE)
        return Series([scores, is_positive])


class CurveAccumulator(_OfScoredRows[KeyCounts], frozen=True):
    """Counts each outcome at each step of the grid of thresholds, and past it those unscored."""

    def summarise(self, draws: Sequence[Draws]) -> KeyCounts:
        [own] = draws
        scores, outcomes = own.floats(0), own.codes(1)
        edges, keys, counts = np.append(thresholds(FINEST), np.nan), [], []
        for place, outcome in enumerate(_OUTCOMES):
            rows = outcomes == outcome
            chosen = scores[rows]
            if own.counts is None:
                chosen.sort()  # The search then stays in the cache.
            else:
                counts.append(own.counts[rows])
            keys.append((np.searchsorted(edges, chosen, "right") - 1) * len(_OUTCOMES) + place)
        return KeyCounts.of(np.concatenate(keys), np.concatenate(counts) if counts else None)

    def tally(self, total: KeyCounts) -> Curve:
        steps, places = np.divmod(total.keys, len(_OUTCOMES))
        scores, outcomes = np.append(thresholds(FINEST), np.nan)[steps], np.take(_OUTCOMES, places)
        return Curve.of(self.positive, scores, outcomes, Observed("", counts=total.counts))


class GroupCurveAccumulator(_OfScoredRows[tuple[Curve, ...]], frozen=True):
    """Keeps every group's own cells, so it takes a table that is held, as one batch."""

    def summarise(self, draws: Sequence[Draws]) -> tuple[Curve, ...]:
        [own] = draws
        assert own.rows is not None
        return (Curve.of(self.positive, own.floats(0), own.floats(1), own.rows),)

    def tally(self, total: tuple[Curve, ...]) -> Curve:
        [curve] = total
        return curve


def _answers(reading: Reading) -> tuple[Floats, Floats]:
    """The confidence in each answer, and whether it is right (1), wrong (0) or not known (-1)."""
    observed, (names, truth, guess) = reading.observed, reading.classes
    chances = np.asarray(observed.probabilities, float)
    if observed.predictions is not None:
        reading.check_coding()
        confidence = chances if chances.ndim == 1 else chances.max(axis=1)
        known, right = (truth >= 0) & (guess >= 0), truth == guess
    elif chances.ndim == 2:
        columns = np.array([class_named(names, name) for name in reading.terms.classes])
        confidence, right = chances.max(axis=1), columns[chances.argmax(axis=1)] == truth
        known = (truth >= 0) & ~np.isnan(confidence)
    elif len(names) > 2:
        raise InputError(
            "With more than two classes, give each row's answer with --prediction, and the "
            "confidence in it with --probability."
        )
    else:
        chances, is_positive, _ = reading.scored(_PURPOSE)
        confidence, right = np.maximum(chances, 1 - chances), (chances >= 0.5) == is_positive
        known = ~np.isnan(chances)
    return confidence, np.where(known, right, -1.0)
