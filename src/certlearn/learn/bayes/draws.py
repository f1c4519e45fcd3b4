"""Which training rows a certificate may count, and which columns only name the rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from certlearn.learn.data.roles import Roles
from certlearn.learn.data.sample import Sample, draw_sample, require_random_split
from certlearn.models.arrays import Floats
from certlearn.tables import Texts, read_table
from certlearn.tables.columns import Rows

_PILOT_SHARE = 0.4
TARGET = "\0target"


@dataclass(frozen=True)
class PilotSplit:
    """One row of each independent draw. The pilot fixes the priors, and is not counted."""

    sample: Sample
    pilot: Rows
    counted: Rows
    # By position, with the reasons: judged on the pilot alone, and on it or on all the rows.
    pilot_ids: dict[int, str]
    ids: dict[int, str]

    @classmethod
    def of(
        cls, X: Floats, codes: Rows, frame: Any, names: Sequence[str], roles: Roles, seed: int
    ) -> Self:
        """`frame` is X as the user gave it, and the target of `roles` is `TARGET`."""
        require_random_split(roles, "Bayesian classifiers")
        table = read_table(dict(zip(names, X.T, strict=True)) if len(names) else X)
        target = Texts(codes.astype(np.int32), ("0", "1"))
        labelled = replace(table, columns=table.columns | {TARGET: target})
        sample = draw_sample(labelled, roles, seed, frame=frame, learning=False)
        # The model reads every column of X, that of the groups too.
        sample = replace(sample, features=tuple(table.columns))
        rows = sample.one_row_of_each_unit(seed)
        pilot, counted = np.split(rows, [int(_PILOT_SHARE * len(rows))])
        pilot_ids, ids = (_ids(sample, X, some) for some in (pilot, sample.rows))
        # A bare matrix of nothing but counters is meant as points.
        if not len(names) and len(ids | pilot_ids) == X.shape[1]:
            pilot_ids, ids = {}, {}
        return cls(sample, pilot, counted, pilot_ids, pilot_ids | ids)

    @property
    def left_out(self) -> list[str]:
        return [f"Left out {self.sample.features[j]!r}: {why}." for j, why in self.ids.items()]


def without(X: Floats, columns: Iterable[int]) -> Floats:
    """A constant column gets no slope."""
    is_left_out = np.isin(np.arange(X.shape[1]), list(columns))
    return np.where(is_left_out, 0.0, X) if is_left_out.any() else X


def _ids(sample: Sample, X: Floats, rows: Rows) -> dict[int, str]:
    whole = np.flatnonzero(~(X[rows[:16]] % 1).any(axis=0)).tolist()
    places = {sample.features[j]: j for j in whole if np.ptp(X[rows, j]) > 0}
    reasons = replace(sample, features=tuple(places)).left_out(rows)
    return {places[name]: why for name, why in reasons.items()}
