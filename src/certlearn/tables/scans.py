"""A quick way through a large, regular CSV file, in DuckDB.

It decides nothing: on any row that might be skipped, named or read in two ways, it gives up, and
the full reader takes over.
"""

import re
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from certlearn.errors import InputError
from certlearn.tables.cells import Cells, CodedCells, RawTable, mostly_differ
from certlearn.tables.columns import Rows
from certlearn.tables.csv_rows import (
    CsvRows,
    has_loaded,
    irregular_row,
    load_rows,
    opened_rows,
    regular_rows,
    stop_at,
)
from certlearn.tables.delimited import Dialect, chosen_rows, peek, row_starts
from certlearn.tables.kinds import MISSING, missing_markers, without_na
from certlearn.tables.layout import Layout
from certlearn.tables.line_numbers import LineNumbers
from certlearn.tables.numerals import has_leading_zeros, plain_numbers
from certlearn.tables.packing import packing_of, unpacked_blocks
from certlearn.tables.queries import (
    Groups,
    fetch,
    fetch_coded,
    fetched_cells,
    literal,
)
from certlearn.tables.shuffling import HashedIds, Ids, has_twins
from certlearn.tables.table import chosen, matches
from certlearn.tables.totals import may_end_in_total, may_hold_total

# Below this size the full reader is done before DuckDB is imported.
LEAST_BYTES = 2**20
# A larger file is parsed for each scan, so that it does not fill the memory.
_MOST_LOADED_BYTES = 2**28
_MOST_COLUMNS, _FEW_NUMBERS = 1000, 4
_BLOCK = 2**18
# The timestamps that DuckDB reads as the full reader does.
_MOMENT = r"[1-9]\d{3}-\d\d-\d\d[T ]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?(Z|\+00:00)?"


def may_load(path: Path) -> bool:
    return LEAST_BYTES <= path.stat().st_size <= _MOST_LOADED_BYTES and not packing_of(path)


def load_for_scans(path: Path, names: Iterable[str]) -> None:
    """Parse these columns once, where each of the job's scans would parse the file."""
    if dialect := regular_dialect(path, 0):
        load_rows(path, dialect, chosen(dialect.layout.positions, names, "it"))


def scan_rows(path: Path, only: list[str] | None, as_text: Iterable[str]) -> RawTable | None:
    # The full reader parses every column, however few are wanted.
    if not (dialect := regular_dialect(path, LEAST_BYTES * (1 if only else 4))):
        return None
    names = chosen(dialect.layout.positions, only, "it")
    texts = {match for text in as_text for match in matches(text, names)}
    groups = _scan(path, dialect, names, set(names) - texts, grouped=False)
    return groups[0] if groups else None


def scan_chosen(path: Path, rows: Rows, n_rows: int) -> RawTable | None:
    """These distinct rows as typed, of a file in which `scan_rows` has found `n_rows`."""
    if not (dialect := regular_dialect(path, 0)):
        return None
    is_chosen = np.zeros(n_rows, bool)
    is_chosen[rows] = True
    try:
        found = chosen_rows(path, dialect, is_chosen)
    except (InputError, UnicodeDecodeError):
        return None
    if len(found) != len(rows) or any(len(row) != dialect.layout.width for row in found):
        return None
    positions, ranks = dialect.layout.positions, rows.argsort().argsort().tolist()
    cells = [without_na([found[rank][at] for rank in ranks]) for at in positions.values()]
    raw = RawTable(list(positions), cells, len(rows), missing=missing_markers())
    return None if _may_be_misread(cells) else raw


def scan_groups(
    path: Path, only: Iterable[str], numbers: Iterable[str], distinct: str | None = None
) -> Groups | None:
    """It gives up, too, if a value of the column `distinct` may repeat."""
    if not (dialect := regular_dialect(path, LEAST_BYTES)):
        return None
    names = chosen(dialect.layout.positions, only, "it")
    sample = list(zip(*(_head_cells(dialect, name) for name in names), strict=True))
    # Grouping rows that are all distinct only takes time.
    grouped = len(set(sample)) < len(sample) or not numbers
    numeric = chosen(dialect.layout.positions, numbers, "it")
    return _scan(path, dialect, names, numeric, grouped, distinct)


