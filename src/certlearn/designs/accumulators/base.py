"""What every accumulator does, and what it is fed."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from certlearn.abstract import Abstract
from certlearn.designs.kinds import AnyTally
from certlearn.metrics.observed import Observed
from certlearn.metrics.reading import Reading
from certlearn.metrics.rows import UNIT_SPAN, PerRow, Span

Integers = NDArray[np.int64]
Column = NDArray[np.float64] | NDArray[np.bool_] | NDArray[np.intp]


class Series(NamedTuple):
    """Columns with a value for each row or draw."""

    columns: Sequence[Column]
    span: Span = UNIT_SPAN
    # Whether every row's values are 0 or 1.
    is_binary: bool = False


class Draws(NamedTuple):
    """One candidate's series, in one batch and slice."""

    columns: Sequence[Column]
    span: Span
    # How many draws each entry stands for. None means one each.
    counts: Integers | None = None
    # The rows themselves, for an accumulator that `reads_rows`.
    rows: Observed | None = None

    def floats(self, at: int) -> NDArray[np.float64]:
        return np.asarray(self.columns[at], float)

    def mask(self, at: int) -> NDArray[np.bool_]:
        return np.asarray(self.columns[at], bool)

    def codes(self, at: int) -> NDArray[np.intp]:
        return np.asarray(self.columns[at], np.intp)

    def count(self, mask: NDArray[np.bool_]) -> int:
        return int(np.count_nonzero(mask) if self.counts is None else self.counts @ mask)

    def counts_of(self, mask: NDArray[np.bool_]) -> Integers | None:
        return None if self.counts is None else self.counts[mask]

    @property
    def n(self) -> int:
        return len(self.columns[0]) if self.counts is None else int(self.counts.sum())


class Summable(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


Sum = TypeVar("Sum", bound=Summable)


class Each(Struct, Generic[Sum], frozen=True):
    """Several sums, which add up place by place."""

    parts: tuple[Sum, ...]

    def __add__(self, other: Self) -> Self:
        return type(self)(tuple(a + b for a, b in zip(self.parts, other.parts, strict=True)))


class Accumulator(Abstract, Generic[Sum], frozen=True, kw_only=True, eq=False):
    """What one tally needs to know of the draws so far.

    It holds no rows, so that it is cheap to send between processes. Unless the order of the draws
    is the point, the tally does not depend on how they were cut into batches.
    """

    # Whether it is fed single rows even where a draw is a group of them.
    reads_rows: ClassVar[bool] = False

    # By position. Several are compared on the same draws.
    candidates: tuple[int, ...]
    # What the tally is evidence of, as `Evidence.quantity`.
    quantity: str
    # Whether a value may be missing, so that each row has a least and a most.
    has_gaps: bool = False
    slice: str | None = None
    # How many cells a sketch may have. None keeps every distinct value.
    room: int | None = None
    total: Sum | None = None

    @abstractmethod
    def series(self, reading: Reading) -> Series:
        """What it needs of each row of a candidate."""

    @abstractmethod
    def summarise(self, draws: Sequence[Draws]) -> Sum:
        """One batch, with the draws of each of its candidates."""

    @abstractmethod
    def tally(self, total: Sum) -> AnyTally: ...

    def update(self, draws: Sequence[Draws]) -> Self:
        return self._plus(self.summarise(draws))

    def merge(self, later: Self) -> Self:
        return self if later.total is None else self._plus(later.total)

    def finish(self) -> AnyTally:
        assert self.total is not None
        return self.tally(self.total)

    def refined(self) -> Self | None:
        """An empty accumulator for a second pass, if that would give a much tighter tally."""
        return None

    @property
    def compares(self) -> bool:
        """Whether the tally is of differences, and so belongs to no one candidate."""
        return False

    @property
    def n_sketches(self) -> int:
        """Its share of the memory that all accumulators have."""
        return 1

    @property
    def n_columns(self) -> int:
        return len(self.candidates) * (2 if self.has_gaps else 1)

    def sides(self, values: PerRow) -> list[Column]:
        """The least and then the most, or one column for both."""
        return [values.least, values.most] if self.has_gaps else [values.most]

    def _plus(self, more: Sum) -> Self:
        return replace(self, total=more if self.total is None else self.total + more)
