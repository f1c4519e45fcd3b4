"""Ridge and logistic regression. The path is the penalty, on one decomposition."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
from scipy.optimize import minimize

from certlearn.learn.problem import Problem, Step, base_logits, log_loss
from certlearn.learn.relevance import relevance
from certlearn.models.arrays import Floats
from certlearn.models.blend import expected
from certlearn.models.linear import Linear
from certlearn.models.scaling import View

_LOGISTIC_PENALTIES = (100.0, 20.0, 4.0, 0.8, 0.1, 0.01)
_RIDGE_PENALTIES = (1e4, 1e3, 100.0, 10.0, 1.0, 0.1, 1e-3, 1e-7)


@dataclass(frozen=True)
class Penalised:
    view: View
    # Penalise a feature less the more it says alone, which matters when most say nothing.
    by_relevance: bool = False
    family: ClassVar[str] = "linear"
    sharpness: ClassVar[tuple[float | None, ...]] = (1.0,)
    patience: ClassVar[int] = 3

    @property
    def name(self) -> str:
        return f"{self.view} columns" + (", weighted by relevance" if self.by_relevance else "")

    def path(self, problem: Problem, validation: Floats, seed: int) -> Iterator[Step]:
        weights = (
            relevance(problem.features, problem.targets)
            if self.by_relevance
            else np.ones(problem.features.shape[1])
        )
        centre = problem.features.mean(axis=0)
        centred = (problem.features - centre) * weights
        axes = _principal_axes(centred)
        design = np.column_stack([np.ones(len(centred)), centred @ axes])

        def model(coefficients: Floats) -> Linear:
            slopes = weights[:, None] * (axes @ coefficients[1:])
            return Linear(offset=coefficients[0] - centre @ slopes, weights=slopes)

        solve = _logistic_path if problem.classify else _ridge_path
        for penalty, coefficients in solve(design, problem.targets):
            yield Step(f"penalty {penalty:g}", partial(model, coefficients))


def _principal_axes(centred: Floats) -> Floats:
    """An orthonormal basis of the rows' span, in which the features are uncorrelated."""
    if len(centred) < centred.shape[1]:
        return np.linalg.svd(centred, full_matrices=False).Vh.T
    return np.linalg.eigh(centred.T @ centred).eigenvectors


def _ridge_path(design: Floats, targets: Floats) -> Iterator[tuple[float, Floats]]:
    sizes, products = np.square(design).sum(axis=0), design.T @ targets
    penalised = np.arange(len(sizes)) > 0
    for penalty in _RIDGE_PENALTIES:
        yield penalty, products / (sizes + penalty * penalised)[:, None]


def _logistic_path(design: Floats, targets: Floats) -> Iterator[tuple[float, Floats]]:
    coefficients = np.zeros((design.shape[1], targets.shape[1]))
    coefficients[0] = base_logits(targets)
    for penalty in _LOGISTIC_PENALTIES:
        coefficients = _logistic(design, targets, penalty, coefficients)
        yield penalty, coefficients


def _logistic(design: Floats, targets: Floats, penalty: float, start: Floats) -> Floats:
    penalties = np.full((len(start), 1), penalty)
    # A slight pull on the intercept keeps it finite for a class without rows.
    penalties[0] = 1e-3
    shares = expected(design @ start)
    # In units of the curvature at the start, L-BFGS needs few steps.
    units = (np.square(design).T @ (shares * (1 - shares)) + penalties) ** -0.5

    def objective(flat: Floats) -> tuple[float, Floats]:
        coefficients = flat.reshape(units.shape) * units
        logits = design @ coefficients
        pull = penalties * coefficients
        gradient = design.T @ (expected(logits) - targets) + pull
        value = log_loss(logits, targets) + 0.5 * np.vdot(pull, coefficients)
        return float(value), (gradient * units).ravel()

    options = {"maxiter": 40, "ftol": 1e-5}
    found = minimize(
        objective, (start / units).ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return found.x.reshape(units.shape) * units  # type: ignore[no-any-return]
