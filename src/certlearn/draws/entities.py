"""Columns that name an entity, such as a patient, and whether its repeats matter.

These are guesses, so they may lead to a question or to a wider bound, and to nothing else.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from certlearn.tables import Column, Table, Texts

# Names that can only mean the thing evaluated, the most telling first.
_ITEM_NAMES = [
    *(f"{thing}id" for thing in ("item", "doc", "question", "example", "instance")),
    *(f"{thing}id" for thing in ("problem", "prompt", "task", "testcase", "test", "case", "query")),
    # Beside any of those, a sample's id numbers the attempts at one item.
    *("item", "documentid", "qid", "sampleid", "id", "uuid"),
]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The text of what a model was asked.
_PROMPTS = _words("prompt question query instruction problem input text sentence")
_ENTITIES = _words(
    """patient pat pt mrn person participant respondent individual user customer cust client
    member student pupil employee borrower applicant player speaker writer author household family
    account acct session conversation dialogue dialog thread encounter admission visitor buyer
    seller shopper subscriber driver donor animal mouse cow doc document pid uid usubjid eid email
    paciente cliente usuario kunde utilisateur"""
)
# Entities if their values are codes, as in S01, and categories if they are words, as in algebra.
_ENTITIES_IF_CODED = _words(
    """subject subj device machine engine unit sensor vehicle case image video recording scan slide
    lesion specimen article essay episode trajectory cluster hospital clinic school firm serial"""
)
# What a table is sliced or repeated by. New rows come from the same few values.
_CATEGORIES = _words(
    """region task country state province county city district zone area location zip postal
    category class label target type kind status segment language lang domain topic dataset subset
    split fold seed run trial epoch attempt repeat rep model system version variant experiment arm
    source channel department dept gender sex race plan tier level method currency payment
    time date day week month year hour period step turn template rubric criterion
    zipcode postcode postalcode neighborhood neighbourhood suburb borough"""
)
# What a model or its grader wrote, or should have. It goes with the results, and names no entity.
_OUTCOMES = _words(
    """prediction pred predicted output response completion generation answer reference gold truth
    expected actual reason reasoning rationale explanation feedback comment note verdict grade
    result outcome error errors message score rank"""
)
_ID_WORDS = _words("id ids uuid guid key no nr nbr num number code idx index identifier hash name")
_SURE_ID_WORDS = _words("id uuid guid identifier")
# With fewer values a column is taken for a category: one that is named as an entity, and any other.
_LEAST_NAMED, _LEAST_GUESSED = 4, 10
_LEAST_SPACES = 3
# Few values, one of them this many times as common as the average, may be counts.
_FEW_VALUES, _DOMINANT = 30, 4
# Up to this design effect, grouping widens a bound by about a tenth at most.
_SLIGHT_EFFECT = 1.2


def id_columns(names: Sequence[str]) -> list[str]:
    """The columns that evidently name the item that each row is about, the most telling first."""
    by_key = {re.sub(r"[\W_]", "", name.casefold()): name for name in reversed(names)}
    return [by_key[key] for key in _ITEM_NAMES if key in by_key]


def prompt_columns(names: Iterable[str]) -> list[str]:
    """The columns that may hold the text of what a model was asked."""
    nouns = {name: _noun(name) for name in names if "system" not in name.casefold()}
    return [name for name, (noun, suffixes) in nouns.items() if noun in _PROMPTS and not suffixes]


def are_sentences(cells: Sequence[str]) -> bool:
    """Whether most of these cells hold several words, as prompts do and class names do not."""
    return 2 * sum(cell.count(" ") >= _LEAST_SPACES for cell in cells) > len(cells)


def entity_columns(names: Sequence[str]) -> list[str]:
    """The columns that may name an entity, going by their names. `is_entity` reads their values."""
    known = {*id_columns(names), *prompt_columns(names)}
    return [name for name in names if name in known or _may_name_entity(name)]


def is_entity(name: str, column: Column, n_distinct: int = 0) -> bool:
    """Whether one of the `entity_columns` holds ids, and not categories or measurements.

    If `column` is only a part of a table, `n_distinct` is the number of values in the whole.
    """
    noun, suffixes = _noun(name)
    if isinstance(column, Texts):
        values = [column.levels[code] for code in np.unique(column.codes) if code >= 0]
        are_codes = all(re.search(r"\d", value) for value in values[:100])
        if any(re.fullmatch(r"[-+]?\d*\.\d*[1-9]\d*", value) for value in values[:100]):
            return False
        n_values = max(len(values), n_distinct)
        if noun in _PROMPTS and are_sentences(values[:100]):
            return n_values > 1
    else:
        numbers = np.unique(column.values[~np.isnan(column.values)])
        if (numbers != np.round(numbers)).any():
            return False
        n_values, are_codes = max(len(numbers), n_distinct), True
    if noun in _ENTITIES or noun in _ENTITIES_IF_CODED:
        if suffixes & _SURE_ID_WORDS:
            return n_values > 1
        return n_values >= _LEAST_NAMED and (are_codes or noun in _ENTITIES)
    return n_values >= _LEAST_GUESSED


def is_category(name: str) -> bool:
    """Whether the name is that of a slice or a repetition, such as `task`, `region` or `seed`."""
    return _noun(name)[0] in _CATEGORIES


def is_outcome(name: str) -> bool:
    return _noun(name)[0] in _OUTCOMES


def _may_name_entity(name: str) -> bool:
    noun, suffixes = _noun(name)
    if noun in _ENTITIES or noun in _ENTITIES_IF_CODED:
        return True
    return bool(suffixes & _SURE_ID_WORDS) and noun not in _CATEGORIES


@lru_cache(maxsize=1024)
def _noun(name: str) -> tuple[str, frozenset[str]]:
    """The thing that a column names, and its words for "id": `PatientNo` gives patient and no."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    words = re.findall(r"[^\W\d_]+", spaced)
    joined = re.fullmatch(r"(.+?)(id|no|num|number|name)", words[-1] if words else "")
    if joined and joined[1] in _ENTITIES | _ENTITIES_IF_CODED:
        words[-1:] = joined.groups()
    if words[-1:] == ["text"] and len(words) > 1:
        words.pop()
    nouns = [word for word in words if word not in _ID_WORDS]
    # A name such as `is_customer` or `days_per_user` is a fact about an entity.
    if not nouns or {"is", "has", "n", "per", "of", "by"} & set(nouns) or words[0] == "num":
        return "", frozenset(words) & _ID_WORDS
    return nouns[-1], frozenset(words) & _ID_WORDS


