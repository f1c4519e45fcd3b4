"""Logistic regression with a Laplace posterior."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any, Literal, Self

import numpy as np
from scipy.special import expit, ndtr, ndtri, softmax
from scipy.stats import qmc
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from certlearn.certificate import Request
from certlearn.draws.repeats import Repeats
from certlearn.draws.time_order import SplitBy
from certlearn.errors import InputError
from certlearn.learn.bayes.draws import TARGET, PilotSplit, without
from certlearn.learn.bayes.inference import Estimate, check_options, tails
from certlearn.learn.bayes.laplace import laplace
from certlearn.learn.bayes.pac_bayes import certify_linear
from certlearn.learn.data.roles import Roles
from certlearn.learn.data.sample import LEAST_UNITS
from certlearn.models.arrays import Floats, blocks
from certlearn.options import document_options
from certlearn.tables.alignment import refuse_misaligned
from certlearn.tables.columns import Rows

# The trapezoid rule converges geometrically for these smooth integrands.
_NORMAL_NODES, _LOGISTIC_NODES = np.linspace(-8, 8, 33), np.linspace(-24, 24, 97)
_DRAWS, _BATCH = 1024, 256


@document_options
class BayesianLogisticRegression(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Logistic regression with a normal prior, certified on its own training rows.

    A standardised column's slope is N(0, prior_scale²), and the intercept's prior is flat.

    "evidence" takes the scale that makes the labels likeliest. "mle" and "map" predict with one set
    of coefficients; "bayes" averages the probabilities over the posterior.

    With two classes and `certify`, `certificate_` bounds the error of `predict` on new rows, from
    the training rows; otherwise it is None. `confidence` and `require` are as for `certify`, and
    `random_state` draws the pilot rows. A certified model gives no slope to a row number or an id,
    unless `keep` names it. `group`, `repeats` and `split` answer questions about the rows; of each
    group, one random row counts. Also fitted: `coef_`, `intercept_`, `prior_scale_`,
    `log_evidence_`, `posterior_`.

    Parameters
    ----------
    estimate : {"mle", "map", "bayes"}, default="bayes"
        "mle" for maximum likelihood, "map" for the posterior's mode, or "bayes" for all of it.
    prior_scale : float or "evidence", default="evidence"
        The scale of the slopes' prior, or "evidence" to choose it from the data.
    certify : bool, default=True
        Whether to make `certificate_`.
    random_state : int or np.random.RandomState, default=0
        The seed.

    Examples
    --------
    >>> import numpy as np
    >>> import certlearn
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> y = X[:, 0] > rng.normal(size=300) / 2
    >>> model = certlearn.BayesianLogisticRegression(certify=False).fit(X, y)
    >>> model.predict([[2, 0], [-2, 0]]).tolist()
    [True, False]
    """

    def __init__(
        self,
        estimate: Estimate = "bayes",
        *,
        prior_scale: float | Literal["evidence"] = "evidence",
        certify: bool = True,
        confidence: float = 0.95,
        require: str | Iterable[str] | None = None,
        keep: str | Iterable[str] = (),
        group: str | None = None,
        repeats: Repeats | None = None,
        split: SplitBy | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.estimate = estimate
        self.prior_scale = prior_scale
        self.certify = certify
        self.confidence = confidence
        self.require = require
        self.keep = keep
        self.group = group
        self.repeats = repeats
        self.split = split
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        refuse_misaligned({"X": X, "y": y})
        check_options(self.estimate, self.prior_scale)
        request = Request.of("error", require=self.require, confidence=self.confidence)
        frame = X
        X, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError("y holds only one class, and it takes two to learn anything.")
        certifies = self.certify and len(classes) == 2 and len(X) >= LEAST_UNITS
        if self.require and not certifies:
            raise InputError(
                f"require needs the certificate: certify, two classes and {LEAST_UNITS} rows."
            )
        draws = self._draws(X, codes, frame) if certifies else None
        scale = np.inf if self.estimate == "mle" else self.prior_scale
        found = laplace(without(X, draws.ids) if draws else X, codes, len(classes), scale)
        self.classes_, self.posterior_ = classes, found.posterior
        self.prior_scale_, self.log_evidence_ = found.prior_scale, found.log_evidence
        self.intercept_, self.coef_ = found.posterior.mean[:, 0], found.posterior.mean[:, 1:]
        self.certificate_ = None
        if draws:
            logits = self._logits(X)[:, 0]
            self.certificate_ = certify_linear(X, codes, self.coef_[0], logits, request, draws)
        return self

    def predict(self, X: Any) -> Any:
        """The likeliest class at the posterior's centre, and so also by `predict_proba`."""
        logits = self._logits(self._checked(X))
        if len(self.classes_) > 2:
            return self.classes_[logits.argmax(axis=1)]
        return self.classes_[(logits[:, 0] > 0).astype(int)]

    def predict_proba(self, X: Any) -> Floats:
        X = self._checked(X)
        if len(self.classes_) > 2:
            if self.estimate != "bayes":
                return np.asarray(softmax(self._logits(X), axis=1))
            batches = self._sampled_probabilities(X)
            probabilities = np.vstack([batch.mean(axis=1) for batch in batches])
            # A wide normal posterior is widest for the classes that the rows rule out, and its
            # average then favours them.
            disagrees = probabilities.argmax(axis=1) != self._logits(X).argmax(axis=1)
            if disagrees.any():
                means, covariances = self.posterior_.scores(X[disagrees])
                probabilities[disagrees] = _moderated_probabilities(means, covariances)
            return probabilities
        if self.estimate != "bayes":
            return np.asarray(expit(self._logits(X) * [-1, 1]))
        means, variances = self.posterior_.scores(X)
        second = _mean_probability(means, np.sqrt(variances[:, 0]))
        return np.column_stack([1 - second, second])

    def predict_interval(self, X: Any, confidence: float = 0.95) -> Floats:
        """For the second class's probability: (row, 2). With more classes: (row, class, 2).

        It supposes that the model is right, and is an estimate.
        """
        X = self._checked(X)
        if len(self.classes_) > 2:
            batches = self._sampled_probabilities(X)
            ends = [np.quantile(batch, tails(confidence), axis=1) for batch in batches]
            return np.moveaxis(np.concatenate(ends, axis=1), 0, 2)
        means, variances = self.posterior_.scores(X)
        return np.asarray(
            expit(means + np.sqrt(variances[:, 0]) * self.posterior_.quantiles(confidence))
        )

    def _draws(self, X: Floats, codes: Rows, frame: Any) -> PilotSplit:
        seed = check_random_state(self.random_state).randint(2**31)
        roles = Roles(
            TARGET,
            "classification",
            self.group,
            keep=self.keep,
            repeats=self.repeats,
            split=self.split,
        )
        draws = PilotSplit.of(X, codes, frame, getattr(self, "feature_names_in_", ()), roles, seed)
        for note in draws.left_out:
            warnings.warn(f"{note} To use it, name it in keep=[...].", stacklevel=3)
        return draws

    def _checked(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=float, reset=False))

    def _logits(self, X: Floats) -> Floats:
        return self.posterior_.basis.design(X) @ self.posterior_.centre.T

    def _sampled_probabilities(self, X: Floats) -> Iterator[Floats]:
        """(row, draw, class), in batches. Every row gets the same quasi-random draws."""
        draws = ndtri(qmc.Sobol(len(self.classes_), seed=0).random(_DRAWS))
        for rows in blocks(len(X), _BATCH):
            means, covariances = self.posterior_.scores(X[rows])
            sizes, axes = np.linalg.eigh(covariances)
            roots = (axes * np.sqrt(sizes.clip(0))[:, None]) @ axes.mT
            yield softmax(means[:, None] + draws @ roots, axis=2)


