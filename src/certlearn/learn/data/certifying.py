"""The rows that certify a stored model: those that its fit held out, or those of a new table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from certlearn.certificate import Settings
from certlearn.designs import Evidence, Unit
from certlearn.designs.kinds import with_alternative
from certlearn.draws.clusters import ask_if_losses_cluster
from certlearn.draws.entities import entity_columns
from certlearn.draws.feature_groups import (
    evident_items,
    given_group,
    items_note,
    suspected_entities,
    with_index,
)
from certlearn.draws.overlap import in_training_groups, left_out_notes, refuse_training_table
from certlearn.draws.readings import Links, SecondReading, second_reading
from certlearn.draws.repeats import copies_note, suspected_copies, without_copies
from certlearn.draws.time_order import losses_of_guesses, serial_links, time_column, times_of
from certlearn.errors import InputError
from certlearn.learn.data.sample import groups_of, labelled_rows
from certlearn.learn.data.targets import Target, Task, read_target, rows_named, task_of, unlabelled
from certlearn.models.encoding import EncodedColumn, read_for
from certlearn.models.model import Model
from certlearn.models.outputs import Classes
from certlearn.models.storage import Provenance, StoredModel
from certlearn.tables import Table, fingerprint
from certlearn.tables.columns import Rows
from certlearn.tables.settings import read_options
from certlearn.tables.table import matches


@dataclass(frozen=True)
class CertifyingRows:
    table: Table
    rows: Rows
    unit: Unit
    # As the certificate stores them: with the group that was inherited or found.
    settings: Settings
    notes: Sequence[str] = ()
    second: SecondReading | None = None


def tally_readings(
    count: Callable[[Rows | None, Unit], Sequence[Evidence]],
    unit: Unit,
    second: SecondReading | None,
) -> list[Evidence]:
    """`count` tallies the certifying rows, all or those at some positions, as draws of a unit."""
    tallies = list(count(None, unit))
    return tallies if second is None else with_alternative(tallies, count(*second))


def read_rows(
    stored: StoredModel, source: Any, settings: Settings, item: str | None = None
) -> Table:
    """Read a table as the model's training table was read."""
    return _read(stored.model.columns, stored.provenance, source, settings, item)


def _read(
    columns: Sequence[EncodedColumn],
    origin: Provenance,
    source: Any,
    settings: Settings,
    item: str | None,
) -> Table:
    if isinstance(source, Table):
        return source
    as_text = filter(None, (settings.label, settings.group, origin.group, item))
    return with_index(read_for(columns, source, list(as_text)), source)[0]


def held_out_rows(
    stored: StoredModel, table: Table, settings: Settings, stated_unit: Unit
) -> CertifyingRows:
    """Of the table that the model was fitted to. Models up to release 0.2.0 record no unit."""
    origin = stored.provenance
    rows = origin.held_out.astype(np.intp)
    if ((rows < 0) | (rows >= table.n_rows)).any():
        raise InputError(f"It has {table.n_rows:,} rows, too few to hold the certifying ones.")
    return CertifyingRows(table, rows, origin.unit or stated_unit, settings, (), origin.second)


def new_rows(
    stored: StoredModel, source: Any, settings: Settings, item: str | None = None
) -> CertifyingRows:
    """The draws among the rows of a new table. What the user does not say, the fit's answers do."""
    model = stored.model
    task, predict = task_of(model.output), partial(predicted, model)
    return new_draws(model.columns, task, stored.provenance, source, settings, item, predict)


