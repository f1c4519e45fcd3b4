"""What every reader returns, and what the readers share."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import gcd, nan
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from certlearn.errors import InputError
from certlearn.tables.cells import spell
from certlearn.tables.documents import json_value, json_values
from certlearn.tables.files import blocks_of_lines, read_bytes
from certlearn.tables.table import MOST_COLUMNS, matches, shown

# The time in the names of a run's files.
STAMP = r"\d{4}-\d\d-\d\dT[\d-]+(?:\.\d+)?"
Shape = TypeVar("Shape")
Floats = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class LoggedScore:
    # With its filter or reducer, if the log has a choice of those.
    name: str
    # NaN where a sample has none.
    values: Floats
    # Without the filter or reducer.
    base: str = ""
    is_loss: bool = False
    # False for one that is no measure of quality, and so is never chosen unasked.
    is_main: bool = True
    # What the tool reports for the task.
    figure: float | None = None
    # What the figures of a `TaskGroup` call it.
    key: str = ""
    # How the tool sums the values up, unless it is known to take their mean.
    aggregation: str | None = None
    # The metadata whose values count alike in the figure, however many samples each has.
    strata: str | None = None
    # If given, the values are predicted classes, and `aggregation` names their metric.
    labels: Floats | None = None


class TaskGroup(NamedTuple):
    """Tasks for which the tool reports one figure for each score."""

    name: str
    tasks: frozenset[str]
    figures: Mapping[str, float]


class Attempt(NamedTuple):
    """Of those with one id, a later one sorts last."""

    id: str
    is_finished: bool
    start: str


@dataclass(frozen=True, kw_only=True)
class TaskLog:
    """One model's samples of one task. Repeats of an item are samples of their own."""

    path: Path
    # Empty if the log does not say.
    model: str
    task: str = ""
    # The same for the tasks that were run together.
    run: str
    items: Sequence[str]
    # What each sample asks, or its hash; empty if the log does not say.
    contents: Sequence[str] = ()
    # Whether samples with equal contents can differ in nothing that the model saw.
    are_contents_whole: bool = False
    # What follows the word "sample" in messages; by default, the item.
    places: Sequence[str] = ()
    # The tool's headline first.
    scores: Sequence[LoggedScore]
    metadata: Mapping[str, list[str]] = field(default_factory=dict)
    # The metadata whose values mark samples that depend on each other.
    cluster: str | None = None
    groups: Sequence[TaskGroup] = ()
    # Whether the tool always weighs tasks alike.
    weighs_tasks_alike: bool = False
    # Given if the tool can retry a run that broke off.
    attempt: Attempt | None = None
    # Whether each sample was scored under several filters, with no word on which is which.
    has_unnamed_filters: bool = False
    notes: Sequence[str] = ()

    @property
    def name(self) -> str:
        is_named = self.task in self.path.name
        return self.path.name if is_named else f"{self.path.name} ({shown(self.task)})"

    def score(self, name: str) -> LoggedScore | None:
        """The one of this name, or the first with this name but for its filter or reducer."""
        named = [score for score in self.scores if matches(name, [score.name, score.key])]
        return next(iter(named or [s for s in self.scores if matches(name, [s.base])]), None)


def decoded(data: bytes, shape: type[Shape]) -> Shape:
    """Fields that `shape` lacks are skipped, which is most of a log."""
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeError):
        # Python's reader takes what is not strictly JSON, such as NaN.
        return msgspec.convert(json_value(data), shape)


def decoded_lines(path: Path, shape: type[Shape]) -> list[Shape]:
    """JSON Lines, a block at a time; or any run of records or lists of them."""
    decode = msgspec.json.Decoder(shape).decode_lines
    try:
        return [record for block in blocks_of_lines(path) for record in decode(block)]
    except (msgspec.DecodeError, UnicodeError):
        values = (value for _, value in json_values(read_bytes(path)))
        lists = (value if isinstance(value, list) else [value] for value in values)
        return [msgspec.convert(record, shape) for records in lists for record in records]


def content_hash(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()


def with_copies_apart(ids: Sequence[str]) -> list[str]:
    """For ids that are made from a sample's content, and so are the same for its copies.

    A repeated run has each item equally often. Further copies become items of their own.
    """
    repeats, seen, items = gcd(*Counter(ids).values()), Counter[str](), []
    for name in ids:
        copy = seen[name] // repeats
        items.append(f"{name} ({copy + 1})" if copy else name)
        seen[name] += 1
    return items


def numbers_in(values: Sequence[Any]) -> Floats | None:
    """None if they are texts or lists, and so no score for each sample."""
    if set(map(type, values)) <= {int, float, bool}:
        return np.array(values, np.float64)
    numbers = np.array([v if isinstance(v, int | float) else nan for v in values], np.float64)
    is_other = np.isnan(numbers).all() and any(isinstance(v, str | list | dict) for v in values)
    return None if is_other else numbers


def score_columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, Floats]:
    """From each sample's scores by name, those that are numbers."""
    names = dict.fromkeys(name for row in rows for name in row)
    if len(names) > MOST_COLUMNS:
        raise InputError(f"it has over {MOST_COLUMNS:,} different scores, the limit.")
    columns = {name: numbers_in([row.get(name) for row in rows]) for name in names}
    return {name: values for name, values in columns.items() if values is not None}


def metadata_columns(
    rows: Sequence[Mapping[str, Any]], wanted: Collection[str]
) -> dict[str, list[str]]:
    """The `wanted` ones. The others are listed with no cells, so that a message can name them."""
    if not wanted:
        return {}
    flat = [dict(_flattened(row, "")) for row in rows]
    names = dict.fromkeys(name for row in flat for name in row)
    chosen = {name for given in wanted for name in matches(given, names)}
    return {
        name: [_cell(row.get(name)) for row in flat] if name in chosen else [] for name in names
    }


def _flattened(record: Mapping[str, Any], prefix: str) -> Iterable[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _cell(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else spell(value)


def number_or_none(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and np.isfinite(float(value)) else None
