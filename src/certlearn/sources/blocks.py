"""Counting a table of results into blocks of rows, unless it is to be streamed."""

import dataclasses
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from certlearn.certificate import Request, Settings
from certlearn.designs import match
from certlearn.draws.groups import scoped_ids
from certlearn.draws.results import AlternativeGrouping
from certlearn.errors import InputError
from certlearn.metrics.reading import rows_by_code
from certlearn.metrics.records import Unit
from certlearn.metrics.rows import Floats
from certlearn.sources import holding
from certlearn.sources.holding import ClassCensus, Obstacle, obstacle_in_options
from certlearn.sources.judges import judge_notes, judge_scores
from certlearn.sources.label_sets import LISTS, SETS_NOTE, with_empty_sets
from certlearn.sources.roles import OUTPUTS, row_columns
from certlearn.sources.validation import flaws_in, gaps_in, notes_on
from certlearn.tables import (
    Counted,
    Table,
    Texts,
    count_rows,
    read_table,
)
from certlearn.tables.batches import read_part
from certlearn.tables.columns import Rows
from certlearn.tables.counting import TooManyRowsError
from certlearn.tables.kinds import in_use
from certlearn.tables.labels import are_numbered, as_numbered
from certlearn.tables.numerals import is_number
from certlearn.tables.parts import already_in_parts

Cells = Texts | Floats
_FEW_CLASSES = 1000


class Block(Struct, frozen=True):
    """Rows that some candidates share. Columns go by the names of Observed's fields."""

    # The value in the candidate column, if there is one.
    name: str | None
    counts: NDArray[np.int64]
    shared: dict[str, Cells]
    # By the name of each candidate's column.
    outputs: dict[str, dict[str, Cells]]


@dataclass(frozen=True)
class Results:
    name: str | None
    rows: int
    settings: Settings
    # Empty if the settings say that the table is streamed.
    blocks: list[Block]
    notes: list[str]
    # What a row is called, unless the rows come in groups or items.
    unit: Unit = "rows"
    # Where the claims take the worse of two readings: the second, and the table as it reads it.
    second: AlternativeGrouping | None = None
    alternative: "Results | None" = None
    # For a table that is streamed.
    census: ClassCensus | None = None


@dataclass(frozen=True)
class ResultSource:
    """A table of results, and how to count it."""

    table: Any
    name: str | None
    request: Request
    joined: bool
    # For a table that may be streamed.
    census: ClassCensus | None = None


def cells_by_name(table: Table) -> dict[str, Cells]:
    return {name: c if isinstance(c, Texts) else c.values for name, c in table.columns.items()}


def take(cells: Cells, rows: Rows) -> Cells:
    return cells.take(rows) if isinstance(cells, Texts) else cells[rows]


def results_of(
    source: ResultSource, counted: Counted | None, settings: Settings, notes: list[str]
) -> Results:
    name, request, notes = source.name, source.request, list(notes)
    if counted is None:
        rows, settings = (
            source.census.n_rows if source.census else 0,
            replace(settings, streamed=True),
        )
        return Results(name, rows, settings, [], notes, census=source.census)
    if request.sequential:
        counted = _labelled_so_far(counted, settings, notes)
    table, rows = counted.table, int(counted.counts.sum())
    if rows == 0:
        raise InputError(f"{name or 'The table'} has no rows to certify on.")
    columns = cells_by_name(table)
    if settings.item not in columns:
        settings = replace(settings, item="")
    classes = {
        k: c
        for k in (settings.label, *settings.predictions)
        if isinstance(c := columns.get(k), Texts)
    }
    if (separator := settings.multilabel) and separator != LISTS:
        columns |= {key: with_empty_sets(column, separator) for key, column in classes.items()}
        if any(columns[key] is not column for key, column in classes.items()):
            notes.append("An empty cell is read as a set of no labels.")
    elif settings.label in classes and are_numbered(classes[settings.label]):
        columns |= {key: as_numbered(column, table.decimal) for key, column in classes.items()}
    notes += [*table.notes, *notes_on(f for _, f in flaws_in(counted, columns, settings, request))]
    notes += (
        [SETS_NOTE]
        if settings.multilabel
        else foreign_answers(columns, settings.label, settings.predictions)
    )
    if settings.judges:
        # Each row is drawn for a label, or not, on its own.
        singly = np.repeat(np.arange(table.n_rows), counted.counts)
        counted = Counted.singly(table.take(singly))
        columns = {key: take(cells, singly) for key, cells in columns.items()}
        notes += judge_notes(columns, settings)
    unit: Unit = "distinct rows" if settings.repeats == "copies" else "rows"
    return Results(name, rows, settings, _blocks(counted, columns, settings, request), notes, unit)


