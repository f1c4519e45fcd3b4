"""Which columns of a table play which role."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from msgspec.structs import replace

from certlearn.certificate import Settings
from certlearn.errors import InputError
from certlearn.tables import Texts, count_rows, find_name
from certlearn.tables.counting import TooManyRowsError
from certlearn.tables.item_ids import id_columns
from certlearn.tables.parquet import parquet_in
from certlearn.tables.shuffling import Ids, ids_repeat

OUTPUTS = ("predictions", "probabilities", "values")
# Rows of Parquet, for a job that has to hold them all.
MOST_HELD = 20_000_000


def resolved(settings: Settings, table: Any, names: Sequence[str], source: str | None) -> Settings:
    """The settings with every column spelled as the table does, and patterns expanded."""
    ids: list[str] = []
    single = {
        role: find_name(name, names, source)
        for role in ("label", "group", "item", "by", "candidate")
        if (name := getattr(settings, role))
    }
    typed = {
        role: [_typed(given, names, source) for given in getattr(settings, role)]
        for role in OUTPUTS
    }
    taken = {*single.values(), *(name for found in typed.values() for name in found if name)}
    if settings.item is None:
        ids = id_columns([name for name in names if name not in taken])
        single["item"] = _item_among(ids, table, single.get("candidate"))
    free = [name for name in names if name not in (*single.values(), *ids)]
    outputs = {}
    for role in OUTPUTS:
        found: list[str] = []
        for given, name in zip(getattr(settings, role), typed[role], strict=True):
            found += [name] if name else _matching(given, free, source)
        outputs[role] = tuple(dict.fromkeys(found))
        if single.get("label") in found:
            raise InputError(f"The labels and the {role} are the same column, {single['label']!r}.")
    return replace(settings, **single, **outputs)


def _item_among(ids: list[str], table: Any, candidate: str | None) -> str:
    """The first column of ids that repeats: one that numbers the rows must not hide it."""
    for name in ids if len(ids) > 1 else ():
        if not candidate and (whole := parquet_in(table, [name])) and whole.is_large:
            if ids_repeat(whole.parts(), Ids(name)) and not has_few_values(table, name, 1):
                return name
            continue
        if candidate and (whole := parquet_in(table)) and whole.n_rows > MOST_HELD:
            break
        counted = count_rows(table, filter(None, (name, candidate)))
        column = counted.table.columns[name]
        assert isinstance(column, Texts)
        if len(column.levels) > 1 and counted.counts[column.codes >= 0].max(initial=0) > 1:
            return name
    return ids[0] if ids else ""


def has_few_values(table: Any, name: str, most: int) -> bool:
    try:
        column = count_rows(table, [name], most=most + 100).table.columns[name]
    except TooManyRowsError:
        return False
    return isinstance(column, Texts) and len(column.levels) <= most


def _typed(given: str, names: Sequence[str], source: str | None) -> str | None:
    """The column of this name; None for a pattern."""
    try:
        return find_name(given, names, source)
    except InputError:
        if not re.search(r"[*?[]", given):
            raise
        return None


def _matching(pattern: str, names: Sequence[str], source: str | None) -> list[str]:
    found = [name for name in names if fnmatchcase(name.casefold(), pattern.casefold())]
    return found or [find_name(pattern, names, source)]
