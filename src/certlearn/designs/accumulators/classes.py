"""Accumulators for predicted classes: a confusion table, and a class's rates in groups."""

from collections.abc import Sequence
from typing import Self

from msgspec import Struct

from certlearn.designs.accumulators.base import Accumulator, Column, Draws, Each, Series
from certlearn.designs.accumulators.counts import KeyCounts, PairCounts
from certlearn.designs.tallies.confusion import Confusion
from certlearn.designs.tallies.ratios import ClassShares, Ratios, Shares
from certlearn.errors import InputError
from certlearn.metrics.classification import RECALL
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading
from certlearn.metrics.rows import Side

# Past this many classes the labels are free text, and a confusion table would copy the data.
MOST_CLASSES = 2000


class ConfusionAccumulator(Accumulator[KeyCounts], frozen=True, kw_only=True, eq=False):
    reads_rows = True

    classes: tuple[str, ...]
    positive: int | None
    listed: tuple[int, ...]
    costs: tuple[tuple[int, int, float], ...]
    # The whole table's labels. One that a slice lacks still counts there.
    labelled: tuple[int, ...]

    @classmethod
    def serving(cls, candidate: int, known: Reading, metrics: Sequence[Metric]) -> Self | None:
        """None if no metric is about classes, or if the classes are too many for a table."""
        served = [metric for metric in metrics if metric.from_confusion]
        if not served:
            return None
        known.check_coding()
        if len(known.classes.names) > MOST_CLASSES:
            if not all(metric.is_binary for metric in served):
                raise InputError(f"Past {MOST_CLASSES:,} classes, only error and accuracy apply.")
            return None
        return cls(
            candidates=(candidate,),
            quantity="classification",
            classes=known.classes.names,
            positive=known.positive,
            listed=known.listed,
            costs=known.costs,
            labelled=known.covered(RECALL),
        )

    @property
    def n_sketches(self) -> int:
        return 0

    def series(self, reading: Reading) -> Series:
        _, truth, guess = reading.classes
        return Series([(truth + 1) * (len(self.classes) + 1) + guess + 1])

    def summarise(self, draws: Sequence[Draws]) -> KeyCounts:
        [own] = draws
        return KeyCounts.of(own.codes(0), own.counts)

    def tally(self, total: KeyCounts) -> Confusion:
        places = [None, *range(len(self.classes))]
        cells = tuple(
            (places[key // len(places)], places[key % len(places)], count)
            for key, count in zip(total.keys.tolist(), total.counts.tolist(), strict=True)
        )
        known = self.listed if self.slice is None else self.labelled
        return Confusion(self.classes, cells, self.positive, known, self.costs)


class _ShareSums(Struct, frozen=True):
    draws: int
    # For each class and side.
    shares: Each[PairCounts]

    def __add__(self, other: Self) -> Self:
        return type(self)(self.draws + other.draws, self.shares + other.shares)


class RatioAccumulator(Accumulator[_ShareSums], frozen=True, kw_only=True, eq=False):
    """In each draw, the share of the rows that succeed for a class, and the share that count."""

    metric: Metric
    classes: tuple[str, ...]
    positive: int | None
    covered: tuple[int, ...]
    tallied: Sequence[int]

    @classmethod
    def serving(
        cls, candidate: int, known: Reading, metrics: Sequence[Metric], has_gaps: bool
    ) -> Self:
        """For metrics of one family."""
        return cls(
            candidates=(candidate,),
            quantity=metrics[0].family,
            has_gaps=has_gaps,
            metric=metrics[0],
            tallied=known.classes_for(metrics),
            classes=known.classes.names,
            positive=known.positive,
            covered=known.covered(metrics[0]),
        )

    @property
    def n_sketches(self) -> int:
        return len(self.tallied)

    @property
    def n_columns(self) -> int:
        return 2 * len(self.tallied) * super().n_columns

    def series(self, reading: Reading) -> Series:
        sides: list[Side] = ["lower", "upper"] if self.has_gaps else ["upper"]
        columns: list[Column] = []
        for at in self.tallied:
            for side in sides:
                columns += reading.outcomes(self.metric, at, side)
        return Series(columns, is_binary=True)

    def summarise(self, draws: Sequence[Draws]) -> _ShareSums:
        [own] = draws
        shares = []
        for at in range(0, len(own.columns), 2):
            parts, wholes = own.floats(at), own.floats(at + 1)
            counted = wholes > 0
            shares.append(PairCounts.of(parts[counted], wholes[counted], own.counts_of(counted)))
        return _ShareSums(own.n, Each(tuple(shares)))

    def tally(self, total: _ShareSums) -> Ratios:
        shares = [_stored(counts) for counts in total.shares.parts]
        least, most = (shares[::2], shares[1::2]) if self.has_gaps else (shares, shares)
        by_class = tuple(
            ClassShares(at, above, None if below == above else below)
            for at, below, above in zip(self.tallied, least, most, strict=True)
        )
        return Ratios(total.draws, self.classes, self.positive, self.covered, by_class)


def _stored(counts: PairCounts) -> Shares:
    return Shares(
        tuple(counts.firsts.tolist()), tuple(counts.seconds.tolist()), tuple(counts.counts.tolist())
    )
