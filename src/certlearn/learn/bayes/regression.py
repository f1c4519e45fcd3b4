"""Linear regression with its exact posterior."""

from typing import Any, Literal, Self

import numpy as np
from scipy.special import gammaln
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from certlearn.errors import InputError
from certlearn.learn.bayes.inference import Basis, Estimate, Posterior, best_scale, check_options
from certlearn.models.arrays import Floats
from certlearn.tables.alignment import refuse_misaligned

_SCALES = np.logspace(-4, 8, 37)


class BayesianLinearRegression(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Linear regression with a normal prior on the slopes.

    Normal noise of unknown size σ, with p(σ²) ∝ 1/σ², and a flat prior on the intercept.

    A standardised column's slope is N(0, (prior_scale·σ)²). "evidence" takes the scale that makes
    the targets likeliest. "mle" is least squares; "map" and "bayes" predict alike, and differ in
    that only the intervals of "bayes" allow for the variance of the coefficients.

    Fitted: `coef_`, `intercept_`, `noise_scale_`, `prior_scale_`, `log_evidence_`, `posterior_`.

    Parameters
    ----------
    estimate : {"mle", "map", "bayes"}, default="bayes"
        "mle" for maximum likelihood, "map" for the posterior's mode, or "bayes" for all of it.
    prior_scale : float or "evidence", default="evidence"
        The scale of the slopes' prior, or "evidence" to choose it from the data.

    Examples
    --------
    >>> import numpy as np
    >>> import certlearn
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> y = 2 * X[:, 0] + rng.normal(size=300) / 4
    >>> certlearn.BayesianLinearRegression().fit(X, y).coef_.round(1).tolist()
    [2.0, 0.0]
    """

    def __init__(
        self, estimate: Estimate = "bayes", *, prior_scale: float | Literal["evidence"] = "evidence"
    ) -> None:
        self.estimate = estimate
        self.prior_scale = prior_scale

    def fit(self, X: Any, y: Any) -> Self:
        check_options(self.estimate, self.prior_scale)
        refuse_misaligned({"X": X, "y": y})
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=2)
        (basis, design), y, n = Basis.with_design(X), y.astype(float), len(y)
        # The design's columns are orthogonal, so each coefficient is a problem of its own.
        sizes = np.vecdot(design.T, design.T)
        least_squares = np.r_[y.mean(), (y - y.mean()) @ design[:, 1:] / sizes[1:]]
        unexplained = np.square(y - design @ least_squares).sum()
        explained = least_squares[1:] ** 2 * sizes[1:]
        constant = gammaln((n - 1) / 2) - (np.log(n) + (n - 1) * np.log(np.pi)) / 2

        # Both take one scale, or a column of them.
        def squares(scale: Any) -> Any:
            return unexplained + (1 / (1 + scale**2 * sizes[1:])) @ explained + 1e-300

        def log_evidence(scale: Any) -> Any:
            volume = np.log1p(scale**2 * sizes[1:]).sum(axis=-1)
            return constant - (volume + (n - 1) * np.log(squares(scale))) / 2

        if self.estimate == "mle":
            scale, dof, total, self.log_evidence_ = np.inf, n - len(sizes), unexplained, np.nan
            if dof < 1:
                raise InputError(
                    f"These {n} samples can be fitted exactly, so no maximum-likelihood estimate "
                    "of the noise exists. Use estimate='map' or 'bayes'."
                )
        else:
            if isinstance(self.prior_scale, str):
                scale = best_scale(log_evidence, _SCALES, log_evidence(_SCALES[:, None]))
            else:
                scale = self.prior_scale
            dof, total, self.log_evidence_ = n - 1, squares(scale), float(log_evidence(scale))
        precisions, variance = sizes + np.r_[0, np.full(len(sizes) - 1, scale**-2.0)], total / dof
        unseen = 0.0 if self.estimate == "mle" else variance * scale**2
        centre = least_squares * sizes / precisions
        self.posterior_ = Posterior(
            basis, centre[None], np.diag(variance / precisions), unseen, dof
        )
        self.prior_scale_, self.noise_scale_ = float(scale), float(np.sqrt(variance))
        self.intercept_, self.coef_ = float(self.posterior_.mean[0, 0]), self.posterior_.mean[0, 1:]
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        return self.posterior_.basis.design(X) @ self.posterior_.centre[0]  # type: ignore[no-any-return]

    def predict_interval(self, X: Any, confidence: float = 0.95) -> Floats:
        """For a new row's target, if the model is right. It is an estimate, not a certificate."""
        check_is_fitted(self)
        means, variances = self.posterior_.scores(validate_data(self, X, dtype=float, reset=False))
        of_mean = 0.0 if self.estimate == "map" else variances[:, 0]
        scales = np.sqrt(self.noise_scale_**2 + of_mean)
        return means + scales * self.posterior_.quantiles(confidence)