def _moderated_probabilities(means: Floats, covariances: Floats) -> Floats:
    """The probit approximation to the two leading classes' average, which keeps the order."""
    second, first = np.argsort(means, axis=1)[:, -2:].T
    contrasts = np.eye(means.shape[1])[first] - np.eye(means.shape[1])[second]
    variances = np.einsum("na,nab,nb->n", contrasts, covariances, contrasts).clip(0)
    return np.asarray(softmax(means / np.sqrt(1 + np.pi / 8 * variances)[:, None], axis=1))


def _mean_probability(means: Floats, deviations: Floats) -> Floats:
    """P(normal > logistic), integrated over whichever of the two is narrower."""
    normal = np.exp(-(_NORMAL_NODES**2) / 2)
    logistic = expit(_LOGISTIC_NODES) * expit(-_LOGISTIC_NODES)
    probabilities = np.empty(len(means))
    for rows in blocks(len(means), 4 * _BATCH):
        # `expit` takes twice as long.
        odds = np.exp((means[rows] + deviations[rows] * _NORMAL_NODES).clip(-np.inf, 700))
        probabilities[rows] = (odds / (1 + odds)) @ (normal / normal.sum())
    wide = deviations[:, 0] > 1.5
    probabilities[wide] = ndtr((means[wide] - _LOGISTIC_NODES) / deviations[wide]) @ (
        logistic / logistic.sum()
    )
    return np.asarray(probabilities.clip(0, 1))
