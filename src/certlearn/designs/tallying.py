"""The one way from batches of rows to tallies. A table in memory is a single batch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby
from operator import add
from typing import NamedTuple, Protocol, TypeVar

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from certlearn.designs.accumulators.base import Draws, Series
from certlearn.designs.accumulators.blocks import MOST_DEALT
from certlearn.designs.accumulators.group_totals import GroupKeys, group_means, group_totals
from certlearn.designs.accumulators.profiles import ProfileSum, can_be_plotted
from certlearn.designs.design import AnyAccumulator, Design, Selection, Wanted
from certlearn.designs.grouped import Grouped
from certlearn.designs.kinds import Evidence, with_alternative
from certlearn.designs.stratified import Stratified
from certlearn.designs.uniform import Uniform
from certlearn.designs.unlabelled import PositiveUnlabelled
from certlearn.designs.weighted import Weighted
from certlearn.errors import InputError
from certlearn.metrics.metric import Metric
from certlearn.metrics.observed import Observed
from certlearn.metrics.reading import Reading, rows_by_code
from certlearn.metrics.terms import Terms
from certlearn.tables.columns import Rows
from certlearn.tables.parallel import in_parallel
from certlearn.tables.shuffling import Records, shuffled

# For a streamed table, the cells in one sketch and in all of them.
MOST_CELLS, _ALL_CELLS, _LEAST_CELLS = 2**17, 2**20, 2**8

Result = TypeVar("Result")
# By an accumulator's position and its slice.
Totals = dict[tuple[int, str | None], AnyAccumulator]


class Batch(NamedTuple):
    candidates: Sequence[Observed]
    # Given if a group's rows may lie in several batches.
    groups: GroupKeys | None = None


class Batches(Protocol):
    """The rows of a table, however they are read."""

    @property
    def survey(self) -> Sequence[Observed]:
        """For each candidate, rows that show all of its classes and slices, and its unit."""

    @property
    def is_streamed(self) -> bool: ...

    @property
    def has_gaps(self) -> bool:
        """Whether a value may be missing."""

    @property
    def alternative(self) -> "Batches | None":
        """The same table under a second reading of what one draw is."""

    def map(self, work: Callable[[Batch], Result], width: int) -> Iterator[Result]:
        """The work on each batch, in order. It works out `width` numbers for each row."""


class OneBatch(Struct, frozen=True):
    survey: Sequence[Observed]
    is_streamed = False

    @property
    def has_gaps(self) -> bool:
        return any(observed.has_gaps for observed in self.survey)

    @property
    def alternative(self) -> "OneBatch | None":
        others = [observed.alternative for observed in self.survey if observed.alternative]
        return OneBatch(others) if others else None

    def map(self, work: Callable[[Batch], Result], width: int) -> Iterator[Result]:
        yield work(Batch(self.survey))


def plain_design(terms: Terms, observed: Observed) -> Design:
    """The design that the terms and the rows themselves imply."""
    if terms.design is not None:
        return PositiveUnlabelled()
    if terms.shares is not None:
        return Stratified()
    if terms.max_weight is not None:
        return Weighted()
    return Uniform() if observed.groups is None else Grouped()


def tally(
    observed: Observed, metrics: Iterable[Metric], terms: Terms | None = None
) -> list[Evidence]:
    """The evidence that the metrics need of one candidate's rows in memory."""
    wanted = Wanted(list(metrics), terms or Terms())
    return tally_batches(OneBatch([observed]), wanted, partial(plain_design, wanted.terms))


