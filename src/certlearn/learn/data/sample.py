"""A labelled table, checked and put in its one seeded order."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from certlearn.certificate import Settings
from certlearn.designs import Case, Unit
from certlearn.draws.clusters import ask_if_targets_cluster
from certlearn.draws.entities import entity_columns
from certlearn.draws.feature_groups import (
    evident_items,
    items_note,
    suspected_entities,
    with_index,
)
from certlearn.draws.hidden_copies import ask_if_copies_are_hidden
from certlearn.draws.questions import Answer, QuestionError
from certlearn.draws.readings import Links, SecondReading, second_reading
from certlearn.draws.repeats import copies_note, suspected_copies, without_copies
from certlearn.draws.time_order import (
    ask_if_future_is_harder,
    order_in_time,
    serial_links,
    time_column,
    times_of,
)
from certlearn.errors import InputError
from certlearn.learn.data.column_checks import (
    is_id_to_hide,
    left_out_reasons,
    refuse_leaks,
    require_one_kind,
)
from certlearn.learn.data.column_kinds import ColumnKind, kind_of
from certlearn.learn.data.roles import Roles, resolved
from certlearn.learn.data.targets import (
    Target,
    check_learnable,
    classes_of,
    read_target,
    rows_named,
    unlabelled,
)
from certlearn.learn.data.weights import read_weights
from certlearn.models.arrays import Floats
from certlearn.tables import Column, Table, Texts
from certlearn.tables.columns import Rows
from certlearn.tables.kinds import advice_on_na
from certlearn.tables.labels import are_numbered

LEAST_UNITS = 4
_SALT = int.from_bytes(b"cert")


@dataclass(frozen=True)
class Sample:
    """`rows` are the table's rows that count, in the seeded order; `units` numbers their draws.

    A draw is a row or a group. Every decision about the model reads only a prefix of the draws.
    """

    table: Table
    roles: Roles
    target: Target
    features: tuple[str, ...]
    rows: Rows
    units: Rows
    unit: Unit
    notes: tuple[str, ...]
    # Rows that may be one draw, with a key for each of `rows`.
    links: tuple[Links, ...] = ()
    # In time order, the numbers of units at which a prefix may end without splitting a moment.
    cuts: Rows | None = None
    # For each of the table's rows.
    weights: Floats | None = None

    @property
    def n_units(self) -> int:
        return int(self.units[-1]) + 1

    @property
    def settings(self) -> Settings:
        roles = self.roles
        return Settings(
            roles.target,
            group=roles.group,
            case=roles.case,
            # A class that only the held-out rows have is one that the model gets wrong.
            unmatched="wrong",
            labelled_only=roles.labelled_only,
            by=roles.by,
            repeats=roles.repeats,
            split=roles.split,
            weight=roles.weight,
        )

    @property
    def time(self) -> str | None:
        """The user's time column, or else an evident one."""
        names = [name for name in self.table.columns if name != self.roles.target]
        return self.roles.time or time_column(self.table, names)

    def prefix(self, n_units: int) -> Rows:
        return self.rows[: self._end_of(n_units)]

    def units_within(self, n_rows: int) -> int:
        """How many units have a row among the first `n_rows`."""
        return int(self.units[:n_rows][-1]) + 1

    def past(self, n_units: int) -> Rows:
        return np.sort(self.rows[self._end_of(n_units) :])

    def second_reading(self, certifying: Rows, training: Rows) -> SecondReading | None:
        """For some of the table's rows, where others trained the model or its prior."""
        if not self.links:
            return None
        places = np.zeros(self.table.n_rows, np.intp)
        places[self.rows] = np.arange(len(self.rows))
        groups = self.units if self.unit == "groups" else None
        classes = self.target.codes[self.rows] if isinstance(self.target, Texts) else None
        return second_reading(self.links, places[certifying], places[training], groups, classes)

    def one_row_of_each_unit(self, seed: int) -> Rows:
        """Independent rows, in the seeded order, for a bound that takes no groups."""
        shuffled = np.random.default_rng(seed).permutation(len(self.rows))
        firsts = np.full(self.n_units, len(shuffled))
        np.minimum.at(firsts, self.units[shuffled], np.arange(len(shuffled)))
        return np.asarray(self.rows[shuffled[firsts]])

    def with_serial_links(self, n_units: int, predict: Callable[[Rows], NDArray[Any]]) -> Self:
        """In time order, link the rows past `n_units` if neighbours err together.

        `predict` gives the numbers, or the names of the classes, for some of the table's rows.
        """
        if self.cuts is None:
            return self
        start, name = self._end_of(n_units), self.time
        assert name is not None
        guesses, truth = predict(self.rows[start:]), self.target.take(self.rows[start:])
        if (link := serial_links(name, guesses, truth, self.units, int(self.units[start]))) is None:
            return self
        return replace(self, links=(*self.links, link), notes=(*self.notes, link.note))

    def weights_of(self, rows: Rows) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def units_of(self, rows: Rows) -> Rows:
        units = np.zeros(self.table.n_rows, np.intp)
        units[self.rows] = self.units
        return units[rows]

    def left_out(self, rows: Rows) -> dict[str, str]:
        """The features that a model should not read, with the reasons, judged on `rows` alone."""
        kept = (*self.roles.keep, *self.roles.declared)
        return left_out_reasons(self.table, self.features, kept, self.target, np.sort(rows))

    def kinds(self, table: Table, names: Iterable[str]) -> dict[str, ColumnKind]:
        """What a model takes these columns for, judged on `table`, which holds training rows."""
        categorical, text = set(self.roles.categorical), set(self.roles.text)
        return {name: kind_of(table, name, categorical, text) for name in names}

    def _end_of(self, n_units: int) -> int:
        if self.cuts is not None and 0 < n_units < self.n_units:
            n_units = self.cuts[min(int(np.searchsorted(self.cuts, n_units)), len(self.cuts) - 1)]
        return int(np.searchsorted(self.units, n_units))


