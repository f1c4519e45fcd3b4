"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006), grown by scikit-learn."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from certlearn.learn.problem import Problem, Step
from certlearn.models.arrays import Floats
from certlearn.models.scaling import View
from certlearn.models.trees import CATEGORY_BYTES, LEAF, Trees

_COLUMN_SHARE = 0.4
# These bound the time and the stored size on large tables.
_MOST_ROWS, _MOST_LEAVES = 200_000, 20_000


@dataclass(frozen=True)
class Forest:
    view: View = "scaled"
    name: str = "extremely randomised trees"
    # Noisy labels call for leaves that average several rows.
    least_leaf: int = 1
    family: ClassVar[str] = "forest"
    sharpness: ClassVar[tuple[float | None, ...]] = (None,)
    patience: ClassVar[int] = 1

    def path(self, problem: Problem, validation: Floats, seed: int) -> Iterator[Step]:
        # scikit-learn's trees work in single precision, which standardised features can bear.
        features = np.asfortranarray(problem.features[:_MOST_ROWS], np.float32)
        targets = problem.targets[:_MOST_ROWS]
        n_rows, width = features.shape
        n_outputs, n_trees = targets.shape[1], 100 if features.size > 1000 else 30
        # On two classes, a regression tree makes the same splits as a classification tree.
        grower = (ExtraTreeClassifier if n_outputs > 1 else ExtraTreeRegressor)(
            max_features=max(1, round(min(_COLUMN_SHARE * width, 3 * width**0.5))),
            min_samples_leaf=max(self.least_leaf, 2 - problem.classify, n_rows // _MOST_LEAVES),
            random_state=np.random.RandomState(seed),
        )
        y = targets.argmax(axis=1) if n_outputs > 1 else targets[:, 0]
        with config_context(skip_parameter_validation=True, assume_finite=True):
            trees = Trees.sum_of(
                [
                    _stored(grower.fit(features, y, check_input=False), n_outputs)
                    for _ in range(n_trees)
                ]
            )
        trees.values[:] /= n_trees
        yield Step(f"{n_trees} trees", lambda: trees)


def _stored(grower: Any, n_outputs: int) -> Trees:
    tree = grower.tree_
    leaf = tree.children_left < 0
    values = np.zeros((leaf.sum(), n_outputs))
    values[:, grower.classes_ if n_outputs > 1 else [0]] = tree.value[leaf, 0]
    # Most leaves are pure, so few rows of values differ.
    _, first, same = np.unique(values.view(f"V{8 * n_outputs}").ravel(), True, True)
    left = tree.children_left.copy()
    left[leaf] = same
    links = [
        np.where(leaf, LEAF, tree.feature),
        left,
        tree.children_right,
        left,
        -np.ones_like(left),
    ]
    return Trees(
        offset=np.zeros(n_outputs),
        roots=np.zeros(1, np.int32),
        outputs=np.zeros(1, np.int32),
        nodes=np.column_stack(links).astype(np.int32),
        thresholds=tree.threshold.copy(),
        category_sets=np.zeros((0, CATEGORY_BYTES), np.uint8),
        values=values[first],
    )
