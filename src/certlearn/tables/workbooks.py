"""Excel and OpenDocument workbooks."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from certlearn.errors import InputError
from certlearn.tables.cells import RawTable, spell
from certlearn.tables.files import MOST_BYTES, read_bytes
from certlearn.tables.formulas import pending_formulas
from certlearn.tables.grids import PackedGrid, read_grid
from certlearn.tables.layout import HEAD_ROWS, Layout, filled, find_layout
from certlearn.tables.merged_cells import Merge, unmerge
from certlearn.tables.numerals import decimal_marks
from certlearn.tables.packing import require_modest_packing
from certlearn.tables.passes import shared_by_passes
from certlearn.tables.settings import expected_columns, read_options
from certlearn.tables.table import chosen, matches, shown

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

_FREE_CELLS = 2_000_000
_TOO_FAR = (
    "a sheet spans more cells than the limit. Delete stray cells far from the table (Ctrl+End "
    "finds them), or save the table as CSV."
)


@dataclass(frozen=True)
class Worksheet:
    name: str
    grid: list[list[str]]
    decimal: str
    # By column, the rows whose formula has not been calculated.
    formulas: dict[int, list[int]]

    @cached_property
    def layout(self) -> Layout:
        return find_layout(list(enumerate(self.grid[:HEAD_ROWS], start=1)))

    @cached_property
    def packed(self) -> PackedGrid:
        records = enumerate(self.grid, start=1)
        return read_grid(records, self.layout, "row", self.decimal, self.formulas)

    def fit(self, wanted: Sequence[str]) -> tuple[int, bool, bool]:
        """How many wanted columns it has, and else whether it looks like a table at all."""
        if not any(map(any, self.grid[:HEAD_ROWS])):
            return -1, False, False
        below = self.grid[self.layout.start :]
        has_rows = any(map(any, below))
        found = sum(bool(matches(name, self.layout.positions)) for name in wanted if has_rows)
        return found, has_rows, bool(found) or any(filled(row) > 1 for row in below)


def workbook_names(path: Path) -> list[str]:
    return list(_chosen_sheet(read_bytes(path), [])[0].layout.positions)


def read_workbook(path: Path, only: Iterable[str] | None) -> RawTable:
    raw, uncalculated = read_worksheet(path, only)
    if uncalculated:
        name, row = next(iter(uncalculated.items()))
        raise InputError(
            f"the formulas in column {shown(name)}, from row {row} on, have not been calculated. "
            "Open the workbook in a spreadsheet, recalculate and save it, or write the values "
            "themselves."
        )
    return raw


def read_worksheet(path: Path, only: Iterable[str] | None) -> tuple[RawTable, dict[str, int]]:
    """The table, and the first row of each column whose formulas have not been calculated."""
    data, only = read_bytes(path), None if only is None else list(only)
    sheet, has_others = _chosen_sheet(data, only or [])
    names = chosen(sheet.layout.positions, only, "it")
    raw = sheet.packed.select(names)
    if has_others:
        raw = replace(raw, notes=(f"Read only the sheet {shown(sheet.name)}.", *raw.notes))
    return raw, dict(_uncalculated(sheet, raw))


def _chosen_sheet(data: bytes, names: list[str]) -> tuple[Worksheet, bool]:
    """The one that the user named, or that has the columns; and whether there are others."""
    sheets = _sheets_of(data)
    if len(sheets) == 1:
        return sheets[0], False
    fits = [sheet.fit([*expected_columns(), *names]) for sheet in sheets]
    best = [sheet for sheet, fit in zip(sheets, fits, strict=True) if fit == max(fits)]
    if len(best) > 1 and max(fits)[1]:
        raise InputError(
            f"the sheets {_listed(sheet.name for sheet in best)} could each be the table. Choose "
            f"one, as in --sheet {shown(best[-1].name)} (in Python, sheet=...)."
        )
    return best[0], sum(found >= 0 for found, _, _ in fits) > 1


@shared_by_passes
def _sheets_of(data: bytes) -> list[Worksheet]:
    """The one that the user named, or else those that are visible."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        size = len(data)
        if data.startswith(b"PK"):
            size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
            if size > MOST_BYTES:
                raise InputError(f"it unpacks to over {MOST_BYTES >> 30} GB, the limit.")
            require_modest_packing(len(data), size)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if (named := read_options().sheet) and not (names := matches(named, book.sheet_names)):
            raise InputError(
                f"it has no sheet {shown(named)}. Its sheets: {_listed(book.sheet_names)}."
            )
        return [_worksheet(book, name, size, data) for name in names or book.sheet_names]
    except (CalamineError, zipfile.BadZipFile) as error:
        if "limit exceeded" in str(error):
            raise InputError(_TOO_FAR) from None
        raise InputError(
            f"it is not a readable workbook ({error}). If it is a ZIP archive of several files, "
            "unpack it; other formats are not read."
        ) from None


def _worksheet(book: "CalamineWorkbook", name: str, size: int, data: bytes) -> Worksheet:
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        corners = sheet.merged_cell_ranges or []
    except MergedCellsNotSupported:
        sheet, corners = book.get_sheet_by_name(name, load_merged_cells=False), []
    # Every filled cell takes some bytes, so a larger sheet is nearly empty.
    if (sheet.total_height + 1) * (sheet.total_width + 1) > max(_FREE_CELLS, size):
        raise InputError(_TOO_FAR)
    rows = sheet.to_python(skip_empty_area=False)
    # Numbers may have been typed as text; the real ones are then spelled to match.
    typed = (cell for row in rows[:HEAD_ROWS] for cell in row if isinstance(cell, str))
    decimal = "," if set(decimal_marks(typed)) == {","} else "."
    spelled = spell if decimal == "." else _with_decimal_comma
    grid = [list(map(spelled, row)) for row in rows]
    unmerge(grid, [Merge(range(a[0], z[0] + 1), range(a[1], z[1] + 1)) for a, z in corners])
    return Worksheet(name, grid, decimal, pending_formulas(data, name))


def _with_decimal_comma(value: object) -> str:
    return spell(value).replace(".", ",") if isinstance(value, float) else spell(value)


def _uncalculated(sheet: Worksheet, raw: RawTable) -> Iterator[tuple[str, int]]:
    """Programs store 0 or nothing in place of a formula's result."""
    data_rows = set(map(raw.where, range(raw.n_rows))) if sheet.formulas else set()
    for name in raw.names:
        column = sheet.layout.positions[name]
        rows = [row for row in sheet.formulas.get(column, []) if f"row {row}" in data_rows]
        if rows and all(sheet.grid[row - 1][column] in ("", "0") for row in rows):
            yield name, rows[0]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(shown, list(names)[:20]))
