"""Deciding whether cells are numbers, dates or text."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from certlearn.errors import InputError
from certlearn.tables.cells import (
    EMPTY,
    Cells,
    CodedCells,
    SourceType,
    cells_of,
    encode,
    sequence_cells,
)
from certlearn.tables.columns import Column, Dates, Numbers, Texts
from certlearn.tables.dates import (
    has_two_orders,
    is_date,
    parse_date,
    parse_time_of_day,
    plain_dates,
)
from certlearn.tables.numerals import has_leading_zeros, is_number, parse_number, plain_numbers
from certlearn.tables.settings import read_options
from certlearn.tables.table import LONGEST_CELL, Table, shown

MISSING = frozenset(["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "\\N"])
# These can be labels, so they are missing only among numbers or dates. Case is ignored.
_GAPS = {"na", "n.a.", "null", "none", "nil", "missing", "-", "--", "–", "—", ".", "-nan"}
_GAPS |= {marker.lower() for marker in MISSING}
TRUTHS = dict.fromkeys(["true", "yes", "pass", "passed", "correct"], 1.0)
TRUTHS |= dict.fromkeys(["false", "no", "fail", "failed", "incorrect"], 0.0)
_NO_DIGIT = re.compile(r"[^0-9\s]")
_HALF = re.compile("[\ud800-\udfff]")


def missing_markers() -> frozenset[str]:
    """How a text file or a worksheet spells a missing value, once `without_na` has been applied."""
    return MISSING if read_options().na is None else EMPTY


def without_na(cells: Cells) -> Cells:
    """With the cells emptied that the user has named as missing."""
    named = set(read_options().na or ()) - EMPTY
    if not named or not (isinstance(cells, list) or cells.dtype.kind in "iuf"):
        return cells
    if isinstance(cells, list):
        return ["" if cell.strip() in named else cell for cell in cells]
    is_named = np.isin(cells, [n for text in named if (n := parse_number(text, ".")) is not None])
    return cells_of(np.ma.masked_where(is_named, cells)) if is_named.any() else cells


def advice_on_na(column: object) -> str:
    """A sentence for a message about missing values, if they may be values after all."""
    if not isinstance(column, Texts) or not column.taken_as_missing:
        return ""
    return (
        f" {' and '.join(map(shown, column.taken_as_missing))} was read as missing; if it is a "
        "value, pass --na '' (na=\"\"), so that only empty cells are."
    )


def is_gap(text: str) -> bool:
    return text.lower() in _GAPS


@dataclass(frozen=True)
class _Reading:
    """A column's levels, read by the one of two conventions that fits best."""

    values: NDArray[np.float64]
    convention: Any
    unreadable: NDArray[np.bool_]
    # Levels that the other convention, which fits as well, reads differently.
    ambiguous: NDArray[np.bool_]

    @property
    def is_clear(self) -> bool:
        return not (self.unreadable.any() or self.ambiguous.any())

    def spread(self, texts: Texts) -> NDArray[np.float64]:
        return np.append(self.values, np.nan)[texts.codes]


def _read(
    levels: Sequence[str], parse: Callable[[str, Any], float | None], both: list[Any], known: Any
) -> _Reading:
    """The cells' own evidence comes first; `known` settles what they leave open."""
    filled = np.array([not is_gap(level) for level in levels], bool)
    readings = []
    for convention in sorted(both, key=lambda convention: convention != known):
        values = np.array([parse(level, convention) for level in levels], np.float64)
        readings.append(_Reading(values, convention, np.isnan(values) & filled, filled & False))
        if convention == known and readings[0].is_clear:
            return readings[0]
    best, other = sorted(readings, key=lambda reading: int(reading.unreadable.sum()))
    if other.is_clear:
        return replace(best, ambiguous=filled & (best.values != other.values))
    return best


def _read_numbers(texts: Texts, decimal: str | None) -> _Reading:
    return _read(texts.levels, parse_number, [".", ","], decimal)


def _read_dates(texts: Texts, day_first: bool | None) -> _Reading:
    if not any(map(has_two_orders, texts.levels)):
        return replace(_read(texts.levels, parse_date, [True, False], True), convention=None)
    reading = _read(texts.levels, parse_date, [True, False], day_first)
    # A column such as 01/01/2024, 02/02/2024 has one meaning but shows no order.
    shows_order = day_first is not None or any(
        parse_date(level, True) != parse_date(level, False) for level in texts.levels
    )
    return reading if shows_order else replace(reading, convention=None)


def as_texts(cells: Cells, missing: Collection[str] = EMPTY) -> Texts:
    texts = encode(cells, missing)
    if len(longest := max(texts.levels, key=len, default="")) > LONGEST_CELL:
        raise InputError(
            f"The cell {shown(longest)} is over the limit of {LONGEST_CELL:,} characters."
        )
    # JSON and Python can hold half of a character, which no file can. It is spelled out.
    if _HALF.search("".join(texts.levels)):
        return encode([c.encode(errors="backslashreplace").decode() for c in cells], missing)
    return texts


