"""A hash that says whether two sources hold the same data.

Certificates store it, so the canonical form of cells, set out in docs/files.md, never changes.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certlearn.tables.cells import EXACT_INTEGERS, Cells, encode, mostly_differ
from certlearn.tables.columns import Column, Dates, Numbers, Texts
from certlearn.tables.files import naming, path_of
from certlearn.tables.frames import read_memory
from certlearn.tables.kinds import as_column
from certlearn.tables.logs import files_read, is_log, log_files
from certlearn.tables.packing import open_file
from certlearn.tables.parquet_folders import data_files
from certlearn.tables.table import Table

_SHORT = 32


def fingerprint(source: Any) -> tuple[str, str]:
    """("file", SHA-256 of the bytes) for a path, else ("cells", SHA-256 of names and cells).

    Parameters
    ----------
    source
        A path, a data frame, a dict of sequences or a 2-D array.

    Returns
    -------
    tuple[str, str]
        What was hashed, and the hash in hexadecimal.

    Examples
    --------
    >>> from certlearn.tables import fingerprint
    >>> hashed, sha256 = fingerprint({"age": [31, 45]})
    >>> hashed, len(sha256)
    ('cells', 64)
    """
    if isinstance(source, list | tuple) and source and all(map(path_of, source)):
        return joint_fingerprint(source)
    if path := path_of(source):
        logs = list(log_files(path)) if is_log(path) else []
        with naming(path):
            if logs and logs != [path]:
                return "file", _of_logs(files_read(path))
            return "file", _of_folder(path) if path.is_dir() else _of_file(path)
    if isinstance(source, Table):
        columns: Iterable[tuple[str, Column]] = source.columns.items()
    else:
        raw = read_memory(source, None)
        columns = zip(raw.names, map(_as_given, raw.cells), strict=True)
    digest = hashlib.sha256()
    for name, column in columns:
        for part in (_utf8(name), *_parts(column)):
            digest.update(len(part).to_bytes(8, "little"))
            digest.update(part)
    return "cells", digest.hexdigest()


def joint_fingerprint(sources: Sequence[Any]) -> tuple[str, str]:
    """For several tables, the SHA-256 of their hashes in order."""
    kinds, hashes = zip(*map(fingerprint, sources), strict=True)
    joined = hashlib.sha256("".join(hashes).encode()).hexdigest()
    return min(kinds), joined if len(hashes) > 1 else hashes[0]


def _of_file(path: Path) -> str:
    with open_file(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _of_folder(folder: Path) -> str:
    """Names count, since those of folders hold cells."""
    names = sorted(data_files(folder)[0], key=os.fsencode)
    listing = "".join(f"{_of_file(folder / name)}  {name}\n" for name in names)
    return hashlib.sha256(os.fsencode(listing)).hexdigest()


def _of_logs(files: list[Path]) -> str:
    """Of a run's folder or summary: its logs, in the order in which they are read."""
    return hashlib.sha256("".join(map(_of_file, files)).encode()).hexdigest()


def _as_given(cells: Cells) -> Column:
    """Text is not parsed, so that a reader that learns a new spelling changes no hash."""
    if isinstance(cells, list):
        # Sorting a column of ids into levels would only take time.
        if mostly_differ(cells) and any(trimmed := tuple(map(str.strip, cells))):
            return Texts(np.arange(len(cells), dtype=np.int32), trimmed)
        return encode(cells, [""])
    is_long = cells.dtype.kind in "iu" and (
        max(int(cells.max(initial=0)), -int(cells.min(initial=0))) >= EXACT_INTEGERS
    )
    return encode(cells, [""]) if is_long else as_column(cells)


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _parts(column: Column) -> Iterator[bytes | memoryview]:
    if isinstance(column, Texts) and (column.codes < 0).all():
        column = Numbers(np.full(len(column.codes), np.nan))
    if isinstance(column, Texts):
        yield b"texts"
        yield _joined([*map(_utf8, column.levels), b""], column.codes)
    else:
        missing = np.isnan(column.values)
        bits = (column.values + 0.0).astype("<f8", copy=False).view("<u8")
        bits[missing] = 0x7FF8 << 48
        yield b"dates" if isinstance(column, Dates) and not missing.all() else b"numbers"
        yield bits.view(np.uint8).data


def _joined(spellings: list[bytes], codes: NDArray[np.int32]) -> bytes | memoryview:
    width = max(map(len, spellings)) + 1
    if width > _SHORT or 8 * len(spellings) > len(codes):
        return b"\xff".join(np.array(spellings, dtype=object)[codes].tolist())
    # Cells of one width are copied in bulk. No UTF-8 holds the byte that pads them.
    padded = b"".join((text + b"\xff").ljust(width, b"\xfe") for text in spellings)
    cells = np.frombuffer(padded, np.uint8).reshape(-1, width).take(codes, axis=0).tobytes()
    return memoryview(cells.translate(None, b"\xfe") if b"\xfe" in cells else cells)[:-1]
