"""The one reader: any source in, a table out."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from certlearn.tables.cells import Sheet
from certlearn.tables.columns import Numbers, Rows
from certlearn.tables.delimited import peek, read_delimited
from certlearn.tables.documents import read_json
from certlearn.tables.files import format_of, naming, path_of
from certlearn.tables.frames import memory_columns, read_memory
from certlearn.tables.kinds import as_column, as_texts
from certlearn.tables.parquet import parquet_names, read_parquet
from certlearn.tables.scans import scan_chosen, scan_rows
from certlearn.tables.table import Table, find_name, matches
from certlearn.tables.workbooks import read_workbook

_READERS = {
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
    """
    as_text, only = list(as_text), None if only is None else list(only)
    sheet, name = _scanned(source, only, as_text)
    return table_of(sheet, name, as_text, day_first or {})


def read_for_drawing(source: Any, by: str) -> tuple[Table, Callable[[Rows], Table]]:
    """The column `by`, and a function that gives some rows as typed, without coding the rest."""
    if (path := path_of(source)) and (scanned := _scan(path, [by], [])):
        table = table_of(scanned, path.name, (), {})
        [column] = table.columns.values()
        # A last row with no number here may be the total of other columns.
        if isinstance(column, Numbers) and np.isfinite(column.values[-1:]).any():
            return table, partial(_draw, path, by)
    return _held_for_drawing(source, by)


def _draw(path: Path, by: str, rows: Rows) -> Table:
    with naming(path):
        sheet = scan_chosen(path, rows)
    if sheet is None:
        return _held_for_drawing(path, by)[1](rows)
    return table_of(sheet, path.name, sheet.names, {})


def _held_for_drawing(source: Any, by: str) -> tuple[Table, Callable[[Rows], Table]]:
    sheet, name = _scanned(source, None, column_names(source))
    by, columns = find_name(by, sheet.names, name), dict(zip(sheet.names, sheet.cells, strict=True))

    def take(rows: Rows) -> Table:
        cells = [
            [column[row] for row in rows.tolist()] if isinstance(column, list) else column[rows]
            for column in columns.values()
        ]
        return table_of(Sheet(sheet.names, cells, len(rows)), name, sheet.names, {})

    return table_of(replace(sheet, names=[by], cells=[columns[by]]), name, (), {}), take


def _scanned(source: Any, only: list[str] | None, as_text: list[str]) -> tuple[Sheet, str | None]:
    sheet = _scan(path, only, as_text) if (path := path_of(source)) else None
    return sheet or read_sheet(source, only), path.name if path else None


def _scan(path: Path, only: list[str] | None, as_text: list[str]) -> Sheet | None:
    with naming(path):
        return scan_rows(path, only, as_text) if format_of(path) == "delimited" else None


def read_sheet(source: Any, only: Iterable[str] | None) -> Sheet:
    if (path := path_of(source)) is None:
        return read_memory(source, only)
    with naming(path):
        return _READERS[format_of(path)](path, only)


def table_of(
    sheet: Sheet, name: str | None, as_text: Iterable[str], day_first: Mapping[str, bool | None]
) -> Table:
    texts = {match for text in as_text for match in matches(text, sheet.names)}
    orders = {m: order for date, order in day_first.items() for m in matches(date, sheet.names)}
    columns = {
        key: as_texts(cells) if key in texts else as_column(cells, sheet.decimal, orders.get(key))
        for key, cells in zip(sheet.names, sheet.cells, strict=True)
    }
    return Table(
        name, columns, sheet.n_rows, sheet.where, sheet.notes, sheet.decimal, sheet.empty_rows
    )


def column_names(source: Any) -> list[str]:
    """The names that `read_table` would give, from the header alone where the format has one."""
    if isinstance(source, Table):
        return list(source.columns)
    if (path := path_of(source)) is None:
        return list(memory_columns(source))
    with naming(path):
        kind = format_of(path)
        if kind == "parquet":
            return parquet_names(path)
        if kind == "delimited" and (dialect := peek(path)):
            return list(dialect.layout.positions)
    return list(read_sheet(path, None).names)
