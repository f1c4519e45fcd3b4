"""Reading one table or log of results, under the reading of its rows that `draws` settles."""

import dataclasses
from typing import Any

import numpy as np
from msgspec.structs import replace

from certlearn.certificate import Request, Settings
from certlearn.draws.copied_results import without_copied_rows
from certlearn.draws.entities import entity_columns
from certlearn.draws.groups import one_row_of_each, with_own_ids
from certlearn.draws.labelled_rows import refuse_by_other_columns
from certlearn.draws.repeats import copies_note
from certlearn.draws.results import AlternativeGrouping, ResultDraws, draws_of, examined_columns
from certlearn.draws.surveys import Survey
from certlearn.draws.weights import ask_about_weights
from certlearn.errors import InputError
from certlearn.sources.blocks import (
    Results,
    ResultSource,
    class_columns,
    columns_by_kind,
    count_results,
    results_of,
    wordy_columns,
)
from certlearn.sources.holding import (
    ClassCensus,
    Obstacle,
    obstacle_in_options,
    prefers_single_rows,
)
from certlearn.sources.indicator_columns import has_indicator_columns, with_set_columns
from certlearn.sources.label_sets import LISTS, set_format, with_empty_rows
from certlearn.sources.roles import OUTPUTS, resolved, roles_of
from certlearn.tables import (
    Counted,
    Table,
    Texts,
    column_names,
    count_rows,
)
from certlearn.tables.files import format_of, path_of
from certlearn.tables.parquet import Part
from certlearn.tables.parts import already_in_parts, expect_passes, open_parts, scanned_lines
from certlearn.tables.shuffling import Ids, ids_repeat

_FORMATS_WITH_LISTS = ("json", "parquet", "feather")


def read_results(
    source: Any,
    header: list[str],
    given: Settings,
    request: Request,
    *,
    joined: bool,
    hold: bool,
    second: AlternativeGrouping | None = None,
) -> Results:
    """`joined` says that there are other tables, so that item ids matter even if none repeats.

    With `hold`, the rows are held however many they are. A log may bring a `second` reading.
    """
    path = path_of(source)
    name = source.name if isinstance(source, Table) else path.name if path else None
    notes: list[str] = []
    if not any(getattr(given, role) for role in OUTPUTS):
        raise InputError(
            f"Say what {name or 'the table'} holds: --label with --prediction or --probability, "
            "or else --score or --loss."
        )
    names = header or column_names(source)
    if has_indicator_columns(given, names):
        source, given = with_set_columns(source, given, names), replace(given, multilabel=LISTS)
        names = list(source.columns)
    settings = resolved(given, source, names, name)
    source = with_empty_rows(source, settings, names)
    opened = ResultSource(source, name, request, joined)
    if settings.repeats == "copies":
        opened = _distinct(opened, names, settings, notes)
    ids = settings.item or ""
    whole = _in_parts(opened, settings, hold=hold)
    if whole and ids and not (joined or settings.candidate):
        is_named = given.item is not None
        if (whole.is_large or not is_named) and not ids_repeat(
            whole.select([ids]).parts(), Ids(ids), gaps_too=is_named
        ):
            settings = replace(settings, item="")
    if whole and (whole.is_large or settings.streamed) and not hold:
        opened = dataclasses.replace(opened, census=ClassCensus(opened.table, whole.n_rows))
    if whole is None:
        _share_parse(opened, names, given, settings)
    try:
        counted = count_results(opened, settings)
    except InputError:
        if not (words := wordy_columns(source, settings, given)):
            raise
        settings = replace(settings, values=tuple(v for v in settings.values if v not in words))
        notes.append(f"Left out {', '.join(map(repr, words))}, where there are no numbers.")
        counted = count_results(opened, settings)
    if settings.multilabel is None and (form := _set_format(opened, counted, settings)):
        settings = replace(settings, multilabel=form)
        counted = counted or count_results(opened, settings)
    if counted and settings.item not in counted.table.columns:
        settings = replace(settings, item="")
    unsettled = [name for name in names if not (second and name == second.group)]
    draws = _draws(opened, unsettled, counted, given, settings, ids)
    draws = dataclasses.replace(draws, second=second or draws.second)
    # Named ids must be in every row, even if none repeats.
    item = draws.item or (settings.item if given.item and not draws.scope else None) or ""
    if draws.scope or (item != settings.item and (item or counted is None or joined)):
        counted = count_results(opened, replace(settings, item=item), draws.scope if item else None)
    settings, notes = replace(settings, item=item), [*notes, *draws.notes]
    results = results_of(opened, counted, settings, notes)
    if draws.second is None:
        return results
    return dataclasses.replace(
        results,
        # With the user's own answers, `verify` comes to the same two readings.
        settings=replace(results.settings, item=item or given.item),
        notes=[*results.notes, draws.second.note],
        second=draws.second,
        alternative=_read_otherwise(opened, names, results.settings, draws.second),
    )


