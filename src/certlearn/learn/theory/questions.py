"""The best question on each column, for the rows at one node."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from certlearn.hypotheses.examples import Mask
from certlearn.models.arrays import Floats
from certlearn.tables.columns import Rows

# Categories are lined up by their lean towards each of this many of the node's largest classes.
_LINEUPS = 4


@dataclass(frozen=True, eq=False)
class Questions:
    """Column j puts row i into bin `bins[j, i]`, which is `sizes[j]` if the cell is missing.

    `kinds[j]` says whether it holds categories, and whether it has gaps. `nats[j, b]` is the cost
    of its threshold b, or of naming b of its categories.
    """

    bins: NDArray[np.uint8]
    sizes: Rows
    kinds: Mask
    nats: Floats

    def best(
        self, rows: Rows, classes: Rows, costs: Floats, *, by_errors: bool
    ) -> tuple[Floats, Mask, Rows]:
        """For each column: the gain less the cost, the bins that answer yes, the place in `costs`.

        `classes` goes with `rows`. The gain is in errors, or else in nats of entropy.
        """
        totals = np.bincount(classes)
        largest = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
        places = np.empty(len(totals), np.intp)
        places[largest] = np.arange(len(largest))
        gains, chosen = np.full(len(costs), -np.inf), np.zeros(len(costs), np.intp)
        passing = np.zeros(costs.shape, bool)
        table = self.bins, self.sizes, self.kinds, costs
        logs = self._x_log_x[: 0 if by_errors else None]
        _best(table, rows, places[classes], totals[largest], logs, gains, passing, chosen)
        return gains, passing, chosen

    @cached_property
    def _x_log_x(self) -> Floats:
        counts = np.arange(self.bins.shape[1] + 1)
        return counts * np.log(counts.clip(1))  # type: ignore[no-any-return]


@njit(cache=True, nogil=True)
def _best(
    table: Any,
    rows: Rows,
    classes: Rows,
    totals: Rows,
    logs: Floats,
    gains: Floats,
    passing: Mask,
    chosen: Rows,
) -> None:
    """Line each column's bins up in a few ways, and try every prefix."""
    bins, sizes, kinds, costs = table
    width, n_classes = costs.shape[1], len(totals)
    counts, filled = np.zeros((width, n_classes), np.intp), np.zeros(width, np.intp)
    line, leans, yes = np.zeros(width, np.intp), np.zeros(width), np.zeros(n_classes, np.intp)
    before = _merit(yes, totals, logs)
    for j in range(len(bins)):
        size, is_category, gaps, column = sizes[j], kinds[j, 0], kinds[j, 1], bins[j]
        counts[: size + 1], filled[:] = 0, 0
        for i in range(len(rows)):
            counts[column[rows[i]], classes[i]] += 1
        for b in range(size + 1):
            for label in range(n_classes):
                filled[b] += counts[b, label]
        lineups = min(n_classes, _LINEUPS) if n_classes > 2 else 1
        for lineup in range(lineups if is_category else 1 + gaps):
            length = 0
            for step in range(size + gaps):
                b = step if is_category else (step - lineup) % (size + 1)
                if is_category and not filled[b]:
                    continue
                lean = 0.0
                if is_category:
                    lean = (counts[b, lineup] / filled[b] - totals[lineup] / len(rows)) * filled[
                        b
                    ] ** 0.25
                place = length
                while place and leans[place - 1] > lean:
                    line[place], leans[place] = line[place - 1], leans[place - 1]
                    place -= 1
                line[place], leans[place] = b, lean
                length += 1
            yes[:] = 0
            merit, n_yes, stop = before, 0, 0
            for place in range(length - 1):
                b = line[place]
                if filled[b]:
                    for label in range(n_classes):
                        yes[label] += counts[b, label]
                    merit, n_yes = _merit(yes, totals, logs), n_yes + filled[b]
                option = min(place + 1, length - place - 1) if is_category else b
                if 0 < n_yes < len(rows) and merit - before - costs[j, option] > gains[j]:
                    gains[j], chosen[j], stop = merit - before - costs[j, option], option, place + 1
            if stop:
                passing[j] = False
                # Of two sets of categories, the smaller is the one that is named.
                for place in range(length):
                    passing[j, line[place]] = (place < stop) != (is_category and 2 * stop > length)


@njit(cache=True, nogil=True)
def _merit(yes: Rows, totals: Rows, logs: Floats) -> float:
    """The log likelihood of the two sides or, without `logs`, the rows that they get right."""
    n_yes = n_no = top_yes = top_no = 0
    merit = 0.0
    for label in range(len(totals)):
        a, b = yes[label], totals[label] - yes[label]
        n_yes, n_no, top_yes, top_no = n_yes + a, n_no + b, max(top_yes, a), max(top_no, b)
        if len(logs):
            merit += logs[a] + logs[b]
    return merit - logs[n_yes] - logs[n_no] if len(logs) else float(top_yes + top_no)