def as_column(
    cells: Cells,
    decimal: str | None = ".",
    day_first: bool | None = None,
    missing: Collection[str] = EMPTY,
) -> Column:
    """Numbers if every filled cell is a number, dates if every one is a date, else text."""
    if not isinstance(cells, list):
        if cells.dtype.kind == "M":
            return _as_dates(cells)
        return as_texts(cells) if cells.dtype.kind == "b" else Numbers(cells.astype(np.float64))
    distinct, rows = (
        (cells.distinct, cells.codes) if isinstance(cells, CodedCells) else (cells, slice(None))
    )
    if decimal == "." and (values := plain_numbers(distinct)) is not None:
        return Numbers(values[rows])
    if any(distinct) and (moments := plain_dates(distinct)) is not None:
        return _as_dates(moments[rows])
    texts = as_texts(cells, missing)
    if not texts.levels:
        return Numbers(np.full(len(cells), np.nan))
    filled = [level for level in texts.levels if not is_gap(level)]
    probes = filled[:: 1 + len(filled) // 20]
    if not probes:
        return texts
    if all(map(is_number, probes)) and (numbers := _read_numbers(texts, decimal)).is_clear:
        return Numbers(numbers.spread(texts))
    if all(map(is_date, probes)) and (dates := _read_dates(texts, day_first)).is_clear:
        return Dates(dates.spread(texts), dates.convention)
    return texts


def _as_dates(moments: NDArray[Any]) -> Dates:
    since = moments.astype("datetime64[us]") - np.datetime64(0, "us")
    return Dates(np.asarray(since / np.timedelta64(1, "s")))


def are_codes(cells: Cells, column: Column, source_type: SourceType | None) -> bool:
    """Whether a column that reads as numbers holds the codes of categories, such as postcodes."""
    if not isinstance(column, Numbers):
        return False
    if not isinstance(cells, list):
        return source_type == "category"
    if np.any(np.nan_to_num(column.values) % 1):
        return source_type == "category" and plain_numbers(cells) is not None
    if source_type is None:
        return has_leading_zeros(cells)
    # One cell such as "?" makes pandas read a whole column of numbers as strings.
    return not _NO_DIGIT.search("".join(cells))


def as_uncopied(cells: Cells, decimal: str | None = ".") -> Column:
    """`as_column` for a column that is only read, so that an array of floats needs no copy."""
    is_ready = isinstance(cells, np.ndarray) and cells.dtype == np.float64
    return Numbers(np.ascontiguousarray(cells)) if is_ready else as_column(cells, decimal)


def column_of(values: Any) -> Column:
    """A list, an array or a series as the kind of column that its values make it.

    Parameters
    ----------
    values
        A list, an array or a series.

    Returns
    -------
    Column
        The column.

    Examples
    --------
    >>> from certlearn.tables import column_of
    >>> type(column_of([1.5, 2.0])).__name__
    'Numbers'
    """
    return as_column(sequence_cells(values))


def texts_of(values: Any) -> Texts:
    """A list, an array or a series as text; 1.0 is spelled "1".

    Parameters
    ----------
    values
        A list, an array or a series.

    Returns
    -------
    Texts
        The column.

    Examples
    --------
    >>> from certlearn.tables import texts_of
    >>> texts_of([1.0, 2.0]).levels
    ('1', '2')
    """
    return as_texts(sequence_cells(values))


def is_truth(text: str) -> bool:
    return text.lower() in TRUTHS


def numbers_of(table: Table, name: str) -> NDArray[np.float64]:
    """A column's numbers. True and false, pass and fail and the like give 1 and 0.

    Parameters
    ----------
    table : Table
        A table that `read_table` gave.
    name : str
        The column's name.

    Returns
    -------
    ndarray
        The numbers, with NaN for a missing cell.

    Examples
    --------
    >>> from certlearn.tables import numbers_of, read_table
    >>> numbers_of(read_table({"test": ["pass", "fail"]}), "test").tolist()
    [1.0, 0.0]
    """
    name = table.find(name)
    column = table.columns[name]
    if isinstance(column, Numbers):
        return column.values
    if isinstance(column, Dates):
        _refuse_kind(table, name, column, "a date, not a number")
        return column.values
    texts = in_use(column)
    if all(is_truth(level) or is_gap(level) for level in texts.levels):
        truths = [TRUTHS.get(level.lower(), np.nan) for level in texts.levels]
        return np.array([*truths, np.nan])[texts.codes]
    if table.decimal == "." and (plain := plain_numbers([*texts.levels, ""])) is not None:
        return plain[texts.codes]
    return _accepted(table, name, texts, _read_numbers(texts, table.decimal), "number")


def dates_of(table: Table, name: str, day_first: bool | None = None) -> NDArray[np.float64]:
    """A column's dates, in seconds since 1970.

    Parameters
    ----------
    table : Table
        A table that `read_table` gave.
    name : str
        The column's name.
    day_first : bool, optional
        Whether the day comes before the month, where the dates do not show it.

    Returns
    -------
    ndarray
        The seconds, with NaN for a missing cell.

    Examples
    --------
    >>> from certlearn.tables import dates_of, read_table
    >>> dates_of(read_table({"day": ["1970-01-02"]}), "day").tolist()
    [86400.0]
    """
    name = table.find(name)
    column = table.columns[name]
    if isinstance(column, Texts):
        texts = in_use(column)
        return _accepted(table, name, texts, _read_dates(texts, day_first), "date")
    if isinstance(column, Numbers):
        _refuse_kind(table, name, column, "a number, not a date")
    return column.values


def are_times_of_day(column: Texts) -> bool:
    """Whether all the spellings are times, but for a few, which `times_of_day` refuses."""
    filled = [level for level in column.levels if not is_gap(level)]
    probes = filled[:: 1 + len(filled) // 200]
    n_times = sum(parse_time_of_day(level) is not None for level in probes)
    return n_times >= max(1, 0.95 * len(probes))


def times_of_day(table: Table, name: str) -> NDArray[np.float64]:
    """A column's times, in seconds since midnight."""
    name = table.find(name)
    column = table.columns[name]
    texts = in_use(column if isinstance(column, Texts) else texts_of(column.values))
    values = np.array([parse_time_of_day(level) for level in texts.levels], np.float64)
    unreadable = np.isnan(values) & np.array([not is_gap(level) for level in texts.levels], bool)
    reading = _Reading(values, None, unreadable, np.zeros_like(unreadable))
    return _accepted(table, name, texts, reading, "time")


def require_consistent(table: Table, name: str) -> None:
    """Refuse a text column that is evidently numbers or dates, but for a few or unclear cells.

    Parameters
    ----------
    table : Table
        A table that `read_table` gave.
    name : str
        The column's name.

    Examples
    --------
    >>> from certlearn.tables import read_table, require_consistent
    >>> require_consistent(read_table({"city": ["Oslo", "Lima"]}), "city")
    """
    name = table.find(name)
    if not isinstance(column := table.columns[name], Texts):
        return
    texts = in_use(column)
    filled = np.array([not is_gap(level) for level in texts.levels], bool)
    counts = np.bincount(texts.codes[texts.codes >= 0], minlength=len(filled)) * filled
    # Free text and ids are let off on a sample, to spare parsing them all.
    probes = texts.levels[:: 1 + len(filled) // 1000]
    for is_kind, convert in ((is_number, numbers_of), (is_date, dates_of)):
        if not any(map(is_kind, probes)):
            continue
        good = np.array([is_kind(level) for level in texts.levels])
        n_good, n_bad = counts[good].sum(), counts[~good].sum()
        few_cells = n_bad <= max(1, n_good // 20) and n_good >= 2 * n_bad
        few_spellings = good.sum() >= 20 * (filled & ~good).sum()
        if few_cells or few_spellings:
            convert(table, name)


def in_use(texts: Texts) -> Texts:
    """Without the levels that `take` left with no row."""
    used = np.bincount(texts.codes + 1, minlength=len(texts.levels) + 1)[1:] > 0
    if used.all():
        return texts
    codes = np.append(np.cumsum(used) - 1, -1).astype(np.int32)[texts.codes]
    return Texts(
        codes, tuple(texts.levels[i] for i in np.flatnonzero(used)), texts.taken_as_missing
    )


_WAYS_ON = {
    "number": "its mark may set off decimals or thousands. Write the column with decimal points "
    "and no thousands marks, with commas or tabs between the columns",
    "date": "the day or the month may come first. Write the dates as year-month-day",
}


def _accepted(
    table: Table, name: str, texts: Texts, reading: _Reading, kind: str
) -> NDArray[np.float64]:
    for flagged, problem in (
        (reading.unreadable, f"is not a {kind} like the rest. Correct the cell or empty it"),
        (reading.ambiguous, f"is ambiguous: {_WAYS_ON.get(kind)}"),
    ):
        if flagged.any():
            row = int(np.append(flagged, False)[texts.codes].argmax())
            if np.isnan(reading.values).all():
                problem = f"is not a {kind}. Choose a column of {kind}s"
            _refuse(table, name, row, f"{shown(texts.levels[texts.codes[row]])} {problem}")
    return reading.spread(texts)


def _refuse_kind(table: Table, name: str, column: Numbers | Dates, found: str) -> None:
    if len(rows := np.flatnonzero(~np.isnan(column.values))):
        _refuse(table, name, int(rows[0]), f"the cell is {found}")


def _refuse(table: Table, name: str, row: int, problem: str) -> NoReturn:
    source = table.name or "The table"
    raise InputError(f"{source}, {table.where(row)}, column {shown(name)}: {problem}.")