def _set_format(source: ResultSource, counted: Counted | None, settings: Settings) -> str | None:
    """How the labels are written, if they are sets."""
    texts = class_columns(settings, source.request)
    if settings.label not in texts or not settings.predictions:
        return None
    if counted is None:
        assert source.census is not None
        counted = source.census.of(texts, settings.predictions)[0]
    labels, path = counted.table.columns[settings.label], path_of(source.table)
    assert isinstance(labels, Texts)
    may_hold_lists = path is None or path.is_dir() or format_of(path) in _FORMATS_WITH_LISTS
    return set_format(settings.label, labels.levels, may_hold_lists=may_hold_lists)


def _in_parts(source: ResultSource, settings: Settings, *, hold: bool) -> Part | None:
    """A text file is copied into parts only if it may then be streamed."""
    ids = [settings.item] if settings.item else []
    if hold or obstacle_in_options(replace(settings, item=""), source.request, source.joined):
        return already_in_parts(source.table, ids)
    texts, numbers = columns_by_kind(settings, source.request)
    return open_parts(source.table, [*texts, *numbers], ids)


def _share_parse(
    source: ResultSource, names: list[str], given: Settings, settings: Settings
) -> None:
    """Parse a CSV file once, if it will be read both for its results and for what a draw is."""
    if (n_rows := scanned_lines(source.table)) is None:
        return
    roles = roles_of(given, settings, has_classes=False)
    if examined := examined_columns(Survey(source.table, names), roles, n_rows):
        texts, numbers = columns_by_kind(settings, source.request)
        expect_passes(source.table, [*texts, *numbers, *filter(None, [roles.ids]), *examined])


def _draws(
    source: ResultSource,
    names: list[str],
    counted: Counted | None,
    given: Settings,
    settings: Settings,
    ids: str,
) -> ResultDraws:
    """`settings` name no item if the `ids` turned out not to repeat."""
    has_classes = settings.label in columns_by_kind(settings, source.request)[0]
    roles = dataclasses.replace(
        roles_of(given, replace(settings, item=ids), has_classes=has_classes),
        ids_may_repeat=bool(settings.item),
        is_joined=source.joined or bool(settings.candidate),
        is_growing=source.request.sequential,
    )
    if settings.about is not None:
        # A sheet's rows were drawn here. Only a claim about future data needs the pool's to be.
        group = "" if settings.about == "pool" else roles.group
        roles = dataclasses.replace(roles, group=group, repeats="real")
    survey = Survey(source.table, names, settings.candidate, counted)
    if settings.weight is None and settings.about is None:
        ask_about_weights(survey, [n for n in names if n not in roles.used], settings.strata)
    draws = draws_of(survey, roles)
    if settings.judges and not (settings.group or settings.candidate or draws.item or draws.second):
        unused = [name for name in names if name not in (*roles.used, ids)]
        refuse_by_other_columns(survey, unused, settings.label or settings.values[0])
    return draws


def _distinct(
    source: ResultSource, names: list[str], settings: Settings, notes: list[str]
) -> ResultSource:
    if whole := already_in_parts(source.table, []):
        Obstacle("for --repeats copies", "Remove the copies first").check(whole.n_rows, settings)
    texts, numbers = columns_by_kind(settings, source.request)
    texts += [name for name in (*entity_columns(names), settings.item) if name]
    table, n_copies = without_copied_rows(source.table, [n for n in texts if n not in numbers])
    if n_copies:
        notes.append(copies_note(n_copies))
    return dataclasses.replace(source, table=table, census=None)


def _read_otherwise(
    source: ResultSource, names: list[str], settings: Settings, second: AlternativeGrouping
) -> Results:
    """The table under its second reading. Where that cannot be bounded, the user has to choose."""
    request, group = source.request, second.group
    settings = replace(settings, group=group, repeats=None if group else "copies")
    is_joined = source.joined or settings.candidate
    takes_one_row = prefers_single_rows(request) and request.mode != "threshold"
    if settings.about is not None:
        raise second.question
    if settings.streamed:
        if (
            not group
            or second.has_gaps
            or takes_one_row
            or obstacle_in_options(settings, request, False)
            or source.census is None
            or source.census.obstacle(class_columns(settings, request), settings, request)
        ):
            raise second.question
        return results_of(source, None, settings, [])
    source = dataclasses.replace(source, census=None)
    if not group:
        source = _distinct(source, names, settings, [])
    if not (group and (second.has_gaps or takes_one_row)):
        return results_of(source, count_results(source, settings), settings, [])
    if is_joined or (takes_one_row and settings.by):
        raise second.question
    texts, numbers = columns_by_kind(settings, request)
    table = count_rows(source.table, texts, numbers=numbers, in_order=True).table
    ids = table.columns[group]
    assert isinstance(ids, Texts)
    ids = with_own_ids(ids)
    table = dataclasses.replace(table, columns=table.columns | {group: ids})
    if not takes_one_row:
        return results_of(source, Counted.singly(table), settings, [])
    chosen = Counted.singly(table.take(one_row_of_each(ids.codes.astype(np.intp))))
    results = results_of(source, chosen, replace(settings, group=None), [])
    return dataclasses.replace(results, unit="groups")
