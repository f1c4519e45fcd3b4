"""Cells: a column's values as its source holds them, before its kind is decided."""

import sys
from collections.abc import Collection, Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from decimal import Decimal
from itertools import count
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from certlearn.errors import InputError
from certlearn.tables.columns import Rows, Texts
from certlearn.tables.table import Where, row_number

# Text, where "" is an empty cell, or an array of booleans, numbers or datetimes.
Cells = list[str] | NDArray[Any]
# What a source with types of its own says of a column, beyond what the cells show.
SourceType = Literal["string", "category"]

EXACT_INTEGERS = 2**53
_FIRST_CELLS = 1000
# The spellings of a missing value in a source that has nulls of its own.
EMPTY = frozenset([""])
# By name, so that pandas need not be imported.
_NULL_TYPES = ("NoneType", "NAType", "NaTType", "MaskedConstant")


@dataclass(frozen=True)
class RawTable:
    """What every reader returns. `cells` may be lazy, and is gone through once."""

    names: list[str]
    cells: Iterable[Cells]
    n_rows: int
    where: Where = row_number
    notes: tuple[str, ...] = ()
    decimal: str | None = "."
    # The place of a skipped row that may as well be one whose numbers are all missing.
    doubtful_row: str | None = None
    empty_rows: tuple[int, ...] = ()
    missing: Collection[str] = EMPTY
    types: Mapping[str, SourceType | None] = field(default_factory=dict)


class CodedCells(list[str]):
    """Text that came as codes into its distinct values, which spares `encode` finding them."""

    def __init__(self, distinct: list[str], codes: Rows) -> None:
        super().__init__(np.array(distinct, object)[codes].tolist())
        self.distinct, self.codes = distinct, codes


