"""Counting how a table's ids and rows repeat, whether the table is held or read in parts."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certlearn.draws.entities import Repetition
from certlearn.draws.hashes import cell_values, row_hashes
from certlearn.errors import InputError
from certlearn.tables import Column, Counted, Table, Texts, count_rows, find_name, read_table
from certlearn.tables.columns import Rows
from certlearn.tables.counting import TooManyRowsError
from certlearn.tables.files import format_of, naming, path_of
from certlearn.tables.heads import first_rows
from certlearn.tables.numerals import is_number
from certlearn.tables.parallel import in_parallel
from certlearn.tables.parquet import Part
from certlearn.tables.parts import open_parts
from certlearn.tables.queries import fetch, fetched_cells
from certlearn.tables.reading import read_raw
from certlearn.tables.scans import scan_hashes, scan_ids
from certlearn.tables.shuffling import HashedIds, Ids, Keys, Records, has_twins, shuffled

# Of a large table, about so many distinct rows are followed, each with all of its copies.
_FOLLOWED_ROWS = 2**18
_SAMPLED_ROWS, _FEW_NUMBERS, _FEW_IDS = 2**15, 10, 20
# Related rows are often neighbours, so a sample takes this many together.
_RUN = 16
_CLASS_BITS = 16
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class DistinctRows(NamedTuple):
    """For each distinct row, how often it occurs and its class."""

    sizes: NDArray[np.int64]
    classes: Rows


@dataclass(frozen=True)
class Survey:
    source: Any
    names: Sequence[str]
    # In a long table, the column of candidates. Each has its own rows, so repeats are within one.
    candidate: str | None = None
    # The columns that were counted already, if any.
    counted: Counted | None = None
    # Whether a large table's `07` and `7` are one id, as they are in a table of features.
    as_labels: bool = False
    _counts: dict[tuple[str, ...], Counted] = field(default_factory=dict)
    _tables: dict[str, Table] = field(default_factory=dict)
    _first_cells: dict[str, Column] = field(default_factory=dict)
    _repetitions: dict[tuple[str, ...], Repetition] = field(default_factory=dict)

    @cached_property
    def head(self) -> dict[str, Sequence[str]]:
        first = first_rows(self.source)
        n_rows = max(map(len, first.values()), default=0)
        return {name: cells for name, cells in first.items() if len(cells) == n_rows}

    def find(self, name: str) -> str:
        return find_name(name, self.names)

    def first_cells(self, names: Iterable[str]) -> dict[str, Column]:
        """The first rows, typed, of those of these columns that have a value there."""
        filled = [name for name in names if any(self.head.get(name, ()))]
        if fresh := {name: self.head[name] for name in filled if name not in self._first_cells}:
            self._first_cells.update(zip(fresh, read_table(fresh).columns.values(), strict=True))
        return {name: self._first_cells[name] for name in filled}

    @property
    def readable(self) -> Sequence[str]:
        """The columns that can be compared, which a column of images or lists cannot."""
        if self.counted and set(self.names) <= set(self.counted.table.columns):
            return self.names
        return [name for name in self.names if name in self.head]

    def values(self, name: str) -> Texts:
        """A column's values or, of a large table, those of its first rows."""
        if self._large(name):
            first = tuple(dict.fromkeys(filter(None, self.head[name])))
            return Texts(np.arange(len(first), dtype=np.int32), first)
        column = self._count(name).table.columns[name]
        assert isinstance(column, Texts)
        return column

    def _large(self, *names: str) -> Part | None:
        whole = None if self.candidate else open_parts(self.source, [], names)
        return whole if whole and whole.is_large else None

    def _count(self, *names: str) -> Counted:
        """These columns and the candidates as text, perhaps among others."""
        names = (*names, *filter(None, [self.candidate]))
        known = self.counted.table.columns if self.counted else {}
        if self.counted and all(isinstance(known.get(name), Texts) for name in names):
            return self.counted
        if names not in self._counts:
            self._counts[names] = count_rows(self.source, names)
        return self._counts[names]

    def repetition(self, *names: str) -> Repetition:
        """How the rows share these columns' values. Of several candidates, the least even one's."""
        if names not in self._repetitions:
            whole = self._large(*names)
            ids = [Ids(name, self.as_labels, self.as_labels) for name in names]
            found = _repetition_in_parts(whole, ids) if whole else self._held_repetition(names)
            self._repetitions[names] = found
        return self._repetitions[names]

    def _held_repetition(self, names: Sequence[str]) -> Repetition:
        is_varied = any(len(set(self.head.get(name, ()))) > _FEW_IDS for name in names)
        if is_varied and not self.candidate and (found := _quick_repetition(self.source, names)):
            return found
        columns, counted = [*names, *filter(None, [self.candidate])], self._count(*names)
        codes = np.array([_codes(counted, name) for name in columns])
        known = (codes >= 0).all(axis=0)
        keys = np.ravel_multi_index(tuple(codes[:, known]), tuple(codes.max(axis=1, initial=0) + 1))
        _, firsts, same = np.unique(keys, return_index=True, return_inverse=True)
        sizes = np.bincount(same, counted.counts[known]).astype(np.int64)
        owners = codes[-1, known][firsts] if self.candidate else np.zeros(len(sizes))
        each = [Repetition.of_sizes(sizes[owners == owner]) for owner in np.unique(owners)]
        found = max(each, key=lambda one: (not one.is_even, one.effect), default=Repetition())
        return replace(found, gaps=int(counted.counts[~known].sum()))

    def has_unique_column(self, names: Iterable[str]) -> bool:
        """Whether a `repetition` so far has shown that one of these tells all rows apart."""
        found = filter(None, (self._repetitions.get((name,)) for name in names))
        return not self.candidate and any(not (one.repeats or one.gaps) for one in found)

    def may_have_sets(self, name: str, test: Callable[[Repetition], bool]) -> bool:
        """False if a column's `repetition` fails the test, where that is quick to find."""
        return bool(self.candidate or self._large(name)) or test(self.repetition(name))

    def sample(self, names: Sequence[str]) -> Table:
        """These columns in all rows or, of a large table, in evenly spaced runs of them."""
        if isinstance(self.source, Table):
            return self.source
        if not (whole := self._large(*names)):
            return self._held(names)
        take = partial(_spaced_rows, max(whole.n_rows // _SAMPLED_ROWS, 1))
        columns = map(np.ma.concatenate, zip(*in_parallel(take, whole.parts()), strict=True))
        return read_table(dict(zip(whole.types, map(fetched_cells, columns), strict=True)))

    def _held(self, names: Sequence[str]) -> Table:
        """Several checks compare the same results, which are read once."""
        if fresh := [name for name in names if name not in self._tables]:
            self._tables.update(dict.fromkeys(fresh, read_table(self.source, only=fresh)))
        if len({self._tables[name].n_rows for name in names}) > 1:
            # A last row of totals shows only in some columns.
            return read_table(self.source, only=names)
        columns = {name: self._tables[name].columns[name] for name in names}
        return replace(self._tables[names[0]], columns=columns)

    def first(self, names: Sequence[str]) -> Table | None:
        """These columns, if any, in the rows of a large table's `head` part."""
        if not names or not (whole := self._large(*names)):
            return None
        head = whole.head()
        columns = map(fetched_cells, _spaced_rows(1, head))
        return read_table(dict(zip(head.types, columns, strict=True)))

    def distinct_rows(self, names: Sequence[str], label: str) -> DistinctRows:
        """The rows that differ in these columns. `label` is "" if the rows have no classes."""
        counted = self.counted
        if counted is None or not set(names) <= set(counted.table.columns):
            if (whole := open_parts(self.source, names)) and whole.is_large:
                return _followed_rows(whole, label)
            if found := _hashed_rows(self.source, names, label):
                return found
            counted = self._distinct_cells(names)
        columns, n_rows = counted.table.columns, counted.table.n_rows
        sizes, firsts = counted.counts, np.arange(n_rows)
        if set(names) != set(columns) or sizes.max(initial=0) <= 1:
            hashes = row_hashes((columns[name] for name in names), n_rows)
            if has_twins(np.sort(hashes)):
                _, firsts, same = np.unique(hashes, return_index=True, return_inverse=True)
                sizes = np.bincount(same, sizes).astype(np.int64)
        if not label:
            return DistinctRows(sizes, np.zeros(len(sizes), np.intp))
        labels = cell_values(columns[label])[firsts]
        return DistinctRows(sizes, np.searchsorted(np.unique(labels), labels))

    def _distinct_cells(self, names: Sequence[str]) -> Counted:
        """Numbers are compared as numbers, which is quicker, unless a later cell is none."""
        numbers = [name for name in names if _are_fine_numbers(self.head[name])]
        with suppress(InputError):
            return count_rows(self.source, set(names) - set(numbers), numbers=numbers)
        return count_rows(self.source, names)


def _are_fine_numbers(cells: Sequence[str]) -> bool:
    return len(set(cells)) > _FEW_NUMBERS and all(map(is_number, filter(None, cells)))


def has_few_values(source: Any, name: str, most: int) -> bool:
    with suppress(TooManyRowsError):
        column = count_rows(source, [name], most=most + 100).table.columns[name]
        return isinstance(column, Texts) and len(column.levels) <= most
    return False


def _codes(counted: Counted, name: str) -> NDArray[np.int64]:
    column = counted.table.columns[name]
    assert isinstance(column, Texts)
    return column.codes.astype(np.int64)


def _repetition_in_parts(whole: Part, ids: Sequence[Ids]) -> Repetition:
    found = Repetition()
    for bucket in shuffled(in_parallel(partial(_key_counts, ids), whole.parts())):
        same = np.unique(bucket["key"], return_inverse=True)[1]
        found += Repetition.of_sizes(np.bincount(same, bucket["rows"]).astype(np.int64))
    return replace(found, gaps=whole.n_rows - found.rows)


def _quick_repetition(source: Any, names: Sequence[str]) -> Repetition | None:
    """Without sorting the spellings of a long column of ids, as counting its rows would."""
    if path := path_of(source):
        with naming(path):
            if (columns := scan_ids(path, names)) is None:
                return None
        found = Repetition.of_sizes(_counted_keys(columns)[1])
        return replace(found, gaps=len(columns[0].keys) - found.rows)
    if isinstance(source, Table) or len(names) > 1:
        return None
    [cells] = read_raw(source, names).cells
    if not isinstance(cells, list):
        return None
    keys = np.fromiter(map(hash, map(str.strip, cells)), np.int64, len(cells))
    distinct, sizes = np.unique(keys, return_counts=True)
    is_gap = distinct == hash("")
    return replace(Repetition.of_sizes(sizes[~is_gap]), gaps=int(sizes[is_gap].sum()))


def _counted_keys(columns: Sequence[HashedIds]) -> tuple[Keys, NDArray[np.intp]]:
    """The distinct combinations of ids, in the rows that have them all, and their counts."""
    keys, gaps, _ = columns[0]
    for column in columns[1:]:
        keys, gaps = keys * _ODD_MULTIPLIER + column.keys, gaps | column.gaps
    return np.unique(keys[~gaps], return_counts=True)


def _key_counts(ids: Sequence[Ids], part: Part) -> Records:
    distinct, counts = _counted_keys([column.read(part) for column in ids])
    records = np.empty(len(distinct), [("key", np.uint64), ("rows", np.uint32)])
    records["key"], records["rows"] = distinct, counts
    return records


def _spaced_rows(one_in: int, part: Part) -> list[NDArray[Any]]:
    with naming(part.path), part.opened() as (connection, rows):
        query = f"SELECT * FROM {rows} QUALIFY row_number() OVER () // {_RUN} % {one_in} = 0"
        return list(fetch(connection, query))


def _hashed_rows(source: Any, names: Sequence[str], label: str) -> DistinctRows | None:
    """Hashing the rows of a long CSV file is several times quicker than grouping their cells."""
    if (path := path_of(source)) is None or format_of(path) != "delimited":
        return None
    with naming(path):
        hashes = scan_hashes(path, names, label, _CLASS_BITS)
    if hashes is None:
        return None
    # With the class in a key's last bits, a plain sort does, which is the quickest.
    keys, sizes = np.unique(hashes, return_counts=True)
    own = (keys & np.uint64(2**_CLASS_BITS - 1)).astype(np.intp)
    return DistinctRows(sizes, (np.cumsum(np.bincount(own) > 0) - 1)[own])


def _followed_rows(whole: Part, label: str) -> DistinctRows:
    """Rows are chosen by their hash, so each comes with all of its copies, wherever they lie."""
    follow = partial(_follow, label, max(whole.n_rows // _FOLLOWED_ROWS, 1))
    keys, labels, counts = map(
        np.concatenate, zip(*in_parallel(follow, whole.parts()), strict=True)
    )
    _, firsts, same = np.unique(keys, return_index=True, return_inverse=True)
    sizes = np.bincount(same, counts).astype(np.int64)
    return DistinctRows(sizes, np.unique(labels[firsts], return_inverse=True)[1])


def _follow(label: str, one_in: int, part: Part) -> list[NDArray[Any]]:
    key = f"hash({', '.join(map(part.column, part.types))})"
    own_class = f"hash({part.column(label) if label else 0})"
    with naming(part.path), part.opened() as (connection, rows):
        hashed = f"(SELECT {key} AS key, {own_class} AS class FROM {rows})"
        query = f"SELECT key, class, count(*) FROM {hashed} WHERE key % {one_in} = 0 GROUP BY ALL"
        return list(fetch(connection, query))
