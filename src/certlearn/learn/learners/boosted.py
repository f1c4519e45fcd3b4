"""Gradient-boosted trees. The path is the number of rounds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from certlearn.learn.data.binning import BINS, bin_features
from certlearn.learn.data.problem import PathStep, Problem, base_logits
from certlearn.learn.learners.boosting import (
    ABSOLUTE,
    LOG_LOSS,
    SQUARED,
    TWEEDIE,
    Booster,
    blocks_for,
    boost,
)
from certlearn.learn.learners.log_link import log_mean, shift_to_total
from certlearn.learn.learners.tree_growth import seeded
from certlearn.models.arrays import Floats
from certlearn.models.scaling import View
from certlearn.models.trees import TreeEnsemble

_ROUNDS_A_STEP = 20
_MOST_ROUNDS = 1500
_MOST_COLUMNS_A_TREE = 100


@dataclass(frozen=True)
class Boosted:
    leaves: int
    rate: float
    column_share: float
    # Trying one random cut a column gives smoother functions than trying every cut.
    random_cuts: bool = False
    # For amounts: the trees multiply, and do not add.
    log_link: bool = False
    family: ClassVar[str] = "boosted"
    sharpness: ClassVar[tuple[float | None, ...]] = (1.0,)
    patience: ClassVar[int] = 2
    view: View = "raw"

    @property
    def name(self) -> str:
        cuts = ", random cuts" if self.random_cuts else ""
        return f"{self.leaves} leaves{cuts}" + (", log link" if self.log_link else "")

    def path(self, problem: Problem, validation: Floats, seed: int) -> Iterator[PathStep]:
        targets = np.ascontiguousarray(problem.targets)
        n_rows, width = problem.features.shape
        loss, offset = self._loss_and_offset(problem)
        wanted = max(round(self.column_share * width), min(width, 4))
        n_columns = min(wanted, max(_MOST_COLUMNS_A_TREE, width // 20))
        binned = bin_features(problem.features, problem.categorical)
        booster = Booster(
            binned=binned,
            targets=targets,
            weights=np.ascontiguousarray(problem.weights),
            loss=loss,
            rate=self.rate,
            random_cuts=self.random_cuts,
            n_blocks=blocks_for(n_rows),
            fitted=np.repeat(offset[:, None], n_rows, axis=1),
            chance=seeded(seed),
            histograms=np.empty((self.leaves, n_columns, 2 * binned.n_bins.max())),
            goes_left=np.zeros((2 * self.leaves - 1, BINS), np.uint8),
        )
        held = np.tile(offset, (len(validation), 1))
        steps: list[TreeEnsemble] = []
        for rounds in range(_ROUNDS_A_STEP, _MOST_ROUNDS + 1, _ROUNDS_A_STEP):
            steps.append(boost(booster, rounds - _ROUNDS_A_STEP, rounds))
            held = held + steps[-1].scores(validation)
            shift = shift_to_total(booster.fitted[0], problem) if self.log_link else 0.0
            model = partial(_with_offset, steps[:], offset + shift)
            yield PathStep(f"{rounds} rounds", model, held + shift, self.log_link)

    def _loss_and_offset(self, problem: Problem) -> tuple[int, Floats]:
        targets, weights = problem.targets, problem.weights
        if problem.classify:
            return LOG_LOSS, base_logits(targets, weights)
        if self.log_link:
            return TWEEDIE, np.array([log_mean(problem)])
        if problem.loss == "absolute":
            middle = np.quantile(targets, 0.5, axis=0, weights=weights, method="inverted_cdf")
            return ABSOLUTE, middle
        return SQUARED, np.average(targets, axis=0, weights=weights)


def _with_offset(steps: list[TreeEnsemble], offset: Floats) -> TreeEnsemble:
    trees = TreeEnsemble.sum_of(steps)
    trees.offset[:] = offset
    return trees
