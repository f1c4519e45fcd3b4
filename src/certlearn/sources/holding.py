"""Whether a large table can be streamed. It is settled before any row is tallied."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from certlearn.certificate import Request, Settings
from certlearn.designs.design import feature_of
from certlearn.designs.grouped import Grouped
from certlearn.errors import InputError
from certlearn.tables import Counted, Table, Texts, count_rows
from certlearn.tables.counting import TooManyRowsError

# The rows of a table in parts, for a job that has to hold them all.
MOST_HELD = 20_000_000
# A large table with more distinct rows is streamed.
FEW_DISTINCT = 150_000
MOST_COMBINATIONS, MOST_GROUP_RATES = 1_000_000, 100


class Obstacle(NamedTuple):
    """What keeps a table from being streamed, as in "for --sequential", and the way on."""

    cause: str
    way_on: str

    def check(self, n_rows: int, settings: Settings) -> None:
        """Refuse, unless the rows can be held after all."""
        if settings.streamed:  # As a certificate that is being verified says.
            raise InputError(f"No table is streamed {self.cause}.")
        if n_rows > MOST_HELD:
            raise InputError(
                f"The table has {n_rows:,} rows, and the limit is {MOST_HELD:,} {self.cause}, "
                f"which needs them all in memory. {self.way_on}."
            )


def prefers_single_rows(request: Request) -> bool:
    """Whether a metric's bound on groups of about one row is missing, or wider than on rows."""
    as_tight = Grouped.supports - {"ranks", "quantile"}
    return any(feature_of(metric) not in as_tight for metric in request.sides())


def obstacle_in_options(settings: Settings, request: Request, joined: bool) -> Obstacle | None:
    if settings.judges:
        return Obstacle("for --judge", "Give a random part of the rows")
    if settings.about is not None:
        return Obstacle("for a sheet from `sample`", "Draw a smaller one")
    if settings.multilabel:
        return Obstacle("for multi-label rows", "Give a random part of them")
    if request.sequential:
        return Obstacle("for --sequential", "Give its first rows, or leave out --sequential")
    if settings.strata or settings.weight:
        return Obstacle("for --strata or --weight", "Give a random part of the rows")
    if joined or settings.candidate:
        way_on = "Give one table with a column for each candidate"
        return Obstacle("for a join of candidates", way_on)
    if settings.group and settings.item:
        way_on = "Pass --item none to weigh all rows alike"
        return Obstacle("for repeated items within groups", way_on)
    if (settings.group or settings.item) and request.mode in Grouped.holds_rows_for:
        way_on = "Keep one row, chosen at random, from each"
        return Obstacle(f"for a {request.mode} on groups or items", way_on)
    if settings.group or settings.item:
        for metric in request.sides():
            if metric.attempts or feature_of(metric) in Grouped.holds_rows_for:
                return Obstacle(f"for {metric.own_name} on groups or items", "Give fewer of them")
    if settings.item and prefers_single_rows(request):
        return Obstacle("for a metric of scores on repeated items", "Keep one row for each item")
    return None


class ClassCensus(Struct, frozen=True):
    """The distinct labels, predictions and slices of a large table, with their counts."""

    table: object
    n_rows: int
    _found: dict[tuple[str, ...], list[Counted] | None] = field(default_factory=dict)

    def of(self, texts: Sequence[str], predictions: Sequence[str] = ()) -> list[Counted]:
        """These columns together if their rows are few, and else once for each candidate."""
        found = self._counted(texts, predictions)
        assert found is not None
        return found

    def obstacle(
        self, texts: Sequence[str], settings: Settings, request: Request
    ) -> Obstacle | None:
        if (found := self._counted(texts, settings.predictions)) is None:
            return Obstacle(
                f"for over {MOST_COMBINATIONS:,} combinations of label, prediction and slice",
                "For free text, give a column of right (1) and wrong (0) with --score",
            )
        labels = found[0].table.columns.get(settings.label)
        if not (settings.group or settings.item) or not isinstance(labels, Texts):
            return None
        families = {metric.family for metric in request.sides() if metric.is_over_classes}
        rates = len(families) * len(labels.levels) * max(len(settings.predictions), 1)
        if rates > MOST_GROUP_RATES:
            return Obstacle(
                f"for over {MOST_GROUP_RATES} classes' rates in each group",
                "Choose the error, or name one class with --positive",
            )
        return None

    def _counted(self, texts: Sequence[str], predictions: Sequence[str]) -> list[Counted] | None:
        if (key := tuple(texts)) not in self._found:
            self._found[key] = self._count(texts, predictions)
        return self._found[key]

    def _count(self, texts: Sequence[str], predictions: Sequence[str]) -> list[Counted] | None:
        if not texts:
            return [Counted(Table(None, {}, 1), np.array([self.n_rows]), None)]
        shared = [name for name in texts if name not in predictions]
        apart = [[*shared, name] for name in predictions if name in texts]
        for groups, most in ([texts], FEW_DISTINCT), (apart or [shared], MOST_COMBINATIONS):
            try:
                return [count_rows(self.table, names, most=most) for names in groups]
            except TooManyRowsError:
                continue
        return None
