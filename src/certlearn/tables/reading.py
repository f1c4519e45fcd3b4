"""The one reader: any source in, a table out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from certlearn.errors import InputError
from certlearn.tables.cells import RawTable
from certlearn.tables.columns import Column, Numbers, Rows, Texts
from certlearn.tables.conversion import json_columns
from certlearn.tables.delimited import peek, read_delimited
from certlearn.tables.documents import read_json
from certlearn.tables.files import format_of, naming, path_of
from certlearn.tables.frames import memory_columns, read_feather, read_memory
from certlearn.tables.kinds import are_codes, as_column, as_texts, without_na
from certlearn.tables.parquet import parquet_names, read_parquet
from certlearn.tables.scans import scan_chosen, scan_rows
from certlearn.tables.settings import expecting
from certlearn.tables.table import Table, find_name, matches
from certlearn.tables.workbooks import read_workbook, workbook_names


def _refuse_binary(path: Path, only: Iterable[str] | None) -> RawTable:
    raise InputError(
        "it holds binary data in a format that is not read. Save the table as CSV, Parquet, "
        "Feather, JSON or an Excel workbook."
    )


_READERS = {
    "binary": _refuse_binary,
    "feather": read_feather,
    "delimited": read_delimited,
    "json": read_json,
    "parquet": read_parquet,
    "workbook": read_workbook,
}


def read_table(
    source: Any,
    *,
    as_text: Iterable[str] = (),
    day_first: Mapping[str, bool | None] | None = None,
    only: Iterable[str] | None = None,
) -> Table:
    """Read a file, a data frame, a dict of sequences or a 2-D array.

    Columns in `as_text` stay as typed. `day_first` gives the order of a column's dates where
    they do not show it themselves. `only` names the columns to read.

    Parameters
    ----------
    source
        A path, a data frame, a dict of sequences or a 2-D array.
    as_text : Iterable[str], optional
        The columns that stay as typed.
    day_first : Mapping[str, bool], optional
        By column, whether the day comes before the month.
    only : Iterable[str], optional
        The columns to read; all by default.

    Returns
    -------
    Table
        The typed columns.

    Examples
    --------
    >>> from certlearn.tables import read_table
    >>> read_table({"age": [31, 45], "city": ["Oslo", "Lima"]}).n_rows
    2
    """
    as_text, only = list(as_text), None if only is None else list(only)
    with expecting(*as_text):
        raw, name = _scanned(source, only, as_text)
    return table_of(raw, name, as_text, day_first or {})


def read_for_drawing(
    source: Any, by: Sequence[str], as_text: Sequence[str] = ()
) -> tuple[Table, Callable[[Rows], Table]]:
    """The columns `by`, and a function that gives some rows as typed, without coding the rest."""
    if by and (path := path_of(source)) and (scanned := _scan(path, [*by], [*as_text])):
        table = table_of(scanned, path.name, [*as_text], {})
        # A last row with a gap here may be the total of other columns.
        if all(map(_ends_in_a_value, table.columns.values())):
            return table, partial(_draw, path, table.n_rows)
    return _held_for_drawing(source, by, as_text)


def _ends_in_a_value(column: Column) -> bool:
    if isinstance(column, Texts):
        return bool((column.codes[-1:] >= 0).any())
    return isinstance(column, Numbers) and bool(np.isfinite(column.values[-1:]).any())


def _draw(path: Path, n_rows: int, rows: Rows) -> Table:
    with naming(path):
        raw = scan_chosen(path, rows, n_rows)
    if raw is None:
        return _held_for_drawing(path, (), ())[1](rows)
    return table_of(raw, path.name, raw.names, {})


def _held_for_drawing(
    source: Any, by: Sequence[str], as_text: Sequence[str]
) -> tuple[Table, Callable[[Rows], Table]]:
    with expecting(*by):
        raw, name = _scanned(source, None, column_names(source))
    columns = dict(zip(raw.names, raw.cells, strict=True))
    names = list(dict.fromkeys(find_name(one, raw.names, name) for one in by)) or raw.names[:1]

    def take(rows: Rows) -> Table:
        cells = [
            [column[row] for row in rows.tolist()] if isinstance(column, list) else column[rows]
            for column in columns.values()
        ]
        return table_of(
            RawTable(raw.names, cells, len(rows), missing=raw.missing), name, raw.names, {}
        )

    chosen = replace(raw, names=names, cells=[columns[one] for one in names])
    return table_of(chosen, name, [*as_text] if by else names, {}), take


def _scanned(
    source: Any, only: list[str] | None, as_text: list[str]
) -> tuple[RawTable, str | None]:
    raw = _scan(path, only, as_text) if (path := path_of(source)) else None
    return raw or read_raw(source, only), path.name if path else None


def _scan(path: Path, only: list[str] | None, as_text: list[str]) -> RawTable | None:
    with naming(path):
        return scan_rows(path, only, as_text) if format_of(path) == "delimited" else None


def read_raw(source: Any, only: Iterable[str] | None) -> RawTable:
    if (path := path_of(source)) is None:
        raw = read_memory(source, only)
    else:
        with naming(path):
            raw = _READERS[format_of(path)](path, only)
    return replace(raw, cells=map(without_na, raw.cells))


def table_of(
    raw: RawTable, name: str | None, as_text: Iterable[str], day_first: Mapping[str, bool | None]
) -> Table:
    texts = {match for text in as_text for match in matches(text, raw.names)}
    orders = {m: order for date, order in day_first.items() for m in matches(date, raw.names)}
    columns: dict[str, Column] = {}
    codes, strings = set(), set()
    for key, cells in zip(raw.names, raw.cells, strict=True):
        if key in texts:
            columns[key] = as_texts(cells, raw.missing)
        else:
            columns[key] = as_column(cells, raw.decimal, orders.get(key), raw.missing)
        if are_codes(cells, columns[key], raw.types.get(key)):
            codes.add(key)
        if raw.types.get(key) and isinstance(cells, list):
            strings.add(key)
    table = Table(name, columns, raw.n_rows, raw.where, raw.notes, raw.decimal, raw.empty_rows)
    return replace(table, codes=frozenset(codes), strings=frozenset(strings))


def column_names(source: Any) -> list[str]:
    """The names that `read_table` would give, from the header alone where the format has one.

    Parameters
    ----------
    source
        A path, a data frame, a dict of sequences or a 2-D array.

    Returns
    -------
    list[str]
        The names, in order.

    Examples
    --------
    >>> from certlearn.tables import column_names
    >>> column_names({"age": [31], "city": ["Oslo"]})
    ['age', 'city']
    """
    if isinstance(source, Table):
        return list(source.columns)
    if (path := path_of(source)) is None:
        return list(memory_columns(source))
    with naming(path):
        kind = format_of(path)
        if kind == "parquet":
            return parquet_names(path)
        if kind == "workbook":
            return workbook_names(path)
        if kind == "delimited" and (dialect := peek(path)):
            return list(dialect.layout.positions)
        if kind == "json" and (columns := json_columns(path)):
            return list(columns)
    return list(read_raw(path, None).names)
