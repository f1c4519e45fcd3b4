"""Equal rows: real repeats, which are many draws, or copies, which are one?

Every row counts unless the user says `copies`. What is guessed here only leads to a question, or to
the worse of two bounds. The guess compares the table's repeats with those of the same table after
each column was shuffled within each class, which keeps the repeats that few values must produce.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from msgspec import Struct, field

from certlearn.draws.column_blocks import column_blocks
from certlearn.draws.hashes import Hashes, Mask, cell_hashes, distinct_values, row_hashes
from certlearn.draws.questions import repeats_question
from certlearn.draws.readings import Links, first_of_each
from certlearn.tables import Column, Texts
from certlearn.tables.columns import Rows

Repeats = Literal["real", "copies"]

# Among this many distinct rows, counts that all share a factor do not arise by chance.
_ROWS_FOR_A_FACTOR = 12
# Fewer repeats than this times √n move an error by about a tenth of its standard error at most.
_NEGLIGIBLE = 0.1
# Up to this share of repeats, the two readings give much the same bound.
SLIGHT_SHARE = 0.13
# A class looks oversampled if its rows repeat this many times as often as the others'.
_OVERSAMPLED = 1.35
# Where the classes are equally large, this many times is enough, whatever chance would give.
_TOPPED_UP = 2
# So many times fewer distinct rows than chance gives are suspect even where most rows must repeat.
_FAR_FEWER = 2.5
# A default record, such as all zeros, fills this much of its class, and has few peers.
_DEFAULT_SHARE, _DEFAULT_ROWS, _DEFAULT_PEERS = 0.01, 10, 0.05
# Repeats are real if their labels differ at least this share as often as those of unrelated rows:
# the first if they also differ more than in the shuffled table, the second in any case.
_SOME_MIXED, _MOSTLY_MIXED = 0.2, 0.5
_EQUAL_SIZES = 1.01
_VALUES_TO_TELL, _LONGEST_NAME = 30, 25


class RepeatCounts(Struct, frozen=True):
    """How often a table's rows occur. `+` joins the counts of disjoint sets of feature hashes."""

    # For (class, k), the number of distinct rows that occur k times. A quantity is all class 0.
    rows: Counter[tuple[int, int]] = field(default_factory=Counter)
    # The distinct feature vectors that occur more than once, and those with several labels.
    repeated: int = 0
    mixed: int = 0

    @classmethod
    def of(cls, features: Hashes, labels: Hashes, classes: Rows) -> Self:
        """The arguments are those of `HashedRows`."""
        is_repeated = _is_repeated(features)
        singles = np.bincount(classes[~is_repeated])
        rows = Counter({(c, 1): n for c, n in enumerate(singles.tolist()) if n})
        features, labels, classes = features[is_repeated], labels[is_repeated], classes[is_repeated]
        _, firsts, counts = np.unique(features + labels, return_index=True, return_counts=True)
        rows.update(zip(classes[firsts].tolist(), counts.tolist(), strict=True))
        n_labels = np.unique(features[firsts], return_counts=True)[1]
        return cls(rows, len(n_labels), int(np.count_nonzero(n_labels > 1)))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.rows + other.rows, self.repeated + other.repeated, self.mixed + other.mixed
        )

    def by_class(self) -> dict[int, dict[int, int]]:
        classes: dict[int, dict[int, int]] = {}
        for (label, times), count in self.rows.items():
            classes.setdefault(label, {})[times] = count
        return classes


class HashedRows(Struct, frozen=True):
    """All that the rule reads of each row. Batches of a large table are hashed one at a time."""

    features: Hashes
    labels: Hashes
    # From 0; missing labels are a class of their own.
    classes: Rows

    @classmethod
    def of(cls, features: Sequence[Column], target: Column) -> Self:
        (labels,) = cell_hashes([target], first_column=len(features))
        classes = np.zeros(len(labels), np.intp)
        if isinstance(target, Texts):
            classes += target.codes + 1
        return cls(row_hashes(features, len(labels)), labels, classes)

    @property
    def whole(self) -> Hashes:
        """Equal just where the features and the label are."""
        return self.features + self.labels

    def counts(self) -> RepeatCounts:
        return RepeatCounts.of(self.features, self.labels, self.classes)

    def shuffled(self, features: Sequence[Column], seed: int = 0) -> Self:
        """The same rows, had each variable been drawn on its own within each class."""
        # NumPy promises that RandomState's stream never changes, and `verify` relies on it.
        random = np.random.RandomState(seed)
        n_rows = len(self.classes)
        if len(features) == 1 and _is_fine_grained(features[0]):
            # One column has no other to be shuffled against.
            return type(self)(np.arange(n_rows, dtype=np.uint64), self.labels, self.classes)
        by_class = np.argsort(self.classes, kind="stable")
        members = np.split(by_class, np.flatnonzero(np.diff(self.classes[by_class])) + 1)
        hashes = np.zeros(n_rows, np.uint64)
        for block in column_blocks(features, n_rows):
            cells = np.zeros(n_rows, np.uint64)
            for place in block:
                cells += next(cell_hashes([features[place]], first_column=place))
            for rows in members:
                hashes[rows] += random.permutation(cells[rows])
        return type(self)(hashes, self.labels, self.classes)


