"""The risk of a classifier, estimated from positives and a sample of all rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

from certlearn.bounds.pu import checked_design, checked_prior
from certlearn.bounds.pu_region import Design
from certlearn.errors import InputError
from certlearn.learn.data.problem import softplus
from certlearn.models.arrays import Floats

Loss = Literal["ramp", "sigmoid", "logistic", "double-hinge"]

# Each margin loss, with its derivative. The plain hinge is absent: its PU risk is not convex.
LOSSES: dict[str, Callable[[Floats], tuple[Floats, Floats]]] = {
    "ramp": lambda z: (np.clip((1 - z) / 2, 0, 1), np.where(np.abs(z) < 1, -0.5, 0)),
    "sigmoid": lambda z: ((1 - np.tanh(z / 2)) / 2, (np.tanh(z / 2) ** 2 - 1) / 4),
    "logistic": lambda z: (softplus(-z), (np.tanh(z / 2) - 1) / 2),
    "double-hinge": lambda z: (
        np.maximum(-z, np.maximum(0, (1 - z) / 2)),
        -0.5 * (z < 1) - 0.5 * (z < -1),
    ),
    "zero-one": lambda z: ((1 - np.sign(z)) / 2, np.zeros_like(z)),
}


@dataclass(frozen=True)
class SampleWeights:
    """Each row's weight in the mean over the positives, and in that over the marginal sample."""

    positive: Floats
    marginal: Floats

    @classmethod
    def of(cls, labelled: NDArray[np.bool_], design: Design) -> Self:
        # In one table, the labelled rows belong to the marginal sample too.
        marginal = ~labelled | (design == "single")
        return cls(labelled / max(labelled.sum(), 1), marginal / max(marginal.sum(), 1))

    def risk(
        self, scores: Floats, prior: float, loss: str, non_negative: bool, softness: float = 1e-15
    ) -> tuple[float, Floats]:
        """The risk, and its gradient in the scores. `softness` rounds the corner at zero off."""
        if_positive, if_positive_gradient = LOSSES[loss](scores)
        if_negative, if_negative_gradient = LOSSES[loss](-scores)
        positive = prior * self.positive
        negative = self.marginal - positive
        negative_risk = negative @ if_negative
        if non_negative:
            # By the chain rule, the rounded corner scales the negatives' gradient.
            negative = expit(negative_risk / softness) * negative
            negative_risk = softness * np.logaddexp(0, negative_risk / softness)
        risk = float(positive @ if_positive + negative_risk)
        return risk, positive * if_positive_gradient - negative * if_negative_gradient


def pu_risk(
    y: ArrayLike,
    scores: ArrayLike,
    *,
    prior: float,
    design: Design = "single",
    loss: str = "zero-one",
    non_negative: bool = True,
) -> float:
    """An estimate of the expected `loss` of scores that are above 0 for a positive prediction.

    `y` is 1 for a known positive and 0 for an unlabelled row. The unbiased risk (du Plessis, Niu
    and Sugiyama 2014) can be negative; the `non_negative` one (Kiryo et al. 2017) cannot.

    Parameters
    ----------
    y : array-like
        1 for a known positive, and 0 for an unlabelled row.
    scores : array-like
        Each row's score.
    prior : float
        The share of positives among all rows.
    design : {"single", "separate"}, default="single"
        "single" for one table whose positives were labelled at random; "separate" for two samples.
    loss : str, default="zero-one"
        The loss's name.
    non_negative : bool, default=True
        Whether to keep the estimated risk from going below 0.

    Returns
    -------
    float
        The estimated risk.

    Examples
    --------
    >>> import certlearn
    >>> round(certlearn.pu_risk([1, 0, 0, 0], [1, 1, 1, -1], prior=0.5), 2)
    0.25
    """
    labelled, values = np.ravel(y) == 1, np.ravel(scores).astype(float)
    if loss not in LOSSES:
        raise InputError(f"loss must be one of {', '.join(LOSSES)}, not {loss!r}.")
    if labelled.shape != values.shape or np.isnan(values).any():
        raise InputError("Give one score, not NaN, for each entry of y.")
    if labelled.all() or not labelled.any():
        raise InputError("PU risk needs both positives (y = 1) and unlabelled rows.")
    low, high = checked_prior(prior) or (0, 1)
    if low != high:
        raise InputError(f"PU risk needs one value for the prior, not {prior!r}.")
    weights = SampleWeights.of(labelled, checked_design(design))
    return weights.risk(values, low, loss, non_negative)[0]


@dataclass(frozen=True)
class PUScorer:
    """Minus the PU risk of `predict`, as the `scoring` of any search or cross-validation.

    Parameters
    ----------
    prior : float
        The share of positives among all rows.
    design : {"single", "separate"}, default="single"
        "single" for one table whose positives were labelled at random; "separate" for two samples.
    non_negative : bool, default=True
        Whether to keep the estimated risk from going below 0.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> import certlearn
    >>> X, y = [[0]] * 10, [1] * 2 + [0] * 8
    >>> round(certlearn.PUScorer(prior=0.4)(DummyClassifier().fit(X, y), X, y), 2)
    -0.4
    """

    prior: float
    design: Design = "single"
    non_negative: bool = True

    def __call__(self, estimator: Any, X: Any, y: ArrayLike) -> float:
        signs = np.where(np.ravel(estimator.predict(X)) == 1, 1, -1)
        return -pu_risk(
            y, signs, prior=self.prior, design=self.design, non_negative=self.non_negative
        )
