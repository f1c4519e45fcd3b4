"""Which columns move together in a search, and which never move."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from certlearn.errors import InputError
from certlearn.learn.selection.walk import Columns


def free_and_fixed(
    X: Any, names: Sequence[str], feature_groups: Any, fixed_features: Any
) -> tuple[list[Columns], list[Columns]]:
    """A column in no group stands alone. Fixing one column of a group fixes the group."""

    def places(columns: Any) -> Columns:
        given = (
            columns if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
        )
        return tuple(sorted({_place(column, names, X.shape[1]) for column in given}))

    if isinstance(feature_groups, str):
        if feature_groups != "dummies":
            raise InputError(
                f"feature_groups must be 'dummies' or lists of columns, not {feature_groups!r}."
            )
        feature_groups = _dummies(X)
    groups = [] if feature_groups is None else list(filter(None, map(places, feature_groups)))
    grouped = {column for group in groups for column in group}
    if len(grouped) < sum(map(len, groups)):
        raise InputError("A column is in two of the feature_groups. Put each in at most one.")
    groups = sorted(groups + [(column,) for column in range(X.shape[1]) if column not in grouped])
    fixed = set(() if fixed_features is None else places(fixed_features))
    return [g for g in groups if fixed.isdisjoint(g)], [
        g for g in groups if not fixed.isdisjoint(g)
    ]


def _place(column: Any, names: Sequence[str], n_columns: int) -> int:
    if (
        isinstance(column, Integral)
        and not isinstance(column, bool)
        and 0 <= int(column) < n_columns
    ):
        return int(column)
    if isinstance(column, str) and column in names:
        return list(names).index(column)
    raise InputError(
        f"X has no column {column!r}. Give positions from 0 to {n_columns - 1} or, for a data "
        "frame, names."
    )


def _dummies(X: Any) -> list[list[int]]:
    """Runs of neighbouring 0/1 columns of which no row has more than one."""
    runs: list[list[int]] = []
    filled = None
    for j in range(X.shape[1]):
        column = X[:, [j]].toarray()[:, 0] if sparse.issparse(X) else X[:, j]
        ones = column == 1
        if not np.all(ones | (column == 0)):
            filled = None
        elif filled is not None and not (filled & ones).any() and not filled.all():
            runs[-1].append(j)
            filled |= ones
        else:
            runs.append([j])
            filled = ones
    return runs
