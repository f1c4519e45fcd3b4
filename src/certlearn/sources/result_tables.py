"""Tables and logs of results, and sheets, as a source."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from certlearn.certificate import Request, Settings
from certlearn.designs.tallying import OneBatch
from certlearn.draws.item_ids import repeated_index_ids
from certlearn.draws.questions import QuestionError, for_sheet
from certlearn.sources.joining import candidates_of
from certlearn.sources.label_sets import with_label_sets
from certlearn.sources.results import read_results
from certlearn.sources.sheets import read_sheet_layout
from certlearn.sources.source import Source
from certlearn.sources.streamed_results import streamed_source
from certlearn.sources.suites import Suite, with_suite
from certlearn.tables import column_names
from certlearn.tables.frames import memory_columns

_COMPARING = ("pairs", "baseline", "best set")


def open_results(
    tables: Sequence[Any], settings: Settings, request: Request, *, may_stream: bool
) -> Source:
    if indexed := repeated_index_ids(tables[0]):
        tables = [indexed | memory_columns(tables[0])]
    tables = with_suite(tables, settings)
    suite = next((table for table in tables if isinstance(table, Suite)), None)
    if suite and len(tables) == 1 and len(settings.values) < 2 and request.mode in _COMPARING:
        suite.require_rivals()
    logged, with_ids, second = None, settings, None
    if suite:
        with_ids, second = suite.draws(settings, is_growing=request.sequential)
        logged, with_ids = suite.table(with_ids, second)
        settings = replace(settings, group=with_ids.group)
    tables = [logged if table is suite else table for table in tables]
    headers = [column_names(table) for table in tables]
    sheet, settings = read_sheet_layout(tables, headers, settings)
    try:
        read = [
            read_results(
                table,
                header,
                with_ids if table is logged else settings,
                request,
                joined=len(tables) > 1,
                hold=not may_stream,
                second=second if table is logged else None,
            )
            for table, header in zip(tables, headers, strict=True)
        ]
    except QuestionError as question:
        is_about_draws = any(answer.option == "group" for answer in question.answers)
        raise (for_sheet(question) if sheet and is_about_draws else question) from None
    settings = read[0].settings if len(read) == 1 else settings
    if settings.streamed:
        return streamed_source(read[0], request)
    candidates, notes = candidates_of(read, settings, request)
    if sets := next((one.settings for one in read if one.settings.multilabel), None):
        candidates = with_label_sets(candidates, sets, request.terms.classes)
    if sheet:
        candidates = [sheet.with_strata(observed, settings) for observed in candidates]
        notes = [*notes, *sheet.notes]
    return Source(
        name=", ".join(filter(None, (one.name for one in read))) or None,
        rows=sum(one.rows for one in read),
        settings=settings,
        request=request,
        batches=OneBatch(candidates),
        notes=[*(note for one in read for note in one.notes), *notes],
        design=sheet.design_for(settings, request) if sheet else None,
        tasks=suite.by_task(with_ids) if suite else (),
    )
