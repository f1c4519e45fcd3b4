"""Choose a blend of candidates on one prefix of the sample."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from certlearn.learn.blending import blend_weights
from certlearn.learn.folds import FOLDS, Fold, make_folds, validated
from certlearn.learn.holdout import Curve
from certlearn.learn.losses import Values, learning_curve, unit_losses
from certlearn.learn.problem import Learner
from certlearn.learn.search import Problems, Trial, cross_validate, in_parallel, refit
from certlearn.learn.tolerances import learn_tolerances
from certlearn.learn.training import Training
from certlearn.models.arrays import Floats
from certlearn.models.blend import Member, blended
from certlearn.models.outputs import Tolerances
from certlearn.tables.columns import Rows

# Validating on more rows than this sharpens the choice too little to pay for another fold.
_ENOUGH_VALIDATION_ROWS, _SCREENING_VALIDATION_ROWS = 4000, 1200
# With fewer rows, a search is cheap and its ranking too noisy to drop anything.
_ROWS_TO_PRUNE = 100
# A family stays in the race while its loss exceeds the best by a share of at most this over √rows.
_CONTENDING = 8


@dataclass(frozen=True)
class Choice:
    training: Training
    problems: Problems
    folds: list[Fold]
    trials: list[Trial]
    weights: dict[Trial, float]
    seed: int
    fixed_cap: float | None

    @classmethod
    def among(
        cls,
        first_steps: Mapping[Learner, int],
        training: Training,
        seed: int,
        cap: float | None,
        *,
        screening: bool,
    ) -> Self:
        """Cross-validate each candidate from the given step of its path on.

        A round of `screening` only decides which candidates go on to more rows.
        """
        classes = training.truth.astype(np.intp) if training.classify else None
        folds = make_folds(
            training.units,
            classes,
            _SCREENING_VALIDATION_ROWS if screening else _ENOUGH_VALIDATION_ROWS,
        )
        problems = training.problems({learner.view for learner in first_steps})
        jobs = [(learner, step, problems, folds, seed) for learner, step in first_steps.items()]
        trials = in_parallel(cross_validate, jobs)
        weights = blend_weights(trials, training.targets[validated(folds)], training.classify)
        return cls(training, problems, folds, trials, weights, seed, cap)

    @cached_property
    def predictions(self) -> Values:
        """The blend's, on the validation rows."""
        outputs = [weight * trial.outputs for trial, weight in self.weights.items()]
        return self.training.decide(np.sum(outputs, axis=0))

    @cached_property
    def tolerances(self) -> Tolerances | None:
        if self.training.classify:
            return None
        truth = self.training.truth[validated(self.folds)]
        return learn_tolerances(self.predictions.astype(float), truth.astype(float), self.fixed_cap)

    @property
    def cap(self) -> float | None:
        return self.tolerances.cap if self.tolerances else None

    def loss(self, outputs: Floats, rows: Rows) -> float:
        training = self.training
        predictions = training.decide(outputs)
        return float(
            unit_losses(predictions, training.truth[rows], training.units[rows], self.cap).mean()
        )

    def refit(self, *row_sets: Rows) -> list[list[Member]]:
        """The blend's members, fitted anew to each set of training rows."""
        jobs = [(t, self.problems, rows, self.seed) for rows in row_sets for t in self.weights]
        scorers = iter(in_parallel(refit, jobs))
        return [[t.member(w, next(scorers)) for t, w in self.weights.items()] for _ in row_sets]

    def outputs(self, members: list[Member], raw: Floats) -> Floats:
        return blended(members, self.training.scaling, raw, self.training.targets.shape[1])

    def future_loss(self, past: Rows, future: Rows) -> float:
        [members] = self.refit(past)
        return self.loss(self.outputs(members, self.training.raw[future]), future)

    def curve(self) -> Curve:
        training, rows = self.training, validated(self.folds)
        halves = self.refit(*(fold.halved(training.units) for fold in self.folds))
        outputs = [
            self.outputs(members, training.raw[fold.validation])
            for members, fold in zip(halves, self.folds, strict=True)
        ]
        halved, size = (
            training.decide(np.vstack(outputs)),
            (training.units[-1] + 1) * (1 - 1 / FOLDS),
        )
        truth, units = training.truth[rows], training.units[rows]
        return learning_curve(self.predictions, halved, truth, units, self.cap, size)

    def survivors(self) -> dict[Learner, int]:
        """The candidates worth trying on more rows, each with the step to start from."""
        if len(self.training.raw) < _ROWS_TO_PRUNE:
            return {trial.learner: 0 for trial in self.trials}
        ranked = sorted(self.trials, key=lambda trial: trial.loss)
        leaders = {trial.learner.family: trial for trial in reversed(ranked)}
        slack = _CONTENDING / np.sqrt(len(self.training.raw))

        def contends(trial: Trial) -> bool:
            leader = leaders[trial.learner.family]
            # Which kind of boosted trees does best changes as the rows grow.
            is_close = (
                leader.learner.family == "boosted" and trial.loss <= (1 + slack / 4) * leader.loss
            )
            return (trial is leader or is_close) and leader.loss <= (1 + slack) * ranked[0].loss + 1

        return {
            # More rows call for as flexible a model or more, and each kernel step is a whole solve.
            trial.learner: trial.step if trial.learner.family == "kernel" else 0
            for trial in self.trials
            if trial in self.weights or contends(trial)
        }
