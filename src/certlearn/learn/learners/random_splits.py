"""Compiled kernels that grow extremely randomised trees.

scikit-learn has these too, but importing it would take a third of a small table's whole fit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from certlearn.compiling import compiled
from certlearn.learn.learners.tree_growth import Chance, Places, draw, inner
from certlearn.models.arrays import Floats, Indices
from certlearn.models.trees import CATEGORIES, FEATURE, LEAF, LEFT, MISSING, RIGHT

Singles = NDArray[np.float32]


class ForestRows(NamedTuple):
    """Training rows, sorted by their output. A row's targets are zero but for that one output."""

    # (column, row)
    cells: Singles
    outputs: Indices
    targets: Floats
    weights: Floats
    columns_a_split: int
    least_leaf: int


@compiled(error_model="numpy")
def grow_trees(
    data: ForestRows,
    chance: Chance,
    roots: Indices,
    nodes: Indices,
    thresholds: Floats,
    values: Floats,
) -> tuple[int, int]:
    """Grow a tree for each of `roots`; return how many nodes and leaves' values were filled."""
    width, n_rows = data.cells.shape
    rows, spare = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint32)
    columns, constant_until = np.empty(width, np.uint32), np.empty(width, np.int64)
    scratch = np.empty(n_rows, np.float32), np.empty((n_rows, 2)), np.empty(n_rows, np.uint32)
    # Nodes to visit, leftmost last, each with its stretch of `rows`.
    waiting = np.empty((n_rows + 1, 3), np.int64)
    n_nodes = n_leaves = 0
    for tree in range(len(roots)):
        for row in range(n_rows):
            rows[row] = row
        for column in range(width):
            columns[column], constant_until[column] = column, 0
        roots[tree] = waiting[0, 0] = n_nodes
        waiting[0, 1], waiting[0, 2], top, n_nodes = 0, n_rows, 1, n_nodes + 1
        while top:
            top -= 1
            node, start, stop = waiting[top, 0], waiting[top, 1], waiting[top, 2]
            own = rows[start:stop]
            column, threshold = _best_split(
                data, own, stop, columns, constant_until, chance, scratch
            )
            nodes[node, FEATURE], nodes[node, CATEGORIES] = column, -1
            if column == LEAF:
                _average(data, own, values[n_leaves])
                nodes[node, LEFT], n_leaves = n_leaves, n_leaves + 1
                continue
            middle = start + _partition(own, data.cells[column], threshold, spare)
            nodes[node, LEFT] = nodes[node, MISSING] = n_nodes
            nodes[node, RIGHT], thresholds[node] = n_nodes + 1, threshold
            for child, first, last in ((n_nodes + 1, middle, stop), (n_nodes, start, middle)):
                waiting[top, 0], waiting[top, 1], waiting[top, 2] = child, first, last
                top += 1
            n_nodes += 2
    return n_nodes, n_leaves


@inner
def _best_split(
    data: ForestRows,
    rows: Places,
    stop: int,
    columns: Places,
    constant_until: NDArray[np.int64],
    chance: Chance,
    scratch: tuple[Singles, Floats, Places],
) -> tuple[int, float]:
    """Of one random threshold in each of some random columns, that with the least squared error.

    A column that is constant at a node is so at all its descendants, whose rows end by its `stop`.
    """
    cells, sums, ends = scratch
    best, best_column, best_threshold = -1.0, LEAF, 0.0
    if len(rows) < 2 * data.least_leaf:
        return best_column, best_threshold
    n_runs, is_pure = 0, True
    for i in range(len(rows)):
        row = rows[i]
        sums[i, 0], sums[i, 1] = data.weights[row] * data.targets[row], data.weights[row]
        is_pure &= data.targets[row] == data.targets[rows[0]]
        if i + 1 == len(rows) or data.outputs[row] != data.outputs[rows[i + 1]]:
            ends[n_runs], n_runs = i + 1, n_runs + 1
    if is_pure and n_runs == 1:
        return best_column, best_threshold
    any_varies = False
    for turn in range(len(columns)):
        if turn >= data.columns_a_split and any_varies:
            break
        other = turn + int(draw(chance) * (len(columns) - turn))
        columns[turn], columns[other] = columns[other], columns[turn]
        column = columns[turn]
        if stop <= constant_until[column]:
            continue
        low = high = data.cells[column, rows[0]]
        for i in range(len(rows)):
            cells[i] = data.cells[column, rows[i]]
            low, high = min(low, cells[i]), max(high, cells[i])
        if low == high:
            constant_until[column] = stop
            continue
        any_varies, threshold = True, low + draw(chance) * (high - low)
        score, n_left = _explained(cells, threshold, sums, ends[:n_runs])
        if score > best and min(n_left, len(rows) - n_left) >= data.least_leaf:
            best, best_column, best_threshold = score, column, threshold
    return best_column, best_threshold


@inner
def _explained(cells: Singles, threshold: float, sums: Floats, ends: Places) -> tuple[float, int]:
    """The sum of squares that the two sides' means explain, and how many rows go left.

    `sums` has each row's weighted target and its weight. Each output's rows end at one of `ends`.
    """
    left_squares = right_squares = left_weight = right_weight = 0.0
    n_left, start = 0, np.uint32(0)
    for end in ends:
        left = right = 0.0
        for i in range(start, end):
            # Products, since a branch that goes either way at random is slow.
            is_left, is_right = cells[i] <= threshold, cells[i] > threshold
            n_left += is_left
            left, left_weight = left + is_left * sums[i, 0], left_weight + is_left * sums[i, 1]
            right, right_weight = (
                right + is_right * sums[i, 0],
                right_weight + is_right * sums[i, 1],
            )
        left_squares, right_squares = left_squares + left * left, right_squares + right * right
        start = end
    return left_squares / left_weight + right_squares / right_weight, n_left


@inner
def _partition(rows: Places, cells: Singles, threshold: float, spare: Places) -> int:
    """Put the rows that go left first, in their order, and return how many they are."""
    n_left = 0
    for i in range(len(rows)):
        rows[n_left] = spare[i - n_left] = row = rows[i]
        n_left += cells[row] <= threshold
    for i in range(n_left, len(rows)):
        rows[i] = spare[i - n_left]
    return n_left


@inner
def _average(data: ForestRows, rows: Places, means: Floats) -> None:
    weight = 0.0
    for row in rows:
        means[data.outputs[row]] += data.weights[row] * data.targets[row]
        weight += data.weights[row]
    for output in range(len(means)):
        means[output] /= weight
