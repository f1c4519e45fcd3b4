"""The rules for a stored model's new rows, on every row of a table that is read in parts."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certlearn.draws.clusters import ask_if_losses_cluster, may_name_sets
from certlearn.draws.entities import entity_columns, id_columns, is_entity
from certlearn.draws.feature_groups import are_even_items, given_group, items_note, judge_entity
from certlearn.draws.hashes import Hashes
from certlearn.draws.overlap import Overlap, TrainingRows
from certlearn.draws.repeats import HashedRows, RepeatCounts, Repeats, judge_repeats
from certlearn.draws.surveys import Survey
from certlearn.draws.time_order import (
    losses_of_guesses,
    may_be_time,
    serial_links,
    time_column,
    times_of,
)
from certlearn.tables import Column, Table
from certlearn.tables.columns import Rows
from certlearn.tables.parallel import in_parallel
from certlearn.tables.parquet import Part
from certlearn.tables.shuffling import Records, shuffled

_RECORD = [("key", np.uint64), ("label", np.uint64), ("class", np.uint32)]


class GroupChoice(NamedTuple):
    # A column, "" if the rows are said to be independent, or None.
    group: str | None
    notes: list[str]
    # Whether a few rows share an entity, which takes a second reading.
    is_in_doubt: bool = False


def group_in_parts(
    survey: Survey, group: str | None, item: str | None, fitted: str | None
) -> GroupChoice:
    """What the user says, or else what the fit was told, or else what the columns show."""
    if (group := given_group(survey, group, item, fitted)) is not None:
        return GroupChoice(group, [])
    for name in id_columns(survey.names):
        if are_even_items(survey.repetition(name)):
            return GroupChoice(name, [items_note(name)])
    suspects = [
        judge_entity(name, survey.repetition(name))
        for name in entity_columns(survey.names)
        if is_entity(name, survey.values(name), survey.repetition(name).distinct)
    ]
    return GroupChoice(None, [], any(suspects))


def telling_columns(survey: Survey, features: Collection[str]) -> list[str]:
    """Those that may hold times or, if they are no features, entities under another name."""
    return [
        name
        for name, cells in survey.first_cells(survey.names).items()
        if may_be_time(name, cells) or (name not in features and may_name_sets(name, cells))
    ]


def err_together(first: Table, rows: Rows, guesses: NDArray[Any], truth: Column) -> bool:
    """Whether neighbours in time do, among these `rows` of the table's first ones. It may ask."""
    if not len(rows):
        return False
    first, places = first.take(rows), np.arange(len(rows))
    losses = losses_of_guesses(guesses, truth)
    ask_if_losses_cluster(first, list(first.columns), places, losses.__getitem__)
    if (name := time_column(first, first.columns)) is None:
        return False
    ranks = np.argsort(np.argsort(times_of(first, name), kind="stable"))
    return serial_links(name, guesses, truth, ranks) is not None


class LabelledPart(NamedTuple):
    """How many of a part's rows have a label, and those of them that lie in no training group."""

    labelled: int
    features: Sequence[Column]
    target: Column
    groups: Hashes | None


ReadLabelled = Callable[[Part], LabelledPart]


@dataclass(frozen=True)
class NewRowCounts:
    whole: Part
    read: ReadLabelled
    training: TrainingRows
    labelled: int
    overlap: Overlap
    repeats: RepeatCounts

    def are_in_doubt(self, answer: Repeats | None, fitted: Repeats | None) -> bool:
        """Whether some rows have to be left out, under one reading or for good. It may ask."""
        repeats = answer or fitted
        if repeats == "copies":
            return self.overlap.matched > 0 or any(times > 1 for _, times in self.repeats.rows)
        if self.training.judge(self.overlap, self.whole.path.name, answer):
            return True
        if repeats == "real" or not self.repeats.repeated:
            return False
        by_chance = in_parallel(partial(_shuffled_records, self.read), _parts_of(self.whole))
        return judge_repeats(self.repeats, _repeat_counts(by_chance)) is not None


def count_new_rows(whole: Part, read: ReadLabelled, training: TrainingRows) -> NewRowCounts:
    labelled, overlap = 0, Overlap()

    def records() -> Iterator[Records]:
        nonlocal labelled, overlap
        for count, found, run in in_parallel(partial(_of_part, read, training), _parts_of(whole)):
            labelled, overlap = labelled + count, overlap + found
            yield run

    repeats = _repeat_counts(records())
    return NewRowCounts(whole, read, training, labelled, overlap, repeats)


def _parts_of(whole: Part) -> list[Part]:
    return whole.parts(2 * len(whole.types) + 8)


def _of_part(
    read: ReadLabelled, training: TrainingRows, part: Part
) -> tuple[int, Overlap, Records]:
    rows = read(part)
    hashed = HashedRows.of(rows.features, rows.target)
    _, overlap = training.overlap(rows.features, len(hashed.features))
    return rows.labelled, overlap, _records(hashed, rows.groups)


def _shuffled_records(read: ReadLabelled, part: Part) -> Records:
    rows = read(part)
    hashed = HashedRows.of(rows.features, rows.target)
    # Each part is shuffled in its own way, whichever parts there are.
    seed = int(hashed.features[:64].sum() >> np.uint64(32)) ^ part.pieces[0].start % 2**32
    return _records(hashed.shuffled(rows.features, seed), rows.groups)


def _records(hashed: HashedRows, groups: Hashes | None) -> Records:
    fields = _RECORD if groups is None else [*_RECORD, ("group", np.uint64)]
    records, order = np.empty(len(hashed.features), fields), hashed.features.argsort()
    records["key"], records["label"] = hashed.features[order], hashed.labels[order]
    records["class"] = hashed.classes[order]
    if groups is not None:
        records["group"] = groups[order]
    return records


def _repeat_counts(runs: Iterator[Records]) -> RepeatCounts:
    return sum(in_parallel(_bucket_counts, shuffled(runs)), RepeatCounts())


def _bucket_counts(bucket: Records) -> RepeatCounts:
    if "group" in (bucket.dtype.names or ()):
        # Repeats within a group are one draw already.
        within = bucket["key"] + bucket["label"] + bucket["group"]
        bucket = bucket[np.unique(within, return_index=True)[1]]
    return RepeatCounts.of(bucket["key"], bucket["label"], bucket["class"].astype(np.intp))