class Suspicion(NamedTuple):
    """A few rows may be copies, so the claims take the worse of the two readings."""

    n_repeats: int
    # For each class, rows that occur at least this often are default records, and not suspected.
    default_from: dict[int, int]

    @property
    def note(self) -> str:
        return (
            f"Some rows ({self.n_repeats:,}) equal an earlier one. Each bound holds whether they "
            "are real repeats or copies; --repeats real or --repeats copies settles it."
        )


def judge_repeats(found: RepeatCounts, by_chance: RepeatCounts) -> Suspicion | None:
    """Raise the question, suspect a few copies, or find nothing that chance does not explain."""
    classes, shuffled = found.by_class(), by_chance.by_class()
    if evidence := multiplication_in(found):
        raise repeats_question(evidence)
    default_from = {label: _default_from(counts) for label, counts in classes.items()}
    own = {c: _Size.of(classes[c], default_from[c]) for c in classes}
    chance = {c: _Size.of(shuffled.get(c, {}), _default_from(shuffled.get(c, {}))) for c in classes}
    total, total_by_chance = sum(own.values(), _Size()), sum(chance.values(), _Size())
    n_rows = sum(times * count for (_, times), count in found.rows.items())
    if total.repeats < max(_NEGLIGIBLE * math.sqrt(n_rows), 1):
        return None
    sizes = [size.rows for size in own.values()]
    are_real = _labels_vary(found, by_chance, sizes)
    for label in classes if len(classes) > 1 else ():
        rest, rest_by_chance = total - own[label], total_by_chance - chance[label]
        # Where all classes really repeat, a frequent one does so most.
        if are_real and _is_beyond(rest.repeats, rest_by_chance.repeats) and not are_equal(sizes):
            continue
        is_topped_up = are_equal(sizes) and _repeats_far_more(own[label], rest)
        if is_topped_up or _is_oversampled(own[label], chance[label], rest, rest_by_chance):
            raise repeats_question(
                f"One class has {own[label].rows:,} rows but only {own[label].distinct:,} "
                "distinct ones, and the other rows repeat far less, as after oversampling."
            )
    # Shuffled rows may meet across classes where the real ones meet within one.
    repeats, expected = total.repeats + found.mixed, total_by_chance.repeats + by_chance.mixed
    are_far_fewer = total_by_chance.distinct > _FAR_FEWER * total.distinct
    if are_real or not (_is_beyond(repeats, expected) or are_far_fewer):
        return None
    if total.repeats <= SLIGHT_SHARE * n_rows:
        return Suspicion(total.repeats, default_from)
    raise repeats_question(
        f"Of the {n_rows:,} rows, {total.repeats:,} equal an earlier row, label and all. "
        f"Chance would give about {total_by_chance.repeats:,}."
    )


def are_equal(class_sizes: Sequence[int]) -> bool:
    """As they are after a table was balanced."""
    return len(class_sizes) > 1 and max(class_sizes) <= _EQUAL_SIZES * min(class_sizes)


def suspected_copies(
    features: Sequence[Column], target: Column, groups: Rows | None = None
) -> Links | None:
    """`judge_repeats` for rows in memory. Repeats within a group are one draw already."""
    hashed = HashedRows.of(features, target)
    if not _is_repeated(hashed.features).any():
        return None
    judged = hashed
    if groups is not None:
        rows = np.sort(np.unique(hashed.whole + groups.astype(np.uint64), return_index=True)[1])
        features = [column.take(rows) for column in features]
        judged = HashedRows.of(features, target.take(rows))
    suspicion = judge_repeats(judged.counts(), judged.shuffled(features).counts())
    if suspicion is None:
        return None
    _, firsts, same, counts = np.unique(hashed.whole, True, True, True)
    limits = np.zeros(hashed.classes.max() + 1, np.intp)
    limits[list(suspicion.default_from)] = list(suspicion.default_from.values())
    is_default = counts[same] >= limits[hashed.classes]
    keys = np.where(is_default, np.arange(len(same)), firsts[same])
    return Links(keys, "distinct rows", suspicion.note)