def scan_hashes(
    path: Path, names: Sequence[str], tag: str, tag_bits: int
) -> NDArray[np.uint64] | None:
    """A hash of each row's cells as typed, whose last bits hash the column `tag` alone, if any."""
    if not (dialect := regular_dialect(path, LEAST_BYTES)):
        return None
    positions, mask = dialect.layout.positions, f"{2**tag_bits - 1}::UBIGINT"
    cells = ", ".join(f"c{positions[name]}" for name in names)
    key = f"hash({cells}) & ~{mask} | (hash({f'c{positions[tag]}' if tag else 0}) & {mask})"
    with suppress(InputError), opened_rows(path, dialect, names) as (connection, rows, are_loaded):
        regular = rows if are_loaded else regular_rows(rows, dialect, [])
        keys: NDArray[np.uint64] = fetch(connection, f"SELECT {key} FROM {regular}")[0]
        return keys
    return None


def scan_ids(path: Path, names: Sequence[str]) -> list[HashedIds] | None:
    """Each of these columns as hashes, if the job has loaded them."""
    if not (has_loaded(path, names) and (dialect := regular_dialect(path, 0))):
        return None
    cells, missing = dialect.layout.positions, missing_markers()
    with opened_rows(path, dialect, names) as (connection, rows, _):
        return [Ids(n).hashed(connection, rows, f"c{cells[n]}", "VARCHAR", missing) for n in names]


def regular_dialect(path: Path, least_bytes: int) -> Dialect | None:
    size = path.stat().st_size * (4 if packing_of(path) else 1)
    if (
        size < least_bytes
        or not (dialect := peek(path))
        or dialect.separator == " "
        or dialect.layout.has_rule
    ):
        return None
    if packing_of(path):
        deque(unpacked_blocks(path, 2**20), 0)  # Refuses a file that unpacks without end.
    layout = dialect.layout
    above = dialect.head[: layout.start + 1]
    # DuckDB is told how many lines to skip, so each must be one row.
    is_aligned = len(above) == above[-1][0] == layout.start + 1 and all(row for _, row in above)
    return (
        dialect if is_aligned and len(layout.positions) == layout.width <= _MOST_COLUMNS else None
    )


def _head_cells(dialect: Dialect, name: str) -> list[str]:
    layout = dialect.layout
    rows = (row for _, row in dialect.head[layout.start :] if len(row) == layout.width)
    return [row[layout.positions[name]] for row in rows]


def _scan(
    path: Path,
    dialect: Dialect,
    names: list[str],
    numbers: Collection[str],
    grouped: bool,
    distinct: str | None = None,
) -> Groups | None:
    selected, doubts = _selected(path, dialect, names, numbers, grouped)
    try:
        with opened_rows(path, dialect, [*names, *filter(None, [distinct])]) as rows:
            if grouped or not rows.are_loaded:
                coded = {}
            else:
                coded = _repeating_texts(rows, dialect, names, selected)
            listed = [cell for cell in selected if cell not in coded]
            if distinct is not None:
                ids = f"hash(trim(c{dialect.layout.positions[distinct]}))"
                listed.append(f"list({ids})" if grouped else ids)
            *columns, counts = fetch(
                rows.connection, _query(rows, dialect.layout, listed, doubts, grouped)
            )
    except InputError:
        return None
    if distinct is not None and len(hashes := columns.pop()):
        hashes = np.concatenate(list(hashes)) if grouped else hashes
        if has_twins(np.sort(hashes)):
            return None
    fetched = map(fetched_cells, columns)
    cells = [coded[cell] if cell in coded else next(fetched) for cell in selected]
    if _may_be_misread(cells):
        return None
    tall = cells if grouped or not len(counts) else filter(may_end_in_total, cells)
    if any(may_hold_total(column, counts) for column in tall):
        return None
    lines = line_numbers(path, dialect, int(counts.sum()))
    raw = RawTable(
        names,
        cells,
        len(counts),
        lines,
        dialect.layout.notes,
        dialect.decimal,
        missing=missing_markers(),
    )
    return raw, np.array(counts, np.int64)


