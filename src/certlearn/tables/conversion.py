"""A large CSV or JSON Lines file, copied to a temporary Parquet file to be read in parts.

As in `scans`, DuckDB gives up on a file with any irregular row, and the full reader takes over.
"""

import json
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from certlearn.errors import InputError
from certlearn.tables import parquet
from certlearn.tables.csv_rows import csv_source, regular_rows
from certlearn.tables.documents import flattened
from certlearn.tables.files import count_lines, read_start
from certlearn.tables.kinds import missing_markers
from certlearn.tables.line_numbers import LineNumbers, json_lines
from certlearn.tables.numerals import is_number
from certlearn.tables.packing import unpacked_blocks
from certlearn.tables.parquet import Part, open_parquet
from certlearn.tables.queries import ScratchFile, connect, fetch, literal, text_file
from certlearn.tables.row_filter import is_summary
from certlearn.tables.scans import line_numbers, regular_dialect
from certlearn.tables.table import chosen
from certlearn.tables.totals import may_end_in_total

_SAMPLE_ROWS = 2**18
_MOST_STRUCTURES = 10_000
_INTEGERS = {"BIGINT", "UBIGINT"}


def has_many_lines(path: Path) -> bool:
    return lines_up_to_large(path) > parquet.LARGE_ROWS


def lines_up_to_large(path: Path) -> int:
    """The number of a file's lines, which are not counted much beyond those of a large table."""
    return _counted_lines(path, parquet.LARGE_ROWS, _version(path))


@lru_cache(2)  # One job asks several times.
def _counted_lines(path: Path, most: int, version: object) -> int:
    return count_lines(path, most)


def _version(path: Path) -> tuple[int, ...]:
    stat = path.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def convert_delimited(path: Path, names: Iterable[str] | None, ids: Iterable[str]) -> Part | None:
    """None, too, if the rows of `names` mostly repeat: counting them is then quicker."""
    if not (dialect := regular_dialect(path, 0)):
        return None
    positions = dialect.layout.positions
    names = chosen(positions, names, "it")
    counted = ", ".join(f"c{positions[name]}" for name in names)
    names = chosen(positions, [*names, *ids], "it")
    try:
        with connect(1) as connection, text_file(path) as file:
            source = csv_source(file, dialect)
            if counted:
                sample = f"SELECT {counted} FROM {source} LIMIT {_SAMPLE_ROWS}"
                distinct = f"SELECT count(*) AS n FROM ({sample}) GROUP BY {counted}"
                [[n_distinct], [n]] = fetch(
                    connection, f"SELECT count(*), sum(n)::BIGINT FROM ({distinct})"
                )
                if 8 * n_distinct <= n:
                    return None
            cells = {name: f"c{positions[name]}" for name in names}
            whole = _copied(path, cells, regular_rows(source, dialect, cells.values()))
        if _may_end_in_total(whole):
            return None
    except InputError:
        return None
    return replace(
        whole,
        notes=dialect.layout.notes,
        lines=line_numbers(path, dialect, whole.n_rows),
        decimal=dialect.decimal,
        missing=missing_markers(),
    )


def _copied(path: Path, cells: dict[str, str], rows: str) -> Part:
    """`cells` has each column's expression. The part keeps the copy from being removed."""
    scratch = ScratchFile()
    selected = ", ".join(f"{cell} AS v{at}" for at, cell in enumerate(cells.values()))
    options = "FORMAT parquet, USE_TMP_FILE false, COMPRESSION lz4"
    with connect(1) as connection:
        query = f"SELECT {selected} FROM {rows}"
        connection.execute(f"COPY ({query}) TO {literal(str(scratch.path))} ({options})")
    whole = open_parquet(scratch.path, None)
    types = dict(zip(cells, whole.types.values(), strict=True))
    return replace(whole, path=path, types=types, scratch=scratch)


