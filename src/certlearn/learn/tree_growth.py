"""Compiled kernels that grow one round of gradient-boosted trees from histograms."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from certlearn.learn.binning import BINS, MISSING_BIN, Binned, Bytes
from certlearn.models.arrays import Floats, Indices
from certlearn.models.trees import CATEGORIES, FEATURE, LEAF, LEFT, MISSING, RIGHT

# Pulls a rare category's gradient towards zero when categories are put in order.
_CATEGORY_SMOOTHING = 5.0
_ROW_SHARE = 0.8

# The nodes, thresholds, category sets and values of `Trees`, with a row for each node.
Output = tuple[Indices, Floats, Bytes, Floats]


@njit(cache=True, nogil=True)
def grow_round(
    binned: Binned,
    columns: NDArray[np.intp],
    gradients: Floats,
    curvatures: Floats,
    draws: Floats,
    cuts: Floats,
    penalties: tuple[float, float],
    histograms: Floats,
    roots: Indices,
    output: Output,
) -> tuple[int, int]:
    """Grow one tree for each column of `gradients`; return how many nodes and sets were filled."""
    nodes, thresholds, category_sets, values = output
    n_rows, n_nodes, n_sets = len(gradients), 0, 0
    rows, slopes = np.zeros(n_rows, np.int32), np.zeros((n_rows, 2))
    for k in range(len(roots)):
        # Rows are drawn in proportion to their influence and weighted back, so that the rows which
        # the model already gets right cost almost nothing.
        influence, drawn = 0.0, 0
        for row in range(n_rows):
            influence += (abs(gradients[row, k]) + curvatures[row, k]) / n_rows
        for row in range(n_rows):
            chance = _ROW_SHARE * min((abs(gradients[row, k]) + curvatures[row, k]) / influence, 1)
            if draws[row, k] < chance:
                slopes[row, 0] = gradients[row, k] / chance
                slopes[row, 1] = curvatures[row, k] / chance
                rows[drawn] = row
                drawn += 1
        roots[k] = n_nodes
        free = nodes[n_nodes:], thresholds[n_nodes:], category_sets[n_sets:], values[n_nodes:]
        grown = _grow_tree(
            binned, columns[k], rows[:drawn], slopes, cuts[k], penalties, histograms, free
        )
        first_set = n_sets
        for node in range(n_nodes, n_nodes + grown):
            for link in range(LEFT, MISSING + 1):
                nodes[node, link] += n_nodes
            if nodes[node, CATEGORIES] >= 0:
                nodes[node, CATEGORIES] += first_set
                n_sets += 1
        n_nodes += grown
    return n_nodes, n_sets


@njit(cache=True, nogil=True)
def _grow_tree(
    binned: Binned,
    columns: NDArray[np.intp],
    rows: Indices,
    slopes: Floats,
    cuts: Floats,
    penalties: tuple[float, float],
    histograms: Floats,
    output: Output,
) -> int:
    """Grow best-first, and return the number of nodes.

    `slopes` holds each row's gradient and curvature. `cuts[node, column]` in [0, 1) allows only
    the cut at that share of the node's occupied bins; a negative value allows every cut.
    `histograms` is scratch space, one for each leaf. `rows` is reordered.
    """
    bins, n_bins, edges, categorical = binned
    nodes, thresholds, category_sets, values = output
    l2, least_weight = penalties
    most_nodes = len(cuts)
    start, stop = np.zeros(most_nodes, np.int64), np.zeros(most_nodes, np.int64)
    slot, best_column = np.zeros(most_nodes, np.int64), np.zeros(most_nodes, np.int64)
    gain = np.zeros(most_nodes)
    goes_left = np.zeros((most_nodes, BINS), np.uint8)
    order, keys = np.zeros(BINS, np.int64), np.zeros(BINS)
    spare = np.zeros(len(rows), np.int32)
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
            gradient, curvature = slopes[row, 0], slopes[row, 1]
            for c in range(np.uint64(len(columns))):
                place = np.uint64(2 * bins[np.uint64(row), np.uint64(columns[c])])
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
            values[node] = -total / (weight + l2)
            nodes[node, FEATURE], nodes[node, LEFT], nodes[node, CATEGORIES] = LEAF, node, -1
            if count == most_nodes or weight < 2 * least_weight:
                continue
            unsplit = total * total / (weight + l2)
            for c in range(len(columns)):
                column = columns[c]
                score, cut, missing_left, used = _best_cut(
                    histogram[c, : 2 * n_bins[column]],
                    categorical[column],
                    cuts[node, c],
                    total,
                    weight,
                    l2,
                    least_weight,
                    order,
                    keys,
                )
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
        gain[parent] = 0.0
        column, side = best_column[parent], goes_left[parent]
        middle, n_right = start[parent], 0
        for i in range(start[parent], stop[parent]):
            row = rows[i]
            rows[middle] = spare[n_right] = row
            left = int(side[bins[row, column]] > 0)
            middle += left
            n_right += 1 - left
        for i in range(n_right):
            rows[middle + i] = spare[i]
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


@njit(cache=True, nogil=True)
def _best_cut(
    histogram: Floats,
    categorical: bool,
    only_cut: float,
    total: float,
    weight: float,
    l2: float,
    least_weight: float,
    order: NDArray[np.int64],
    keys: Floats,
) -> tuple[float, int, bool, int]:
    """Return the best score, the last place in `order` that goes left, the side of missing values
    and the length of `order`, which this fills with the occupied bins."""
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
            below = (left_weight + l2) * (right_weight + l2)
            above = left * left * (right_weight + l2) + right * right * (left_weight + l2)
            if above > best * below:
                best, best_cut = above / below, i
                best_missing_left = missing_left > 0 if has_missing else left_weight > right_weight
    return best, best_cut, best_missing_left, used