def draw_sample(
    table: Table,
    roles: Roles,
    seed: int,
    *,
    frame: Any = None,
    learning: bool = True,
    encoding: bool = True,
    splitting: bool = True,
) -> Sample:
    """Check a table, ask what it cannot say about its draws, and put them in order.

    `frame` is the table's source, whose index may name groups or times. Without `learning`, the
    target and the columns may be anything. Without `encoding`, a user's estimator reads the columns
    in its own way. Without `splitting`, no row of this table certifies what another row taught.
    """
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")
    table, index = with_index(table, frame)
    roles = resolved(table, roles)
    if roles.by is not None:
        groups_of(table, roles.by, roles.case, "slice")
    target = read_target(table, roles.target, roles.task, roles.case)
    rows, notes = labelled_rows(table, roles.target, target, roles.labelled_only)
    _require_enough(len(rows), "rows")
    if learning:
        check_learnable(target.take(rows), roles.target)
    weights = read_weights(table, roles.weight, rows, roles.max_weight) if roles.weight else None
    features = _features(table, roles, index)
    # An id that was added after the copying hides it. A user's pipeline may read any other text.
    ids = left_out_reasons(table, features, (*roles.keep, *roles.declared), target, rows)
    read = [n for n in features if n not in ids or not (encoding or is_id_to_hide(table, n))]
    names = [name for name in table.columns if name not in (roles.target, roles.by, roles.weight)]

    def cells(rows: Rows) -> list[Column]:
        is_whole = len(rows) == table.n_rows
        return [table.columns[n] if is_whole else table.columns[n].take(rows) for n in read]

    def groups_in(rows: Rows) -> Rows | None:
        return groups_of(table, roles.group, roles.case)[rows] if roles.group else None

    unit: Unit = "rows"
    if roles.repeats == "copies" and read:
        kept = without_copies(cells(rows), target.take(rows), groups_in(rows))
        if len(kept) < len(rows):
            notes.append(copies_note(len(rows) - len(kept)))
            rows, unit = rows[kept], "distinct rows"
    unkept = [name for name in names if name not in roles.keep]
    if roles.group is None and (item := evident_items(table, unkept, rows)):
        roles = replace(roles, group=item)
        features, read = _features(table, roles, index), [n for n in read if n != item]
        notes.append(items_note(item))
    checked = [name for name in features if learning and name not in roles.keep]
    for name in checked if encoding else ():
        if name not in roles.declared:
            require_one_kind(table, name)
    groups, links = groups_in(rows), []
    if roles.repeats != "real" and groups is None:
        named = dict(zip(read, cells(rows), strict=True))
        ask_if_copies_are_hidden(named, target.take(rows), tuple(roles.keep), roles.repeats)
    if roles.repeats is None and read:
        links += filter(None, [suspected_copies(cells(rows), target.take(rows), groups)])
    if roles.group is None:
        links += suspected_entities(table, names, rows, tuple(roles.keep))
    refuse_leaks(table, checked, roles.target, target, rows)
    if roles.group is None and read:
        suspects = [name for name in unkept if name not in roles.declared]
        suspects += entity_columns([roles.by] if roles.by else [])
        ask_if_targets_cluster(table, suspects, rows, read, target)

    draws = np.arange(len(rows))
    if groups is not None:
        unit, draws = "groups", np.unique(groups, return_inverse=True)[1]
    _require_enough(draws.max() + 1, unit)
    # NumPy promises that RandomState's stream never changes. Without the salt, this would exactly
    # undo a user's own `frame.sample(frac=1, random_state=seed)`.
    units = np.random.RandomState([seed, _SALT]).permutation(draws.max() + 1)[draws]
    notes = [*table.notes, *notes, *(link.note for link in links)]
    sample = Sample(table, roles, target, features, rows, units, unit, tuple(notes), tuple(links))
    return _split_in_time(_in_order(replace(sample, weights=weights)), read, splitting)


