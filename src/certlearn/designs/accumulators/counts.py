"""How often each key, or each pair of numbers, occurs."""

from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from certlearn.metrics.rows import Floats

Integers = NDArray[np.int64]
# Up to this key, an array of all keys is quicker than a sort.
_DENSE_KEYS = 2**16


class KeyCounts(Struct, frozen=True, eq=False):
    """The keys are distinct and ascending, and none is negative."""

    keys: Integers
    counts: Integers

    @classmethod
    def of(cls, keys: Integers, counts: Integers | None = None) -> Self:
        if keys.max(initial=0) < _DENSE_KEYS:
            totals = np.bincount(keys, counts)
            distinct = np.flatnonzero(totals)
            return cls(distinct, totals[distinct].astype(np.int64))
        if counts is None:
            return cls(*np.unique(keys, return_counts=True))
        distinct, position = np.unique(keys, return_inverse=True)
        return cls(distinct, np.bincount(position, counts).astype(np.int64))

    def __add__(self, other: Self) -> Self:
        return self.of(np.append(self.keys, other.keys), np.append(self.counts, other.counts))


class PairCounts(Struct, frozen=True, eq=False):
    """The pairs are distinct, and ascend by their first number and then by their second."""

    firsts: Floats
    seconds: Floats
    counts: Integers

    @classmethod
    def of(cls, firsts: Floats, seconds: Floats, counts: Integers | None = None) -> Self:
        left, right = np.unique(firsts), np.unique(seconds)
        width = max(len(right), 1)
        keys = np.searchsorted(left, firsts) * width + np.searchsorted(right, seconds)
        found = KeyCounts.of(keys, counts)
        return cls(left[found.keys // width], right[found.keys % width], found.counts)

    def __add__(self, other: Self) -> Self:
        return self.of(
            np.append(self.firsts, other.firsts),
            np.append(self.seconds, other.seconds),
            np.append(self.counts, other.counts),
        )
