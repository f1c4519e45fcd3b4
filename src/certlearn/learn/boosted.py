"""Gradient-boosted trees. The path is the number of rounds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from certlearn.learn.binning import BINS, bin_features
from certlearn.learn.problem import Problem, Step, base_logits
from certlearn.learn.tree_growth import grow_round
from certlearn.models.arrays import Floats
from certlearn.models.blend import expected
from certlearn.models.scaling import View
from certlearn.models.trees import CATEGORY_BYTES, Trees

_ROUNDS_A_STEP = 20
_MOST_ROUNDS = 1500
_MOST_COLUMNS_A_TREE = 100
_L2 = 1.0
# Residuals beyond this many of their own median size count in proportion, not squared.
_ROBUST_WIDTH = 1.5


@dataclass(frozen=True)
class Boosted:
    leaves: int
    rate: float
    column_share: float
    # Trying one random cut a column gives smoother functions than trying every cut.
    random_cuts: bool = False
    family: ClassVar[str] = "boosted"
    sharpness: ClassVar[tuple[float | None, ...]] = (1.0,)
    patience: ClassVar[int] = 2
    view: View = "raw"

    @property
    def name(self) -> str:
        return f"{self.leaves} leaves" + (", random cuts" if self.random_cuts else "")

    def path(self, problem: Problem, validation: Floats, seed: int) -> Iterator[Step]:
        rng = np.random.default_rng(seed)
        targets = problem.targets
        grower = _Grower(self, problem, rng)
        offset = base_logits(targets) if problem.classify else np.median(targets, axis=0)
        fitted = np.tile(offset, (len(targets), 1))
        held = np.tile(offset, (len(validation), 1))
        steps: list[Trees] = []
        for rounds in range(_ROUNDS_A_STEP, _MOST_ROUNDS + 1, _ROUNDS_A_STEP):
            trees = []
            for _ in range(_ROUNDS_A_STEP):
                trees.append(grower.grow_round(*_slopes(fitted, targets, problem.classify)))
                fitted += trees[-1].scores(problem.features)
            steps.append(Trees.sum_of(trees))
            held = held + steps[-1].scores(validation)
            yield Step(f"{rounds} rounds", partial(_with_offset, steps[:], offset), held)


def _with_offset(steps: list[Trees], offset: Floats) -> Trees:
    trees = Trees.sum_of(steps)
    trees.offset[:] = offset
    return trees


def _slopes(fitted: Floats, targets: Floats, classify: bool) -> tuple[Floats, Floats]:
    if classify:
        shares = expected(fitted)
        return shares - targets, np.maximum(shares * (1 - shares), 1e-6)
    # Reweighted least squares for the pseudo-Huber loss, since the claim is on absolute error.
    residuals = fitted - targets
    sizes = np.sort(np.abs(residuals[:: 1 + len(residuals) // 256, 0]))
    width = _ROBUST_WIDTH * max(sizes[len(sizes) // 2], 0.3 * sizes.sum() / len(sizes), 1e-9)
    weights = width / np.sqrt(residuals * residuals + width * width)
    return weights * residuals, weights


class _Grower:
    """Holds the binned features and the scratch space for one fit."""

    def __init__(self, settings: Boosted, problem: Problem, rng: np.random.Generator) -> None:
        self.settings, self.rng = settings, rng
        self.binned = bin_features(problem.features, problem.categorical)
        self.width = width = problem.features.shape[1]
        wanted = max(round(settings.column_share * width), min(width, 4))
        self.n_columns = min(wanted, max(_MOST_COLUMNS_A_TREE, width // 20))
        self.least_weight = 0.5 if problem.classify else 3.0
        self.histograms = np.empty((settings.leaves, self.n_columns, 2 * BINS))

    def grow_round(self, gradients: Floats, curvatures: Floats) -> Trees:
        """Grow one tree for each output."""
        n_outputs, most_nodes = gradients.shape[1], 2 * self.settings.leaves - 1
        columns = self.rng.random((n_outputs, self.width)).argsort()[:, : self.n_columns]
        shape = (n_outputs, most_nodes, self.n_columns)
        cuts = self.rng.random(shape) if self.settings.random_cuts else np.full(shape, -1.0)
        roots = np.zeros(n_outputs, np.int32)
        nodes = np.zeros((n_outputs * most_nodes, 5), np.int32)
        thresholds, values = np.zeros(len(nodes)), np.zeros(len(nodes))
        category_sets = np.zeros((len(nodes), CATEGORY_BYTES), np.uint8)
        n_nodes, n_sets = grow_round(
            self.binned,
            np.sort(columns),
            gradients,
            curvatures,
            self.rng.random(gradients.shape),
            cuts,
            (_L2, self.least_weight),
            self.histograms,
            roots,
            (nodes, thresholds, category_sets, values),
        )
        return Trees(
            offset=np.zeros(n_outputs),
            roots=roots,
            outputs=np.arange(n_outputs, dtype=np.int32),
            nodes=nodes[:n_nodes],
            thresholds=thresholds[:n_nodes],
            category_sets=category_sets[:n_sets],
            values=self.settings.rate * values[:n_nodes, None],
        )
