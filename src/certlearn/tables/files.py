"""A file's bytes, its format and its text."""

import io
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certlearn.errors import InputError
from certlearn.tables.packing import UNPACKING_ERRORS, packing_of, unpacked_blocks, unpacking
from certlearn.tables.passes import once_per_job
from certlearn.tables.paths import checked_path
from certlearn.tables.settings import read_options

MOST_BYTES = 4 * 2**30
# A block that stays in the processor's cache is read and decoded a third faster.
_CACHED_BYTES = 2**18
# Text has no such bytes, except for the zeros of UTF-16 and UTF-32.
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x19]")
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
_OTHER_FORMATS = (b"%PDF-", b"ORC\n", b"<stata_dta>", b"HEADER RECORD*", b"Obj\x01", b"\x93NUMPY")


def path_of(source: Any) -> Path | None:
    return checked_path(source) if isinstance(source, str | os.PathLike) else None


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn what goes wrong in reading a file into an InputError that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except UNPACKING_ERRORS as error:
        raise InputError(f"{path.name} is damaged or cut short ({error}).") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except RecursionError:
        raise InputError(f"{path.name} is nested too deeply to be read.") from None


def read_start(path: Path, size: int) -> bytes:
    with unpacking(path) as file:
        return file.read(size)


def read_bytes(path: Path) -> bytes:
    """All of a file, unpacked."""
    size = path.stat().st_size
    if packing_of(path):
        # Measured before it is held, so that a file that unpacks without end takes no memory.
        size = 0
        for block in unpacked_blocks(path):
            if (size := size + len(block)) > MOST_BYTES:
                break
    if size > MOST_BYTES:
        raise InputError(f"it holds over {MOST_BYTES >> 30} GB, the limit. Save it as Parquet.")
    return read_start(path, size)


def count_lines(path: Path, most: float = math.inf) -> int:
    """It stops counting once it is past `most`."""
    count, is_open = 0, False
    for block in unpacked_blocks(path, block_bytes=_CACHED_BYTES):
        count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        is_open = not block.endswith(b"\n")
        if count > most:
            break
    return count + is_open


def blocks_of_lines(path: Path) -> Iterator[bytearray | memoryview]:
    """The content, cut only at the ends of lines. No block is empty."""
    rest = bytearray()
    for block in unpacked_blocks(path, block_bytes=_CACHED_BYTES):
        first, last = block.find(b"\n") + 1, block.rfind(b"\n") + 1
        if last:
            yield rest + block[:first]
            rest.clear()
        if first < last:
            yield memoryview(block)[first:last]
        rest += block[last:]
    if rest:
        yield rest


def lines_at(path: Path, wanted: NDArray[np.intp]) -> tuple[list[bytes], int]:
    """The lines at these rising positions, and the number of lines in the file."""
    lines, count = list[bytes](), 0
    for block in blocks_of_lines(path):
        breaks = np.flatnonzero(np.frombuffer(block, np.uint8)[:-1] == ord("\n")) + 1
        edges = np.concatenate([[0], breaks, [len(block)]])
        here = wanted[len(lines) : wanted.searchsorted(count + len(breaks) + 1)] - count
        lines += (bytes(block[edges[at] : edges[at + 1]]) for at in here)
        count += len(breaks) + 1
    return lines, count


def encoding_of(data: bytes) -> str:
    try:
        data.isascii() or data.decode()
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        # A table has too little prose to tell code pages apart, or to be judged as prose.
        page = read_options().encoding or "cp1252"
        encodings = ["utf_16", "utf_32", page]
        if best := from_bytes(data, cp_isolation=encodings, threshold=math.inf).best():
            return best.encoding
        raise InputError(
            f"it is not text in UTF-8 or {page}. Name its encoding, as in --encoding cp932, or "
            "save it as UTF-8."
        ) from None
    return "utf-8-sig"


def text_lines(data: bytes, encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding, newline="")


@once_per_job
def format_of(path: Path) -> str:
    """By content first: files are often misnamed."""
    if path.is_dir():
        return "parquet"
    start = read_start(path, 4096)
    if start.startswith(b"PAR1\x15"):
        if packing_of(path):
            raise InputError("it is a packed Parquet file. Unpack it first.")
        return "parquet"
    if start.startswith((b"ARROW1\0", b"FEA1\0")):
        return "feather"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    bare = start.translate(None, b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")
    named = {".json", ".jsonl", ".ndjson"} & {suffix.lower() for suffix in path.suffixes[-2:]}
    if bare.startswith((b'{"', b"[{", b'[["')) or (named and (b'{"' in bare or bare[:1] in b"{[")):
        return "json"
    return "binary" if _is_binary(start) else "delimited"


def _is_binary(start: bytes) -> bool:
    """A stray control character does not make it so."""
    if start.startswith(_BYTE_ORDER_MARKS):
        return False
    controls = len(_CONTROL_BYTE.findall(start))
    return start.startswith(_OTHER_FORMATS) or controls > max(2, len(start) // 50)