def _selected(
    path: Path, dialect: Dialect, names: list[str], numbers: Collection[str], grouped: bool
) -> tuple[list[str], list[str]]:
    """Each column's expression, and the conditions under which DuckDB may misread a number."""
    selected, doubts = [], []
    gaps = ", ".join(map(literal, MISSING))
    is_bare = len(numbers) > _FEW_NUMBERS and not grouped and _lacks_odd_numbers(path, dialect)
    for name in names:
        cell = f"c{dialect.layout.positions[name]}"
        stop = f"CASE WHEN trim({cell}) NOT IN ({gaps}) THEN error('irregular') END"
        filled = [text for text in _head_cells(dialect, name) if text not in MISSING]
        is_plain = plain_numbers(filled) is not None and not has_leading_zeros(filled)
        if name in numbers and not grouped and _are_moments(filled):
            is_moment = f"regexp_full_match({cell}, '{_MOMENT}')"
            selected.append(
                f"coalesce(if({is_moment}, try_cast({cell} AS TIMESTAMP), NULL), {stop})"
            )
            continue
        if not (name in numbers and dialect.decimal == "." and is_plain):
            selected.append(cell)
            continue
        number = f"try_cast({cell} AS DOUBLE)"
        if is_bare:
            selected.append(f"coalesce({number}, {stop})")
            continue
        selected.append(number)
        # DuckDB alone takes 1_0, +-1 and nan(1) for numbers.
        doubts.append(
            f"CASE WHEN isfinite({number}) THEN contains({cell}, '_') OR contains({cell}, '+-')"
            f" ELSE trim({cell}) NOT IN ({gaps}) END"
        )
    return selected, doubts


def _are_moments(cells: list[str]) -> bool:
    return bool(cells) and all(re.fullmatch(_MOMENT, cell, re.ASCII) for cell in cells)


def _repeating_texts(
    rows: CsvRows, dialect: Dialect, names: list[str], selected: list[str]
) -> dict[str, CodedCells]:
    """By expression, the columns that are read as text, and repeat in their first rows."""
    found = {}
    for name, cell in zip(names, selected, strict=True):
        is_text = cell == f"c{dialect.layout.positions[name]}"
        if is_text and not mostly_differ(_head_cells(dialect, name)):
            found[cell] = fetch_coded(rows.connection, rows.source, cell)
    return found


def _query(
    rows: CsvRows, layout: Layout, selected: list[str], doubts: list[str], grouped: bool
) -> str:
    """The last column counts each row. It stops with an error at what it may misread."""
    irregular, grouping = irregular_row(layout), "GROUP BY ALL" if grouped else ""
    if rows.are_loaded:
        irregular = "false"
    elif grouped and "c0" in selected:
        # Each distinct first cell is looked at once. count(*) keeps the test after the grouping.
        irregular = f"CASE WHEN c0 IS NULL THEN {irregular} ELSE false END"
        doubt = f"count(*) > 0 AND {irregular_row(layout, 'c0')}"
        grouping += f" HAVING {stop_at([doubt])}"
    listed = ", ".join([*selected, "count(*)" if grouped else "1::TINYINT"])
    return f"SELECT {listed} FROM {rows.source} WHERE {stop_at([irregular, *doubts])} {grouping}"


def line_numbers(path: Path, dialect: Dialect, n_rows: int) -> LineNumbers:
    path = path.resolve()
    return LineNumbers(path, dialect.layout.start + 1, n_rows, partial(row_starts, path, dialect))


def _may_be_misread(cells: list[Cells]) -> bool:
    spellings = (column.distinct if isinstance(column, CodedCells) else column for column in cells)
    texts = ("\n".join(column) for column in spellings if isinstance(column, list))
    return any(' "' in text or "\0" in text for text in texts)


def _lacks_odd_numbers(path: Path, dialect: Dialect) -> bool:
    """Whether no cell can be like 1_0, +-1 or nan(1), which is quicker seen in the bytes."""
    if packing_of(path):
        return False
    with path.open("rb") as file:
        # The header is left out, unless its line end is not the one that is looked for.
        lines = [file.readline(_BLOCK) for _ in range(dialect.layout.start)]
        if any(b"\r" in line[:-2] for line in lines):
            return False
        blocks = iter(partial(file.read, _BLOCK), b"")
        return not any(b"_" in block or b"+" in block or b"(" in block for block in blocks)