def stem(name: str | None) -> str:
    return Path((name or "table").removesuffix(".gz")).stem


def _labelled_so_far(counted: Counted, settings: Settings, notes: list[str]) -> Counted:
    """Rows at the end that await their labels are no gaps: one may stop at any row."""
    table, columns = counted.table, cells_by_name(counted.table)
    waiting = np.all([gaps_in(columns[n]) for n in settings.values or [settings.label]], axis=0)
    done = int(np.flatnonzero(~waiting).max(initial=-1)) + 1
    if done < table.n_rows:
        notes.append(awaiting_note(table.n_rows - done))
    return Counted.singly(table.take(np.arange(done)))


def awaiting_note(n_rows: int) -> str:
    return f"The last {n_rows:,} rows have no label yet, and are not read."


def columns_by_kind(settings: Settings, request: Request) -> tuple[list[str], list[str]]:
    """Those that are read as text, but for the items; and those that are read as numbers."""
    is_regression = any(metric.quantity == "regression" for metric in request.sides())
    classes = [name for name in (settings.label, *settings.predictions) if name]
    numbers = [*settings.probabilities, *settings.values, *classes * is_regression]
    # A judge stands in for the labels, or else for the scores.
    (classes if settings.predictions and not is_regression else numbers).extend(settings.judges)
    texts = [name for name in (settings.group, settings.candidate) if name]
    for role, name in row_columns(settings).items():
        (texts if role.is_text else numbers).append(name)
    if both := set(texts) & set(numbers):
        raise InputError(f"Column {both.pop()!r} cannot hold both results and their grouping.")
    return texts + classes * (not is_regression), numbers


def class_columns(settings: Settings, request: Request) -> list[str]:
    """The labels, predictions and slices, where they are text."""
    texts, _ = columns_by_kind(settings, request)
    if settings.group:
        texts.remove(settings.group)
    return texts


def count_results(
    source: ResultSource, settings: Settings, scope: str | None = None
) -> Counted | None:
    """None if the table is to be streamed. The item ids start again in each value of `scope`."""
    request, joined, census = source.request, source.joined, source.census
    (texts, numbers), item = columns_by_kind(settings, request), settings.item or None
    if item and (joined or settings.candidate or scope):
        texts, item = [*texts, item, *filter(None, [scope])], None
    in_order = request.sequential or (settings.about is not None and not settings.judges)

    def count(most: int | None = None) -> Counted:
        counted = count_rows(
            source.table, texts, numbers=numbers, if_repeated=item, in_order=in_order, most=most
        )
        return _scoped(counted, settings.item, scope) if settings.item and scope else counted

    obstacle = obstacle_in_options(settings, request, joined)
    if scope and not obstacle:
        cause = f"for ids that start again in each {scope!r}"
        obstacle = Obstacle(cause, "Give each item an id of its own")
    if census is None and not settings.streamed:
        return count()
    n_rows = census.n_rows if census else 0
    if not (settings.streamed or in_order or (obstacle and n_rows <= holding.MOST_HELD)):
        with suppress(TooManyRowsError):
            return count(most=holding.FEW_DISTINCT)
    if census and not obstacle:
        obstacle = census.obstacle(class_columns(settings, request), settings, request)
    if obstacle is None:
        return None
    obstacle.check(n_rows, settings)
    return count()


def _scoped(counted: Counted, item: str, scope: str) -> Counted:
    columns = counted.table.columns
    ids, parts = columns[item], columns[scope]
    assert isinstance(ids, Texts)
    assert isinstance(parts, Texts)
    table = dataclasses.replace(counted.table, columns=columns | {item: scoped_ids(ids, parts)})
    return dataclasses.replace(counted, table=table)


