"""DuckDB, kept offline."""

import glob
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certlearn.errors import InputError
from certlearn.tables.cells import Cells, CodedCells, RawTable, cells_of
from certlearn.tables.kinds import MISSING
from certlearn.tables.numerals import parse_number
from certlearn.tables.packing import packing_of, unpacked_blocks
from certlearn.tables.settings import read_options

Groups = tuple[RawTable, NDArray[np.int64]]

_DESCRIPTORS = Path("/dev/fd")
_OFFLINE: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    # Else it would spill into the current folder.
    "temp_directory": "",
}


@contextmanager
def connect(threads: int | None = None, database: Any = None) -> Iterator[Any]:
    """With one thread, each query runs on its caller's, in a database that is set up only once."""
    import duckdb

    try:
        shared = _unthreaded() if threads == 1 else database
        with shared.cursor() if shared else new_database() as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection
    except duckdb.Error as error:
        # A damaged file can leave a database unusable.
        _unthreaded.cache_clear()
        raise InputError(f"it cannot be read ({str(error).splitlines()[0]}).") from None


def new_database(**settings: Any) -> Any:
    import duckdb

    return duckdb.connect(config=_OFFLINE | settings)


@cache
def _unthreaded() -> Any:
    return new_database(threads=1, enable_external_file_cache=False)


def literal(text: str) -> str:
    # Bound parameters would make DuckDB import pandas.
    return "'" + text.replace("'", "''") + "'"


def blanked(cell: str, kind: str = "VARCHAR") -> str:
    """A cell's expression, with null where the user has named its value as missing."""
    named = [text for text in read_options().na or () if text]
    if kind == "VARCHAR":
        tested, values = f"trim({cell})", list(map(literal, named))
    else:
        tested = f"try_cast({cell} AS DOUBLE)"
        values = [f"'{n}'" for text in named if (n := parse_number(text, ".")) is not None]
    return f"if({tested} IN ({', '.join(values)}), NULL, {cell})" if values else cell


def plain_number(cell: str) -> str:
    """A cell of text as a number or null. It stops with an error unless it is like -1.5e3 or NA."""
    number, gaps = f"try_cast({cell} AS DOUBLE)", ", ".join(map(literal, sorted(MISSING)))
    # DuckDB alone takes 1_0, +-1 and nan(1) for numbers.
    is_odd = f"contains({cell}, '_') OR contains({cell}, '+-') OR contains({cell}, '(')"
    stop = f"if(trim({cell}) NOT IN ({gaps}), error('irregular'), NULL)"
    return f"coalesce(if({is_odd}, NULL, {number}), {stop})"


class ScratchFile:
    """A temporary file with no name in any folder, so that not even a kill leaves it behind."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        is_windows = os.name == "nt"
        self.path = Path(self.file.name) if is_windows else _DESCRIPTORS / str(self.file.fileno())


def is_scratch(path: Path) -> bool:
    return path.parent == _DESCRIPTORS


def resolved(path: Path) -> Path:
    return path if is_scratch(path) else path.resolve()


@contextmanager
def text_file(path: Path) -> Iterator[str]:
    """The arguments by which DuckDB reads a text file, packed or not."""
    packing = packing_of(path)
    if packing not in (None, "gzip", "zstd"):
        scratch = ScratchFile()
        scratch.file.writelines(unpacked_blocks(path))
        scratch.file.flush()
        path, packing = scratch.path, None
    with file_literal(path) as file:
        yield f"{file}, compression = '{packing or 'uncompressed'}', hive_partitioning = false"


@contextmanager
def file_literal(path: Path) -> Iterator[str]:
    """A literal that DuckDB takes for this one file, and never for a URL or a pattern."""
    name = str(resolved(path))
    if name.isprintable() and not glob.has_magic(name):
        yield literal(name)
        return
    with tempfile.TemporaryDirectory() as folder:
        alias = Path(folder, "table")
        try:
            alias.symlink_to(name)
        except OSError:
            shutil.copyfile(name, alias)
        yield literal(str(alias))


def fetch(connection: Any, query: str) -> list[Any]:
    return list(connection.execute(query).fetchnumpy().values())


def fetch_coded(connection: Any, rows: str, column: str) -> CodedCells:
    """A column of text that repeats, without making a Python object of every cell."""
    distinct = f"SELECT DISTINCT {column} FROM {rows} WHERE {column} IS NOT NULL"
    connection.execute(f"CREATE OR REPLACE TYPE levels AS ENUM ({distinct})")
    [levels] = fetch(connection, "SELECT unnest(enum_range(NULL::levels))")
    code = f"coalesce(enum_code({column}::levels)::INTEGER, {len(levels)})"
    [codes] = fetch(connection, f"SELECT {code} FROM {rows}")
    return CodedCells([*levels.tolist(), ""], codes)


def fetched_cells(values: Any) -> Cells:
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "fMO":
        blanks: dict[str, Any] = {"f": np.nan, "M": np.datetime64("NaT"), "O": ""}
        values = values.filled(blanks[values.dtype.kind])
    return values.tolist() if values.dtype.kind == "O" else cells_of(values)
