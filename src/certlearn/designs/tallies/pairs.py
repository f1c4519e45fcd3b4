"""Several candidates' values on the same draws, for bounds on their differences."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Self

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from certlearn import bounds
from certlearn.bounds.differences import difference_uppers
from certlearn.bounds.sample_sizes import Outlook, mean_outlook
from certlearn.designs.tallies.base import Count, Tally
from certlearn.designs.tallies.measures import METHODS, Measure
from certlearn.metrics.catalogue import OTHER_SIDE, Metric, Side
from certlearn.metrics.records import Record
from certlearn.metrics.rows import Floats

Matrix = tuple[tuple[float, ...], ...]

# Up to this many values are stored one by one. Past it, two moments bound Gaffke's limit.
MOST_VALUES, _MOST_WORK = 300_000, 10**8
# For 0/1 values the moments give the exact limit, which is skipped where it is slow and gains 5%.
_MANY_CANDIDATES, _MANY_DRAWS = 100, 50_000
_BLOCK = 4096  # Draws that are multiplied out together, within the processor's cache.
METHODS["gaffke-moments"] = "a bound on Gaffke's limit, from the differences' first two moments"


class PairedDraws(Record, frozen=True, dict=True):
    """The distinct draws, with a row for each candidate. `least` is None if nothing is missing."""

    counts: tuple[Count, ...]
    most: Matrix
    least: Matrix | None

    @cached_property
    def arrays(self) -> tuple[Floats, Floats]:
        """The most and the least that each value can be."""
        most = np.array(self.most)
        return most, np.array(self.least) if self.least else most


class Pairs(Tally, frozen=True, tag="pairs"):
    """All values are on the scale from 0 (`low`) to 1 (`high`).

    `most` and `least` are each candidate's total, with missing values pushed up and down.
    `squares[i][j]` sums the squares of i's most less j's least.
    """

    metric: str
    candidates: tuple[str, ...]
    low: float
    high: float
    n: Count
    binary: bool
    most: tuple[float, ...]
    least: tuple[float, ...]
    squares: Matrix
    draws: PairedDraws | None

    def __post_init__(self) -> None:
        size = len(self.candidates)
        if {len(part) for part in (self.most, self.least, self.squares, *self.squares)} != {size}:
            raise ValueError("the totals are not one for each candidate")
        if not self.low < self.high:
            raise ValueError("the range is empty")
        if (draws := self.draws) is not None:
            for rows, totals in zip(draws.arrays, (self.most, self.least), strict=True):
                values = rows.reshape(size, len(draws.counts))
                fits = np.allclose(values @ draws.counts, totals, rtol=1e-9, atol=1e-9)
                if not fits or sum(draws.counts) != self.n or (abs(values - 0.5) > 0.5).any():
                    raise ValueError("the draws do not fit their totals")

    @classmethod
    def of(
        cls,
        metric: str,
        candidates: Sequence[str],
        least: Sequence[Floats],
        most: Sequence[Floats],
        counts: NDArray[np.int64],
        span: tuple[float, float],
    ) -> Self:
        n, size = int(counts.sum()), len(candidates)
        complete = all(a is b or np.array_equal(a, b) for a, b in zip(least, most, strict=True))
        rows = [*most] if complete else [*most, *least]
        if span != (0, 1):
            rows = [(row - span[0]) / (span[1] - span[0]) for row in rows]
        binary = all(((row == 0) | (row == 1)).all() for row in rows)
        # Single precision is twice as fast, and counts exactly up to 2²⁴.
        totals, gram = _moments(rows, counts.astype(np.float32 if binary and n < 2**24 else float))
        own, n_values = np.diag(gram), len(rows) * len(counts)
        squares = np.maximum(own[:size, None] + own[-size:] - 2 * gram[:size, -size:], 0)
        draws = None
        if not binary and n_values <= MOST_VALUES and n_values * size <= _MOST_WORK:
            distinct, position = np.unique(np.array(rows), axis=1, return_inverse=True)
            merged = np.bincount(position.ravel(), counts).astype(np.int64).tolist()
            below = None if complete else _matrix(distinct[size:])
            draws = PairedDraws(tuple(merged), _matrix(distinct[:size]), below)
        sums = tuple(totals[:size]), tuple(totals[-size:])
        return cls(metric, tuple(candidates), *span, n, binary, *sums, _matrix(squares), draws)

    def measure(self, metric: Metric) -> None:
        return None

    def differences(self) -> Callable[[int, int], Measure]:
        return partial(Difference, Gaps(self))

    def estimates(self, side: Side) -> Iterator[float | None]:
        for total in self.most if side == "upper" else self.least:
            yield self.low + (self.high - self.low) * total / self.n if self.n else None

    def matches(self, other: Tally) -> bool:
        if not isinstance(other, Pairs):
            return False
        fields = "metric", "candidates", "low", "high", "n", "binary"
        if any(getattr(self, name) != getattr(other, name) for name in fields):
            return False
        ours, theirs = (tally._numbers() for tally in (self, other))
        return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=1e-9, atol=1e-9)

    def _numbers(self) -> Floats:
        parts: list[object] = [self.most, self.least, self.squares]
        if self.draws:
            parts += [self.draws.counts, self.draws.most, self.draws.least or ()]
        return np.concatenate([np.array(part, float).ravel() for part in parts])


class Gaps(Struct, frozen=True, dict=True):
    """The limits for all pairs, computed together."""

    pairs: Pairs
    _limits: dict[float, list[list[float]]] = field(default_factory=dict)

    @cached_property
    def is_exact(self) -> bool:
        pairs = self.pairs
        large = len(pairs.candidates) > _MANY_CANDIDATES and pairs.n >= _MANY_DRAWS
        return pairs.draws is not None or (pairs.binary and not large)

    def uppers(self, delta: float) -> list[list[float]]:
        if delta not in self._limits:
            self._limits[delta] = (
                self._scaled(delta) * (self.pairs.high - self.pairs.low)
            ).tolist()
        return self._limits[delta]

    def _scaled(self, delta: float) -> Floats:
        pairs = self.pairs
        if draws := pairs.draws:
            return difference_uppers(*draws.arrays, np.array(draws.counts, float), delta)
        sums, squares = np.subtract.outer(pairs.most, pairs.least), np.array(pairs.squares)
        if not self.is_exact:
            return bounds.moment_upper(pairs.n, sums, squares, delta, low=-1)
        counts = np.stack([(squares - sums) / 2, pairs.n - squares, (squares + sums) / 2], axis=2)
        limits = bounds.mean_upper_batch([0, 0.5, 1], counts.reshape(-1, 3), delta)
        return np.asarray(np.minimum(2 * limits.reshape(sums.shape) - 1 + 1e-15, 1))


class Difference(Measure, frozen=True):
    """The mean, over the same draws, of one candidate's value less another's."""

    gaps: Gaps
    first: int
    second: int

    @property
    def pairs(self) -> Pairs:
        return self.gaps.pairs

    @property
    def method_name(self) -> str:
        return "gaffke" if self.gaps.is_exact else "gaffke-moments"

    @property
    def n(self) -> int:
        return self.pairs.n

    @property
    def span(self) -> tuple[float, float]:
        width = self.pairs.high - self.pairs.low
        return -width, width

    @property
    def mean_square(self) -> float:
        return self.pairs.squares[self.first][self.second] * self.span[1] ** 2 / max(self.n, 1)

    def estimate(self, side: Side) -> float | None:
        pairs = self.pairs
        ours, theirs = (pairs.most, pairs.least) if side == "upper" else (pairs.least, pairs.most)
        total = (ours[self.first] - theirs[self.second]) * (pairs.high - pairs.low)
        return total / pairs.n if pairs.n else None

    def bound(self, side: Side, delta: float) -> float:
        uppers = self.gaps.uppers(delta)
        if side == "upper":
            return uppers[self.first][self.second]
        return -uppers[self.second][self.first]

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        if (gap := self.room(side, limit)) is None:
            return None
        i, j = (self.first, self.second) if side == "upper" else (self.second, self.first)
        mean = (self.pairs.most[i] - self.pairs.least[j]) / self.n
        variance, third = max(self.pairs.squares[i][j] / self.n - mean**2, 0), None
        if draws := self.pairs.draws:
            most, least = draws.arrays
            gaps = most[i] - least[j]
            third = float((gaps - mean) ** 3 @ draws.counts) / self.n / 8
        elif self.pairs.binary:
            third = (mean - 3 * mean * variance - mean**3) / 8
        expected, width = (1 + mean) / 2, 2 * self.span[1]
        return mean_outlook(expected, variance / 4, expected + gap / width, delta, third)


class Unpaired(Measure, frozen=True):
    """One candidate's limit less the other's opposite limit. Each of the two takes a δ."""

    method = "separate-limits"
    theorem = "the distance between the two candidates' own limits"

    first: Measure
    second: Measure

    @property
    def n(self) -> int:
        return min(self.first.n, self.second.n)

    @property
    def labels(self) -> int:
        return self.first.labels

    @property
    def span(self) -> tuple[float, float]:
        low, high = self.first.span
        return low - high, high - low

    def estimate(self, side: Side) -> float | None:
        ours, theirs = self.first.estimate(side), self.second.estimate(OTHER_SIDE[side])
        return None if ours is None or theirs is None else ours - theirs

    def bound(self, side: Side, delta: float) -> float:
        return self.first.bound(side, delta) - self.second.bound(OTHER_SIDE[side], delta)


def _moments(rows: Sequence[Floats], weights: Floats) -> tuple[list[float], Floats]:
    """Each row's weighted sum, and each pair's of products, without a copy of the whole."""
    totals, gram = np.zeros(len(rows)), np.zeros((len(rows), len(rows)))
    for start in range(0, len(weights), _BLOCK):
        part = weights[start : start + _BLOCK]
        block = np.array([row[start : start + _BLOCK] for row in rows], weights.dtype)
        totals += block @ part
        gram += (block if (part == 1).all() else block * part) @ block.T
    return totals.tolist(), gram


def _matrix(values: Floats) -> Matrix:
    return tuple(map(tuple, values.tolist()))
