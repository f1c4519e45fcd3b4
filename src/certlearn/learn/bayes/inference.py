"""What the models share: the three kinds of estimate, the posterior, and the prior's scale."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, Self, get_args

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import stdtrit

from certlearn.errors import InputError
from certlearn.learn.search.span import principal_axes
from certlearn.models.arrays import Floats, blocks

Estimate = Literal["mle", "map", "bayes"]

# So many stay in the processor's cache.
_CELLS_AT_ONCE = 2**15


@dataclass(frozen=True)
class Basis:
    """Standardised columns on their principal axes, after a column of ones.

    The prior is about standardised columns, so that no result depends on units.
    """

    centre: Floats
    # (column, axis), in the columns' own units.
    axes: Floats
    # One over each column's standard deviation; 0 for a constant column.
    units: Floats

    @classmethod
    def with_design(cls, X: Floats) -> tuple[Self, Floats]:
        """The basis of these rows, and their `design` in it."""
        scaled = np.array(X, order="F")
        least, most, centre = scaled.min(axis=0), scaled.max(axis=0), scaled.mean(axis=0)
        # Dividing first keeps the squares of huge values finite.
        sizes = np.maximum(-least, most).clip(1e-300)
        scaled -= centre
        scaled *= 1 / sizes
        deviations = np.where(least < most, np.sqrt(np.vecdot(scaled.T, scaled.T) / len(X)), np.inf)
        scaled *= 1 / deviations
        axes, units = principal_axes(scaled), 1 / (deviations * sizes)
        design = _on_axes(scaled, axes)
        is_real = np.vecdot(design.T, design.T) > 1e-12 * len(X)
        basis = cls(centre, units[:, None] * axes[:, is_real[1:]], units)
        return basis, design if is_real.all() else design.T[is_real].T

    def design(self, X: Floats) -> Floats:
        return _on_axes(X - self.centre, self.axes)

    def unseen(self, X: Floats) -> Floats:
        """Each row's squared length off the axes, where the prior is all that is known."""
        if self.axes.shape[1] == np.count_nonzero(self.units):
            return np.zeros(len(X))
        centred = X - self.centre
        whole, seen = centred * self.units, centred @ self.axes
        return (np.vecdot(whole, whole) - np.vecdot(seen, seen)).clip(0)  # type: ignore[no-any-return]

    @property
    def to_columns(self) -> Floats:
        """Turns coefficients on the design into the intercept and the columns' slopes."""
        coefficients = np.column_stack([np.zeros(len(self.axes)), self.axes])
        return np.vstack([np.r_[1, -self.centre @ self.axes], coefficients])


def _on_axes(centred: Floats, axes: Floats) -> Floats:
    """After a column of ones. It is stored by column, which suits the solvers."""
    design = np.empty((1 + axes.shape[1], len(centred)))
    design[0] = 1
    np.matmul(axes.T, centred.T, out=design[1:])
    return design.T


@dataclass(frozen=True)
class Posterior:
    """A Student's t over the intercept and slopes, score after score; a normal at infinite `dof`.

    For maximum likelihood, it is the estimate's sampling distribution.
    """

    basis: Basis
    # (score, axis), and its scale matrix, on the basis.
    centre: Floats
    spread: Floats
    # The scale of the prior that is left off the axes.
    unseen_variance: float
    dof: float = np.inf

    @property
    def mean(self) -> Floats:
        """(score, intercept and then each column)."""
        return self.centre @ self.basis.to_columns.T

    @property
    def scale_matrix(self) -> Floats:
        """Over `mean.ravel()`. For a normal, this is the covariance."""
        basis, scores = self.basis, np.eye(len(self.centre))
        off_axes = np.diag(basis.units**2) - basis.axes @ basis.axes.T
        lift = np.vstack([-basis.centre, np.eye(len(off_axes))])
        onto = np.kron(scores, basis.to_columns)
        unseen = (
            np.kron(scores, lift @ off_axes @ lift.T) if basis.axes.shape[1] < len(off_axes) else 0
        )
        return onto @ self.spread @ onto.T + self.unseen_variance * unseen  # type: ignore[no-any-return]

    def interval(self, confidence: float = 0.95) -> Floats:
        """(score, coefficient, lower and upper)."""
        scales = np.sqrt(np.diagonal(self.scale_matrix).clip(0)).reshape(self.mean.shape)
        return self.mean[..., None] + scales[..., None] * self.quantiles(confidence)  # type: ignore[no-any-return]

    def quantiles(self, confidence: float) -> Floats:
        return np.asarray(stdtrit(self.dof, tails(confidence)))

    def scores(self, X: Floats) -> tuple[Floats, Floats]:
        """Each row's scores, and their scale matrix."""
        k, d = self.centre.shape
        means = np.empty((len(X), k))
        matrices = self.unseen_variance * self.basis.unseen(X)[:, None, None] * np.eye(k)
        for rows in blocks(len(X), _CELLS_AT_ONCE // d):
            design = self.basis.design(X[rows])
            half = (self.spread.reshape(-1, d) @ design.T).reshape(k, d, k, -1)
            means[rows] = design @ self.centre.T
            matrices[rows] += np.einsum("adbn,nd->nab", half, design)
        return means, matrices


def tails(confidence: float) -> Floats:
    if not isinstance(confidence, Real) or not 0 < confidence < 1:
        raise InputError(f"The confidence must lie between 0 and 1, not {confidence!r}.")
    return np.array([1 - confidence, 1 + confidence]) / 2


def check_options(estimate: Any, prior_scale: Any = "evidence") -> None:
    if estimate not in get_args(Estimate):
        raise InputError(f"estimate must be 'mle', 'map' or 'bayes', not {estimate!r}.")
    if prior_scale != "evidence" and not (
        isinstance(prior_scale, Real) and 0 < float(prior_scale) < np.inf
    ):
        raise InputError(
            f"prior_scale must be 'evidence' or a positive number, not {prior_scale!r}."
        )


def best_scale(log_evidence: Callable[[float], float], scales: Floats, evidences: Floats) -> float:
    """Of the ascending `scales`, that with the most `evidences`, refined between its neighbours."""
    at = int(np.argmax(evidences))
    if at in (0, len(scales) - 1):
        return float(scales[at])
    found = minimize_scalar(
        lambda log_scale: -log_evidence(np.exp(log_scale)),
        bounds=np.log(scales[[at - 1, at + 1]]),
        options={"xatol": 1e-3},
    )
    return float(np.exp(found.x))
