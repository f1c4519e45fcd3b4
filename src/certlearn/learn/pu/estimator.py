"""PU learning as a scikit-learn classifier."""

import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.multiclass import check_classification_targets

from certlearn.bounds.pu import GivenPrior, checked_prior
from certlearn.bounds.pu_region import Design
from certlearn.certificate.pu import pu_request
from certlearn.errors import InputError
from certlearn.learn.automl.options import FitOptions
from certlearn.learn.automl.table_estimator import TableEstimator, checked_target
from certlearn.learn.automl.wrapping import Wrapped, seeded
from certlearn.learn.data.folds import validated
from certlearn.learn.data.masking import ColumnMask
from certlearn.learn.data.sample import Sample, draw_sample
from certlearn.learn.finishing import (
    Assessment,
    certify_fit,
)
from certlearn.learn.pu.deciding import CrossFittedScores
from certlearn.learn.pu.fitting import CANNOT_TELL, PUSplit, pu_run
from certlearn.learn.pu.risks import Loss
from certlearn.learn.pu.search import PUSearch, pu_folds
from certlearn.models.arrays import Floats
from certlearn.models.outputs import Classes
from certlearn.models.summary import PriorFound
from certlearn.options import Names, document_options
from certlearn.tables import Texts
from certlearn.tables.alignment import refuse_misaligned
from certlearn.tables.columns import Rows


