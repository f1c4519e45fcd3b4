"""CSV, TSV and their relatives."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from certlearn.errors import InputError
from certlearn.tables.cells import RawTable
from certlearn.tables.files import encoding_of, lines_at, read_bytes, read_start, text_lines
from certlearn.tables.grids import PackedGrid, read_grid
from certlearn.tables.layout import HEAD_ROWS, Layout, Record, filled, find_layout
from certlearn.tables.numerals import decimal_marks, is_number
from certlearn.tables.packing import unpacking
from certlearn.tables.passes import once_per_job, shared_by_passes
from certlearn.tables.settings import read_options
from certlearn.tables.table import LONGEST_CELL, chosen

_HEAD_BYTES = 2**18
# A character that no text holds, as the separator of a file with one column.
NO_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str | None
    layout: Layout
    head: list[Record]


@dataclass(frozen=True)
class _DelimitedText:
    data: bytes
    encoding: str
    dialect: Dialect

    @cached_property
    def packed(self) -> PackedGrid:
        records = _records(text_lines(self.data, self.encoding), self.dialect.separator)
        return read_grid(records, self.dialect.layout, "line", self.dialect.decimal)


@shared_by_passes
def _text_of(data: bytes) -> _DelimitedText:
    encoding = encoding_of(data)
    if encoding.startswith(("utf_16", "utf_32")):
        data, encoding = data.decode(encoding).encode(), "utf-8-sig"
    if (nul := data.find(b"\0")) >= 0:
        line = data.count(b"\n", 0, nul) + 1
        raise InputError(f"line {line} holds binary data (a zero byte). Save it as CSV in UTF-8.")
    return _DelimitedText(data, encoding, _dialect(_head_lines(text_lines(data, encoding))))


def read_delimited(path: Path, only: Iterable[str] | None) -> RawTable:
    text = _text_of(read_bytes(path))
    names = chosen(text.dialect.layout.positions, only, "it")
    raw = text.packed.select(names)
    if text.encoding == "cp1252" and not read_options().encoding:
        note = "Read as Windows-1252. If letters look wrong, name the encoding with --encoding."
        return replace(raw, notes=(note, *raw.notes))
    return raw


@once_per_job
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


def row_starts(path: Path, dialect: Dialect) -> Iterator[int]:
    """The line on which each row of a regular UTF-8 file starts."""
    return (line for line, _ in _data_records(path, dialect, "replace"))


def chosen_rows(path: Path, dialect: Dialect, is_chosen: NDArray[np.bool_]) -> list[list[str]]:
    """Of a regular UTF-8 file, the chosen rows."""
    start = dialect.layout.start
    lines, count = lines_at(path, start + np.flatnonzero(is_chosen))
    if count == start + len(is_chosen):
        # Each row is one line, so the others need not be parsed.
        records = _records((line.decode("utf-8-sig") for line in lines), dialect.separator)
    else:
        records = compress(_data_records(path, dialect, "strict"), is_chosen.tobytes())
    return [row for _, row in records]


def _data_records(path: Path, dialect: Dialect, errors: str) -> Iterator[Record]:
    with unpacking(path) as file, io.TextIOWrapper(file, "utf-8-sig", errors, "") as lines:  # type: ignore[type-var]
        records = islice(_records(lines, dialect.separator), dialect.layout.start, None)
        yield from (record for record in records if record[1])


def _records(lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    if separator == " ":
        lines = map(str.strip, lines)
    read = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    latest = ""
    reader = read((latest := text for text in lines), strict=strict)
    line = 1
    while True:
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
            return
        except csv.Error as error:
            if "limit" in str(error):
                raise InputError(
                    f"line {line} has a cell of over {LONGEST_CELL:,} characters, the limit. "
                    "Is a closing quote missing?"
                ) from None
            # Text after a closing quote is harmless, but an open quote would swallow rows.
            if reader.line_num > line or latest.count('"') % 2:
                raise InputError(
                    f"line {line} opens a quote that is not closed at the end of its cell. "
                    'Put quotes round the whole cell, and write a quote inside it as "".'
                ) from None
            yield line, next(read([latest]))
            line += 1


def _head_lines(lines: io.TextIOWrapper) -> tuple[str, ...]:
    head = lines.readlines(_HEAD_BYTES)
    while len(head) < 10 and (line := lines.readline()):
        head.append(line)
    return tuple(head)


@lru_cache(maxsize=1)  # A look at a file's start, and its reader, come to the same lines.
def _dialect(lines: tuple[str, ...]) -> Dialect:
    heads = {mark: _head(lines, mark) for mark in ("\t", ";", "|", ",", " ", NO_SEPARATOR)}
    separator = max(heads, key=lambda mark: _fit(mark, heads[mark]))
    head = heads[separator]
    layout = find_layout(head)
    cells = chain.from_iterable(row for _, row in head[layout.start :])
    return Dialect(separator, _decimal(separator, list(islice(cells, 5000))), layout, head)


def _decimal(separator: str, cells: list[str]) -> str | None:
    """The mark for columns such as 1.234 and 1,234, which do not show their own."""
    if separator == ",":
        # The first number with a point settles it.
        return "." if "." in decimal_marks(cells) or "," not in decimal_marks(cells) else None
    if marks := set(decimal_marks(cells)):
        return marks.pop() if len(marks) == 1 else None
    has_commas = any("," in cell and is_number(cell.strip()) for cell in cells)
    # Semicolons hint at a country that writes a thousand as 1.000.
    return None if has_commas or separator == ";" else "."


def _head(lines: Sequence[str], separator: str) -> list[Record]:
    records = list(islice(_records(lines, separator, strict=False), HEAD_ROWS))
    # The head may end inside a quoted cell.
    is_cut = len(records) > 2 and len("".join(lines)) > _HEAD_BYTES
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
    others = [row[0] for row in rows[1:] if not is_number(row[0].strip())]
    return 2 * len(others) < len(rows) - 1 and not any("," in cell for cell in others)