@dataclass(frozen=True)
class Repetition:
    """How the rows of a table share the values of a column. `+` joins disjoint sets of values."""

    rows: int = 0
    distinct: int = 0
    # The rows of the rarest and of the commonest value, and the sum of all values' squared rows.
    fewest: int = 0
    most: int = 0
    squares: float = 0.0
    # The rows without a value, which are in none of the other counts.
    gaps: int = 0

    @classmethod
    def of_sizes(cls, sizes: NDArray[np.integer]) -> Self:
        """From each value's number of rows."""
        if not len(sizes := sizes[sizes > 0]):
            return cls()
        squares = float(np.square(sizes, dtype=float).sum())
        return cls(int(sizes.sum()), len(sizes), int(sizes.min()), int(sizes.max()), squares)

    @classmethod
    def of(cls, column: Column, counts: NDArray[np.int64] | None = None) -> Self:
        """`counts` says how often each row occurs. Rows without a value are left out."""
        if isinstance(column, Texts):
            known, codes = column.codes >= 0, column.codes[column.codes >= 0]
        else:
            known = ~np.isnan(column.values)
            codes = np.unique(column.values[known], return_inverse=True)[1].astype(np.int32)
        sizes = np.bincount(codes, None if counts is None else counts[known])
        return cls.of_sizes(sizes.astype(np.int64))

    def __add__(self, other: Self) -> Self:
        if not (self.rows and other.rows):
            return self if self.rows else other
        return type(self)(
            self.rows + other.rows,
            self.distinct + other.distinct,
            min(self.fewest, other.fewest),
            max(self.most, other.most),
            self.squares + other.squares,
        )

    @property
    def repeats(self) -> bool:
        return self.most > 1

    @property
    def is_even(self) -> bool:
        """Whether all values have equally many rows, so that rows and values have the same mean."""
        return self.fewest == self.most

    @property
    def effect(self) -> float:
        """Kish's design effect: the factor on a variance if rows that share a value agree."""
        return self.squares / self.rows if self.rows else 1.0

    @property
    def matters(self) -> bool:
        """Whether grouping by the column could move a bound much."""
        return self.effect > _SLIGHT_EFFECT

    def evidence(self, name: str) -> str:
        each = f"{self.most:,}" if self.is_even else f"{self.fewest:,} to {self.most:,}"
        return (
            f"The {self.rows:,} rows have only {self.distinct:,} values of {name!r}, with {each} "
            "rows each. Rows that share a value may not be independent."
        )


def repeating_entities(table: Table) -> list[str]:
    """The columns that name an entity of which the table has several rows."""
    names = []
    for name in entity_columns(list(table.columns)):
        found = Repetition.of(column := table.columns[name])
        if found.repeats and is_entity(name, column) and not are_counts(name, found):
            names.append(name)
    return names


def are_counts(name: str, repetition: Repetition) -> bool:
    """Whether the column counts things, as `hospital` may count stays, rather than names them."""
    noun, suffixes = _noun(name)
    is_skewed = repetition.most * repetition.distinct > _DOMINANT * repetition.rows
    may_count = noun in _ENTITIES_IF_CODED and not suffixes & _SURE_ID_WORDS
    return may_count and is_skewed and repetition.distinct < _FEW_VALUES
