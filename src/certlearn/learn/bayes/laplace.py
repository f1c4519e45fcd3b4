"""The Laplace approximation to a logistic regression's posterior and evidence."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from certlearn.errors import InputError
from certlearn.learn.bayes.inference import Basis, Posterior, best_scale
from certlearn.learn.data.problem import log_loss
from certlearn.learn.search.logistic import (
    Curvature,
    Logistic,
    indicators,
    inverted,
    scaled_variance,
)
from certlearn.models.arrays import Floats
from certlearn.tables.columns import Rows

_SCALES = np.logspace(-2.5, 2, 10)
_USUAL_SCALE = 2.5
_TOLERANCE = 1e-13
# With no logit beyond this, the likelihood has a maximum.
_SUSPECT_LOGIT = 12


@dataclass(frozen=True)
class Laplace:
    posterior: Posterior
    prior_scale: float
    log_evidence: float


def laplace(X: Floats, codes: Rows, n_classes: int, prior_scale: float | str) -> Laplace:
    """An infinite `prior_scale` is maximum likelihood, and "evidence" finds the best one."""
    basis, design = Basis.with_design(X)
    weights, targets = np.ones(len(X)), indicators(codes, n_classes)
    problem = Logistic.of(design, targets)
    mode = problem.start()
    k, d = mode.shape
    unpenalised: Floats | None = None

    def at(scale: float) -> tuple[Floats, float]:
        nonlocal mode, unpenalised
        own, curvature = problem.penalised(scale**-2.0), None
        penalties = np.diag(np.tile(own.penalties, k))
        if unpenalised is not None:
            # The last scale's Hessian is at the point where this search starts.
            inverse = inverted(unpenalised + penalties)
            # Its entries for the intercepts are the sums of the rows' variances.
            variance = scaled_variance(np.trace(unpenalised[::d, ::d]) / len(X))
            curvature = Curvature(lambda g, _: g @ inverse, True, variance)
        mode = own.solve(mode, weights, _TOLERANCE, 200 if np.isinf(scale) else 2000, curvature)
        unpenalised = problem.hessian(mode, weights)
        hessian = unpenalised + penalties
        if k > 1:
            # Adding the same to every class changes no probability; pin what no prior does.
            hessian += np.kron(np.full((k, k), 1 / k), np.diag(own.penalties == 0))
        if np.isinf(scale):
            return hessian, np.nan
        fit = (
            log_loss(problem.design @ mode.T, targets) + np.square(mode[:, 1:]).sum() / scale**2 / 2
        )
        volume = np.linalg.slogdet(hessian).logabsdet / 2 + k * (d - 1) * np.log(scale)
        return hessian, float(max(k - 1, 1) * np.log(2 * np.pi) / 2 - fit - volume)

    def likeliest(restraint: int) -> float:
        def merit(scale: float) -> float:
            return at(scale)[1] - restraint * math.log1p((scale / _USUAL_SCALE) ** 2)

        return best_scale(merit, _SCALES, np.array([merit(scale) for scale in _SCALES]))

    # On separable classes this evidence rises without end. So wide a normal posterior gives two
    # classes even odds and favours, among more, those that the rows rule out.
    scale = likeliest(k - 1) if isinstance(prior_scale, str) else prior_scale
    if isinstance(prior_scale, str) and k == 1 and scale == _SCALES[-1]:
        scale = likeliest(1)
    hessian, log_evidence = at(scale)
    is_suspect = np.isinf(scale) and not np.abs(problem.design @ mode.T).max() < _SUSPECT_LOGIT
    if is_suspect and _is_separable(problem.design, codes, n_classes):
        raise InputError(
            "No maximum-likelihood estimate exists: a hyperplane separates some of the classes, so "
            "the likelihood keeps rising as the coefficients grow. Use estimate='map' (MAP) or "
            "'bayes'."
        )
    spread = inverted(hessian)
    if k > 1:
        pinned = problem.penalised(scale**-2.0).penalties == 0
        spread -= np.kron(np.full((k, k), 1 / k), np.diag(pinned))
        mode = mode - mode.mean(axis=0)
    unseen = 0.0 if np.isinf(scale) else scale**2
    return Laplace(Posterior(basis, mode, spread, unseen), float(scale), log_evidence)


def _is_separable(design: Floats, codes: Rows, n_classes: int) -> bool:
    """Whether some direction lowers no row's margin over any class, and raises one.

    That is when no maximum exists (Albert and Anderson 1984).
    """
    classes = np.eye(n_classes)
    rows, others = np.nonzero(classes[codes] == 0)
    signs, scaled = (
        classes[codes[rows]] - classes[others],
        design[rows] / np.abs(design).max(axis=0),
    )
    margins = sparse.hstack([sparse.diags_array(s) @ sparse.csr_array(scaled) for s in signs.T[1:]])
    found = linprog(-margins.sum(axis=0), -margins, np.zeros(len(rows)), bounds=(-1, 1))
    return bool(found.status != 0 or -found.fun > 1e-6)
