"""The compiled walk from rows to leaves. It stands apart, so that only trees load Numba."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from certlearn.models.arrays import Floats, Indices
from certlearn.models.trees import CATEGORIES, FEATURE, LEAF, LEFT, MISSING, RIGHT

_BLOCK = 256


@njit(cache=True, nogil=True)
def add_leaves(
    features: Floats,
    roots: Indices,
    outputs: Indices,
    nodes: Indices,
    thresholds: Floats,
    category_sets: NDArray[np.uint8],
    values: Floats,
    scores: Floats,
) -> None:
    # A block of rows descends level by level and without branches, so that the processor can work
    # on many rows at once. Unsigned indices spare Numba's check for negative ones.
    index = np.uint32
    reached, moving = np.zeros(_BLOCK, index), np.zeros(_BLOCK, index)
    for start in range(0, len(features), _BLOCK):
        block, block_scores = features[start : start + _BLOCK], scores[start : start + _BLOCK]
        for tree in range(len(roots)):
            for row in range(len(block)):
                reached[row], moving[row] = roots[tree], row
            n_moving = len(block) if nodes[roots[tree], FEATURE] != LEAF else 0
            while n_moving:
                still = index(0)
                for i in range(n_moving):
                    at = moving[i]
                    node = reached[at]
                    value = block[at, index(nodes[node, FEATURE])]
                    side = LEFT + (value > thresholds[node])
                    if value != value:
                        side = MISSING
                    elif nodes[node, CATEGORIES] >= 0:
                        code = int(value) & 255
                        bits = category_sets[index(nodes[node, CATEGORIES]), index(code >> 3)]
                        side = RIGHT - ((bits >> (code & 7)) & 1)
                    child = index(nodes[node, index(side)])
                    reached[at], moving[still] = child, at
                    still = index(still + index(nodes[child, FEATURE] != LEAF))
                n_moving = int(still)
            for row in range(len(block)):
                leaf = index(nodes[reached[row], LEFT])
                for output in range(values.shape[1]):
                    block_scores[row, index(outputs[tree] + output)] += values[leaf, output]