def tally_batches(
    batches: Batches, wanted: Wanted, design_of: Callable[[Observed], Design], *, plots: bool = True
) -> list[Evidence]:
    """For each comparison and then each candidate: on all rows, and then on each slice."""
    design = design_of(batches.survey[0])
    design.check(wanted, sliced=batches.survey[0].slices is not None)
    known = [Reading(observed, wanted.terms) for observed in batches.survey]
    if batches.is_streamed or batches.survey[0].copies.sum() > MOST_DEALT:
        wanted = _without_blocks(wanted, design)
    empty = design.accumulators(known, wanted, batches.has_gaps)
    tallier = _Tallier(design, known, empty, batches.is_streamed)
    totals, profiles = tallier.accumulate(
        batches, plots=plots and _has_plots(design, known, wanted)
    )
    refined = [totals[at, None].refined() for at in range(len(empty))]
    if any(refined):
        empty = [second or first for first, second in zip(empty, refined, strict=True)]
        totals, _ = replace(tallier, empty=empty).accumulate(batches, plots=False)
    found = [_with_positive(one, known[0], wanted) for one in tallier.evidence(totals)]
    found[0] = msgspec.structs.replace(found[0], profiles=tuple(one.finish() for one in profiles))
    if (second := batches.alternative) is None:
        return found
    return with_alternative(found, tally_batches(second, wanted, design_of, plots=False))


def _with_positive(evidence: Evidence, known: Reading, wanted: Wanted) -> Evidence:
    """Tallies of differences, and of one class's probability among many, hold no class's name."""
    for metric in filter(evidence.serves, wanted.metrics):
        if metric.quantity == "probability" and metric.combination == "mean":
            given = known.observed.probabilities
            # A streamed table's survey has no probabilities. Several columns list their classes.
            is_one_column = not known.terms.classes if given is None else given.ndim == 1
            is_unnamed = is_one_column and len(known.classes.names) > 2
        else:
            has_class = metric.over == "positive" or metric.combination in ("ranks", "curve")
            is_unnamed = metric.is_difference and has_class
        if is_unnamed and known.observed.label_sets is None:
            return msgspec.structs.replace(evidence, positive=known.positive_name(metric.own_name))
    return evidence


def _without_blocks(wanted: Wanted, design: Design) -> Wanted:
    """Dealing single rows into blocks takes them all in memory."""
    if "ranks" in design.holds_rows_for:
        return wanted
    ranked = {metric.name for metric in wanted.metrics if metric.combination == "ranks"}
    return replace(wanted, unpaired=wanted.unpaired | ranked)


def _has_plots(design: Design, known: Sequence[Reading], wanted: Wanted) -> bool:
    """The plots weigh all rows alike, which would mislead in a design that does not."""
    is_scored = any(metric.quantity == "probability" for metric in wanted.metrics)
    is_scored |= all(reading.observed.probabilities is not None for reading in known)
    is_plain = isinstance(design, Uniform | Grouped) and not wanted.answering
    return is_scored and is_plain and can_be_plotted(known)


class _BatchTotals(NamedTuple):
    totals: Totals
    profiles: Sequence[ProfileSum]
    # For groups that are spread over batches: their totals here, and the series without rows.
    records: Records | None = None
    layout: Sequence[Series] = ()