@document_options
class PUClassifier(ClassifierMixin, TableEstimator):  # type: ignore[misc]
    """Learns from known positives (y = 1) and unlabelled rows (y = 0), and certifies itself.

    The other options are those of `certlearn.fit`.

    Fitted attributes: `certificate_`; `prior_`, the given prior or else its estimate;
    `prior_upper_`, an upper limit at `confidence`; and `run_` or the user's `estimator_`.

    Parameters
    ----------
    prior : float or (float, float), optional
        The share of positives among all rows, a range (low, high), or None to estimate it.
    design : {"single", "separate"}, default="single"
        "single" for one table whose positives were labelled at random; "separate" if the unlabelled
        rows are a sample of their own, of all rows.
    estimator : optional
        Any classifier, which is trained on positive against unlabelled; or None, for the automatic
        choice within the family `model`.
    loss, non_negative
        With a loss, only linear and kernel models that minimise that PU risk.
    random_state : int or np.random.RandomState, default=0
        The seed.

    Examples
    --------
    >>> import numpy as np
    >>> import certlearn
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> y = X[:, 0] > rng.normal(size=300) / 2
    >>> known = y & (rng.random(300) < 0.5)
    >>> model = certlearn.PUClassifier(model="linear", prior=0.5, design="single")
    >>> model.fit(X, known.astype(int)).predict([[3, 0], [-3, 0]]).tolist()
    [1, 0]
    """

    def __init__(
        self,
        prior: GivenPrior = None,
        design: Design = "single",
        *,
        estimator: Any = None,
        loss: Loss | None = None,
        non_negative: bool = True,
        random_state: int | np.random.RandomState | None = 0,
        drop: Names = (),
        keep: Names = (),
        metric: Names = None,
        require: Names = None,
        confidence: float = 0.95,
        two_sided: bool = False,
        tried: int | None = None,
        group: Any = None,
        item: Any = None,
        repeats: Literal["real", "copies"] | None = None,
        model: str = "auto",
        holdout: float | None = None,
        split: Literal["random", "time"] | None = None,
        time: str | None = None,
    ) -> None:
        self.prior = prior
        self.design = design
        self.estimator = estimator
        self.loss = loss
        self.non_negative = non_negative
        self.random_state = random_state
        self.drop = drop
        self.keep = keep
        self.metric = metric
        self.require = require
        self.confidence = confidence
        self.two_sided = two_sided
        self.tried = tried
        self.group = group
        self.item = item
        self.repeats = repeats
        self.model = model
        self.holdout = holdout
        self.split = split
        self.time = time

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Of any other two values in `y`, the greater marks the positives."""
        refuse_misaligned({"X": X, "y": y, "groups": groups})
        y = checked_target(y, self, dtype=None)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) != 2:
            raise InputError(
                "Only binary classification is supported: y is 1 for a known positive and 0 for an "
                f"unlabelled row, but it holds {len(classes)} class(es), in n_samples={len(y)}."
            )
        X, table, name, group = self._labelled(X, Texts(codes.astype(np.int32), ("0", "1")), groups)
        options = self._options("PUClassifier", group, task="classification", positive="1")
        roles = options.roles(name)
        search = PUSearch(self.model, self.loss, self.non_negative)
        if self.estimator is None:
            self.run_ = pu_run([table], roles, options, search=search, frame=X)
            self.certificate_, found = self.run_.certificate, self.run_.summary.prior
        elif search != PUSearch() or get_tags(self.estimator).input_tags.pairwise:
            raise InputError("Your own estimator takes no model, loss or precomputed kernel.")
        else:
            sample = draw_sample(table, roles, options.seed, frame=X, encoding=False)
            found = self._fit_estimator(X, codes, sample, options)
        assert found is not None
        if found.estimate is None and self.prior is None:
            warnings.warn(f"{CANNOT_TELL} Give prior=...", stacklevel=2)
        estimate = np.clip(found.estimate or found.used, *checked_prior(self.prior) or (0, 1))
        self.classes_, self.prior_, self.prior_upper_ = classes, float(estimate), found.upper
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities of being negative and of being positive."""
        if self.estimator is None:
            X = self._by_name(X)
            return np.column_stack(list(self.run_.predictions(X).probabilities.values()))
        X = self._checked(X, reset=False)
        return self._output.probabilities(_outputs(self._wrapped, X))

    def predict(self, X: Any) -> NDArray[Any]:
        places = self.predict_proba(X).argmax(axis=1)
        return self.classes_[places]  # type: ignore[no-any-return]

    def _fit_estimator(self, X: Any, y: Rows, sample: Sample, options: FitOptions) -> PriorFound:
        request = pu_request(options, 1)
        split = PUSplit.of(sample, request, self.holdout, named=True)
        rows = sample.prefix(split.size)
        split.check_columns(sample.left_out(rows))
        mask = ColumnMask.of(X, sample, rows)
        wrapped = Wrapped(seeded(self.estimator, options.seed), mask)
        self._wrapped = wrapped.fitted(X, y, rows, sample)

        def cross_fitted(training: Rows, validation: Rows) -> Floats:
            if np.ptp(y[training]) == 0:
                return np.full((len(validation), 1), float(y[training[0]]))
            return _outputs(wrapped.fitted(X, y, training, sample), _safe_indexing(X, validation))

        folds = pu_folds(sample.units[: len(rows)], y[rows])
        crossed = np.vstack([cross_fitted(rows[f.training], rows[f.validation]) for f in folds])
        scored = CrossFittedScores(crossed[:, 0], y[rows[validated(folds)]] == 1, self.design)
        outputs = _outputs(self._wrapped, _safe_indexing(X, split.held))
        found = split.prior_found(scored, outputs)
        self._output = Classes(("0", "1"), calibration=scored.calibration(found.used))
        notes = [*split.notes(found), *mask.notes]
        assessment = Assessment(
            [split.evidence(outputs, self._output, split.second)], request, notes
        )
        self.certificate_ = certify_fit(assessment, sample)
        self.estimator_ = self._wrapped.estimator
        return found


def _outputs(wrapped: Wrapped, X: Any) -> Floats:
    """A column that rises, from 0 to 1, with the chance of being labelled."""
    estimator, X = wrapped.estimator, wrapped.mask.applied(X)
    if hasattr(estimator, "predict_proba"):
        outputs = estimator.predict_proba(X)[:, 1]
    elif hasattr(estimator, "decision_function"):
        outputs = expit(np.arcsinh(estimator.decision_function(X)))
    else:
        outputs = estimator.predict(X)
    return np.asarray(outputs, float).reshape(-1, 1)
