"""Counting the new rows of one table or log into a monitor's state."""

import dataclasses
import os
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from certlearn.certificate import Settings
from certlearn.draws.arrivals import Arrival, Prefix
from certlearn.errors import InputError
from certlearn.metrics.rows import Floats
from certlearn.monitoring.losses import check_plain, losses_of
from certlearn.monitoring.state import WatchState
from certlearn.sources.arrivals import read_in_order
from certlearn.sources.source import Source
from certlearn.tables import fingerprint, is_log
from certlearn.tables.files import path_of
from certlearn.workflows.pipeline import open_source

if TYPE_CHECKING:
    from certlearn.models.storage import StoredModel

# So many rows seldom equal earlier ones by chance, unless they are all alike.
_NOTABLE_OVERLAP = 20


def is_empty_file(table: Any) -> bool:
    path = path_of(table)
    return path is not None and path.is_file() and not path.stat().st_size


def counted(
    state: WatchState, table: Any, model: "StoredModel | None", notes: list[str]
) -> WatchState:
    settings, seen = state.settings, state.seen
    assert settings is not None
    # Rows that were counted before are skipped here, so a source must not merge equal ones.
    reading = replace(settings, repeats="real", labelled_only=False)
    if is_empty_file(table):
        notes.append(f"{os.path.basename(table)} is empty.")
        return state
    if is_log(table):
        return _counted_log(state, table, replace(reading, repeats=settings.repeats), notes)
    ordered = read_in_order(table, settings, state.request, state.time, model)
    arrival, called = ordered.arrival, ordered.arrival.called
    known = seen.known_rows(arrival, settings.repeats) if len(arrival.keys) else 0
    seen.check_waiting(arrival, known)
    done = ordered.end_of_labelled(known)
    rows = ordered.in_new_groups(np.arange(known, done), seen)
    if known:
        notes.append(f"{called}: the first {known:,} rows were counted before.")
    elif (equal := seen.equal_rows(arrival.keys)) >= _NOTABLE_OVERLAP and not settings.repeats:
        notes.append(
            f"{called}: the first {equal:,} rows equal counted ones, but are so alike that they "
            "were taken as new. Give each row an id, so that none can count twice."
        )
    if len(rows) < done - known:
        seen = seen.with_cut_group(state.draws)
        notes.append(f"{called}: {done - known - len(rows):,} rows are of a group counted before.")
    if waiting := ordered.table.n_rows - done:
        notes.append(
            f"{called}: the last {waiting:,} rows wait, since {ordered.table.where(done)} or its "
            "group has no label yet. Rows count only in their order, so nothing after it is "
            "watched. If it never gets one, remove it, or begin a new watch with --restart "
            "--labelled-only."
        )
    if len(rows):
        reading = replace(ordered.settings, repeats="real", labelled_only=False)
        new = ordered.table if len(rows) == ordered.table.n_rows else ordered.table.take(rows)
        source = open_source([new], reading, state.request, model)
        times = None if arrival.times is None else arrival.times[rows]
        state = replace(_fed(state, source, times), has_dates=ordered.has_dates)
    if known == len(arrival.keys):
        has_lost_rows = seen.waiting and seen.waiting[0] == arrival.path
        if has_lost_rows:
            notes.append(f"{called}: the rows that waited for a label are gone, and never count.")
        return replace(state, seen=seen.without_waiting()) if has_lost_rows else state
    return replace(state, seen=seen.plus(arrival, known, done))


def _counted_log(state: WatchState, log: Any, settings: Settings, notes: list[str]) -> WatchState:
    """A log is a finished run, which counts whole or not at all."""
    key = np.array([int(fingerprint(log)[1][:16], 16)], np.uint64)
    if Prefix().plus(key) in state.seen.tables.values():
        notes.append(f"{os.path.basename(log)} was counted before.")
        return state
    state = _fed(state, open_source([log], settings, state.request), None)
    return replace(state, seen=state.seen.plus(Arrival(str(key[0]), key), 0, 1))


def _fed(state: WatchState, source: Source, times: Floats | None) -> WatchState:
    candidates = source.batches.survey
    check_plain(source.settings, source.request.terms)
    if source.settings.candidate:
        if len(candidates) > 1:
            raise InputError("A monitor reads one model's rows, or a column for each model.")
        candidates = [dataclasses.replace(candidates[0], candidate="model")]
    rules, terms = state.request.requirements, source.terms or source.request.terms
    streams, first_rows = losses_of(candidates, rules, terms, is_first=not state.draws)
    if times is not None:
        # A model leaves out its training groups, and the times are then only approximate.
        times = times[first_rows * len(times) // len(candidates[0].copies)]
    return replace(state.updated(streams, len(first_rows), times), unit=candidates[0].draw)