def without_copies(features: Sequence[Column], target: Column, groups: Rows | None = None) -> Rows:
    """The rows that count if equal rows are copies."""
    return first_of_each(HashedRows.of(features, target).whole, groups)


def copies_note(n_copies: int) -> str:
    return f"Copies of other rows ({n_copies:,}) were left out, as asked by --repeats copies."


class _Size(Struct, frozen=True):
    """Some rows, of which `defaults` are default records."""

    rows: int = 0
    distinct: int = 0
    defaults: int = 0

    @classmethod
    def of(cls, counts: dict[int, int], default_from: int) -> Self:
        """Each row of a default record is taken for a distinct one."""
        rows = sum(times * count for times, count in counts.items())
        defaults = sum(times * count for times, count in counts.items() if times >= default_from)
        others = sum(count for times, count in counts.items() if times < default_from)
        return cls(rows, defaults + others, defaults)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.rows + other.rows, self.distinct + other.distinct, self.defaults + other.defaults
        )

    def __sub__(self, other: Self) -> Self:
        return type(self)(
            self.rows - other.rows, self.distinct - other.distinct, self.defaults - other.defaults
        )

    @property
    def repeats(self) -> int:
        return self.rows - self.distinct

    @property
    def multiplicity(self) -> float:
        """How often a row that is no default record occurs, on average."""
        return (self.rows - self.defaults) / max(self.distinct - self.defaults, 1)


def _default_from(counts: dict[int, int]) -> int:
    n_rows = sum(times * count for times, count in counts.items())
    least = max(_DEFAULT_ROWS, math.ceil(_DEFAULT_SHARE * n_rows))
    peers = [count for times, count in counts.items() if times >= least]
    # Several rows that occur equally often were pasted.
    are_few = sum(peers) <= _DEFAULT_PEERS * sum(counts.values()) and max(peers, default=0) < 5
    return least if are_few else n_rows + 1


def multiplication_in(found: RepeatCounts) -> str | None:
    """The evidence, if all rows or those of a class were repeated equally often."""
    classes = found.by_class()
    whole = sum(map(Counter, classes.values()), Counter[int]())
    for what, counts in [("", whole), *((" of one class", own) for own in classes.values())]:
        if (factor := math.gcd(*counts)) > 1 and sum(counts.values()) >= _ROWS_FOR_A_FACTOR:
            multiple = ", or a multiple of that" if len(counts) > 1 else ""
            return f"Every row{what} occurs {factor:,} times{multiple}."
    return None


def _is_beyond(repeats: int, by_chance: int) -> bool:
    return repeats - by_chance > max(by_chance / 2, 3 * math.sqrt(by_chance), 2)


def _repeats_far_more(own: _Size, rest: _Size) -> bool:
    """With few distinct rows, or few repeats, the classes differ that much by chance."""
    is_telling = min(rest.distinct, own.repeats) >= _VALUES_TO_TELL
    return is_telling and own.multiplicity > _TOPPED_UP * rest.multiplicity


def _is_oversampled(own: _Size, chance: _Size, rest: _Size, rest_by_chance: _Size) -> bool:
    if own.repeats - chance.repeats < 10 + 3 * math.sqrt(chance.repeats):
        return False
    # Rows for each distinct one; and how many times fewer distinct ones there are than by chance.
    repeats_more = own.rows * rest.distinct > _OVERSAMPLED * rest.rows * own.distinct
    return repeats_more and (
        chance.distinct * rest.distinct > _OVERSAMPLED * rest_by_chance.distinct * own.distinct
    )


def _labels_vary(found: RepeatCounts, by_chance: RepeatCounts, class_sizes: list[int]) -> bool:
    """A copy keeps its label, whereas a real repeat draws one anew."""
    shares = np.divide(class_sizes, sum(class_sizes))
    unrelated = found.repeated * (1 - float(shares @ shares) if len(shares) > 1 else 1)
    least = _SOME_MIXED if found.mixed > by_chance.mixed else _MOSTLY_MIXED
    return found.mixed >= max(3, least * unrelated)


def _is_fine_grained(column: Column) -> bool:
    """Free text, or numbers on no grid: values that fill a grid have even gaps."""
    if isinstance(column, Texts):
        lengths = [len(level) for level in column.levels]
        return len(lengths) >= _VALUES_TO_TELL and bool(np.median(lengths) > _LONGEST_NAME)
    gaps = np.diff(distinct_values(column) / 2)
    return len(gaps) >= _VALUES_TO_TELL and bool(np.median(gaps) > 8 * gaps.min())


def _is_repeated(hashes: Hashes) -> Mask:
    # A plain sort is several times quicker than one that keeps track of the rows.
    ordered = np.sort(hashes)
    return np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])
