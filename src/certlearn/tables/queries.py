"""DuckDB, kept offline, and Parquet files read through it."""

import glob
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certlearn.errors import InputError
from certlearn.tables.cells import Cells, Sheet, cells_of
from certlearn.tables.table import chosen, distinct_names

Groups = tuple[Sheet, NDArray[np.int64]]

_OFFLINE = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    # Else it would spill into the current folder.
    "temp_directory": "",
}
_AS_IS = ("BOOLEAN", "FLOAT", "DOUBLE", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "VARCHAR")


@contextmanager
def connect() -> Iterator[Any]:
    import duckdb

    try:
        with duckdb.connect(config=dict(_OFFLINE)) as connection:  # type: ignore[arg-type]
            connection.execute("SET enable_progress_bar = false")
            yield connection
    except duckdb.Error as error:
        raise InputError(f"it cannot be read ({str(error).splitlines()[0]}).") from None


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


def _parquet_columns(connection: Any, file: str) -> tuple[str, dict[str, str]]:
    """The FROM clause, and an expression for each column; they go by position, not by name."""
    scan = f"read_parquet({file}, hive_partitioning = false)"
    described = connection.execute(f"DESCRIBE FROM {scan}").fetchall()
    expressions = {}
    for i, name in enumerate(distinct_names([row[0] for row in described])):
        kind = described[i][1]
        if kind.startswith(("TIMESTAMP", "DATE")) and not kind.endswith("]"):
            expressions[name] = f"make_timestamp(epoch_us(c{i}))"
        else:
            expressions[name] = f"c{i}" if kind.removeprefix("U") in _AS_IS else f"c{i}::VARCHAR"
    return f"{scan} AS t({', '.join(f'c{i}' for i in range(len(described)))})", expressions


def parquet_names(path: Path) -> list[str]:
    with connect() as connection, file_literal(path) as file:
        return list(_parquet_columns(connection, file)[1])


def read_parquet(path: Path, only: Iterable[str] | None) -> Sheet:
    with connect() as connection, file_literal(path) as file:
        scan, expressions = _parquet_columns(connection, file)
        names = chosen(expressions, only, "it")
        selected = ", ".join(expressions[name] for name in names) or "true"
        columns = fetch(connection, f"SELECT {selected} FROM {scan}")
    return Sheet(names, map(fetched_cells, columns[: len(names)]), len(columns[0]))


def group_parquet(path: Path, only: Iterable[str]) -> Groups:
    with connect() as connection, file_literal(path) as file:
        scan, expressions = _parquet_columns(connection, file)
        names = chosen(expressions, only, "it")
        selected = ", ".join(expressions[name] for name in names)
        *columns, counts = fetch(
            connection, f"SELECT {selected}, count(*) FROM {scan} GROUP BY ALL"
        )
    return Sheet(names, map(fetched_cells, columns), len(counts)), counts
