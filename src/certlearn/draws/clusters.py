"""Columns whose names do not say that they are entities, but whose rows show it.

The sign is that rows which share a value have alike results or, in a fit, alike targets.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Literal

import numpy as np

from certlearn.draws.drifting_results import losses_of
from certlearn.draws.entities import (
    Repetition,
    entity_columns,
    is_category,
    is_entity,
    is_outcome,
)
from certlearn.draws.hashes import Floats, cell_values, row_hashes
from certlearn.draws.questions import group_question
from certlearn.draws.readings import first_of_each
from certlearn.draws.surveys import Survey
from certlearn.tables import Column, Dates, Table, Texts
from certlearn.tables.columns import Rows
from certlearn.tables.labels import are_numbered

# An entity by its name; codes such as S01 or a file's name; whole numbers; and any other text.
Spelling = Literal["entity", "codes", "numbers", "words"]

# Rows that share a value agree clearly: by this many standard errors, and by this correlation.
_STANDARD_ERRORS = 5
_RESULTS_AGREE = {"entity": 0.1, "codes": 0.15, "numbers": 0.15, "words": 0.25}
# A good feature tells much about the target, so it takes more, unless the sizes are by design.
_TARGETS_AGREE = {"entity": 0.1, "codes": 0.5, "numbers": 0.8, "words": 0.8}
_TARGETS_AGREE_BY_DESIGN = 0.3
_FEATURES_AGREE, _MOST_FEATURES = 0.5, 20
_LEAST_VALUES, _LEAST_OF_AN_ENTITY = 15, 4
# In smaller sets, rows that share a number or a text are as likely to be copies.
_LEAST_EFFECT = 2.5
_MOST_ROWS, _CELLS_TO_TELL = 20_000, 200
# So many cells of the most varied columns are read, besides the columns that look like ids.
_CELLS_TO_READ = 500_000
_SHORT_CODE = re.compile(r"[^\W\d_]{1,12}[-_ ]?\d+")


def possible_clusters(survey: Survey, names: Sequence[str], n_rows: int) -> dict[str, Spelling]:
    """The columns that are worth reading in a table of `n_rows`, going by their first cells."""
    spellings = {
        name: spelling
        for name, column in survey.first_cells(names).items()
        if (spelling := _spelling(name, column)) and not is_outcome(name)
    }
    by_variety = sorted(spellings, key=lambda name: -len(set(survey.head[name])))
    varied = by_variety[: _CELLS_TO_READ // max(n_rows, 1)]
    return {
        name: own
        for name, own in spellings.items()
        if name in varied or _looks_like_ids(survey.head[name], own)
    }


def ask_if_results_cluster(
    survey: Survey, names: Sequence[str], outputs: Sequence[str], target: str, has_classes: bool
) -> None:
    """Ask if short codes have equally many rows, as by design, or if a value's results agree."""
    n_rows = _CELLS_TO_READ + 1 if survey.counted is None else int(survey.counted.counts.sum())
    spellings = {
        name: own
        for name, own in possible_clusters(survey, names, n_rows).items()
        if own == "numbers" or survey.may_have_sets(name, partial(_has_sets, spelling=own))
    }
    if not spellings:
        return
    table = survey.sample([*spellings, *outputs, *filter(None, [target])]).columns
    losses = [losses_of(table[output], table.get(target), has_classes) for output in outputs]
    for name, spelling in spellings.items():
        if has_classes and _holds_classes(table[name], table[target]):
            continue
        is_by_design = (
            spelling == "codes"
            and all(_SHORT_CODE.fullmatch(cell.strip()) for cell in survey.head[name])
            and _is_by_design(survey.repetition(name))
        )
        least = _RESULTS_AGREE[spelling]
        if is_by_design or any(_agree(table[name], spelling, own, least) for own in losses):
            raise group_question(survey.repetition(name).evidence(name), name)


def may_name_sets(name: str, first: Column) -> bool:
    """Going by a column's name and its first cells."""
    return _spelling(name, first) is not None


def ask_if_losses_cluster(
    table: Table, names: Sequence[str], rows: Rows, losses_in: Callable[[Rows], Floats]
) -> None:
    """For a stored model, and columns that it does not read. `losses_in` takes some of the rows."""
    first = rows[:_MOST_ROWS]
    losses = cache(lambda: losses_in(first))
    for name, column, spelling in _suspects(table, names, first):
        if not is_outcome(name) and _agree(column, spelling, losses(), _RESULTS_AGREE[spelling]):
            raise group_question(Repetition.of(table.columns[name].take(rows)).evidence(name), name)


def ask_if_targets_cluster(
    table: Table, names: Sequence[str], rows: Rows, features: Sequence[str], target: Column
) -> None:
    """For a fit. Rows that are equal in all `features` are a question of repeats, not of groups."""
    first = rows[:_MOST_ROWS]
    if not any(_suspects(table, names, first)):
        return
    cells = (table.columns[name].take(first) for name in features)
    first = first[first_of_each(row_hashes(cells, len(first)))]
    values = _targets_as_numbers(target.take(first))
    for name, column, spelling in _suspects(table, names, first):
        least = _TARGETS_AGREE[spelling]
        found = Repetition.of(table.columns[name].take(rows))
        if _is_by_design(found):
            least = min(least, _TARGETS_AGREE_BY_DESIGN)
        if not _agree(column, spelling, values, least):
            continue
        others = [table.columns[n] for n in features if n != name][:_MOST_FEATURES]
        # A category's sizes vary, and a study takes equally many rows of each subject.
        is_entity_like = spelling == "entity" or _is_by_design(found)
        if is_entity_like or _belong_together(column, spelling, others, first):
            raise group_question(found.evidence(name), name)


