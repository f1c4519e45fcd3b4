"""Which column, if any, groups the rows of a table of features."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from certlearn.draws.entities import (
    Repetition,
    are_counts,
    entity_columns,
    id_columns,
    is_entity,
    prompt_columns,
)
from certlearn.draws.hashes import cell_values, row_hashes
from certlearn.draws.questions import group_question
from certlearn.draws.readings import Links, first_of_each
from certlearn.draws.surveys import Survey
from certlearn.errors import InputError
from certlearn.tables import Table, Texts, read_table
from certlearn.tables.columns import Rows
from certlearn.tables.table import matches

# With fewer values, a column called `item` is a category and no id.
LEAST_ITEMS = 20


def with_index(table: Table, source: Any) -> tuple[Table, tuple[str, ...]]:
    """The table with the named or dated levels of a pandas index as columns, and their names."""
    index = getattr(source, "index", None)
    added = {}
    for level, name in enumerate(getattr(index, "names", ())):
        values = index.get_level_values(level)  # type: ignore[union-attr]
        name = "index" if name is None and values.dtype.kind == "M" else name
        if isinstance(name, str) and not matches(name, table.columns):
            added[name] = values.to_series()
    if not added or len(source) != table.n_rows:
        return table, ()
    columns = read_table(added).columns
    return replace(table, columns=table.columns | columns), tuple(columns)


def given_group(
    table: Table | Survey, group: str | None, item: str | None, fitted: str | None = None
) -> str | None:
    """What the user said, now or else to the fit: a column, "" for independent rows, or None."""
    if item is not None and item.casefold() not in ("", "none"):
        if group:
            raise InputError(
                f"With a model, give --group or --item. The rows are grouped by {group!r}, now or "
                "at the fit: leave out --item or, if only an item's rows are related, add "
                "--group none."
            )
        if _repetition(table, item := table.find(item)).repeats:
            return item
    elif group is None:
        group = item
    if (group := fitted if group is None else group) is None:
        return None
    return "" if group.casefold() in ("", "none") else table.find(group)


def _repetition(table: Table | Survey, name: str) -> Repetition:
    if isinstance(table, Survey):
        return table.repetition(name)
    return Repetition.of(table.columns[name])


def are_even_items(repetition: Repetition) -> bool:
    """Of an item id: grouping by it estimates the same thing, and is the more careful reading."""
    return repetition.repeats and repetition.is_even and repetition.distinct >= LEAST_ITEMS


def evident_items(table: Table, names: Sequence[str], rows: Rows) -> str | None:
    """The item id, such as `doc_id`, that groups the rows unasked."""
    for name in id_columns(names):
        if are_even_items(Repetition.of(table.columns[name].take(rows))):
            return name
    return None


def items_note(name: str) -> str:
    return f"Rows that share a value of {name!r} are one draw. If they are not, pass --group none."


def judge_entity(name: str, repetition: Repetition) -> Literal["suspect"] | None:
    """Raise the question where an entity's repeats matter, and suspect them where they are few."""
    if are_counts(name, repetition):
        return None
    if repetition.matters:
        raise group_question(repetition.evidence(name), name)
    return "suspect" if repetition.repeats else None


def suspected_entities(
    table: Table, names: Sequence[str], rows: Rows, keep: Collection[str] = ()
) -> list[Links]:
    """`judge_entity` for each of the columns that may name one."""
    found, prompts, items = [], prompt_columns(names), id_columns(names)
    for name in entity_columns(names):
        column = table.columns[name].take(rows)
        if (name in keep and name in items) or not is_entity(name, column):
            continue
        if name not in prompts:
            repetition = Repetition.of(column)
        elif isinstance(column, Texts):
            # Rows that are equal throughout are a question of repeats, not of groups.
            repetition = Repetition.of(column.take(_distinct_rows(table, names, rows)))
        else:
            continue
        if judge_entity(name, repetition):
            keys = np.unique(cell_values(column), return_inverse=True, equal_nan=False)[1]
            note = (
                f"A few rows share a value of {name!r}. Each bound holds whether or not such rows "
                "are independent; --group settles it."
            )
            found.append(Links(keys, "groups", note))
    return found


def _distinct_rows(table: Table, names: Iterable[str], rows: Rows) -> Rows:
    return first_of_each(row_hashes((table.columns[n].take(rows) for n in names), len(rows)))
