"""Compiled kernels that grow one tree from histograms of gradients.

They are cached within those of boosting.py and random_splits.py, so touch both after a change here.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from certlearn.learn.data.binning import BINS, MISSING_BIN, Binned, Bytes
from certlearn.models.arrays import Floats, Indices
from certlearn.models.trees import CATEGORIES, FEATURE, LEAF, LEFT, MISSING, RIGHT

# Pulls a rare category's gradient towards zero when categories are put in order.
_CATEGORY_SMOOTHING = 5.0
# Putting categories in order gains this much by luck, in units of the gradients' variance. Up to a
# few categories, that is no more than a column of numbers gains by the choice of its cut.
_LUCK_A_CATEGORY, _FEW_CATEGORIES = 2 / np.pi, 10
L2 = 1.0
# This many rows go down a tree together, so that they stay in the processor's cache.
_ROWS_AT_ONCE = 4096

# The nodes, thresholds, category sets and values of `Trees`, with a row for each node.
Output = tuple[Indices, Floats, Bytes, Floats]
Places = NDArray[np.uint32]
Chance = NDArray[np.uint64]
F = TypeVar("F", bound=Callable[..., Any])

# Functions that only compiled code calls compile faster without a way in from Python.
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def inner(function: F) -> F:
    return cast(F, njit(function, nogil=True, error_model="numpy", **_NO_WRAPPERS))


def seeded(seed: int) -> Chance:
    return np.random.default_rng(seed).integers(2**63, size=1, dtype=np.uint64)


@inner
def draw(chance: Chance) -> float:
    """The next number in [0, 1) from Knuth's MMIX generator, whose state is `chance[0]`."""
    chance[0] = chance[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(chance[0] >> np.uint64(11)) * 2.0**-53


@inner
def grow_tree(
    binned: Binned,
    columns: Places,
    rows: Places,
    derivatives: Floats,
    random_cuts: bool,
    chance: Chance,
    noise: float,
    least_weight: float,
    histograms: Floats,
    goes_left: Bytes,
    output: Output,
) -> int:
    """Grow best-first, and return the number of nodes.

    `derivatives`: each row's gradient and curvature. `histograms` is scratch space, one for each
    leaf. `goes_left` gets a row for each node, with the side of each bin. `rows` is reordered.
    """
    bins, by_column, n_bins, edges, categorical = binned
    nodes, thresholds, category_sets, values = output
    most_nodes = len(goes_left)
    start, stop = np.zeros(most_nodes, np.int64), np.zeros(most_nodes, np.int64)
    slot, best_column = np.zeros(most_nodes, np.int64), np.zeros(most_nodes, np.int64)
    gain = np.zeros(most_nodes)
    order, keys = np.zeros(BINS, np.int64), np.zeros(BINS)
    spare = np.empty(len(rows), np.uint32)
    stop[0] = len(rows)
    first_new, count, parent, n_sets = 0, 1, -1, 0
    while True:
        # Count the smaller child; the larger one is its parent less that.
        small, large = first_new, count - 1
        if stop[small] - start[small] > stop[large] - start[large]:
            small, large = large, small
        slot[large] = slot[max(parent, 0)]
        slot[small] = count // 2
        counted, rest = histograms[slot[small]], histograms[slot[large]]
        for c in range(len(columns)):
            for b in range(2 * n_bins[columns[c]]):
                counted[c, b] = 0.0
        for i in range(start[small], stop[small]):
            row = rows[i]
            gradient, curvature = derivatives[row, 0], derivatives[row, 1]
            for c in range(np.uint64(len(columns))):
                place = np.uint64(2 * bins[row, columns[c]])
                counted[c, place] += gradient
                counted[c, place + np.uint64(1)] += curvature
        if parent >= 0:
            for c in range(len(columns)):
                for b in range(2 * n_bins[columns[c]]):
                    rest[c, b] -= counted[c, b]

        for node in range(first_new, count):
            histogram = histograms[slot[node]]
            total = weight = 0.0
            for b in range(n_bins[columns[0]]):
                total += histogram[0, 2 * b]
                weight += histogram[0, 2 * b + 1]
            values[node] = -total / (weight + L2)
            nodes[node, FEATURE], nodes[node, LEFT], nodes[node, CATEGORIES] = LEAF, node, -1
            if count == most_nodes or weight < 2 * least_weight:
                continue
            unsplit = total * total / (weight + L2)
            for c in range(len(columns)):
                column = columns[c]
                score, cut, missing_left, used = _best_cut(
                    histogram[c, : 2 * n_bins[column]],
                    categorical[column],
                    draw(chance) if random_cuts else -1.0,
                    total,
                    weight,
                    least_weight,
                    order,
                    keys,
                )
                if categorical[column]:
                    score -= noise * _LUCK_A_CATEGORY * max(used - _FEW_CATEGORIES, 0)
                if score - unsplit <= max(gain[node], 1e-9):
                    continue
                gain[node], best_column[node] = score - unsplit, column
                if categorical[column]:
                    # A category that this node lacks goes the way of a zero gradient.
                    for b in range(n_bins[column]):
                        goes_left[node, b] = keys[cut] + keys[cut + 1] > 0
                    for i in range(used):
                        goes_left[node, order[i]] = i <= cut
                else:
                    last = (order[cut] + order[cut + 1] - 1) // 2 if cut + 1 < used else order[cut]
                    for b in range(n_bins[column]):
                        goes_left[node, b] = b <= last
                    goes_left[node, MISSING_BIN] = missing_left
                    thresholds[node] = edges[column, last - 1]

        parent = 0
        for node in range(count):
            if gain[node] > gain[parent]:
                parent = node
        if count == most_nodes or gain[parent] <= 0:
            return count
        column, side = best_column[parent], goes_left[parent]
        gain[parent] = 0.0
        middle = _split(rows, start[parent], stop[parent], by_column[column], side, spare)
        start[count], stop[count] = start[parent], middle
        start[count + 1], stop[count + 1] = middle, stop[parent]
        nodes[parent, FEATURE], nodes[parent, LEFT], nodes[parent, RIGHT] = column, count, count + 1
        nodes[parent, MISSING] = count if side[MISSING_BIN] else count + 1
        if categorical[column]:
            for code in range(n_bins[column] - 1):
                category_sets[n_sets, code >> 3] |= side[code + 1] << (code & 7)
            nodes[parent, CATEGORIES] = n_sets
            n_sets += 1
        first_new, count = count, count + 2


@inner
def find_leaves(by_column: Bytes, nodes: Indices, goes_left: Bytes, leaves: Bytes) -> None:
    """Fill in each row's leaf, in the tree that `grow_tree` has just grown."""
    rows, spare = np.empty(_ROWS_AT_ONCE, np.uint32), np.empty(_ROWS_AT_ONCE, np.uint32)
    start, stop = np.zeros(len(nodes), np.int64), np.zeros(len(nodes), np.int64)
    for first in range(0, len(leaves), _ROWS_AT_ONCE):
        stop[0] = min(_ROWS_AT_ONCE, len(leaves) - first)
        for i in range(stop[0]):
            rows[i] = first + i
        for node in range(len(nodes)):
            column, left = nodes[node, FEATURE], nodes[node, LEFT]
            if column == LEAF:
                for i in range(start[node], stop[node]):
                    leaves[rows[np.uint64(i)]] = node
                continue
            middle = _split(
                rows, start[node], stop[node], by_column[column], goes_left[node], spare
            )
            start[left], stop[left] = start[node], middle
            start[left + 1], stop[left + 1] = middle, stop[node]


@inner
def _split(rows: Places, start: int, stop: int, bins: Bytes, side: Bytes, spare: Places) -> int:
    """Put the rows that go left first, in their order, and return where the others begin."""
    # Unsigned indices spare Numba's check for negative ones.
    middle = np.uint64(start)
    for i in range(np.uint64(start), np.uint64(stop)):
        row = rows[i]
        rows[middle] = spare[np.uint64(i) - middle] = row
        middle += side[bins[row]]
    for i in range(middle, np.uint64(stop)):
        rows[i] = spare[np.uint64(i) - middle]
    return np.int64(middle)  # type: ignore[return-value]


@inner
def _best_cut(
    histogram: Floats,
    categorical: bool,
    only_cut: float,
    total: float,
    weight: float,
    least_weight: float,
    order: NDArray[np.int64],
    keys: Floats,
) -> tuple[float, int, bool, int]:
    """Return the best score, the last place in `order` that goes left, the side of missing values
    and the length of `order`, which this fills with the occupied bins.

    `only_cut` in [0, 1) allows only the cut at that share of them; a negative value allows all.
    """
    used = 0
    for b in range(0 if categorical else 1, len(histogram) // 2):
        order[used] = b
        used += histogram[2 * b + 1] > 1e-9
    if categorical:
        for i in range(used):
            b, place = order[i], i
            key = histogram[2 * b] / (histogram[2 * b + 1] + _CATEGORY_SMOOTHING)
            while place > 0 and keys[place - 1] > key:
                keys[place], order[place] = keys[place - 1], order[place - 1]
                place -= 1
            keys[place], order[place] = key, b
    has_missing = not categorical and histogram[1] > 1e-9
    n_cuts = used if has_missing else used - 1
    first, last = 0, n_cuts
    if only_cut >= 0 and n_cuts > 0:
        first = int(only_cut * n_cuts)
        last = first + 1
    best, best_cut, best_missing_left = 0.0, 0, False
    for missing_left in range(1 + has_missing):
        left, left_weight = missing_left * histogram[0], missing_left * histogram[1]
        for i in range(last):
            left += histogram[2 * order[i]]
            left_weight += histogram[2 * order[i] + 1]
            right, right_weight = total - left, weight - left_weight
            if i < first or min(left_weight, right_weight) < least_weight:
                continue
            below = (left_weight + L2) * (right_weight + L2)
            above = left * left * (right_weight + L2) + right * right * (left_weight + L2)
            if above > best * below:
                best, best_cut = above / below, i
                best_missing_left = missing_left > 0 if has_missing else left_weight > right_weight
    return best, best_cut, best_missing_left, used
