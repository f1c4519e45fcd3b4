"""A sum of decision trees: the stored form of forests and of boosted models."""

from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from certlearn.models.arrays import Floats, Indices, check_floats, check_indices, check_shape

# The columns of `TreeEnsemble.nodes`. A leaf has FEATURE = LEAF, and its LEFT is a row of `values`.
FEATURE, LEFT, RIGHT, MISSING, CATEGORIES = range(5)
LEAF = -1
# One bit for each category code; a set bit sends that category left.
CATEGORY_BYTES = 32
_BLOCK = 2048


class TreeEnsemble(msgspec.Struct, frozen=True, tag="trees"):
    """Tree t starts at node `roots[t]` and adds its leaf's values from output `outputs[t]` on.

    A row goes LEFT if its value is at most the node's threshold or, where CATEGORIES is not -1, if
    its bit is set in that row of `category_sets`. A missing value goes to MISSING, one of the two.
    """

    offset: Floats
    roots: Indices
    outputs: Indices
    nodes: Indices
    thresholds: Floats
    category_sets: NDArray[np.uint8]
    values: Floats

    def scores(self, features: Floats) -> Floats:
        from certlearn.models.descent import add_leaves

        scores = np.tile(self.offset, (len(features), 1))
        arrays = self.roots, self.outputs, self.nodes, self.thresholds, self.category_sets
        for start in range(0, len(features), _BLOCK):
            rows = slice(start, start + _BLOCK)
            add_leaves(features[rows].T.copy(), *arrays, self.values, scores[rows])
        return scores

    @classmethod
    def sum_of(cls, parts: Sequence[Self]) -> Self:
        nodes, roots = [], []
        first_node = first_set = first_value = 0
        for part in parts:
            moved = part.nodes.copy()
            leaf = moved[:, FEATURE] == LEAF
            for link in (LEFT, RIGHT, MISSING):
                moved[:, link] += np.where(leaf, first_value if link == LEFT else 0, first_node)
            moved[moved[:, CATEGORIES] >= 0, CATEGORIES] += first_set
            nodes.append(moved)
            roots.append(part.roots + first_node)
            first_node += len(moved)
            first_set += len(part.category_sets)
            first_value += len(part.values)
        return cls(
            offset=np.sum([part.offset for part in parts], axis=0),
            roots=np.concatenate(roots),
            outputs=np.concatenate([part.outputs for part in parts]),
            nodes=np.concatenate(nodes),
            thresholds=np.concatenate([part.thresholds for part in parts]),
            category_sets=np.concatenate([part.category_sets for part in parts]),
            values=np.concatenate([part.values for part in parts]),
        )

    def check(self, n_features: int, n_outputs: int) -> None:
        """Compiled code checks no index, so a stranger's file must pass this before it predicts."""
        check_floats("offset", self.offset, n_outputs)
        check_floats("values", self.values, None, None)
        check_shape("nodes", self.nodes, np.int32, None, 5)
        check_shape("category_sets", self.category_sets, np.uint8, None, CATEGORY_BYTES)
        check_floats("thresholds", self.thresholds, len(self.nodes))
        check_indices("roots", self.roots, len(self.nodes), None)
        last_output = n_outputs - self.values.shape[1]
        check_indices("outputs", self.outputs, last_output + 1, len(self.roots))
        leaf = self.nodes[:, FEATURE] == LEAF
        splits = self.nodes[~leaf]
        check_indices("a leaf", self.nodes[leaf, LEFT], len(self.values), None)
        check_indices("a split's feature", splits[:, FEATURE], n_features, None)
        sets = splits[:, CATEGORIES]
        check_indices("a split's categories", sets[sets != -1], len(self.category_sets), None)
        children = splits[:, LEFT : MISSING + 1]
        check_indices("a split's child", children, len(self.nodes), None, 3)
        if (children <= np.flatnonzero(~leaf)[:, None]).any():
            raise ValueError("a tree loops back on itself")
        if (children[:, :2] != children[:, 2:]).all(axis=1).any():
            raise ValueError("a split has a third child")
