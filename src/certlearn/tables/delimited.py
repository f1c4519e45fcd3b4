"""CSV, TSV and their relatives."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from certlearn.errors import InputError
from certlearn.tables.cells import Sheet
from certlearn.tables.files import encoding_of, read_bytes, read_start, text_lines
from certlearn.tables.grids import read_grid
from certlearn.tables.layout import HEAD_ROWS, Layout, Record, filled, find_layout
from certlearn.tables.numerals import decimal_mark, is_number
from certlearn.tables.table import chosen

LONGEST_CELL = 10_000_000
_HEAD_BYTES = 2**18
# A character that no text holds, as the separator of a file with one column.
NO_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str | None
    layout: Layout
    head: list[Record]


def read_delimited(path: Path, only: Iterable[str] | None) -> Sheet:
    data = read_bytes(path)
    encoding = encoding_of(data)
    if "\0" in data.decode(encoding) if encoding[:5] in ("utf_1", "utf_3") else b"\0" in data:
        raise InputError("it holds binary data, not a table. Save it as CSV in UTF-8.")
    dialect = _dialect(text_lines(data, encoding))
    records = _records(text_lines(data, encoding), dialect.separator)
    names = chosen(dialect.layout.positions, only, "it")
    return read_grid(records, dialect.layout, names, "line", dialect.decimal)


def peek(path: Path) -> Dialect | None:
    """The dialect from the start of a file, if that is UTF-8 and long enough to settle it."""
    start = read_start(path, 4 * _HEAD_BYTES + 2**16)
    with suppress(UnicodeDecodeError):
        if b"\0" not in start:
            lines = text_lines(start, "utf-8-sig")
            head = _head_lines(lines)
            if len(start) < _HEAD_BYTES or lines.readline():
                return _dialect(head)
    return None


def _records(lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    if separator == " ":
        lines = map(str.strip, lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        if "limit" in str(error):
            raise InputError(
                f"line {line} has a cell of over {LONGEST_CELL:,} characters, the limit. "
                "Is a closing quote missing?"
            ) from None
        raise InputError(
            f"line {line} has a quoted cell that does not end at its closing quote, or has none. "
            'Put quotes round the whole cell, and write a quote inside it as "".'
        ) from None


def _head_lines(lines: Iterable[str]) -> list[str]:
    head, size = [], 0
    for line in lines:
        head.append(line)
        size += len(line)
        if size > _HEAD_BYTES and len(head) >= 10:
            break
    return head


def _dialect(lines: Iterable[str]) -> Dialect:
    text = _head_lines(lines)
    heads = {mark: _head(text, mark) for mark in ("\t", ";", "|", ",", " ", NO_SEPARATOR)}
    separator = max(heads, key=lambda mark: _fit(mark, heads[mark]))
    head = heads[separator]
    layout = find_layout(head)
    cells = chain.from_iterable(row for _, row in head[layout.start :])
    decimal = decimal_mark(islice(cells, 5000))
    # Without evidence 1.234 is a decimal, unless semicolons hint at a decimal-comma locale.
    return Dialect(separator, decimal or (None if separator == ";" else "."), layout, head)


def _head(lines: list[str], separator: str) -> list[Record]:
    records = list(islice(_records(lines, separator, strict=False), HEAD_ROWS))
    # The head may end inside a quoted cell.
    is_cut = len(records) > 2 and sum(map(len, lines)) > _HEAD_BYTES
    return records[:-1] if is_cut else records


def _fit(separator: str, head: list[Record]) -> float:
    """The share of rows that a separator cuts into the same number of cells."""
    rows = [row for _, row in head if filled(row)]
    if separator == NO_SEPARATOR:
        # Under a header, 0,5 is one number and not two.
        return 2 if _one_column_of_numbers(rows) else 0.3
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    share = max(widths.values()) / len(rows)
    if separator == " ":
        return 0.4 if share == 1 and any(map(is_number, rows[-1])) else 0
    # Rows of unequal width still show a separator, and the ragged ones will be named.
    return max(share, 0.35 * (widths.total() > 0.9 * len(rows)))


def _one_column_of_numbers(rows: list[list[str]]) -> bool:
    if len(rows) < 2 or any(mark in rows[0][0] for mark in "\t;|,"):
        return False
    cells = [row[0].strip() for row in rows[1:]]
    return (
        "," not in rows[0][0]
        and all(is_number(cell) or "," not in cell for cell in cells)
        and 2 * sum(map(is_number, cells)) > len(cells)
    )
