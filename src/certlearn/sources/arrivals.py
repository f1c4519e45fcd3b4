"""A table's rows in the order in which a monitor counts them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from certlearn.certificate import Request, Settings
from certlearn.draws.arrivals import Arrival, SeenRowsRecord
from certlearn.draws.entities import entity_columns, id_columns
from certlearn.draws.hashes import Hashes, cell_values, row_hashes
from certlearn.draws.surveys import Survey
from certlearn.draws.weights import ask_about_weights
from certlearn.errors import InputError
from certlearn.metrics.rows import Floats, Mask
from certlearn.sources.blocks import columns_by_kind
from certlearn.sources.roles import resolved
from certlearn.sources.sheets import refuse_sheets
from certlearn.tables import (
    Column,
    Numbers,
    Table,
    Texts,
    column_names,
    count_rows,
    dates_of,
    find_name,
    read_table,
)
from certlearn.tables.columns import Rows
from certlearn.tables.files import path_of
from certlearn.tables.reading import read_raw, table_of
from certlearn.tables.shuffling import has_twins

if TYPE_CHECKING:
    from certlearn.models.storage import StoredModel

_MOST_DIGITS = 15
_WHOLE_NUMBER = re.compile(rf"-?(0|[1-9]\d{{0,{_MOST_DIGITS - 1}}})(\.0+)?")


@dataclass(frozen=True)
class OrderedTable:
    table: Table
    # With which a source reads some of these rows.
    settings: Settings
    arrival: Arrival
    has_dates: bool
    # The rows that have no label yet.
    unlabelled: Mask

    def end_of_labelled(self, start: int) -> int:
        """Rows count only up to the first that lacks a label, and only in whole groups."""
        gaps, groups = np.flatnonzero(self.unlabelled[start:]), self.arrival.groups
        end = start + int(gaps[0]) if len(gaps) else self.table.n_rows
        while groups is not None and (unfinished := np.isin(groups[start:end], groups[end:])).any():
            end = start + int(unfinished.argmax())
        return end

    def in_new_groups(self, rows: Rows, seen: SeenRowsRecord) -> Rows:
        """The group that was counted last may have gone on since. Any other that returns stops."""
        if (groups := self.arrival.groups) is None or not seen.groups.recent:
            return rows
        is_last: Mask = groups[rows] == np.uint64(seen.groups.recent[-1])
        rows = rows[~is_last]
        if seen.groups.count_among(groups[rows]):
            raise InputError(
                f"Some values of {self.settings.group or self.settings.item!r} were counted in an "
                "earlier run, and each is one draw. Give a group's rows together, or group by "
                "something that ends, such as a session."
            )
        return rows


def read_in_order(
    source: Any, settings: Settings, request: Request, time: str | None, model: "StoredModel | None"
) -> OrderedTable:
    names, path = column_names(source), path_of(source)
    refuse_sheets(names)
    if settings.weight is None:
        features = [column.name for column in model.model.columns] if model else []
        used = {settings.label, *settings.values, *settings.predictions, *features}
        ask_about_weights(Survey(source, names), [n for n in names if n not in used], None)
    if model is None:
        table, settings = _results(source, names, settings, request)
        keyed = [*settings.values, settings.label, *settings.predictions, *settings.probabilities]
    else:
        from certlearn.learn.data.certifying import read_rows

        table = read_rows(model, source, settings, settings.item)
        keyed = [settings.label, *(column.name for column in model.model.columns)]
    columns = [table.columns[table.find(name)] for name in keyed if name]
    unlabelled, order = _gaps(columns[0]), np.arange(table.n_rows)
    if id_name := _id_column(names, settings):
        ids = _ids(source, id_name, table.n_rows)
        id_hashes = row_hashes([_by_value(ids)], table.n_rows)
        ids_repeat = has_twins(np.sort(id_hashes))
        if ids_repeat:
            table = replace(table, columns={id_name: ids} | table.columns)
        elif model is None:
            settings = msgspec.structs.replace(settings, item="")
        columns.append(_by_value(ids))
    times, has_dates = None, False
    if time:
        times, has_dates = _times(source, find_name(time, names), table.n_rows)
    if times is not None:
        order = np.argsort(times, kind="stable")
        columns.append(Numbers(times))
    if settings.labelled_only:
        order = order[~unlabelled[order]]

    def hashed(*some: Column) -> Hashes:
        return row_hashes(some, table.n_rows)[order]

    grouping = settings.group or (id_name if id_name and ids_repeat else None)
    arrival = Arrival(
        path=str(path.resolve()) if path else None,
        keys=hashed(*columns),
        ids=id_hashes[order] if id_name else None,
        times=None if times is None else times[order],
        groups=hashed(_by_value(table.columns[table.find(grouping)])) if grouping else None,
    )
    unlabelled = unlabelled[order]
    if settings.missing == "worst" and settings.values:
        # Only the blanks at the end wait. The others are answers that failed.
        unlabelled = np.logical_and.accumulate(unlabelled[::-1])[::-1]
    if times is not None or settings.labelled_only:
        table = table.take(order)
    return OrderedTable(table, settings, arrival, has_dates, unlabelled)


def _results(
    source: Any, names: list[str], given: Settings, request: Request
) -> tuple[Table, Settings]:
    settings = resolved(msgspec.structs.replace(given, item=given.item or ""), source, names, None)
    texts, numbers = columns_by_kind(settings, request)
    ids = id_columns(names)
    # So that `draws` can ask about them.
    texts += [name for name in entity_columns(names) if name not in (*texts, *numbers, *ids)]
    table = count_rows(source, texts, numbers=numbers, in_order=True).table
    return table, msgspec.structs.replace(settings, item=given.item and settings.item)


def _id_column(names: list[str], settings: Settings) -> str | None:
    if settings.item is not None:
        return find_name(settings.item, names) if settings.item else None
    taken = settings.label, settings.group, settings.by, *settings.values, *settings.predictions
    return next(iter(id_columns([name for name in names if name not in taken])), None)


def _one_column(source: Any, name: str, n_rows: int, as_text: Sequence[str] = ()) -> Table:
    """A scan of one column does not see that the last row is the total of others."""
    table = read_table(source, only=[name], as_text=as_text)
    if table.n_rows == n_rows:
        return table
    return table_of(read_raw(source, [name]), table.name, as_text, {})


def _ids(source: Any, name: str, n_rows: int) -> Column:
    """As floats, long ids would run together."""
    ids = _one_column(source, name, n_rows).columns[name]
    if isinstance(ids, Numbers) and (np.abs(ids.values) >= 10**_MOST_DIGITS).any():
        return _one_column(source, name, n_rows, as_text=[name]).columns[name]
    return ids


def _by_value(ids: Column) -> Numbers:
    """An id that is a number stays the same when ids of text join its column."""
    if not isinstance(ids, Texts):
        return Numbers(ids.values)
    numbers = [float(name) if _WHOLE_NUMBER.fullmatch(name) else np.nan for name in ids.levels]
    values = np.append(numbers, np.nan)[ids.codes]
    return Numbers(np.where(np.isnan(values), cell_values(ids), values))


def _gaps(column: Column) -> Mask:
    return column.codes < 0 if isinstance(column, Texts) else np.isnan(column.values)


def _times(source: Any, name: str, n_rows: int) -> tuple[Floats, bool]:
    table = _one_column(source, name, n_rows)
    column = table.columns[name]
    is_number = isinstance(column, Numbers)
    times = column.values if isinstance(column, Numbers) else dates_of(table, name)
    if len(gaps := np.flatnonzero(~np.isfinite(times))):
        raise InputError(f"Column {name!r} has no time in {table.where(int(gaps[0]))}. Fill it in.")
    return times, not is_number