def new_draws(
    columns: Sequence[EncodedColumn],
    task: Task,
    origin: Provenance,
    source: Any,
    settings: Settings,
    item: str | None,
    predict: Callable[[Table, Rows], NDArray[Any]] | None = None,
) -> CertifyingRows:
    """As `new_rows`. Every question can be asked before there is a model to `predict` with."""
    table = _read(columns, origin, source, settings, item)
    called, label = table.name or "The table", table.find(settings.label)
    sheet = read_options().sheet
    # Two sheets of one workbook have the same fingerprint.
    if not (sheet and origin.sheet and sheet.casefold() != origin.sheet.casefold()):
        refuse_training_table(called, fingerprint(source)[1], origin.table_sha256)
    target = read_target(table, label, task, settings.case)
    rows, notes = _labelled(table, label, target, settings)
    n_labelled, repeats = len(rows), settings.repeats or origin.repeats
    cells = [column.cells(table) for column in columns]

    names = [name for name in table.columns if name not in (label, settings.by)]
    group = given_group(table, settings.group, item, origin.group)
    if group is None and repeats != "copies" and (group := evident_items(table, names, rows)):
        notes.append(items_note(group))
    if origin.group and group != "" and (found := matches(origin.group, table.columns)):
        is_old = in_training_groups(table.columns[found[0]].take(rows), len(rows), origin.groups)
        notes += left_out_notes(called, "groups", len(rows), int(is_old.sum()))
        rows = rows[~is_old]

    def groups_in(rows: Rows) -> Rows | None:
        return groups_of(table.take(rows), group, settings.case) if group else None

    features = [column.take(rows) for column in cells]
    is_familiar, overlap = origin.training_rows.overlap(features, len(rows))
    links: list[Links] = []
    familiar = np.zeros(0, np.intp)
    if repeats == "copies":
        notes += left_out_notes(called, "rows", len(rows), overlap.matched)
        rows = rows[~is_familiar]
        kept = without_copies([c.take(rows) for c in cells], target.take(rows), groups_in(rows))
        notes += [copies_note(len(rows) - len(kept))] if len(kept) < len(rows) else []
        rows = rows[kept]
    elif origin.training_rows.judge(overlap, called, settings.repeats):
        familiar = np.flatnonzero(is_familiar)
        links.append(Links(np.arange(len(rows)), "distinct rows", overlap.note))
    if repeats is None and (
        copies := suspected_copies(features, target.take(rows), groups_in(rows))
    ):
        links.append(copies)
    if group is None:
        links += suspected_entities(table, names, rows)
        if predict:
            read = {table.find(column.name) for column in columns}
            unread = [name for name in names if name not in read]
            ask_if_losses_cluster(
                table,
                [*unread, *entity_columns([table.find(settings.by)] if settings.by else [])],
                rows,
                lambda some: losses_of_guesses(predict(table, some), target.take(some)),
            )
        if predict and (time := time_column(table, names)):
            guesses = predict(table, rows)
            ranks = np.argsort(np.argsort(times_of(table, time)[rows], kind="stable"))
            links += filter(None, [serial_links(time, guesses, target.take(rows), ranks)])

    unit: Unit = "groups" if group else "distinct rows" if len(rows) < n_labelled else "rows"
    second = second_reading(links, np.arange(len(rows)), familiar, groups_in(rows))
    notes += [link.note for link in links]
    return CertifyingRows(table, rows, unit, replace(settings, group=group), notes, second)


def predicted(model: Model, table: Table, rows: Rows) -> NDArray[Any]:
    """Numbers, or the names of classes."""
    decided = model.output.decide(model.outputs(table.take(rows)))
    if isinstance(model.output, Classes):
        return np.array(model.output.labels)[decided.astype(np.intp)]
    return decided


def _labelled(
    table: Table, label: str, target: Target, settings: Settings
) -> tuple[Rows, list[str]]:
    rows, notes = np.arange(table.n_rows), list(table.notes)
    if settings.missing == "worst":
        if len(gaps := unlabelled(target)):
            notes.append(f"Missing labels count against the claims: {rows_named(table, gaps)}.")
    else:
        rows, added = labelled_rows(table, label, target, settings.labelled_only)
        notes += added
    if not len(rows):
        raise InputError(f"{table.name or 'The table'} has no labelled rows to certify on.")
    return rows, notes
