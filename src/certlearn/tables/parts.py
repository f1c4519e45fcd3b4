"""Any file that can be read in parts: Parquet, and large CSV and JSON Lines."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from certlearn.errors import InputError
from certlearn.tables.conversion import (
    convert_delimited,
    convert_json_lines,
    has_many_lines,
    lines_up_to_large,
)
from certlearn.tables.csv_rows import sharing_rows
from certlearn.tables.files import format_of, naming, path_of
from certlearn.tables.logs import files_read
from certlearn.tables.parquet import Part, open_parquet
from certlearn.tables.parquet_folders import data_files
from certlearn.tables.passes import sharing_parses
from certlearn.tables.scans import load_for_scans, may_load
from certlearn.tables.table import chosen

_CONVERTERS = {"delimited": convert_delimited, "json": convert_json_lines}
# The copies of text files that the job has made so far.
_COPIES: ContextVar[list[Part] | None] = ContextVar("copies", default=None)


def open_parts(source: Any, names: Iterable[str] | None, ids: Iterable[str] = ()) -> Part | None:
    """All rows of the columns `names` (None for all) and `ids`; None for a table that is held.

    A large text file is first copied, so name every column that the job reads. It is held after
    all if it is irregular, or is a CSV file whose rows, but for the `ids`, mostly repeat.
    """
    if (path := path_of(source)) is None:
        return None
    names, ids = None if names is None else list(names), list(ids)
    wanted = None if names is None else [*names, *ids]
    if wanted is not None and (whole := already_in_parts(path, wanted)):
        return whole
    with naming(path):
        if (kind := format_of(path)) == "parquet":
            return open_parquet(path, wanted)
        if wanted == [] or kind not in _CONVERTERS or not has_many_lines(path):
            return None
        whole = _CONVERTERS[kind](path, names, ids)
    if whole and (copies := _COPIES.get()) is not None:
        copies.append(whole)
    return whole


def already_in_parts(source: Any, names: list[str]) -> Part | None:
    """As `open_parts`, but it makes no copy."""
    if (path := path_of(source)) is None:
        return None
    with naming(path):
        for whole in _COPIES.get() or []:
            if whole.path == path and all(name in whole.types for name in names):
                return whole.select(chosen(whole.types, names, "it"))
        return open_parquet(path, names) if format_of(path) == "parquet" else None


def scanned_lines(source: Any) -> int | None:
    """The lines of a CSV file that is held, and is long enough for DuckDB; else None."""
    if (path := path_of(source)) is None:
        return None
    with naming(path):
        is_scanned = format_of(path) == "delimited" and may_load(path) and not has_many_lines(path)
        return lines_up_to_large(path) if is_scanned else None


def expect_passes(source: Any, names: Iterable[str]) -> None:
    """Say that the job will read these columns in several passes, which can then share a parse."""
    if (path := path_of(source)) and scanned_lines(path):
        with naming(path):
            load_for_scans(path, names)


@contextmanager
def unchanging(*sources: Any) -> Iterator[None]:
    """One job. It reads a table several times, and each pass relies on what the others saw.

    The passes share one copy of a large text file, or one parse of a file that is read whole.
    """
    before = [(path, _state(path)) for path in map(path_of, sources) if path]
    token = _COPIES.set(list(_COPIES.get() or []))
    try:
        with sharing_parses(), sharing_rows():
            yield
    finally:
        _COPIES.reset(token)
    for path, state in before:
        if state and state != _state(path):
            raise InputError(
                f"{path.name} changed while it was read. Try again once it is written."
            )


def _state(path: Path) -> list[tuple[Path, int, int]] | None:
    with suppress(InputError, OSError):
        files = [path]
        if path.is_dir():
            files = files_read(path) or [path / name for name in data_files(path)[0]]
        return [(file, (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files]
    return None
