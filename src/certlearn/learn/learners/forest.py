"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from certlearn.learn.data.problem import PathStep, Problem
from certlearn.learn.learners.random_splits import ForestRows, grow_trees
from certlearn.learn.learners.tree_growth import Chance, seeded
from certlearn.models.arrays import Floats
from certlearn.models.scaling import View
from certlearn.models.trees import CATEGORY_BYTES, FEATURE, LEAF, LEFT, TreeEnsemble

_COLUMN_SHARE = 0.4
# These bound the time and the stored size on large tables.
_MOST_ROWS, _MOST_LEAVES = 200_000, 20_000
_TARGETS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Forest:
    view: View = "scaled"
    name: str = "extremely randomised trees"
    # Noisy labels call for leaves that average several rows.
    least_leaf: int = 1
    family: ClassVar[str] = "forest"
    sharpness: ClassVar[tuple[float | None, ...]] = (None,)
    patience: ClassVar[int] = 1

    def path(self, problem: Problem, validation: Floats, seed: int) -> Iterator[PathStep]:
        problem = problem.first(_MOST_ROWS)
        (n_rows, width), n_outputs = problem.features.shape, problem.targets.shape[1]
        outputs = problem.targets.argmax(axis=1)
        order = outputs.argsort(kind="stable")
        data = ForestRows(
            # Standardised features can bear single precision.
            cells=np.ascontiguousarray(problem.features[order].T, np.float32),
            outputs=outputs[order].astype(np.int32),
            targets=problem.targets[order, outputs[order]],
            weights=problem.weights[order],
            columns_a_split=max(1, round(min(_COLUMN_SHARE * width, 3 * width**0.5))),
            least_leaf=max(self.least_leaf, 1 if problem.classify else 2, n_rows // _MOST_LEAVES),
        )
        n_trees, chance = 100 if n_rows * width > 1000 else 30, seeded(seed)
        # A growing tree has room for a value for each row and class, so few grow at once.
        at_once = min(max(_TARGETS_AT_ONCE // problem.targets.size, 1), n_trees)
        batches = np.array_split(np.arange(n_trees), n_trees // at_once)
        trees = TreeEnsemble.sum_of([_grown(data, len(b), n_outputs, chance) for b in batches])
        trees.values[:] /= n_trees
        yield PathStep(f"{n_trees} trees", lambda: trees)


def _grown(data: ForestRows, n_trees: int, n_outputs: int, chance: Chance) -> TreeEnsemble:
    """The sum of so many trees."""
    most_leaves = n_trees * max(len(data.targets) // data.least_leaf, 1)
    roots, nodes = np.zeros(n_trees, np.int32), np.zeros((2 * most_leaves, 5), np.int32)
    thresholds, values = np.zeros(len(nodes)), np.zeros((most_leaves, n_outputs))
    n_nodes, n_leaves = grow_trees(data, chance, roots, nodes, thresholds, values)
    # Most leaves are pure, so few rows of values differ. Only equal rows have equal random sums.
    sums = values[:n_leaves] @ np.random.default_rng(0).random(n_outputs)
    _, first, same = np.unique(sums, return_index=True, return_inverse=True)
    nodes = nodes[:n_nodes].copy()
    leaves = np.flatnonzero(nodes[:, FEATURE] == LEAF)
    nodes[leaves, LEFT] = same[nodes[leaves, LEFT]]
    return TreeEnsemble(
        offset=np.zeros(n_outputs),
        roots=roots,
        outputs=np.zeros(n_trees, np.int32),
        nodes=nodes,
        thresholds=thresholds[:n_nodes].copy(),
        category_sets=np.zeros((0, CATEGORY_BYTES), np.uint8),
        values=values[first],
    )
