"""Counting tables of results."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from certlearn.certificate import Request, Settings
from certlearn.certificate.thresholds import check_requirements
from certlearn.errors import InputError
from certlearn.evidence import Evidence, Observed, metric_named, tally
from certlearn.evidence.observed import Floats
from certlearn.evidence.pairing import is_paired, tally_pairs
from certlearn.evidence.scoring import tally_curves
from certlearn.tables import column_names, is_log
from certlearn.tables.frames import memory_columns
from certlearn.tables.item_ids import repeated_index_ids
from certlearn.workflows.blocks import read_results
from certlearn.workflows.joining import candidates_of
from certlearn.workflows.ordered import check_sequential, tally_ordered
from certlearn.workflows.sheets import read_sheet_design

_MOST_COMPARED = 1000


@dataclass(frozen=True)
class Tallied:
    """For one table, `settings` spell the columns as it does."""

    name: str | None
    rows: int
    settings: Settings
    tallies: list[Evidence]
    notes: list[str]
    # For sequential claims: by name, each column that has to be in random order.
    orders: dict[str, Floats] = field(default_factory=dict)


def sources_of(table: Any) -> list[Any]:
    """A list of paths is several tables. Anything else is one."""
    is_list = isinstance(table, list | tuple) and len(table) > 0
    return (
        list(table) if is_list and all(isinstance(t, str | os.PathLike) for t in table) else [table]
    )


def tally_predictions(table: Any, settings: Settings, request: Request) -> Tallied:
    if indexed := repeated_index_ids(table):
        table = indexed | memory_columns(table)
    sources = sources_of(table)
    if request.sequential:
        check_sequential(settings, request, sources)
    headers = [[] if is_log(one) else column_names(one) for one in sources]
    sheet, settings = read_sheet_design(sources, headers, settings, request)
    tables = [
        read_results(one, header, settings, request, joined=len(sources) > 1)
        for one, header in zip(sources, headers, strict=True)
    ]
    main_scores = dict.fromkeys(name for one in tables for name in one.settings.values)
    if not settings.values and len(main_scores) > 1:
        raise InputError(
            f"The logs have different main scores, {' and '.join(map(repr, main_scores))}. "
            "Choose one that all have with --score."
        )
    settings = tables[0].settings if len(tables) == 1 else settings
    candidates, notes = candidates_of(tables, settings, request)
    orders: dict[str, Floats] = {}
    if sheet:
        tallies = [sheet.tally(one, request) for one in candidates]
    elif request.sequential:
        tallies, orders = tally_ordered(candidates, request)
        if tallies[0].tally.size < len(candidates[0].draw_counts):
            notes.append(
                f"The last of the {candidates[0].draw} has fewer rows than another and may be "
                "unfinished. It counts once the next one starts."
            )
    else:
        tallies = _tallies(candidates, request)
    return Tallied(
        ", ".join(filter(None, (one.name for one in tables))) or None,
        sum(one.rows for one in tables),
        settings,
        tallies,
        list(dict.fromkeys([*(note for one in tables for note in one.notes), *notes])),
        orders,
    )


def _tallies(candidates: Sequence[Observed], request: Request) -> list[Evidence]:
    terms, metrics = request.terms, list(request.sides())
    if request.mode == "threshold":
        if len(candidates) > 1:
            raise InputError("A threshold is for one candidate. Give one column of probabilities.")
        return tally_curves(
            candidates[0], terms, answering=check_requirements(request.requirements)
        )
    pairs: list[Evidence] = []
    if request.mode not in ("each", "best"):
        if len(candidates) > _MOST_COMPARED:
            raise InputError(
                f"{len(candidates):,} candidates are over the limit of {_MOST_COMPARED:,} for a "
                "comparison. `certify --best` has none."
            )
        compared = [metric_named(m.own_name) for m in metrics if m.is_difference]
        paired = [metric for metric in compared if is_paired(metric, candidates[0])]
        pairs = [found for metric in paired for found in tally_pairs(candidates, metric, terms)]
        metrics = [m for m in metrics if not m.is_difference]
        metrics += [metric for metric in compared if metric not in paired]
    own = [found for one in candidates for found in tally(one, metrics, terms)] if metrics else []
    return pairs + own
