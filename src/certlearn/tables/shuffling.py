"""Bringing together the rows that share an id, where the ids are too many to hold."""

import tempfile
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from certlearn.errors import InputError
from certlearn.tables.files import naming
from certlearn.tables.parallel import in_parallel
from certlearn.tables.parquet import Part, is_integer
from certlearn.tables.queries import fetch, literal

Keys = NDArray[np.uint64]
# A structured array, sorted by its field "key".
Records = NDArray[Any]

BUCKET_BYTES = 2**24
_EDGES = np.arange(2**12, dtype=np.uint64) << np.uint64(52)
_BLANKS = "".join(filter(str.isspace, map(chr, range(0x3001))))
# What `str.strip`, `label_key` and `str.casefold` do in memory. Most cells need no close look.
_TRIMMED = f"""CASE WHEN ascii(id) <= 32 OR suffix(id, ' ') OR suffix(id, '\t') OR suffix(id, '\r')
    OR suffix(id, '\n') OR strlen(id) > length(id)
    AND (contains('{_BLANKS}', left(id, 1)) OR contains('{_BLANKS}', right(id, 1)))
    THEN trim(id, '{_BLANKS}') ELSE id END"""
_IN_FULL = r"""CASE WHEN id < ':' AND strlen(id) < 24
    AND regexp_full_match(id, '.*[\d.][eE](\+?\d\d?|-0?\d)')
    THEN coalesce(TRY_CAST(id AS DECIMAL(38, 9))::VARCHAR, id) ELSE id END"""
_AS_DIGITS = r"""CASE WHEN id < '0' THEN regexp_replace(id, '^([+-]?)\.(\d+)$', '\10.\2')
    WHEN strlen(id) = 4 AND lower(id) = 'true' THEN '1'
    WHEN strlen(id) = 5 AND lower(id) = 'false' THEN '0' ELSE id END"""
_UNPADDED = r"""CASE WHEN strlen(id) > length(id) THEN nfc_normalize(id)
    WHEN id >= ':' OR id >= '1' AND NOT contains(id, '.') THEN id
    WHEN regexp_full_match(id, '0+[1-9]\d*') THEN regexp_replace(id, '^0+', '')
    ELSE regexp_replace(id, '^(?:\+|(-))?0*(\d+?)(?:\.0*|(\.\d*?[1-9])0*)?$', '\1\2\3') END"""
_FOLDED = "replace(replace(lower(id), 'ß', 'ss'), '\u03c2', '\u03c3')"


class HashedIds(NamedTuple):
    keys: Keys
    gaps: NDArray[np.bool_]
    # With `marks_case`, a mark of each cell's own spelling.
    spellings: NDArray[np.uint16] | None


class Ids(Struct, frozen=True):
    """A column of ids, read as 64-bit hashes. Distinct integers have distinct hashes."""

    name: str
    # Whether `07` and `7.0` are `7`, as they are for groups, and whether `A` is `a`.
    as_labels: bool = False
    folds_case: bool = False
    marks_case: bool = False

    def read(self, part: Part) -> HashedIds:
        with naming(part.path), part.opened() as (connection, rows):
            cell, kind = part.column(self.name), part.types[self.name]
            return self.hashed(connection, rows, cell, kind, part.missing)

    def hashed(
        self, connection: Any, rows: str, cell: str, kind: str, missing: Collection[str]
    ) -> HashedIds:
        """Of the column `cell` of `rows`, which has DuckDB's type `kind`."""
        steps = [cell]
        selected = ["hash(id)", "id IS NULL"]
        if kind == "VARCHAR":
            steps += [_TRIMMED, _AS_DIGITS, _IN_FULL, _UNPADDED] if self.as_labels else [_TRIMMED]
            markers = ", ".join(map(literal, missing))
            selected[1] = (
                f"CASE WHEN strlen(id) > 4 THEN false ELSE id IS NULL OR id IN ({markers}) END"
            )
            if self.folds_case:
                selected[0] = f"hash(if(strlen(id) > length(id), {_FOLDED}, lower(id)))"
            if self.marks_case:
                selected.append("(hash(id) >> 48)::USMALLINT")
        elif kind in ("FLOAT", "DOUBLE"):
            selected[1] = "id IS NULL OR isnan(id)"
        for step in steps:
            rows = f"(SELECT {step} AS id FROM {rows})"
        keys, gaps, *marks = fetch(connection, f"SELECT {', '.join(selected)} FROM {rows}")
        return HashedIds(keys, gaps, marks[0] if marks else None)


