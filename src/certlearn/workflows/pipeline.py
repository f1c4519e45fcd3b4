"""The one path from tables to tallies: a source, the metrics, and a design."""

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from certlearn.certificate import Certificate, Request, Settings
from certlearn.certificate.sequential import streams_of
from certlearn.certificate.thresholds import check_requirements
from certlearn.designs import Evidence
from certlearn.designs.design import Design, Wanted
from certlearn.designs.judged import JudgedSample
from certlearn.designs.multilabel import MultiLabel
from certlearn.designs.sequential import Sequential, SequentialGroups
from certlearn.designs.stratified import Stratified
from certlearn.designs.tallies.pairs import Unpaired
from certlearn.designs.tallies.vectors import Vectors
from certlearn.designs.tallying import plain_design, tally_batches
from certlearn.designs.weighted import Weighted
from certlearn.errors import InputError
from certlearn.metrics.observed import Observed
from certlearn.sources.result_tables import open_results
from certlearn.sources.sheets import refuse_sheets
from certlearn.sources.source import Source
from certlearn.tables import column_names

if TYPE_CHECKING:
    from certlearn.models.storage import StoredModel


class Tallied(Struct, frozen=True):
    source: Source
    tallies: list[Evidence]
    notes: list[str]


def tables_in(given: Any) -> list[Any]:
    """A list of paths is several tables. Anything else is one."""
    is_list = isinstance(given, list | tuple) and len(given) > 0
    if is_list and all(isinstance(table, str | os.PathLike) for table in given):
        return list(given)
    return [given]


def open_source(
    tables: Sequence[Any],
    settings: Settings,
    request: Request,
    model: "StoredModel | None" = None,
    *,
    may_stream: bool = True,
) -> Source:
    # The other sources are imported when they are used, since a model's load Numba.
    if model is None and request.terms.design is None:
        return open_results(tables, settings, request, may_stream=may_stream)
    refuse_sheets(*map(column_names, tables))
    if model is None:
        from certlearn.sources.pu import open_pu

        return open_pu(tables, settings, request)
    if request.terms.design is None:
        from certlearn.sources.models import open_model

        return open_model(model, tables[0], settings, request, may_stream=may_stream)
    from certlearn.sources.pu_models import open_pu_model

    return open_pu_model(model, tables, settings, request)


def tally_source(source: Source, stored: Certificate | None = None) -> Tallied:
    """A `stored` certificate is tallied by its own methods, which this release may not choose."""
    unpaired, prefers_smooth = frozenset[str](), source.settings.missing != "worst"
    if stored is not None:
        unpaired = frozenset(c.metric for c in stored.claims if c.method == Unpaired.method)
        readings = (one for evidence in stored.tallies for one in (evidence, *evidence.alternative))
        prefers_smooth = any(
            isinstance(one.tally, Vectors) and one.tally.has_other_limits for one in readings
        )
    request, n_candidates = source.request, len(source.batches.survey)
    request.require_few(n_candidates)
    answering = None
    if request.mode == "threshold":
        if n_candidates > 1:
            raise InputError("A threshold is for one candidate. Give one column of probabilities.")
        answering = check_requirements(request.requirements)
    wanted = Wanted(
        metrics=list(request.sides()),
        terms=source.terms or request.terms,
        answering=answering,
        best=request.mode in ("best", "best set"),
        unpaired=unpaired,
        prefers_smooth=prefers_smooth,
    )
    tallies = tally_batches(source.batches, wanted, partial(_design_of, source))
    notes = [*source.notes, *source.conclude(tallies), *_unfinished_notes(source, tallies)]
    return Tallied(source, tallies, list(dict.fromkeys(notes)))


def recount(
    certificate: Certificate, tables: Sequence[Any], model: "StoredModel | None" = None
) -> Tallied:
    """Take the path that gave the certificate again."""
    assert certificate.data is not None
    settings, request = certificate.data.settings, certificate.request
    if model is None or certificate.model is None or certificate.model.split is None:
        source = open_source(tables, settings, request, model, may_stream=settings.streamed)
        return tally_source(source, certificate)
    from certlearn.learn.rules.rules import rule_tallies
    from certlearn.sources.held_out import open_held_out

    source, held = open_held_out(model, tables, settings, request, certificate.claims[0].unit)
    if model.model.rules:
        return Tallied(source, rule_tallies(model, held), [])
    return tally_source(source, certificate)


def _design_of(source: Source, observed: Observed) -> Design:
    request, settings = source.request, source.settings
    if settings.judges:
        if source.design or observed.label_sets is not None:
            raise (source.design or MultiLabel()).conflict("--judge")
        return JudgedSample(settings.about or "future")
    if observed.label_sets is not None:
        if request.sequential or source.design or settings.strata or settings.weight:
            raise MultiLabel().conflict("--sequential, --strata, --weight or a sheet")
        return MultiLabel()
    if settings.strata or settings.weight:
        design = _stratified(settings) if settings.strata else Weighted()
        if source.design:
            raise source.design.conflict("--strata" if settings.strata else "--weight")
        if request.sequential:
            raise design.conflict("--sequential")
        return design
    if source.design:
        if request.sequential:
            raise source.design.conflict("--sequential")
        return source.design
    if request.sequential:
        kind = Sequential if observed.groups is None else SequentialGroups
        return kind(partial(streams_of, request=request))
    return plain_design(request.terms, observed)


def _stratified(settings: Settings) -> Stratified:
    column = settings.strata
    return Stratified(
        are_labels=column == settings.label,
        predictions_of=column if column in settings.predictions else None,
        are_slices=column == settings.by,
    )


def _unfinished_notes(source: Source, tallies: Sequence[Evidence]) -> list[str]:
    observed = source.batches.survey[0]
    if not source.request.sequential or tallies[0].tally.size == len(observed.draw_counts):
        return []
    return [
        f"The last of the {observed.draw} has fewer rows than another and may be unfinished. It "
        "counts once the next one starts."
    ]