def require_random_split(roles: Roles, what: str) -> None:
    if roles.split == "time":
        raise InputError(
            f"{what} learn from the rows that certify them, so they cannot be split by time. Use "
            "another --model, or CertifiedClassifier."
        )


def _features(table: Table, roles: Roles, index: Sequence[str]) -> tuple[str, ...]:
    taken = {roles.target, roles.group, roles.weight, *roles.drop, *index}
    if not (features := tuple(name for name in table.columns if name not in taken)):
        raise InputError(f"There is no column to predict {roles.target!r} from.")
    return features


def _in_order(sample: Sample) -> Sample:
    order = np.argsort(sample.units, kind="stable")
    links = tuple(link._replace(keys=link.keys[order]) for link in sample.links)
    return replace(sample, rows=sample.rows[order], units=sample.units[order], links=links)


def _split_in_time(sample: Sample, read: Sequence[str], splitting: bool) -> Sample:
    """The sample in time order if that was asked for. If nothing was said, this may ask."""
    table, split, name = sample.table, sample.roles.split, sample.time
    if split == "time":
        if not splitting:
            raise InputError("No rows of this table are held out, so leave out --split time.")
        if name is None:
            raise InputError("--split time needs the column that orders the rows: pass --time COL.")
        units, cuts = order_in_time(table, name, sample.rows, sample.units)
        note = f"The earlier rows by {name!r} trained the model, and the latest certify it."
        return _in_order(replace(sample, units=units, cuts=cuts, notes=(note, *sample.notes)))
    if split is None and splitting and name is not None:
        rows = sample.prefix(sample.n_units // 2)
        ask_if_future_is_harder(
            name,
            times_of(table, name)[rows],
            [table.columns[feature].take(rows) for feature in read],
            sample.target.take(rows),
            sample.units[: len(rows)],
        )
    return sample


def labelled_rows(
    table: Table, name: str, target: Target, labelled_only: bool
) -> tuple[Rows, list[str]]:
    gaps = unlabelled(target)
    column = table.columns[name]
    if len(gaps) and not labelled_only:
        raise InputError(
            f"The target {name!r} is missing in {rows_named(table, gaps)}. Such rows may be "
            "the hard ones. Fill them in, or pass --labelled-only (labelled_only=True) for a claim "
            f"about the kind of row that has one.{advice_on_na(column)}"
        )
    if isinstance(column, Texts) and column.taken_as_missing and not are_numbered(column):
        spelling = column.taken_as_missing[0]
        raise QuestionError(
            f"The target {name!r} holds {spelling!r}, which --labelled-only would leave out.",
            Answer("it means that there is no label", "na", spelling),
            Answer("it is a class", "na", ""),
        )
    return np.delete(np.arange(table.n_rows), gaps), unlabelled_notes(len(gaps))


def unlabelled_notes(count: int) -> list[str]:
    note = f"Unlabelled rows ({count:,}) were left out: the claims cover rows that get a label."
    return [note] if count else []


def groups_of(table: Table, name: str, case: Case | None, what: str = "group") -> Rows:
    groups = classes_of(table, name, case, f"{what}s")[1]
    if (groups < 0).any():
        places = rows_named(table, np.flatnonzero(groups < 0))
        advice = f"Give every row a {what}.{advice_on_na(table.columns[name])}"
        raise InputError(f"The {what} {name!r} is missing in {places}. {advice}")
    return groups


def _require_enough(count: int, unit: str) -> None:
    if count < LEAST_UNITS:
        raise InputError(
            f"Too few {unit} to both train and certify a model: there are {count} "
            f"(n_samples={count}), and it takes at least {LEAST_UNITS}."
        )
