"""The best split on each column, for the rows at one node."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from certlearn.compiling import compiled
from certlearn.hypotheses.examples import Mask
from certlearn.models.arrays import Floats
from certlearn.tables.columns import Rows

# Categories are sorted by their excess of each of this many of the node's largest classes.
_ORDERINGS = 4
# A greedy tree also takes a split that loses this many nats, since later ones may make it up.
_MOST_LOST = 3
# Of a greedy tree's node. `column` is UNSEARCHED or NO_GAIN in a leaf; `yes` is a node's position.
NODE = START, STOP, LEVEL, LABEL, ERRORS, COLUMN, OPTION, YES = range(8)
UNSEARCHED, NO_GAIN = -2, -1
# For each column: the gain, the bins that go to `yes`, and the place in the table of costs.
Best = tuple[Floats, Mask, Rows]
# A `SplitFinder`'s bins, sizes and kinds, and the costs. Numba takes tuples, not dataclasses.
Columns = tuple[NDArray[np.uint8], Rows, Mask, Floats]


@dataclass(frozen=True, eq=False)
class SplitFinder:
    """Column j puts row i into bin `bins[j, i]`, which is `sizes[j]` if the cell is missing.

    `kinds[j]` says whether it holds categories, and whether it has gaps. `nats[j, b]` is the cost
    of its threshold b, or of naming b of its categories.
    """

    bins: NDArray[np.uint8]
    sizes: Rows
    kinds: Mask
    nats: Floats

    def best(self, rows: Rows, classes: Rows, costs: Floats, *, by_errors: bool) -> Best:
        """For each column: the gain less the cost, the bins that answer yes, the place in `costs`.

        `classes` goes with `rows`. The gain is in errors, or else in nats of entropy.
        """
        found = _best_buffers(costs)
        table = self.bins, self.sizes, self.kinds, costs
        logs = self._x_log_x[: 0 if by_errors else None]
        _best(table, rows, classes, np.bincount(classes), logs, found)
        return found

    def greedy(
        self, rows: Rows, classes: Rows, costs: Floats, levels: int, least_errors: float
    ) -> tuple[Rows, Mask]:
        """Split each node with over `least_errors` for the most information gain less cost.

        Here `classes` is that of every row. The result has a row of `NODE` fields for each node,
        parents first, and the bins that answer yes. The side of no follows the side of yes.
        """
        nodes = np.empty((2 * len(rows) + 1, len(NODE)), np.intp)
        passing = np.empty((len(nodes), costs.shape[1]), bool)
        table, logs = (self.bins, self.sizes, self.kinds, costs), self._x_log_x
        totals = np.zeros(classes[rows].max(initial=0) + 1, np.intp)
        buffers = rows.copy(), np.empty_like(rows), totals, _best_buffers(costs)
        count = _greedy(table, classes, logs, levels, least_errors, buffers, nodes, passing)
        return nodes[:count], passing[:count].copy()

    @cached_property
    def _x_log_x(self) -> Floats:
        counts = np.arange(self.bins.shape[1] + 1)
        return counts * np.log(counts.clip(1))  # type: ignore[no-any-return]


def _best_buffers(costs: Floats) -> Best:
    return np.empty(len(costs)), np.zeros(costs.shape, bool), np.zeros(len(costs), np.intp)


@compiled()
def _greedy(
    table: Columns,
    classes: Rows,
    logs: Floats,
    levels: int,
    least_errors: float,
    buffers: tuple[Rows, Rows, Rows, Best],
    nodes: Rows,
    passing: Mask,
) -> int:
    rows, spare, totals, found = buffers
    gains, sides, options = found
    nodes[0, START], nodes[0, STOP], nodes[0, LEVEL], at, count = 0, len(rows), 0, -1, 1
    while (at := at + 1) < count:
        node = nodes[at]
        own, label, column = rows[node[START] : node[STOP]], 0, 0
        for other in range(len(totals)):
            totals[other] = 0
        for i in range(len(own)):
            spare[i] = classes[own[i]]
            totals[spare[i]] += 1
        for other in range(len(totals)):
            label = other if totals[other] > totals[label] else label
        node[LABEL], node[ERRORS], node[COLUMN] = label, len(own) - totals[label], UNSEARCHED
        if node[LEVEL] >= levels or node[ERRORS] <= least_errors or not len(gains):
            continue
        _best(table, own, spare, totals, logs, found)
        for other in range(len(gains)):
            column = other if gains[other] > gains[column] else column
        node[COLUMN] = NO_GAIN
        if gains[column] <= -_MOST_LOST:
            continue
        node[COLUMN], node[OPTION], node[YES] = column, options[column], count
        for b in range(sides.shape[1]):
            passing[at, b] = sides[column, b]
        n_yes = 0
        for i in range(len(own)):
            own[n_yes] = spare[i - n_yes] = row = own[i]
            n_yes += sides[column, table[0][column, row]]
        for i in range(n_yes, len(own)):
            own[i] = spare[i - n_yes]
        yes, no = nodes[count], nodes[count + 1]
        yes[START], no[STOP] = node[START], node[STOP]
        yes[STOP] = no[START] = node[START] + n_yes
        yes[LEVEL] = no[LEVEL] = node[LEVEL] + 1
        count += 2
    return count


@compiled()
def _best(
    table: Columns, rows: Rows, labels: Rows, by_label: Rows, logs: Floats, found: Best
) -> None:
    """Order each column's bins in a few ways, and try every prefix."""
    bins, sizes, kinds, costs = table
    gains, passing, chosen = found
    # The classes that are present, the largest first.
    places, ranked = np.zeros(len(by_label), np.intp), np.zeros(len(by_label), np.intp)
    n_present = 0
    for label in range(len(by_label)):
        if by_label[label] > 0:
            place = 0
            for other in range(len(by_label)):
                if by_label[other] + (other < label) > by_label[label]:
                    place += 1
            places[label], ranked[place] = place, by_label[label]
            n_present += 1
    totals = ranked[:n_present]
    width, n_classes = costs.shape[1], len(totals)
    counts, filled = np.zeros((width, n_classes), np.intp), np.zeros(width, np.intp)
    order, excesses, yes = np.zeros(width, np.uint32), np.zeros(width), np.zeros(n_classes, np.intp)
    before = _split_score(yes, totals, logs)
    # Unsigned indices spare Numba's check for negative ones.
    ranks, cells = np.empty(len(rows), np.uint32), counts.reshape(-1)
    for i in range(len(rows)):
        ranks[i] = places[labels[i]]
    for j in range(len(bins)):
        size, is_category, gaps, column = sizes[j], kinds[j, 0], kinds[j, 1], bins[j]
        cells[: (size + 1) * n_classes], gains[j] = 0, -np.inf
        for i in range(len(rows)):
            counts[column[np.uint64(rows[i])], ranks[i]] += 1
        for b in range(size + 1):
            filled[b] = 0
            for label in range(n_classes):
                filled[b] += counts[b, label]
        n_orderings = min(n_classes, _ORDERINGS) if n_classes > 2 else 1
        for ordering in range(n_orderings if is_category else 1 + gaps):
            if is_category:
                own, share = counts[: size + gaps, ordering], totals[ordering] / len(rows)
                length = _by_excess(own, filled, share, order, excesses)
            else:
                # The bin of the gaps comes last, and then first.
                length, order[0] = size + gaps, size
                for b in range(length - ordering):
                    order[b + ordering] = b
            yes[:] = 0
            score, n_yes, stop = before, 0, 0
            for place in range(length - 1):
                b = order[place]
                if filled[b]:
                    for label in range(n_classes):
                        yes[label] += counts[b, label]
                    score, n_yes = _split_score(yes, totals, logs), n_yes + filled[b]
                option = min(place + 1, length - place - 1) if is_category else b
                gain = score - before - costs[j, option]
                if gain > gains[j] and 0 < n_yes < len(rows):
                    gains[j], chosen[j], stop = gain, option, place + 1
            if stop:
                passing[j] = False
                # Of two sets of categories, the smaller is the one that is named.
                for place in range(length):
                    passing[j, order[place]] = (place < stop) != (is_category and 2 * stop > length)


@compiled()
def _by_excess(
    counts: Rows, filled: Rows, share: float, order: NDArray[np.uint32], excesses: Floats
) -> int:
    """Sort the occupied bins by how far a class exceeds its `share`; return how many they are."""
    length = 0
    for b in range(len(counts)):
        if filled[b]:
            excess, place = (counts[b] / filled[b] - share) * filled[b] ** 0.25, length
            while place and excesses[place - 1] > excess:
                order[place], excesses[place] = order[place - 1], excesses[place - 1]
                place -= 1
            order[place], excesses[place] = b, excess
            length += 1
    return length


@compiled()
def _split_score(yes: Rows, totals: Rows, logs: Floats) -> float:
    """The log likelihood of the two sides or, without `logs`, the rows that they get right."""
    n_yes = n_no = top_yes = top_no = 0
    score = 0.0
    for label in range(len(totals)):
        a, b = yes[label], totals[label] - yes[label]
        n_yes, n_no, top_yes, top_no = n_yes + a, n_no + b, max(top_yes, a), max(top_no, b)
        if len(logs):
            score += logs[a] + logs[b]
    return score - logs[n_yes] - logs[n_no] if len(logs) else float(top_yes + top_no)
