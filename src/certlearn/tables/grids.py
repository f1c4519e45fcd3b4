"""Rows of text to columns: what a delimited file and a worksheet share."""

from array import array
from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from certlearn.errors import InputError
from certlearn.tables.cells import RawTable
from certlearn.tables.kinds import missing_markers
from certlearn.tables.layout import Layout, Record
from certlearn.tables.row_filter import RowFilter
from certlearn.tables.table import places
from certlearn.tables.totals import last_row_kind, sums_up

_BATCH_CELLS = 50_000


class PackedGrid(NamedTuple):
    """A batch of a column is kept as one string, which takes a fraction of a list's memory."""

    batches: dict[str, list[str]]
    # All but the columns.
    rows: RawTable

    def select(self, names: Sequence[str]) -> RawTable:
        batches, n_rows = {name: self.batches[name] for name in names}, self.rows.n_rows
        columns = (_unpacked(batches.pop(name))[:n_rows] for name in names)
        return replace(self.rows, names=list(names), cells=columns)


def read_grid(
    records: Iterable[Record],
    layout: Layout,
    unit: str,
    decimal: str | None,
    formulas: dict[int, list[int]] | None = None,
) -> PackedGrid:
    """`formulas` has, by column, the rows whose value has yet to be calculated."""
    row_filter = RowFilter(layout, unit)
    rows = row_filter.data_rows(islice(records, layout.start, None))
    lines = array("q")
    packed: dict[str, list[str]] = {name: [] for name in layout.positions}
    while True:
        cells: list[str] = []
        for line, row in islice(rows, max(100, _BATCH_CELLS // layout.width)):
            lines.append(line)
            cells += row
        if not cells:
            break
        for name, parts in packed.items():
            parts.append("\0".join(cells[layout.positions[name] :: layout.width]))
    _confirm_totals(row_filter, lines, list(packed.values()), decimal, formulas or {})
    if lines and _ends_in_total(list(packed.values()), decimal, f"{unit} {lines[-1]}"):
        row_filter.skipped["the total row"].append(lines.pop())
    notes = (*layout.notes, *row_filter.notes())
    # A spreadsheet's empty rows are for the eye, but a program writes them for missing numbers.
    doubtful = None if layout.has_words or unit == "row" else row_filter.doubtful_row(lines)
    empty = (bisect(lines, line) for line in row_filter.skipped.get("the empty row", []))
    amid = tuple(at for at in empty if at < len(lines))
    where = places(unit, lines)
    return PackedGrid(
        packed,
        RawTable([], (), len(lines), where, notes, decimal, doubtful, amid, missing_markers()),
    )


def _unpacked(parts: list[str]) -> list[str]:
    return "\0".join(parts).split("\0")


def _confirm_totals(
    row_filter: RowFilter,
    lines: Sequence[int],
    packed: list[list[str]],
    decimal: str | None,
    formulas: dict[int, list[int]],
) -> None:
    """Each sums up all the rows above it, or those since the last repeated header."""
    columns = [_unpacked(parts) for parts in packed] if row_filter.totals else []
    headers = [0, *row_filter.skipped.get("the repeated header", [])]
    for line, row in row_filter.totals:
        cells = ["" if line in formulas.get(at, ()) else row[at] for at in row_filter.used]
        end = bisect(lines, line)
        starts = {0, bisect(lines, headers[bisect(headers, line) - 1])}
        if not any(sums_up(cells, (c[start:end] for c in columns), decimal) for start in starts):
            raise InputError(
                f"{row_filter.unit} {line} is called a total, but does not add up the rows above "
                "it. Delete it or, if it is data, give it another name."
            )


def _ends_in_total(packed: list[list[str]], decimal: str | None, place: str) -> bool:
    head = [parts[0].split("\0", 20)[:-1] for parts in packed]
    last = [parts[-1].rpartition("\0")[2] for parts in packed]
    kind = last_row_kind(head, last, lambda at: _unpacked(packed[at]), decimal)
    if kind == "doubtful":
        raise InputError(
            f"{place} looks like a total: it holds sums of the rows above it. Delete it or, if it "
            "is data, move it up."
        )
    return kind == "total"
