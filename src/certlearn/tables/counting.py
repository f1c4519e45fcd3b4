"""A table's distinct rows, each with its count."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certlearn.errors import InputError
from certlearn.tables.cells import Sheet
from certlearn.tables.columns import Column, Numbers, Rows, Texts
from certlearn.tables.files import format_of, naming, path_of
from certlearn.tables.kinds import as_column, as_texts, numbers_of, texts_of
from certlearn.tables.queries import Groups, group_parquet
from certlearn.tables.reading import read_sheet
from certlearn.tables.table import Table, Where, chosen, find_name

# For each row of the source, the distinct row that it is; and its place.
_Trace = Callable[[], tuple[Rows, Where]]


@dataclass(frozen=True, eq=False)
class Counted:
    """`table` holds the distinct rows in sorted order; its `where` names the first of each."""

    table: Table
    counts: NDArray[np.int64]
    _trace: _Trace

    def locate(self, distinct_rows: Any, most: int = 5) -> list[str]:
        """The places of the first source rows among these distinct rows. May read a file again."""
        return _locate(self._trace, len(self.counts), distinct_rows, most)


def count_rows(source: Any, names: Iterable[str], *, numbers: Iterable[str] = ()) -> Counted:
    """Count the combinations of the named columns: as numbers for `numbers`, else as typed."""
    numbers = list(numbers)
    names = [*names, *numbers]
    if not names:
        raise InputError("Name at least one column.")
    read = partial(_every_row, source, names, numbers)
    table, weights = _grouped(source, names, numbers) or (read(), None)
    order, starts = _sorted_runs(table)
    if weights is None:
        counts = np.diff(starts, append=table.n_rows)
    else:
        counts = np.add.reduceat(weights[order], starts)
    trace = partial(_trace, read if weights is not None else partial(_same, table))
    distinct = replace(table.take(order[starts]), where=partial(_first_place, trace, len(counts)))
    return Counted(distinct, counts.astype(np.int64), trace)


def _grouped(
    source: Any, names: list[str], numbers: list[str]
) -> tuple[Table, NDArray[np.int64]] | None:
    """Rows that DuckDB has counted; None where the full reader is quicker, or has to explain."""
    if (path := path_of(source)) is None:
        return None
    with naming(path):
        groups: Groups | None = group_parquet(path, names) if format_of(path) == "parquet" else None
    if groups is None or not len(groups[1]):
        return None
    try:
        return _typed(groups[0], path.name, numbers), groups[1]
    except InputError:
        return None


def _every_row(source: Any, names: Sequence[str], numbers: Sequence[str]) -> Table:
    if not isinstance(source, Table):
        path = path_of(source)
        return _typed(read_sheet(source, names), path.name if path else None, numbers)
    numeric = set(map(source.find, numbers))
    columns: dict[str, Column] = {}
    for name in chosen(source.columns, names, source.name):
        column = source.columns[name]
        if name in numeric:
            columns[name] = Numbers(numbers_of(source, name))
        else:
            columns[name] = column if isinstance(column, Texts) else texts_of(column.values)
    return replace(source, columns=columns)


def _typed(sheet: Sheet, name: str | None, numbers: Sequence[str]) -> Table:
    numeric = {find_name(number, sheet.names, name) for number in numbers}
    columns = {
        key: as_column(cells, sheet.decimal) if key in numeric else as_texts(cells)
        for key, cells in zip(sheet.names, sheet.cells, strict=True)
    }
    table = Table(name, columns, sheet.n_rows, sheet.where, sheet.notes, sheet.decimal)
    return _every_row(table, sheet.names, sorted(numeric))


def _sorted_runs(table: Table) -> tuple[Rows, Rows]:
    """An order that sorts the rows, and where in it each run of equal rows starts."""
    key, size = np.zeros(table.n_rows, np.int64), 1
    for column in table.columns.values():
        if isinstance(column, Texts):
            codes, n_codes = column.codes + 1, len(column.levels) + 1
        else:
            distinct, inverse = np.unique(column.values, return_inverse=True)
            codes, n_codes = inverse, len(distinct)  # type: ignore[assignment]
        if size * n_codes >= 2**62:
            key, size = np.unique(key, return_inverse=True)[1], table.n_rows
        key, size = key * n_codes + codes, size * n_codes
    # NumPy sorts 16-bit keys by radix.
    order = key.astype(np.uint16).argsort(kind="stable") if size <= 2**16 else key.argsort()
    return order, np.flatnonzero(np.diff(key[order], prepend=-1))


def _same(table: Table) -> Table:
    return table


def _trace(read: Callable[[], Table]) -> tuple[Rows, Where]:
    table = read()
    order, starts = _sorted_runs(table)
    distinct_rows = np.empty(table.n_rows, np.intp)
    distinct_rows[order] = np.repeat(np.arange(len(starts)), np.diff(starts, append=table.n_rows))
    return distinct_rows, table.where


def _locate(trace: _Trace, n_distinct: int, distinct_rows: Any, most: int) -> list[str]:
    wanted = np.zeros(n_distinct, bool)
    wanted[np.asarray(distinct_rows) if len(distinct_rows) else []] = True
    rows, where = trace()
    return [where(int(row)) for row in np.flatnonzero(wanted[rows])[:most]]


def _first_place(trace: _Trace, n_distinct: int, row: int) -> str:
    return _locate(trace, n_distinct, [row], 1)[0]
