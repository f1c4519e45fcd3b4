"""Compare cells and rows by value, whatever the kind of column."""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np

from certlearn.evidence.labels import class_key
from certlearn.models.arrays import Floats
from certlearn.models.storage import Hashes
from certlearn.tables import Column, Texts


def cell_values(column: Column) -> Floats:
    """A number for each cell, equal just where the cells are, and NaN where one is missing."""
    if not isinstance(column, Texts):
        return column.values
    digests = (hashlib.sha256(class_key(level, False).encode()).digest() for level in column.levels)
    numbers = [float(int.from_bytes(digest[:8]) >> 11) for digest in digests]
    return np.array([*numbers, np.nan])[column.codes]


def distinct_values(column: Column) -> Floats:
    values = cell_values(column)
    return np.unique(values[np.isfinite(values)])


def row_hashes(columns: Iterable[Column], n_rows: int) -> Hashes:
    """Model folders store these, so the way they are computed must never change."""
    return sum(cell_hashes(columns), np.zeros(n_rows, np.uint64))


def cell_hashes(columns: Iterable[Column], first_column: int = 0) -> Iterator[Hashes]:
    """Each column's part of the rows' hashes."""
    for place, column in enumerate(columns, first_column + 1):
        values = cell_values(column)
        # Adding zero turns -0 into 0.
        bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
        yield _mix(_mix(bits) + np.uint64(place))


def _mix(bits: Hashes) -> Hashes:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
