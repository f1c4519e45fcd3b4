"""pass@K and pass^K, from the repeated attempts at each item."""

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from certlearn.errors import InputError
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading, numbers_for
from certlearn.metrics.rows import UNIT_SPAN, Floats, PerRow
from certlearn.metrics.scores import GivenValues
from certlearn.tables.columns import Rows


def pass_metric(attempts: int, *, needs_all: bool, column: str | None = None) -> Metric:
    """pass@K, or pass^K if it `needs_all` of the attempts to pass."""
    name = f"pass{'^' if needs_all else '@'}{attempts}" + (f"[{column}]" if column else "")
    return Metric(
        name=name,
        family=name,
        quantity="score",
        side="lower",
        row_values=_ItemEstimates(name, attempts, needs_all, GivenValues("score", column)),
        column=column,
        attempts=attempts,
        meaning=f"the chance that {'every' if needs_all else 'at least'} one of {attempts} "
        "independent attempts at an item passes",
    )


class _ItemEstimates(Struct, frozen=True):
    """Gives each row its item's unbiased estimate (Chen et al. 2021, arXiv:2107.03374)."""

    name: str
    attempts: int
    needs_all: bool
    scores: GivenValues

    def __call__(self, reading: Reading) -> PerRow:
        observed = reading.observed
        numbers_for(self.name, observed.values, "a column of passes (1) and failures (0): --score")
        given = self.scores(reading)
        scores, is_missing = given.most, given.least != given.most
        if not np.isin(scores[~is_missing], (0, 1)).all():
            raise InputError(f"{self.name} needs scores that are all 1 (a pass) or 0 (a failure).")
        scores = np.where(is_missing, np.nan, scores)
        # A group's rows may be different items, such as a repository's tasks, and so no attempts.
        ids = observed.groups if observed.draw == "items" else observed.items
        if ids is None and self.attempts == 1:
            return PerRow.of(scores)
        if ids is None:
            raise InputError(
                f"{self.name} needs {self.attempts} or more attempts at each item, and no item is "
                "known to repeat. Give a row for each attempt, and the column of ids with --item"
                + ("." if observed.groups is None else ", since a group may hold different items.")
            )
        item = np.unique(ids, return_inverse=True)[1]
        self._refuse_split_items(reading, item)
        n, passes, unknown = (
            np.bincount(item, observed.copies * rows) for rows in (1, scores == 1, is_missing)
        )
        # An item that a candidate lacks altogether is missing, however many rows stand for it.
        is_absent = unknown == n
        if (few := n[~is_absent & (n < self.attempts)]).size:
            raise InputError(
                f"{self.name} needs {self.attempts} or more attempts at each item, and "
                f"{few.size:,} of {n.size:,} have as few as {few.min():.0f}. Run more, or lower K."
            )
        n, unknown = (np.where(is_absent, self.attempts, counts) for counts in (n, unknown))
        least, most = (self._estimates(found, n)[item] for found in (passes, passes + unknown))
        return PerRow(least, most, UNIT_SPAN)

    def _estimates(self, passes: ArrayLike, n: ArrayLike) -> Floats:
        """From the share of the ways to pick K attempts in which all pass, or all fail."""
        passes, n = np.asarray(passes, float), np.asarray(n, float)
        alike = passes if self.needs_all else n - passes
        share = np.ones(len(n))
        for picked in range(self.attempts):
            share *= np.maximum(alike - picked, 0) / (n - picked)
        return share if self.needs_all else 1 - share

    def _refuse_split_items(self, reading: Reading, item: Rows) -> None:
        if reading.observed.slices is None:
            return
        slices = reading.sliced[1]
        if (slices[np.unique(item, return_index=True)[1]][item] != slices).any():
            raise InputError(
                f"{self.name} is about whole items, and an item's attempts lie in several slices. "
                "If the column tells settings apart, give it with --candidate in place of --by."
            )