def shuffled(runs: Iterable[Records]) -> Iterator[Records]:
    """All the records, in buckets that each hold every record of their keys, but are not sorted.

    They wait in a temporary file that has no name, so that it cannot be left behind.
    """
    try:
        with tempfile.TemporaryFile() as file:
            written, size = [], 0
            for run in runs:
                file.write(run.view(np.uint8).data)
                starts = np.append(np.searchsorted(run["key"], _EDGES), len(run))
                written.append((size, starts.astype(np.uint32)))
                size, dtype = size + run.nbytes, run.dtype
            before = sum((starts for _, starts in written), np.zeros(len(_EDGES) + 1, np.int64))
            cuts = np.flatnonzero(np.diff(before[:-1] * dtype.itemsize // BUCKET_BYTES, prepend=-1))
            for low, high in pairwise([*cuts, len(_EDGES)]):
                bucket, filled = np.empty(before[high] - before[low], dtype), 0
                for offset, starts in written:
                    start, count = int(starts[low]), int(starts[high] - starts[low])
                    file.seek(offset + start * dtype.itemsize)
                    file.readinto(bucket[filled : filled + count].view(np.uint8).data)
                    filled += count
                if len(bucket):
                    yield bucket
    except ConnectionError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot keep the ids in {tempfile.gettempdir()}: {error.strerror}. Make room there, "
            "or set TMPDIR to another folder."
        ) from None


class _RepeatError(Exception):
    """Ends the search early."""


def ids_repeat(parts: list[Part], ids: Ids, *, gaps_too: bool = False) -> bool:
    """Whether an id occurs twice or, with `gaps_too`, is missing."""
    if len(parts) > 1 and is_integer(parts[0].types[ids.name]) and _ascend(parts, ids.name):
        return False

    def runs() -> Iterator[Records]:
        for keys in in_parallel(partial(_distinct_keys, ids, gaps_too), parts):
            if keys is None:
                raise _RepeatError
            yield keys.view([("key", np.uint64)])

    try:
        buckets = shuffled(runs()) if len(parts) > 1 else runs()
        return any(has_twins(np.sort(bucket["key"])) for bucket in buckets)
    except _RepeatError:
        return True


def has_twins(ordered: Keys) -> bool:
    return bool((ordered[1:] == ordered[:-1]).any())


def _distinct_keys(ids: Ids, gaps_too: bool, part: Part) -> Keys | None:
    keys, gaps, _ = ids.read(part)
    keys = np.sort(keys[~gaps])
    return None if has_twins(keys) or (gaps_too and gaps.any()) else keys


def _ascend(parts: list[Part], name: str) -> bool:
    """Ids that number the rows need no sorting."""
    last = None
    for ends in in_parallel(partial(_ends_if_ascending, name), parts):
        if ends is None or (last is not None and ends[0] <= last):
            return False
        last = ends[1]
    return True


def _ends_if_ascending(name: str, part: Part) -> tuple[int, int] | None:
    with naming(part.path), part.opened() as (connection, rows):
        [ids] = fetch(connection, f"SELECT {part.column(name)} FROM {rows}")
    ascend = not np.ma.is_masked(ids) and (ids[1:] > ids[:-1]).all()
    return (int(ids[0]), int(ids[-1])) if ascend else None