def wordy_columns(source: Any, settings: Settings, given: Settings) -> list[str]:
    """Columns that a pattern such as * matched, but that hold no number at all."""
    if not any("*" in pattern for pattern in given.values):
        return []
    matched = [name for name in settings.values if name not in given.values]
    if (whole := already_in_parts(source, matched)) and whole.is_large:
        table = read_part(whole.head(), (), [n for n in matched if whole.types[n] == "VARCHAR"])
    else:
        table = read_table(source, only=matched)
    words = [
        name
        for name, column in table.columns.items()
        if isinstance(column, Texts)
        and not any(is_number(text) or text.lower() in ("true", "false") for text in column.levels)
    ]
    return words if len(words) < len(settings.values) else []


def foreign_answers(columns: dict[str, Cells], label: str, names: Iterable[str]) -> Iterator[str]:
    """A stray spelling counts as a mistake, which in a baseline would flatter its rivals."""
    labels = columns.get(label)
    if not isinstance(labels, Texts) or len(labels.levels) > _FEW_CLASSES:
        return
    spellings = set(in_use(labels).levels)
    for name in names:
        guesses = columns[name]
        if not isinstance(guesses, Texts) or spellings.issuperset(guesses.levels):
            continue
        if len(guesses.levels) <= _FEW_CLASSES:
            classes, codes = match(
                [labels, guesses], np.ones(len(labels.codes), np.int64), "ignore"
            )
            if len(foreign := np.setdiff1d(codes[1], np.append(codes[0], -1))):
                listed = ", ".join(repr(classes[at][:40]) for at in foreign[:5])
                yield f"{name!r} has answers that no label has, which count as wrong: {listed}."


def _blocks(
    counted: Counted, columns: dict[str, Cells], settings: Settings, request: Request
) -> list[Block]:
    roles = {"labels": settings.label, "groups": settings.group, "items": settings.item}
    roles |= {role.field: name for role, name in row_columns(settings).items() if role.is_shared}
    shared = {role: columns[name] for role, name in roles.items() if name}
    outputs = outputs_of(columns, settings, request)
    if not settings.candidate:
        return [Block(None, counted.counts, shared, outputs)]
    column = columns[settings.candidate]
    assert isinstance(column, Texts)
    names, [codes] = match([column], counted.counts, settings.case, "candidates")
    request.require_few(len(names))
    return [
        Block(
            name,
            counted.counts[rows],
            {role: take(cells, rows) for role, cells in shared.items()},
            {key: {r: take(c, rows) for r, c in own.items()} for key, own in outputs.items()},
        )
        for name, rows in zip(names, rows_by_code(codes, len(names)), strict=True)
    ]


def add_up_to_one(chances: list[Floats]) -> bool | None:
    """Whether these probabilities do so in every row. None if each row has a gap."""
    with np.errstate(invalid="ignore"):
        totals = np.sum(chances, axis=0) if len(chances) > 1 else np.empty(0)
    return None if np.isnan(totals).all() else not (np.abs(totals - 1) > 0.02).any()


def outputs_of(
    columns: dict[str, Cells], settings: Settings, request: Request, per_class: bool | None = None
) -> dict[str, dict[str, Cells]]:
    """By candidate and role. For a part, `per_class` is what the whole table shows."""
    given = {role: [columns[name] for name in getattr(settings, role)] for role in OUTPUTS}
    names = settings.predictions or settings.probabilities or settings.values
    chances = [c for c in given["probabilities"] if not isinstance(c, Texts)]
    if add_up_to_one(chances) if per_class is None else per_class:
        if len(request.terms.classes) != len(chances):
            raise InputError(
                "The probabilities add up to 1, so there is one column for each class. Give "
                "the positive class's alone, or name their classes in order with --classes."
            )
        given["probabilities"] = [np.column_stack(chances)]
        names = settings.predictions or ("probabilities",)
    if request.terms.columns:
        if len(given["values"]) != len(request.terms.columns):
            raise InputError(
                "Name each score and loss in full: a pattern is for several candidates."
            )
        values = [column for column in given["values"] if not isinstance(column, Texts)]
        given["values"], names = [np.column_stack(values)], ("model",)
    for role, name in row_columns(settings).items():
        if not role.is_shared:
            given[role.field] = [columns[name] for _ in names]
    if settings.judges:
        given["judge"] = [*judge_scores(columns, settings, request)]
    if any(len(found) not in (0, len(names)) for found in given.values()):
        raise InputError("Give one column of probabilities for each column of predictions.")
    return {
        name: {role: found[at] for role, found in given.items() if found}
        for at, name in enumerate(names)
    }
