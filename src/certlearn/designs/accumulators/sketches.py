"""Summaries of many values that take little room, and add up to the same in any order or split."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from certlearn.metrics.rows import Floats, Span

Integers = NDArray[np.int64]

# Two limbs are finer than a double, and 2³⁴ of them add up in 64 bits. A wide range gets more, so
# that ordinary values in it keep `_DECIMAL_BITS` after the point.
_LIMB, _DECIMAL_BITS = 28, 32
_BLOCK = 2**14  # Values that are worked on together, within the processor's cache.


def limbs(values: Floats, span: Span) -> Integers:
    """Each value as a few integers. Unlike sums of floats, theirs do not depend on the order.

    It is rounded toward the end nearer to 0, the only one near which a limit is finer than that.
    """
    found = np.empty((limbs_in(span), len(values)), np.int64)
    rest = np.ldexp(values, _LIMB - _exponent(span))
    for limb in found[:-1]:
        limb[:] = whole = np.rint(rest)
        rest = (rest - whole) * 2.0**_LIMB
    found[-1] = np.floor(rest) if -span[0] <= span[1] else np.ceil(rest)
    return found


def limbs_in(span: Span) -> int:
    return max(2, math.ceil((_exponent(span) + _DECIMAL_BITS) / _LIMB))


def from_limbs(sums: Sequence[Integers], span: Span) -> Floats:
    parts = [np.ldexp(part, _exponent(span) - _LIMB * at) for at, part in enumerate(sums, 1)]
    return np.asarray(sum(reversed(parts)))


def exact_total(values: Floats, span: Span) -> Fraction:
    blocks = (values[at : at + _BLOCK] for at in range(0, len(values), _BLOCK))
    sums = sum((limbs(b, span).sum(axis=1) for b in blocks), np.zeros(limbs_in(span), np.int64))
    total = sum(Fraction(part, 1 << _LIMB * at) for at, part in enumerate(sums.tolist(), 1))
    return total * Fraction(2) ** _exponent(span)


def _exponent(span: Span) -> int:
    return math.frexp(max(-span[0], span[1]))[1]


class Sketch(Struct, frozen=True, eq=False):
    """At most `room` ascending cells, each with its least value, its greatest and its count.

    Two values share a cell if their keys agree but for the last `shift` bits. It is the least shift
    at which the cells fit, so it depends on nothing but the values. At 0 nothing is lost.
    """

    # Cells get finer toward 0 and, without a span, toward 1, where probabilities crowd.
    span: Span | None
    # None keeps every distinct value.
    room: int | None
    shift: int
    lows: Floats
    highs: Floats
    counts: Integers
    # Ranges in which the cells are a million times finer.
    zoomed: Sequence[Span] = ()

    @classmethod
    def of(
        cls,
        values: Floats,
        span: Span | None,
        room: int | None,
        counts: Integers | None = None,
        zoomed: Sequence[Span] = (),
    ) -> Self:
        values = np.asarray(values + 0.0)  # A copy, in which -0 is 0.
        if counts is None:
            values.sort()
        else:
            order = values.argsort()
            values, counts = values[order], counts[order]
        sketch = cls(span, room, 0, values, values, np.empty(0, np.int64), zoomed)
        shift, starts = sketch._cuts(values, 0)
        sizes = np.diff(starts, append=len(values))
        counts = sizes if counts is None else np.add.reduceat(counts, starts)
        highs = values[starts + sizes - 1]
        return replace(sketch, shift=shift, lows=values[starts], highs=highs, counts=counts)

    def __add__(self, other: Self) -> Self:
        lows = np.append(self.lows, other.lows)
        lows = lows[order := lows.argsort(kind="stable")]
        shift, starts = self._cuts(lows, max(self.shift, other.shift))
        highs = np.maximum.reduceat(np.append(self.highs, other.highs)[order], starts)
        counts = np.add.reduceat(np.append(self.counts, other.counts)[order], starts)
        return replace(self, shift=shift, lows=lows[starts], highs=highs, counts=counts)

    def crowded(self) -> list[Span]:
        """Cells of several values that hold so many draws that one value must be very common."""
        if self.room is None:
            return []
        heavy = self.counts > self.counts.sum() * max(0.005, 20 / self.room)
        heavy &= self.lows < self.highs
        return list(zip(self.lows[heavy].tolist(), self.highs[heavy].tolist(), strict=True))

    def _cuts(self, lows: Floats, shift: int) -> tuple[int, NDArray[np.intp]]:
        """The least shift, from this one up, at which the cells fit; and where each starts."""
        if self.room is None:
            return 0, np.flatnonzero(np.r_[True, lows[1:] != lows[:-1]][: len(lows)])
        plain = np.empty(max(len(lows) - 1, 0), np.uint64)
        for at in range(0, len(plain), _BLOCK):
            first, second = self._keys(lows[at : at + _BLOCK + 1])
            plain[at : at + _BLOCK] = (first[1:] ^ first[:-1]) | (second[1:] ^ second[:-1])
        differences = plain.copy() if self.zoomed else plain
        ranges = np.searchsorted(lows, [(a, math.nextafter(b, math.inf)) for a, b in self.zoomed])
        for start, end in ranges.reshape(-1, 2):
            inside = slice(start, max(end - 1, 0))
            differences[inside] = plain[inside].clip(0, 2**41) << 20
        differences[ranges[(ranges > 0) & (ranges < len(lows))] - 1] |= np.uint64(2**62)
        if np.count_nonzero(differences > (1 << shift) - 1) >= self.room:
            shift = int(np.partition(differences, -self.room)[-self.room]).bit_length()
        return shift, np.flatnonzero(np.r_[True, differences > (1 << shift) - 1][: len(lows)])

    def _keys(self, values: Floats) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
        if self.span is None:
            return values.view(np.uint64), (1 - values).view(np.uint64)
        # Even steps, as many as 32 powers of two get.
        steps = (values - self.span[0]) / (self.span[1] - self.span[0]) * 2.0**57
        return values.view(np.uint64), steps.astype(np.int64).view(np.uint64)


# Limbs so short that a matrix product of doubles is exact, whatever order it adds in.
_SHORT_LIMB = 14


class Moments(Struct, frozen=True, eq=False):
    """The sums and the products of several series of values, scaled from `span` to 0 and 1."""

    span: Span
    n: int
    binary: bool
    totals: tuple[Fraction, ...]
    # Of the values' high limbs and then their low limbs, each with each.
    products: Integers

    @classmethod
    def of(cls, series: Sequence[Floats], span: Span) -> Self:
        if span != (0, 1):
            series = [(row - span[0]) / (span[1] - span[0]) for row in series]
        size, n = len(series), len(series[0])
        binary = all(((row == 0) | (row == 1)).all() for row in series)
        products = np.zeros((2 * size, 2 * size), np.int64)
        for start in range(0, n, _BLOCK):
            block = np.array([row[start : start + _BLOCK] for row in series]) * 2.0**_SHORT_LIMB
            if not binary:
                high = np.rint(block)
                block = np.vstack([high, np.rint((block - high) * 2.0**_SHORT_LIMB)])
            products[: len(block), : len(block)] += (block @ block.T).astype(np.int64)
        totals = (Fraction(row.sum()) if binary else exact_total(row, (0, 1)) for row in series)
        return cls(span, n, binary, tuple(totals), products)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.span,
            self.n + other.n,
            self.binary and other.binary,
            tuple(a + b for a, b in zip(self.totals, other.totals, strict=True)),
            self.products + other.products,
        )

    def gram(self) -> Floats:
        """For each two series, the sum of their products, with each value rounded by under 2⁻²⁸."""
        size = len(self.totals)
        blocks = self.products.reshape(2, size, 2, size)
        parts = (np.ldexp(blocks[a, :, b], -_SHORT_LIMB * (2 + a + b)) for a, b in np.ndindex(2, 2))
        return np.asarray(sum(parts))

    def squares(self) -> Floats:
        """For each two series, no less than the sum of their squared differences."""
        size = len(self.totals)
        blocks = self.products.reshape(2, size, 2, size)
        found = np.zeros((size, size))
        for a, b in np.ndindex(2, 2):
            gram = blocks[a, :, b]
            exact = np.diag(gram)[:, None] + np.diag(gram) - gram - gram.T
            found += np.ldexp(exact, -_SHORT_LIMB * (2 + a + b))
        if self.binary:
            return found
        # Rounding moved each difference by 2⁻²⁸ at most. Minkowski's inequality allows for that.
        slack = math.ldexp(math.sqrt(self.n), -2 * _SHORT_LIMB)
        return np.asarray(np.minimum((np.sqrt(found.clip(0)) + slack) ** 2, self.n))