class _Tallier(Struct, frozen=True):
    design: Design
    known: Sequence[Reading]
    empty: Sequence[AnyAccumulator]
    is_streamed: bool

    def accumulate(self, batches: Batches, *, plots: bool) -> tuple[Totals, list[ProfileSum]]:
        totals: Totals = {}
        profiles: list[ProfileSum] = []
        layout: list[Series] = []
        is_grouped = self.known[0].observed.groups is not None
        width = sum(one.n_columns for one in self.empty) * (4 if is_grouped else 2)

        def group_records() -> Iterator[Records]:
            for found in batches.map(partial(self._of_batch, plots=plots), width):
                _merge_into(totals, found.totals)
                profiles[:] = map(add, profiles, found.profiles) if profiles else found.profiles
                if found.records is not None:
                    layout[:] = found.layout
                    yield found.records

        records = group_records()
        if (first := next(records, None)) is not None:
            buckets = shuffled(chain([first], records))
            for more in in_parallel(partial(self._of_groups, layout), buckets):
                _merge_into(totals, more)
        return totals, profiles

    def evidence(self, totals: Totals) -> list[Evidence]:
        found = []
        for _, section in groupby(range(len(self.empty)), self._section):
            places = list(section)
            candidates = self.empty[places[0]].candidates
            known = self.known[candidates[0]]
            name, unit = known.observed.candidate, known.observed.draw
            if self.empty[places[0]].compares:
                name = ""
            for where in (None, *known.sliced[0]):
                finished = [totals[at, where] for at in places]
                found += self.design.arranged(
                    [Evidence(name, one.quantity, unit, one.finish(), where) for one in finished]
                )
        return found

    def _section(self, at: int) -> tuple[bool, int]:
        """A comparison stands alone, and a candidate's own tallies go together."""
        one = self.empty[at]
        return one.compares, at if one.compares else one.candidates[0]

    def _of_batch(self, batch: Batch, *, plots: bool) -> _BatchTotals:
        readings = self.known
        if self.is_streamed:
            pairs = zip(batch.candidates, self.known, strict=True)
            readings = [Reading(rows, known.terms, known) for rows, known in pairs]
        selections = [
            {where: Selection(reading, rows) for where, rows in reading.slices()}
            for reading in readings
        ]
        totals: Totals = {}
        spread: list[Series] = []
        for at, one in enumerate(self.empty):
            series = [one.series(readings[candidate]) for candidate in one.candidates]
            if batch.groups is not None and not one.reads_rows:
                spread += series
                continue
            sliced = [selections[candidate] for candidate in one.candidates]
            _require_same_draws(sliced)
            for where in sliced[0]:
                draws = [
                    self._draws(one, own, chosen[where])
                    for own, chosen in zip(series, sliced, strict=True)
                ]
                totals[at, where] = self._empty_for(one, where).update(draws)
        profiles = list(map(ProfileSum.of, readings, self.known)) if plots else []
        if batch.groups is None:
            return _BatchTotals(totals, profiles)
        slices = None if batch.candidates[0].slices is None else readings[0].sliced[1]
        layout = [own._replace(columns=[c[:0].copy() for c in own.columns]) for own in spread]
        return _BatchTotals(totals, profiles, group_totals(spread, batch.groups, slices), layout)

    def _draws(self, accumulator: AnyAccumulator, series: Series, selection: Selection) -> Draws:
        if not accumulator.reads_rows:
            return self.design.draws(series, selection)
        draws = selection.row_draws(series)
        is_grouped = selection.reading.observed.groups is not None
        return draws._replace(rows=selection.observed) if is_grouped else draws

    def _of_groups(self, layout: Sequence[Series], records: Records) -> Totals:
        """For records that hold all of their groups' rows."""
        names, totals = self.known[0].sliced[0], Totals()
        for means, slices in group_means(records, layout):
            chosen: dict[str | None, Rows | slice] = {None: slice(None)}
            if slices is not None:
                chosen = dict(zip(names, rows_by_code(slices, len(names)), strict=True))
            remaining = iter(means)
            for at, one in enumerate(self.empty):
                if one.reads_rows:
                    continue
                series = [next(remaining) for _ in one.candidates]
                for where, rows in chosen.items():
                    draws = [Draws([c[rows] for c in own.columns], own.span) for own in series]
                    totals[at, where] = self._empty_for(one, where).update(draws)
        return totals

    def _empty_for(self, accumulator: AnyAccumulator, where: str | None) -> AnyAccumulator:
        room = None
        if self.is_streamed:
            sketches = max(sum(one.n_sketches for one in self.empty), 1)
            sketches *= 1 if where is None else len(self.known[0].sliced[0])
            room = min(max(_ALL_CELLS // sketches, _LEAST_CELLS), MOST_CELLS)
        return replace(accumulator, slice=where, room=room)


def _merge_into(totals: Totals, later: Totals) -> None:
    for key, accumulator in later.items():
        totals[key] = totals[key].merge(accumulator) if key in totals else accumulator


def _require_same_draws(candidates: Sequence[dict[str | None, Selection]]) -> None:
    first = candidates[0]
    for other in candidates[1:]:
        if other.keys() != first.keys() or not all(_same_draws(first[s], other[s]) for s in first):
            raise InputError("The candidates disagree on which items belong to a slice.")


def _same_draws(first: Selection, second: Selection) -> bool:
    ours, theirs = first.reading.observed, second.reading.observed
    if ours.groups is None or theirs.groups is None:
        if isinstance(first.rows, slice) or isinstance(second.rows, slice):
            return True
        return np.array_equal(first.rows, second.rows)
    return np.array_equal(np.unique(ours.groups[first.rows]), np.unique(theirs.groups[second.rows]))