def _belong_together(
    column: Column, spelling: Spelling, others: Sequence[Column], rows: Rows
) -> bool:
    """A category may well decide the target. But its rows are scattered, and otherwise unlike."""
    cells = cell_values(column)
    if np.count_nonzero(np.diff(cells)) < 2 * len(np.unique(cells)) <= len(cells):
        return True
    ranks = (losses_of(other.take(rows), None, has_classes=False) for other in others)
    return 2 * sum(_agree(column, spelling, own, _FEATURES_AGREE) for own in ranks) > len(others)


def _suspects(table: Table, names: Sequence[str], rows: Rows) -> list[tuple[str, Column, Spelling]]:
    found = []
    for name in names:
        if spelling := _spelling(name, table.columns[name].take(rows[:_CELLS_TO_TELL])):
            column = table.columns[name].take(rows)
            if _has_sets(Repetition.of(column), spelling):
                found.append((name, column, spelling))
    return found


def _spelling(name: str, first: Column) -> Spelling | None:
    """How a column's first cells are spelled, if they may be ids."""
    if is_category(name) or isinstance(first, Dates):
        return None
    if isinstance(first, Texts):
        values = [first.levels[code] for code in np.unique(first.codes) if code >= 0]
        is_coded = all(re.search(r"\d", value) and value.count(" ") < 2 for value in values)
        spelling: Spelling = "numbers" if are_numbered(first) else "codes" if is_coded else "words"
    else:
        numbers = first.values[np.isfinite(first.values)]
        if (numbers != numbers.round()).any():
            return None
        spelling = "numbers"
    if not entity_columns([name]):
        return spelling
    # The first rows may all be of one entity. A `subject` in words is a topic.
    return "entity" if is_entity(name, first, _LEAST_VALUES) else None


def _looks_like_ids(first: Sequence[str], spelling: Spelling) -> bool:
    """Codes that repeat, or other values that come in runs."""
    if spelling in ("entity", "codes"):
        return len(set(first)) < len(first) or all(map(_SHORT_CODE.fullmatch, first))
    changes = sum(one != other for one, other in pairwise(first))
    return 2 * changes < len(first) and changes < len(set(first))


def _holds_classes(column: Column, labels: Column) -> bool:
    """As another model's predictions do."""
    values, classes = np.unique(cell_values(column)), np.unique(cell_values(labels))
    return bool(np.isin(values, classes).mean() > 1 / 2)


def _is_by_design(found: Repetition) -> bool:
    return found.is_even and found.repeats and found.distinct >= _LEAST_VALUES


def _has_sets(found: Repetition, spelling: Spelling) -> bool:
    if spelling == "entity":
        return found.matters and found.distinct >= _LEAST_OF_AN_ENTITY
    are_large = spelling == "codes" or found.is_even or found.effect >= _LEAST_EFFECT
    return found.matters and found.distinct >= _LEAST_VALUES and are_large


def _targets_as_numbers(target: Column) -> Floats:
    """Ranks. Of classes, whether a row is in the commoner half of them."""
    if not isinstance(target, Texts):
        return losses_of(target, None, has_classes=False)
    sizes = np.bincount(target.codes)
    order = np.argsort(-sizes, kind="stable")
    n_common = max(int(np.searchsorted(np.cumsum(sizes[order]), sizes.sum() / 2, "right")), 1)
    return np.isin(target.codes, order[:n_common]).astype(float)


def _agree(column: Column, spelling: Spelling, values: Floats, least: float) -> bool:
    """Whether the values' correlation between rows that share a cell is clearly above `least`."""
    if not _has_sets(Repetition.of(column), spelling):
        return False
    cells = cell_values(column)
    known = np.isfinite(cells) & np.isfinite(values)
    if not known.any():
        return False
    group = np.unique(cells[known], return_inverse=True)[1]
    residuals, sizes = values[known] - values[known].mean(), np.bincount(group)
    sums, is_set = np.bincount(group, residuals), sizes > 1
    # Each set's mean product of residuals over its pairs of rows, times its number of rows.
    products = ((sums**2 - np.bincount(group, residuals**2)) / np.maximum(sizes - 1, 1))[is_set]
    if len(products) < 2:
        return False
    variance, n_rows = residuals.var(), sizes[is_set].sum()
    covariance = products.sum() / n_rows
    if spelling == "numbers":
        # A measurement's neighbouring values have alike rows too, and neighbouring ids do not.
        means = sums / sizes
        weights = np.minimum(sizes[1:], sizes[:-1])
        near = np.average(means[1:] * means[:-1], weights=weights)
        if near > covariance / 2:
            return False
    noise = variance * np.sqrt((2 * sizes / np.maximum(sizes - 1, 1))[is_set].sum())
    # One set alone proves nothing: it may be a default value, or two rare results by chance.
    is_clear = products.sum() - products.max() > _STANDARD_ERRORS * noise + 1e-12
    return bool(is_clear and covariance > least * variance)
