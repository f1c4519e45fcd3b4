"""Tallies: all that a bound needs to know about the rows. They are stored in certificates."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Literal, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

Count = Annotated[int, msgspec.Meta(ge=0, le=10**15)]
Unit = Literal["rows", "distinct rows", "groups"]

# More distinct values than twice this are rounded; see `Histogram.of`.
_CELLS = 2048


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Part of the stored format. An unknown field may change the meaning, so it is refused."""


class Successes(Record, frozen=True, tag="successes", tag_field="kind"):
    """An event happened in `successes` of `n` draws; in `missing` of the others it is not known."""

    successes: Count
    n: Count
    missing: Count = 0

    def __post_init__(self) -> None:
        if self.successes + self.missing > self.n:
            raise ValueError("more successes than draws")

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.successes + other.successes, self.n + other.n, self.missing + other.missing
        )


class Confusion(Record, frozen=True, tag="confusion", tag_field="kind"):
    """Cells are (label, prediction, count), by position in `classes`; None is a missing value."""

    classes: tuple[str, ...]
    cells: tuple[tuple[Count | None, Count | None, Count], ...]

    def __post_init__(self) -> None:
        if any(i is not None and i >= len(self.classes) for c in self.cells for i in c[:2]):
            raise ValueError("a cell names a class that is not listed")

    @property
    def n(self) -> int:
        return sum(count for _, _, count in self.cells)

    def mistakes(self) -> Successes:
        wrong = missing = 0
        for label, prediction, count in self.cells:
            if label is None or prediction is None:
                missing += count
            elif label != prediction:
                wrong += count
        return Successes(wrong, self.n, missing)

    def majority(self) -> tuple[str, float] | None:
        """The commonest label, and the error of always guessing it."""
        totals = Counter[int]()
        for label, _, count in self.cells:
            if label is not None and count:
                totals[label] += count
        if not totals:
            return None
        [(label, count)] = totals.most_common(1)
        return self.classes[label], 1 - count / totals.total()

    def by_name(self) -> Counter[tuple[str | None, str | None]]:
        names: Mapping[int | None, str] = dict(enumerate(self.classes))
        named = Counter[tuple[str | None, str | None]]()
        for label, prediction, count in self.cells:
            named[names.get(label), names.get(prediction)] += count
        return named

    def __add__(self, other: Self) -> Self:
        classes = tuple(dict.fromkeys(self.classes + other.classes))
        at: Mapping[str | None, int] = {name: i for i, name in enumerate(classes)}
        cells = (self.by_name() + other.by_name()).items()
        return type(self)(classes, tuple((at.get(a), at.get(b), n) for (a, b), n in cells))


class Histogram(Record, frozen=True):
    """Ascending values with their counts. `total` is the sum before any rounding."""

    values: tuple[float, ...]
    counts: tuple[Count, ...]
    total: float

    def __post_init__(self) -> None:
        if len(self.values) != len(self.counts):
            raise ValueError("values and counts differ in length")

    @classmethod
    def of(
        cls, values: ArrayLike, counts: ArrayLike, *, up: bool, total: float | None = None
    ) -> Self:
        """Count the values, moving each one `up` (or down) to a near neighbour if they are many.

        A bound on a mean rises with every value, so the rounded bound is never on the unsafe side
        of the exact one, however the cells were chosen. A cell spans at most 1/2048 of the values'
        spread and about that share of the rows; a common value, such as 0, has its own.
        """
        distinct, position = np.unique(np.asarray(values, float), return_inverse=True)
        weights = np.bincount(position, np.asarray(counts, float), len(distinct))
        total = float(distinct @ weights) if total is None else total
        if len(distinct) > 2 * _CELLS:
            share = weights * _CELLS / weights.sum()
            by_value = np.floor((distinct - distinct[0]) / np.ptp(distinct) * _CELLS)
            by_rank = np.floor(np.cumsum(share) - share)
            cut = (np.diff(by_value) > 0) | (np.diff(by_rank) > 0) | (share[1:] >= 1)
            starts = np.flatnonzero(np.r_[True, cut])
            distinct = (np.maximum if up else np.minimum).reduceat(distinct, starts)
            weights = np.add.reduceat(weights, starts)
        return cls(tuple(distinct.tolist()), tuple(weights.astype(np.int64).tolist()), total)

    def merged(self, other: Self, *, up: bool) -> Self:
        values, counts = self.values + other.values, self.counts + other.counts
        return self.of(values, counts, up=up, total=self.total + other.total)


class Values(Record, frozen=True, tag="values", tag_field="kind"):
    """Draws from the range `low` to `high`, which was fixed before they were seen.

    `most` holds the most that each draw can be and `least` the least. They differ only through
    rounding and missing values; otherwise `least` is None.
    """

    low: float
    high: float
    most: Histogram
    least: Histogram | None = None

    def __post_init__(self) -> None:
        values = self.most.values + self.side(up=False).values
        if not self.low < self.high or not all(self.low <= v <= self.high for v in values):
            raise ValueError("values lie outside their range")
        if sum(self.side(up=False).counts) != self.n:
            raise ValueError("`least` and `most` count different numbers of draws")

    @classmethod
    def between(
        cls, least: ArrayLike, most: ArrayLike, counts: ArrayLike, low: float, high: float
    ) -> Self:
        below, above = Histogram.of(least, counts, up=False), Histogram.of(most, counts, up=True)
        return cls(low, high, above, None if below == above else below)

    @property
    def n(self) -> int:
        return sum(self.most.counts)

    def side(self, *, up: bool) -> Histogram:
        return self.most if up or self.least is None else self.least

    def scaled(self, *, up: bool) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """One side's values on the scale from 0 to 1, and their counts."""
        side = self.side(up=up)
        values = (np.array(side.values) - self.low) / (self.high - self.low)
        return values, np.array(side.counts, np.int64)

    def __add__(self, other: Self) -> Self:
        if (self.low, self.high) != (other.low, other.high):
            raise ValueError("values from different ranges do not add up")
        below, above = (self.side(up=up).merged(other.side(up=up), up=up) for up in (False, True))
        return type(self)(self.low, self.high, above, None if below == above else below)


Tally = Confusion | Successes | Values
Quantity = Literal["classification", "absolute_error", "interval"]


class Evidence(Record, frozen=True):
    """One candidate's tally of one quantity, with one independent draw for each `unit`."""

    candidate: str
    quantity: Quantity
    unit: Unit
    tally: Tally
    slice: str | None = None
    # With groups, the single rows: shown in reports, but behind no claim.
    rows: Confusion | None = None

    @property
    def confusion(self) -> Confusion | None:
        return self.tally if isinstance(self.tally, Confusion) else self.rows
