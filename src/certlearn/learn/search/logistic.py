"""Penalised logistic regression, solved for many penalties, folds or sets of columns at once.

Coefficients are (score, column): one score for two classes, else one for each class.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from certlearn.learn.data.problem import base_logits
from certlearn.learn.search.descent import Batched, descend
from certlearn.learn.search.span import Span
from certlearn.learn.search.splits import Splits
from certlearn.models.arrays import Floats, blocks
from certlearn.tables.columns import Rows

# Logits are worked on in blocks that stay in the processor's cache.
_BLOCK = 2**15
_MOST_BATCH_CELLS = 2**21
# The exact Hessian is used if it costs no more than this many steps of the batch.
_STEPS_A_HESSIAN = 12
_STEPS_A_ROUND = 12
# Below this variance, a fold might keep what a shared start knew of the rows that it holds out.
_FLAT = 1e-9


@dataclass(frozen=True)
class Curvature:
    precondition: Batched
    is_exact: bool
    # The rows' mean variance, from 0 to 1. Near 0 the loss is flat, and tolerances shrink with it.
    mean_variance: float


@dataclass(frozen=True)
class Logistic:
    """The weighted sum of log losses, plus half of each penalty times its squared coefficient."""

    # (row, column). The first column is all ones.
    design: Floats
    # (score, row)
    targets: Floats
    penalties: Floats

    @classmethod
    def of(cls, design: Floats, targets: Floats, intercept_penalty: float = 0.0) -> Self:
        """`targets` is (row, score). Only the intercept is penalised yet."""
        penalties = np.r_[intercept_penalty, np.zeros(design.shape[1] - 1)]
        return cls(design, np.ascontiguousarray(targets.T), penalties)

    def penalised(self, penalty: float | Floats) -> Self:
        penalties = self.penalties.copy()
        penalties[1:] = penalty
        return replace(self, penalties=penalties)

    def start(self) -> Floats:
        coefficients = np.zeros((len(self.targets), self.design.shape[1]))
        coefficients[:, 0] = base_logits(self.targets.T)
        return coefficients

    def hessian(self, coefficients: Floats, weights: Floats) -> Floats:
        probabilities, (k, d) = self._probabilities(coefficients[None])[0], coefficients.shape
        hessian = np.diag(np.tile(self.penalties, k))
        if k == 1:
            roots = np.sqrt(weights * probabilities * (1 - probabilities)).T
            for rows in blocks(len(roots), 2 * _BLOCK // d, 1024):
                scaled = self.design[rows] * roots[rows]
                hessian += scaled.T @ scaled
            return hessian
        roots = np.sqrt(weights)[:, None]
        by_score, scores = hessian.reshape(k, d, k, d), np.arange(k)
        for rows in blocks(len(roots), 8 * _BLOCK // (k * d)):
            design = self.design[rows] * roots[rows]
            scaled = (probabilities.T[rows, :, None] * design[:, None]).reshape(len(design), -1)
            hessian -= scaled.T @ scaled
            by_score[scores, :, scores] += (scaled.T @ design).reshape(k, d, d)
        return hessian

    def variances(self, coefficients: Floats, weights: Floats) -> tuple[Floats, float]:
        """Each row's weighted variance for each score, and their mean on a scale from 0 to 1."""
        probabilities = self._probabilities(coefficients[None])[0]
        variances = weights * probabilities * (1 - probabilities)
        return variances, scaled_variance(variances.sum() / weights.sum())

    def curvature(self, coefficients: Floats, weights: Floats, batch: int = 1) -> Curvature:
        """The Hessian where it pays; else its diagonal, which does well on principal axes."""
        n, size = len(self.design), coefficients.size
        variances, mean_variance = self.variances(coefficients, weights)
        # Both in multiplications at the speed of a large matrix product.
        step = 1e6 + n * (8 * size + batch * (2 * size + 100 * len(coefficients)))
        if size**2 * (n / 2 + 2 * size) + 30 * n * size <= _STEPS_A_HESSIAN * step:
            inverse = inverted(self.hessian(coefficients, weights))
            return Curvature(lambda gradient, _: gradient @ inverse, True, mean_variance)
        diagonal = (variances @ np.square(self.design) + self.penalties).ravel().clip(1e-100)
        return Curvature(lambda gradient, _: gradient / diagonal, False, mean_variance)

    def solve(
        self,
        start: Floats,
        weights: Floats,
        tolerance: float,
        most_steps: int = 2000,
        curvature: Curvature | None = None,
    ) -> Floats:
        """Newton's method, with a few quasi-Newton steps between one Hessian and the next."""
        while most_steps > 0:
            curvature = curvature or self.curvature(start, weights)
            steps = min(most_steps, _STEPS_A_ROUND * (1 if curvature.is_exact else 4))
            [start], unsolved = self._descend(
                start[None], weights[None], curvature, tolerance, steps
            )
            if (
                not len(unsolved)
                and self.variances(start, weights)[1] > curvature.mean_variance / 4
            ):
                break
            most_steps, curvature = most_steps - steps, None
        return start

    def solve_batch(
        self,
        starts: Floats,
        weights: Floats,
        curvature: Curvature,
        tolerance: float,
        free: Rows | None = None,
    ) -> Floats:
        """Problems that differ in their row of `weights`, or in the columns that are `free`."""
        steps = _STEPS_A_ROUND * (4 if curvature.is_exact else 20)
        found, unsolved = self._descend(starts, weights, curvature, tolerance, steps)
        for i in unsolved:
            columns = slice(None) if free is None else free[i]
            own = replace(self, design=self.design[:, columns], penalties=self.penalties[columns])
            found[i][:, columns] = own.solve(
                found[i][:, columns], weights[i % len(weights)], tolerance
            )
        return found

    def _descend(
        self, starts: Floats, weights: Floats, curvature: Curvature, tolerance: float, steps: int
    ) -> tuple[Floats, Rows]:
        def gradients(flat: Floats, which: Rows) -> Floats:
            coefficients = flat.reshape(-1, *starts.shape[1:])
            total = (coefficients * self.penalties).reshape(-1, starts.shape[2])
            own = slice(None) if len(weights) in (1, len(which)) else which
            for rows in blocks(len(self.design), _BLOCK // len(total)):
                errors = self._probabilities(coefficients, rows)
                errors -= self.targets[:, rows]
                errors *= weights[own, None, rows]
                total += errors.reshape(len(total), -1) @ self.design[rows]
            return total.reshape(flat.shape)

        flat, most_rise = starts.reshape(len(starts), -1), 0.01 * weights[0].sum()
        found, unsolved = descend(
            gradients,
            curvature.precondition,
            flat,
            tolerance * curvature.mean_variance,
            steps,
            most_rise,
        )
        return found.reshape(starts.shape), unsolved

    def _probabilities(self, coefficients: Floats, rows: slice = slice(None)) -> Floats:
        """(problem, score, row). In place, since this is where the time goes."""
        b, k, d = coefficients.shape
        values = (coefficients.reshape(-1, d) @ self.design[rows].T).reshape(b, k, -1)
        if k == 1:
            np.exp(values.clip(-np.inf, 700, out=values), out=values)
            values /= values + 1
        else:
            values -= values.max(axis=1, keepdims=True)
            np.exp(values, out=values)
            values *= 1 / values.sum(axis=1, keepdims=True)
        return values


def scaled_variance(mean_variance: float) -> float:
    """On a scale from nearly 0 to 1."""
    return min(max(4 * float(mean_variance), 1e-12), 1)


def inverted(hessians: Floats, jitter: float = 1e-11) -> Floats:
    """The inverses, whatever the units of the columns, and finite along flat directions."""
    units = np.diagonal(hessians, axis1=-2, axis2=-1).clip(1e-300)[..., None] ** -0.5
    balanced = units * hessians * units.mT + jitter * np.eye(units.shape[-2])
    return units * np.linalg.inv(balanced) * units.mT  # type: ignore[no-any-return]


def logistic_path(
    problem: Logistic,
    penalties: Iterable[float],
    weights: Floats,
    tolerance: float,
    most_steps: int = 2000,
) -> Iterator[Floats]:
    """Each solution starts the next, so the largest penalty should come first."""
    coefficients = problem.start()
    for penalty in penalties:
        coefficients = problem.penalised(penalty).solve(
            coefficients, weights, tolerance, most_steps
        )
        yield coefficients


def logistic_scores(
    features: Floats,
    codes: Rows,
    penalties: Floats,
    splits: Splits,
    class_weights: Floats,
    tolerance: float,
) -> Floats:
    """Out-of-fold logits: (penalty, validation row, score). `class_weights` is (fold, class).

    Each fold is a small change to the average of all folds, whose solution starts it and whose
    Hessian preconditions it.
    """
    design, order = Span.of(features).design, np.argsort(-penalties, kind="stable")
    problem = Logistic.of(design, indicators(codes, class_weights.shape[1]))
    scores = np.empty((len(penalties), len(splits.rows), len(problem.targets)))
    batches = [
        range(len(splits))[b]
        for b in blocks(
            len(splits), _MOST_BATCH_CELLS // max(len(codes), 16 * problem.start().size), 1
        )
    ]

    def weights_of(folds: range) -> Floats:
        weights = class_weights[folds].take(codes, axis=1)
        for row, fold in zip(weights, folds, strict=True):
            if (training := splits.trainings[fold]) is None:
                row[splits.validations[fold]] = 0
            else:
                row *= np.bincount(training, minlength=len(codes))
        return weights

    average = np.sum([weights_of(folds).sum(axis=0) for folds in batches], axis=0) / len(splits)
    path = logistic_path(problem, penalties[order], average, tolerance)
    stages = [
        (at, problem.penalised(penalties[at]), centre)
        for at, centre in zip(order, path, strict=True)
    ]
    if len(splits) == 1:
        for at, _, centre in stages:
            scores[at] = design[splits.rows] @ centre.T
        return scores
    curvatures = [own.curvature(centre, average, len(splits)) for _, own, centre in stages]
    for folds in batches:
        weights, offsets = weights_of(folds), np.zeros((len(folds), 1, 1))
        found = np.tile(problem.start(), (len(folds), 1, 1))
        held = [design[splits.validations[fold]] for fold in folds]
        for (at, own, centre), curvature in zip(stages, curvatures, strict=True):
            if curvature.mean_variance > _FLAT:
                found = own.solve_batch(centre + offsets, weights, curvature, tolerance)
            else:
                found = np.array(
                    [own.solve(*fold, tolerance) for fold in zip(found, weights, strict=True)]
                )
            offsets = found - centre
            for fold, rows, coefficients in zip(folds, held, found, strict=True):
                scores[at, splits.span(fold)] = rows @ coefficients.T
    return scores


def indicators(codes: Rows, n_classes: int) -> Floats:
    """One column for the second of two classes, or one for each of more."""
    return np.eye(n_classes)[:, int(n_classes == 2) :].take(codes, axis=0)
