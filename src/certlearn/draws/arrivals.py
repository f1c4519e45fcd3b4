"""Which rows of a table are new to a monitor, which remembers little of those it has counted."""

import math
import os
from typing import NamedTuple, Self

import msgspec
import numpy as np

from certlearn.draws.hashes import Floats, Hashes, numbered_hashes, unordered_digest
from certlearn.draws.questions import Answer, QuestionError
from certlearn.draws.repeats import Repeats
from certlearn.errors import InputError

_RECENT, _SAMPLED, MOST_TABLES = 512, 256, 10_000
# Rows that carry so many bits of information do not match earlier ones by chance, or may.
_CERTAIN_BITS, _DOUBTFUL_BITS = 40, 12
_MOST_CUT = 0.05


class KeySample(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Of many hashes, the latest and the smallest. A run of them, or a large share, meets these."""

    recent: tuple[int, ...] = ()
    smallest: tuple[int, ...] = ()

    def plus(self, keys: Hashes) -> Self:
        least = np.partition(keys, _SAMPLED)[:_SAMPLED] if len(keys) > _SAMPLED else keys
        smallest = sorted({*self.smallest, *least.tolist()})[:_SAMPLED]
        return type(self)((*self.recent, *keys[-_RECENT:].tolist())[-_RECENT:], tuple(smallest))

    def count_among(self, keys: Hashes) -> int:
        return int(np.isin(keys, np.array([*self.recent, *self.smallest], np.uint64)).sum())


class Prefix(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The first rows of a table, by their number and a digest that depends on their order."""

    rows: int = 0
    digest: int = 0

    def plus(self, keys: Hashes) -> Self:
        digest = self.digest + int(numbered_hashes(keys, self.rows).sum())
        return type(self)(self.rows + len(keys), digest % 2**64)

    def starts(self, keys: Hashes) -> bool:
        return 0 < self.rows <= len(keys) and Prefix().plus(keys[: self.rows]) == self


class Arrival(NamedTuple):
    """A table's rows, in the order in which they count."""

    path: str | None
    keys: Hashes
    # Given if the table has ids, a time, or a column of groups.
    ids: Hashes | None = None
    times: Floats | None = None
    groups: Hashes | None = None

    @property
    def is_anonymous(self) -> bool:
        return self.ids is None and self.times is None

    @property
    def called(self) -> str:
        return os.path.basename(self.path) if self.path else "The table"


class SeenRowsRecord(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    everything: Prefix = Prefix()
    tables: dict[str, Prefix] = {}
    recent: tuple[int, ...] = ()
    ids: KeySample = KeySample()
    groups: KeySample = KeySample()
    latest_time: float | None = None
    # The table whose last rows await their labels, and how many those are.
    waiting: tuple[str, int] | None = None
    # The id of the last of those.
    awaited: int | None = None
    # Whether some file has been replaced by other rows. Its name then says nothing of its rows.
    replaces_files: bool = False
    # How often the group that was counted last has gone on afterwards.
    cut_groups: int = 0
    # Of rows with no id or time, digests that ignore their order: for each table, and for all.
    unordered: dict[str, int] = {}
    all_unordered: int = 0

    def known_rows(self, arrival: Arrival, repeats: Repeats | None) -> int:
        """How many of the first rows were counted before. It stops unless the rest are new."""
        known = self._overlap(arrival, repeats)
        called, own = arrival.called, arrival.path and self.tables.get(arrival.path)
        if own and known > own.rows:
            raise InputError(
                f"{called} has gained rows among the {own.rows:,} that were counted. {_WHY_ORDER}"
            )
        if known < len(arrival.keys) and repeats != "real" and self._is_reordered(arrival):
            if repeats is None:
                raise QuestionError(
                    f"{called} holds just the rows that were counted before, in another order.",
                    Answer("they are those rows again", "repeats", "copies"),
                    Answer("they are new rows", "repeats", "real"),
                )
            return len(arrival.keys)
        if known < len(arrival.keys):
            self._refuse_old_rows(arrival, known, called)
        is_later = arrival.times is not None and arrival.times[0] != self.latest_time
        is_unmarked = arrival.ids is None and not is_later
        if own and own.rows and not known and is_unmarked and repeats != "real":
            raise QuestionError(
                f"{called} does not start with the {own.rows:,} rows that were counted of it. If "
                "those were changed, put them back: each row counts once, as it first was.",
                Answer("the table is replaced by new rows each time", "repeats", "real"),
            )
        return known

    def check_waiting(self, arrival: Arrival, known: int) -> None:
        """Rows that await their labels must count before any later ones do."""
        if self.waiting is None or known == len(arrival.keys):
            return
        name, count = self.waiting
        if self.awaited is not None and arrival.ids is not None:
            is_same = bool((arrival.ids == np.uint64(self.awaited)).any())
        else:
            is_same = name == (arrival.path or "")
        if not (known or (is_same and not self.tables[name].rows)):
            raise InputError(
                f"{name or 'An earlier table'} still has {count:,} rows that wait for a label, and "
                "quick labels may not be typical. Give that table again first. If those rows never "
                "get a label, remove them, or begin a new watch with --restart --labelled-only."
            )

    def plus(self, arrival: Arrival, known: int, done: int) -> Self:
        """After the rows from `known` up to `done` were counted."""
        new, name, left = slice(known, done), arrival.path or "", len(arrival.keys) - done
        tables = {key: prefix for key, prefix in self.tables.items() if key != name}
        tables[name] = Prefix().plus(arrival.keys[:done])
        latest = self.latest_time
        if arrival.times is not None and done > known:
            latest = float(arrival.times[done - 1])
        unordered = {key: digest for key, digest in self.unordered.items() if key in tables}
        added = 0
        if arrival.is_anonymous:
            added = unordered_digest(arrival.keys[new])
            unordered[name] = (unordered_digest(arrival.keys[:known]) + added) % 2**64
        return type(self)(
            everything=self.everything.plus(arrival.keys[new]),
            tables=dict(list(tables.items())[-MOST_TABLES:]),
            recent=(*self.recent, *arrival.keys[new][-_RECENT:].tolist())[-_RECENT:],
            ids=self.ids if arrival.ids is None else self.ids.plus(arrival.ids[new]),
            groups=self.groups
            if arrival.groups is None
            else self.groups.plus(_in_order(arrival.groups[new])),
            latest_time=latest,
            waiting=(name, left) if left else None,
            awaited=int(arrival.ids[-1]) if left and arrival.ids is not None else None,
            replaces_files=self.replaces_files
            or bool(name and not known and self.tables.get(name, Prefix()).rows),
            cut_groups=self.cut_groups,
            unordered=dict(list(unordered.items())[-MOST_TABLES:]),
            all_unordered=(self.all_unordered + added) % 2**64,
        )

    def without_waiting(self) -> Self:
        return msgspec.structs.replace(self, waiting=None, awaited=None)

    def with_cut_group(self, draws: int) -> Self:
        """A group that has gone on counts by its first rows, and that must stay the exception."""
        if self.cut_groups > draws * _MOST_CUT:
            raise InputError(
                "Groups keep gaining rows after they were counted, and their first rows may not be "
                "typical. Give a group only once it has ended, such as a day on the day after."
            )
        return msgspec.structs.replace(self, cut_groups=self.cut_groups + 1)

    def equal_rows(self, keys: Hashes) -> int:
        """How many of the first rows equal an earlier table, or the rows that were counted last."""
        return max(self._longest_prefix(keys), self._end_of_recent(keys))

    def _overlap(self, arrival: Arrival, repeats: Repeats | None) -> int:
        keys, own = arrival.keys, self.tables.get(arrival.path or "")
        is_dated = arrival.times is not None
        if own and arrival.path and (is_dated or not self.replaces_files) and own.starts(keys):
            return own.rows
        whole = self._longest_prefix(keys)
        if not (known := max(whole, self._end_of_recent(keys))):
            return 0
        matched = keys[:known] if known == whole else keys[:known][-_RECENT:]
        if arrival.ids is not None or (bits := _information(matched)) >= _CERTAIN_BITS:
            return known
        if repeats is None and bits >= _DOUBTFUL_BITS:
            raise QuestionError(
                f"{arrival.called}: the first {known:,} rows equal rows that were counted before, "
                "which may be chance.",
                Answer("they are those rows again", "repeats", "copies"),
                Answer("they are new rows", "repeats", "real"),
            )
        is_timed = arrival.times is not None and arrival.times[0] < arrival.times[known - 1]
        return known if repeats == "copies" or is_timed else 0

    def _is_reordered(self, arrival: Arrival) -> bool:
        """Whether these are the rows of an earlier table, or of all, and not so by chance."""
        if not (arrival.is_anonymous and self.unordered):
            return False
        digests = (self.all_unordered, *self.unordered.values())
        is_equal = unordered_digest(arrival.keys) in digests
        return is_equal and _information_in_counts(arrival.keys) >= _CERTAIN_BITS

    def _longest_prefix(self, keys: Hashes) -> int:
        prefixes = [p for p in {self.everything, *self.tables.values()} if 0 < p.rows <= len(keys)]
        longest = max((prefix.rows for prefix in prefixes), default=0)
        digests = numbered_hashes(keys[:longest], 0).cumsum()
        return max((p.rows for p in prefixes if digests[p.rows - 1] == p.digest), default=0)

    def _end_of_recent(self, keys: Hashes) -> int:
        """Where the rows counted last end in this table, which may start among them; else 0."""
        recent = np.array(self.recent, np.uint64)
        if len(recent) and (at := keys.tobytes().find(recent.tobytes())) >= 0:
            return at // keys.itemsize + len(recent)
        lengths = range(min(len(recent), len(keys)), 0, -1)
        return next((n for n in lengths if np.array_equal(keys[:n], recent[-n:])), 0)

    def _refuse_old_rows(self, arrival: Arrival, known: int, called: str) -> None:
        times = np.empty(0) if arrival.times is None else arrival.times[known:]
        if self.latest_time is not None and (late := np.count_nonzero(times < self.latest_time)):
            raise InputError(
                f"{called} has {late:,} rows from before the last one that was counted, and they "
                f"are not just the counted rows again. {_WHY_ORDER}"
            )
        if arrival.ids is None:
            return
        ids = arrival.ids[known:]
        if arrival.groups is not None and self.groups.recent:
            # The item that was counted last may have gone on.
            ids = ids[arrival.groups[known:] != np.uint64(self.groups.recent[-1])]
        if self.ids.count_among(ids) or np.isin(arrival.ids[:known], ids).any():
            raise QuestionError(
                f"{called} has ids that were counted before, but their rows have changed or moved. "
                "Each row counts once, as it first was: give only the new rows.",
                Answer("the ids only number each table's own rows", "item", "none"),
            )


_WHY_ORDER = (
    "Labels that come late may be the bad ones, so counting rows out of order could raise a false "
    "alarm. Keep each row in its place from the start, with a blank label until that is known."
)


def _in_order(keys: Hashes) -> Hashes:
    return keys[np.sort(np.unique(keys, return_index=True)[1])]


def _information(keys: Hashes) -> float:
    """In bits, if the rows were drawn independently from those that occur among them."""
    counts = np.unique(keys[-10_000:], return_counts=True)[1]
    return float(counts @ np.log(counts.sum() / counts)) / math.log(2)


def _information_in_counts(keys: Hashes) -> float:
    """In bits. It is the surprise of these counts under the distribution that fits them best.

    Rows of a few kinds, such as a label and a prediction, give equal counts now and then.
    """
    sizes, kinds = np.unique(np.unique(keys, return_counts=True)[1], return_counts=True)

    def stirling(n: int) -> float:
        return math.lgamma(n + 1) - n * math.log(n)

    own = sum(many * stirling(n) for n, many in zip(sizes.tolist(), kinds.tolist(), strict=True))
    return float(own - stirling(len(keys))) / math.log(2)
