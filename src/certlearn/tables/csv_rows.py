"""The rows of a regular CSV file in DuckDB: from the file, or from the job's one parse of it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from certlearn.errors import InputError
from certlearn.tables.delimited import Dialect
from certlearn.tables.layout import Layout
from certlearn.tables.queries import blanked, connect, literal, new_database, text_file
from certlearn.tables.row_filter import SUMMARY
from certlearn.tables.settings import ReadOptions, read_options

_BLANKS = r'[\x00-\x20"\x{85}\x{feff}\pZ]*'


class CsvRows(NamedTuple):
    connection: Any
    # What to select from. Its columns are those of `csv_source`.
    source: str
    # Loaded rows are known to be regular, and are quick to go through again.
    are_loaded: bool


class _Job:
    def __init__(self) -> None:
        # The latest file that was loaded, and its columns in the table `loaded`.
        self.file: tuple[Path, ReadOptions] | None = None
        self.names: set[str] = set()

    @cached_property
    def database(self) -> Any:
        return new_database()


_JOB: ContextVar[_Job | None] = ContextVar("csv_job", default=None)


@contextmanager
def sharing_rows() -> Iterator[None]:
    """Within the block, scans share one database, and the rows that `load_rows` puts in it."""
    token = _JOB.set(_Job())
    try:
        yield
    finally:
        _JOB.reset(token)


def load_rows(path: Path, dialect: Dialect, names: Iterable[str]) -> None:
    """Parse these columns once, for the job's later scans. It leaves an irregular file alone."""
    if (job := _JOB.get()) is None:
        return
    names, job.file = set(names), None
    cells = ", ".join(sorted(f"c{dialect.layout.positions[name]}" for name in names))
    with suppress(InputError), opened_rows(path, dialect, names) as (connection, source, _):
        rows = regular_rows(source, dialect, [])
        connection.execute(f"CREATE OR REPLACE TABLE loaded AS SELECT {cells} FROM {rows}")
        job.file, job.names = (path, read_options()), names


def has_loaded(path: Path, names: Iterable[str]) -> bool:
    job = _JOB.get()
    return job is not None and job.file == (path, read_options()) and job.names >= set(names)


@contextmanager
def opened_rows(path: Path, dialect: Dialect, names: Iterable[str]) -> Iterator[CsvRows]:
    """Rows that have at least the columns `names`."""
    job = _JOB.get()
    with connect(database=job and job.database) as connection:
        if has_loaded(path, names):
            yield CsvRows(connection, "loaded", are_loaded=True)
            return
        with text_file(path) as file:
            yield CsvRows(connection, csv_source(file, dialect), are_loaded=False)


def regular_rows(source: str, dialect: Dialect, cells: Iterable[str]) -> str:
    """The rows of `csv_source`, which stop with an error at any that the full reader must see."""
    misread = [f"""contains({cell}, ' "') OR contains({cell}, chr(0))""" for cell in cells]
    return f"{source} WHERE {stop_at([irregular_row(dialect.layout), *misread])}"


def stop_at(doubts: list[str]) -> str:
    stops = " ".join(f"WHEN {doubt} THEN error('irregular')" for doubt in doubts)
    return f"CASE {stops} ELSE true END"


def irregular_row(layout: Layout, lead: str | None = None) -> str:
    """True for all rows that could be empty, a summary or a repeated header."""
    lead = lead or ("coalesce(c0, c1, '')" if layout.width > 1 else "coalesce(c0, '')")
    name = next(filter(None, layout.header or []), "")
    escaped = "".join(f"\\x{{{ord(character):x}}}" for character in name)
    pattern = f"{_BLANKS}(?:(?i:{SUMMARY}){_BLANKS}:?|{escaped})?{_BLANKS}"
    # Most first cells start with a digit, and need no closer look.
    is_plain = "false" if name[:1].isdigit() else "c0 BETWEEN '0' AND '9~'"
    return f"CASE WHEN {is_plain} THEN false ELSE regexp_full_match({lead}, {literal(pattern)}) END"


def csv_source(file: str, dialect: Dialect) -> str:
    """The columns c0, c1, … as text."""
    names = [f"c{i}" for i in range(dialect.layout.width)]
    columns = ", ".join(f"{name}: 'VARCHAR'" for name in names)
    rows = (
        f"read_csv({file}, columns = {{{columns}}}, auto_detect = false, header = false, "
        f"skip = {dialect.layout.start}, delim = {literal(dialect.separator)}, "
        # Smaller than the default, so that a file of a few megabytes is shared among the cores.
        f"""quote = '"', escape = '"', strict_mode = true, buffer_size = {2**22})"""
    )
    cells = ", ".join(f"{blanked(name)} AS {name}" for name in names)
    return f"(SELECT * REPLACE ({cells}) FROM {rows})"
