"""DuckDB, kept offline."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certlearn.errors import InputError
from certlearn.tables.cells import Cells, Sheet, cells_of

Groups = tuple[Sheet, NDArray[np.int64]]

_OFFLINE: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    # Else it would spill into the current folder.
    "temp_directory": "",
}


@contextmanager
def connect(threads: int | None = None) -> Iterator[Any]:
    """With one thread, each query runs on its caller's, in a database that is set up only once."""
    import duckdb

    try:
        with _unthreaded().cursor() if threads == 1 else _database() as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection
    except duckdb.Error as error:
        # A damaged file can leave a database unusable.
        _unthreaded.cache_clear()
        raise InputError(f"it cannot be read ({str(error).splitlines()[0]}).") from None


def _database(**settings: Any) -> Any:
    import duckdb

    return duckdb.connect(config=_OFFLINE | settings)


@cache
def _unthreaded() -> Any:
    return _database(threads=1, enable_external_file_cache=False)


def literal(text: str) -> str:
    # Bound parameters would make DuckDB import pandas.
    return "'" + text.replace("'", "''") + "'"


@contextmanager
def file_literal(path: Path) -> Iterator[str]:
    """A literal that DuckDB takes for this one file, and never for a URL or a pattern."""
    name = str(path.resolve())
    if name.isprintable() and not glob.has_magic(name):
        yield literal(name)
        return
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        alias = Path(folder, "table")
        try:
            alias.symlink_to(name)
        except OSError:
            shutil.copyfile(name, alias)
        yield literal(str(alias))


def fetch(connection: Any, query: str) -> list[Any]:
    return list(connection.execute(query).fetchnumpy().values())


def fetched_cells(values: Any) -> Cells:
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "fMO":
        blanks: dict[str, Any] = {"f": np.nan, "M": np.datetime64("NaT"), "O": ""}
        values = values.filled(blanks[values.dtype.kind])
    return values.tolist() if values.dtype.kind == "O" else cells_of(values)