def _cells(part: Part, cell: str) -> list[str]:
    with part.opened() as (connection, rows):
        return list(fetch(connection, f"SELECT {cell} FROM {rows}")[0])


def _may_end_in_total(whole: Part) -> bool:
    for name in whole.types:
        cell = f"coalesce({whole.column(name)}, '')"
        first, last_row = (_cells(part, cell) for part in (whole.head(), whole.last_row()))
        ends = first[:-1] + last_row
        if is_number(ends[-1].strip()) and may_end_in_total(ends):
            number, last = f"try_cast({cell} AS DOUBLE)", f"try_cast({literal(ends[-1])} AS DOUBLE)"
            is_formatted = f"{number} IS NULL AND regexp_matches({cell}, '[0-9]')"
            adds_up = f"abs(sum({number}) - 2 * {last}) <= 0.02 * abs({last})"
            with whole.opened() as (connection, rows):
                query = f"SELECT coalesce(bool_or({is_formatted}) OR {adds_up}, true) FROM {rows}"
                if fetch(connection, query)[0][0]:
                    return True
    return False


def convert_json_lines(path: Path, names: Iterable[str] | None, ids: Iterable[str]) -> Part | None:
    if not (columns := json_columns(path)):
        return None
    names = chosen(columns, None if names is None else [*names, *ids], "it")
    cells = {name: cell for name in names if (cell := columns[name])}
    if len(cells) < len(names):
        return None
    if _may_end_in_summary(path):
        return None
    try:
        with text_file(path) as file:
            whole = _copied(path, cells, f"read_ndjson_objects({file})")
    except InputError:
        return None
    return replace(whole, lines=LineNumbers(path, 1, whole.n_rows, partial(json_lines, path)))


def _may_end_in_summary(path: Path) -> bool:
    end = b"".join(deque(unpacked_blocks(path), 2)).rstrip()
    try:
        record = json.loads(end.rpartition(b"\n")[2])
    except ValueError:
        return True
    return is_summary(next(iter(record.values()), None))


def json_columns(path: Path) -> dict[str, str | None] | None:
    """Of a large file with a record on each line: each column's expression; None for lists."""
    return _json_columns(path, _version(path)) if has_many_lines(path) else None


@lru_cache(2)
def _json_columns(path: Path, version: object) -> dict[str, str | None] | None:
    if read_start(path, 1) != b"{":
        return None
    try:
        with connect(1) as connection, text_file(path) as file:
            [found] = fetch(
                connection,
                f"SELECT json_structure(json) FROM read_ndjson_objects({file}) WITH ORDINALITY "
                f"GROUP BY ALL ORDER BY min(ordinality) LIMIT {_MOST_STRUCTURES}",
            )
        records = [json.loads(structure) for structure in found]
        if len(records) == _MOST_STRUCTURES or not all(isinstance(r, dict) for r in records):
            return None
        columns = flattened([_located(record, "") for record in records], "")
    except InputError:
        return None
    return {name: _json_cell(list(filter(None, cells))) for name, cells in columns.items()}


def _located(structure: Any, pointer: str) -> Any:
    """DuckDB's outline of a record, with a JSON pointer beside each value's type."""
    if isinstance(structure, dict):
        return {
            key: _located(value, f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}")
            for key, value in structure.items()
        }
    return None if structure == "NULL" else (pointer, structure)


def _json_cell(found: list[Any]) -> str | None:
    if not all(isinstance(one, tuple) and isinstance(one[1], str) for one in found):
        return None
    if not found:
        return "NULL::DOUBLE"
    text, kinds = f"(json ->> {literal(found[0][0])})", {kind for _, kind in found}
    if kinds == {"BOOLEAN"}:
        return f"{text}::BOOLEAN"
    if kinds <= _INTEGERS:
        return f"{text}::BIGINT"
    if kinds <= {*_INTEGERS, "DOUBLE"}:
        return f"{text}::DOUBLE"
    return None if "JSON" in kinds else text