def spell(value: Any) -> str:
    """A value as a person would type it; "" if it is missing."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, np.ndarray):
        # Its own text leaves out the commas, and the middle of a long one.
        value = value.tolist()
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        if value.is_integer() and abs(value) <= EXACT_INTEGERS:
            return str(int(value))
        return repr(value) if value == value else ""
    if type(value).__name__ in _NULL_TYPES:
        return ""
    if isinstance(value, datetime):
        moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return str(moment.date() if moment.time() == time() else moment)
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def cells_of(values: Any) -> Cells:
    """The cells of a list, an array or a series."""
    if (series := _series(values)) is not None:
        values = _from_series(series)
    if isinstance(values, CodedCells):
        return values
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    if hasattr(values, "__array__"):
        array = np.asarray(values)
        if array.ndim == 2 and array.shape[1] == 1:
            array = array[:, 0]
        if array.ndim != 1:
            raise InputError(f"Expected one value for each row, but got the shape {array.shape}.")
        if array.dtype.kind == "c":
            raise InputError("Complex data not supported: give real numbers.")
        if array.dtype.kind == "m":
            return np.asarray(array / np.timedelta64(1, "s"))
        if array.dtype.kind in "biufM":
            return array
        values = array.tolist()
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise InputError(f"Expected a list, an array or a series, not {type(values).__name__}.")
    return _from_objects(values if isinstance(values, list) else list(values))


def sequence_cells(values: Any) -> Cells:
    """As `cells_of`, where a nested list is a second dimension and not a cell."""
    if isinstance(values, list | tuple) and values and np.ndim(values[0]):
        values = np.array(values, dtype=object)
    return cells_of(values)


def _series(values: Any) -> Any:
    """None, too, for a series of plain NumPy numbers, which is quicker read as an array."""
    if type(values).__name__ != "Series":
        return None
    if isinstance(dtype := getattr(values, "dtype", None), np.dtype) and dtype.kind in "biuf":
        return None
    import narwhals

    series = narwhals.from_native(values, series_only=True, pass_through=True)
    return series if isinstance(series, narwhals.Series) else None


def _from_series(series: Any) -> Any:
    narwhals, dtype = sys.modules["narwhals"], series.dtype
    if dtype == narwhals.Datetime and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    plain = (dtype.is_integer() and dtype != narwhals.Int128) or dtype == narwhals.Boolean
    timed = dtype in (narwhals.Datetime, narwhals.Duration)
    # With nulls, an array of integers would turn into floats and lose the digits of long ids.
    if dtype.is_float() or timed or (plain and not series.null_count()):
        return series.to_numpy()
    if dtype in (narwhals.String, narwhals.Categorical) and _repeats_in_pandas(series):
        with suppress(TypeError):  # A column of objects may hold lists.
            codes, distinct = series.to_native().factorize()
            if set(map(type, levels := distinct.tolist())) == {str}:
                return CodedCells([*levels, ""], codes)
    return series.to_list()


def _repeats_in_pandas(series: Any) -> bool:
    """Coding a long column of ids or timestamps would only take time."""
    if not series.implementation.is_pandas():
        return False
    is_long = len(series) > 10 * _FIRST_CELLS
    return not (is_long and mostly_differ(list(map(str, series.to_native().iloc[:_FIRST_CELLS]))))


def mostly_differ(cells: list[str]) -> bool:
    """Going by the first ones."""
    first = cells[:_FIRST_CELLS]
    return len(set(first)) > 0.9 * len(first)


def _from_objects(values: list[Any]) -> Cells:
    types = set(map(type, values))
    if types <= {str}:
        return values
    if types == {bool}:
        return np.array(values)
    nulls = {kind for kind in types if kind.__name__ in _NULL_TYPES}
    if nulls - {type(None)}:
        values = [None if type(value) in nulls else value for value in values]
    if all(issubclass(kind, date | np.datetime64) for kind in types - nulls) and types - nulls:
        return np.array(list(map(spell, values)), "datetime64[us]")
    numeric = (int, float, Decimal, np.integer, np.floating)
    if all(issubclass(kind, numeric) and kind is not bool for kind in types - nulls):
        try:
            numbers = np.array(values, dtype=np.float64)
        except OverflowError:
            return list(map(spell, values))
        long = np.flatnonzero(np.abs(numbers) >= EXACT_INTEGERS)
        if all(isinstance(values[i], float | np.floating) for i in long):
            return numbers
    return list(map(spell, values))


def class_codes(labels: NDArray[Any]) -> tuple[NDArray[Any], Rows]:
    """The sorted distinct labels and each row's place among them; small integers need no sort."""
    if labels.dtype.kind in "iub" and len(labels):
        low, high = int(labels.min()), int(labels.max())
        if low >= 0 and high < 2**18:
            whole = labels.astype(np.intp, copy=False)
            # With no number between the two ends, the rows need not be counted.
            present = np.bincount(whole if high - low > 1 else [low, high]) > 0
            codes = whole if present.all() else (np.cumsum(present) - 1)[whole]
            return np.flatnonzero(present).astype(labels.dtype), codes
    return np.unique(labels, return_inverse=True)


def encode(cells: Cells, missing: Collection[str]) -> Texts:
    """Cells as codes into their trimmed, sorted spellings."""
    if isinstance(cells, CodedCells) and "" in missing:
        codes, spellings = cells.codes, list(map(str.strip, cells.distinct))
    elif isinstance(cells, list):
        # The row on which each cell first appears, in one pass with no Python loop.
        first_rows: dict[str, int] = {}
        rows = np.fromiter(map(first_rows.setdefault, cells, count()), np.intp, len(cells))
        codes = (np.cumsum(rows == np.arange(len(rows))) - 1)[rows]
        spellings = list(map(str.strip, first_rows))
    else:
        if cells.dtype.kind == "M":
            cells = cells.astype("datetime64[us]")
        distinct, codes = class_codes(cells)
        spell_one = str if cells.dtype.kind in "iu" else spell
        spellings = list(map(spell_one, distinct.tolist()))
    order = np.array(sorted(range(len(spellings)), key=spellings.__getitem__), np.intp)
    ordered = np.array(spellings, object)[order]
    is_filled = ~np.fromiter(map(missing.__contains__, spellings), bool, len(spellings))[order]
    is_new = is_filled.copy()
    is_new[1:] &= ordered[1:] != ordered[:-1]
    recode = np.empty(len(order), np.int32)
    recode[order] = np.where(is_filled, np.cumsum(is_new) - 1, -1)
    markers = tuple(sorted(set(ordered[~is_filled].tolist()) - EMPTY))
    return Texts(recode.take(codes), tuple(ordered[is_new].tolist()), markers)
