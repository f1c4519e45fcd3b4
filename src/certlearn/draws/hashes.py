"""Compare cells and rows by value, whatever the kind of column."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from certlearn.tables import Column, Numbers, Texts
from certlearn.tables.labels import class_key

Floats = NDArray[np.float64]
Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]

_FEW_LEVELS = 1000
_CELLS_IN_CACHE = 8192


def cell_values(column: Column) -> Floats:
    """A number for each cell, equal just where the cells are, and NaN where one is missing."""
    if not isinstance(column, Texts):
        return column.values
    is_slow = len(column.levels) > _FEW_LEVELS
    return (_remembered_values if is_slow else _level_values)(column.levels)[column.codes]


def _level_values(levels: tuple[str, ...]) -> Floats:
    digests = (hashlib.sha256(class_key(level, False).encode()).digest() for level in levels)
    return np.array([*(float(int.from_bytes(digest[:8]) >> 11) for digest in digests), np.nan])


_remembered_values = lru_cache(maxsize=8)(_level_values)


def distinct_values(column: Column) -> Floats:
    values = cell_values(column)
    return np.unique(values[np.isfinite(values)])


def row_hashes(columns: Iterable[Column], n_rows: int) -> Hashes:
    """Model folders store these, so the way they are computed must never change."""
    return sum(cell_hashes(columns), np.zeros(n_rows, np.uint64))


def rounded_hashes(columns: Iterable[Column], n_rows: int) -> Hashes:
    """As `row_hashes`, but unchanged by saving the numbers in single precision."""
    with np.errstate(over="ignore"):
        rounded = (
            Numbers(c.values.astype(np.float32).astype(float)) if isinstance(c, Numbers) else c
            for c in columns
        )
        return row_hashes(rounded, n_rows)


def cell_hashes(columns: Iterable[Column], first_column: int = 0) -> Iterator[Hashes]:
    """Each column's part of the rows' hashes."""
    for values in _stacked_values(columns):
        values += 0.0  # This turns -0 into 0.
        values[np.isnan(values)] = np.nan
        bits = values.view(np.uint64)
        places = first_column + np.arange(1, len(bits) + 1, dtype=np.uint64)[:, None]
        for start in range(0, bits.shape[1], _CELLS_IN_CACHE):
            part = bits[:, start : start + _CELLS_IN_CACHE]
            part[:] = _mix(_mix(part) + places)
        first_column += len(bits)
        yield from bits


def _stacked_values(columns: Iterable[Column]) -> Iterator[Floats]:
    """Copies of the columns' values, a row for each: as many at a time as the cache holds."""
    each = map(cell_values, columns)
    for first in each:
        yield np.array([first, *islice(each, _CELLS_IN_CACHE // max(len(first), 1))], float)


def numbered_hashes(keys: Hashes, first: int) -> Hashes:
    """Each key mixed with its place, counted from `first`. Their sum depends on the order."""
    mixed = np.arange(first + 1, first + len(keys) + 1, dtype=np.uint64)
    for start in range(0, len(keys), _CELLS_IN_CACHE):
        part = slice(start, start + _CELLS_IN_CACHE)
        mixed[part] = _mix(keys[part] + _mix(mixed[part]))
    return mixed


def unordered_digest(keys: Hashes) -> int:
    """The same for any order of the keys. Those of two parts add up, modulo 2⁶⁴."""
    starts = range(0, len(keys), _CELLS_IN_CACHE)
    return sum(int(_mix(keys[at : at + _CELLS_IN_CACHE]).sum()) for at in starts) % 2**64


def _mix(bits: Hashes) -> Hashes:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
