"""The certified fit as scikit-learn estimators."""

from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from certlearn.errors import InputError
from certlearn.learn.automl.fitting import fit_run
from certlearn.learn.automl.table_estimator import TableEstimator, checked_target, unused_name
from certlearn.learn.automl.wrapping import certify_estimator, class_texts
from certlearn.learn.data.sample import draw_sample
from certlearn.learn.data.targets import Target
from certlearn.models.arrays import Floats
from certlearn.models.outputs import set_members
from certlearn.models.run import Predictions
from certlearn.options import Names, document_options
from certlearn.tables import Numbers, Texts
from certlearn.tables.alignment import refuse_misaligned


class _Certified(TableEstimator):
    # `fit` takes the weights among its further keywords, as GridSearchCV's does. Naming them would
    # tell scikit-learn that a weight of 2 equals two rows, which it does not in a certificate.
    __metadata_request__fit: ClassVar[dict[str, None]] = {"sample_weight": None}

    def __init__(
        self,
        estimator: Any = None,
        *,
        prefit: bool = False,
        random_state: int | np.random.RandomState | None = 0,
        drop: Names = (),
        keep: Names = (),
        categorical: Names = (),
        text: Names = (),
        metric: Names = None,
        require: Names = None,
        confidence: float = 0.95,
        two_sided: bool = False,
        positive: object = None,
        classes: Any = None,
        costs: Any = None,
        cap: float | None = None,
        coverage: float | None = None,
        by: Any = None,
        tried: int | None = None,
        group: Any = None,
        item: Any = None,
        repeats: Literal["real", "copies"] | None = None,
        max_weight: float | None = None,
        model: str = "auto",
        max_features: int | str | None = None,
        holdout: float | None = None,
        split: Literal["random", "time"] | None = None,
        time: str | None = None,
    ) -> None:
        self.estimator = estimator
        self.prefit = prefit
        self.random_state = random_state
        self.drop = drop
        self.keep = keep
        self.categorical = categorical
        self.text = text
        self.metric = metric
        self.require = require
        self.confidence = confidence
        self.two_sided = two_sided
        self.positive = positive
        self.classes = classes
        self.costs = costs
        self.cap = cap
        self.coverage = coverage
        self.by = by
        self.tried = tried
        self.group = group
        self.item = item
        self.repeats = repeats
        self.max_weight = max_weight
        self.model = model
        self.max_features = max_features
        self.holdout = holdout
        self.split = split
        self.time = time

    def _fit(self, X: Any, y: NDArray[Any], target: Target, groups: Any, weights: Any) -> Self:
        X, table, name, group = self._labelled(X, target, groups)
        weight = None if weights is None else unused_name("sample_weight", table)
        if weight:
            table = replace(table, columns=table.columns | {weight: _checked_weights(weights, y)})
        task: Any = "classification" if isinstance(target, Texts) else "regression"
        options = self._options("_Certified", group, task=task, weight=weight)
        roles = options.roles(name)
        if self.estimator is None:
            self.run_ = fit_run(table, roles, options, frame=X)
            self.certificate_ = self.run_.certificate
            return self
        if self.max_features is not None:
            raise InputError(
                "With your own estimator, select in its pipeline, not by max_features."
            )
        is_fitted = self._is_fitted_already()
        sample = draw_sample(
            table,
            roles,
            options.seed,
            frame=X,
            learning=not is_fitted,
            encoding=False,
            splitting=not is_fitted,
        )
        self._wrapped, self.certificate_ = certify_estimator(
            self.estimator, X, y, sample, options, is_fitted
        )
        self.estimator_ = self._wrapped.estimator
        return self

    def _is_fitted_already(self) -> bool:
        """Any other estimator is cloned: it may have been fitted to these very rows."""
        if self.prefit not in (True, False):
            raise InputError(f"prefit must be True or False, not {self.prefit!r}.")
        if is_fitted := self.prefit or isinstance(self.estimator, FrozenEstimator):
            check_is_fitted(self.estimator)
        return is_fitted

    def _predictions(self, X: Any) -> Predictions:
        X = self._by_name(X)
        return self.run_.predictions(X)


@document_options
class CertifiedClassifier(ClassifierMixin, _Certified):  # type: ignore[misc]
    """A classifier that certifies its own error, on rows that it holds out.

    `estimator` is None for the automatic choice, or any scikit-learn classifier. A clone of it is
    fitted. With `prefit=True` or a `FrozenEstimator`, it is certified as it is, on all the rows,
    which it must not have seen. `random_state` is the seed, and the other options are those of
    `certlearn.fit`: `group`, `item`, `by` and `time` name columns of X.

    Fitted attributes: `certificate_`, `classes_`, and either `run_`, which `certlearn.save` stores,
    or the user's `estimator_`.

    Parameters
    ----------
    estimator : optional
        A scikit-learn classifier, or None for the automatic choice.
    prefit : bool, default=False
        Whether `estimator` is already fitted, to other rows.
    random_state : int or np.random.RandomState, default=0
        The seed.

    Examples
    --------
    >>> import numpy as np
    >>> import certlearn
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> y = X[:, 0] > rng.normal(size=300) / 2
    >>> model = certlearn.CertifiedClassifier(model="linear").fit(X, y)
    >>> model.certificate_.claims[0].upper < 0.3
    True
    """

    def fit(self, X: Any, y: Any, groups: Any = None, **params: Any) -> Self:
        """Rows that share a value of `groups` stay on one side of the split, and are one draw.

        `sample_weight` weighs the rows, in training and in the claims.
        """
        weights = _weights_in(params)
        refuse_misaligned({"X": X, "y": y, "groups": groups, "sample_weight": weights})
        y = checked_target(y, self, dtype=None)
        check_classification_targets(y)
        self._fit(X, y, class_texts(y), groups, weights)
        self.classes_ = classes = np.unique(y)
        if self.estimator is not None:
            self.classes_ = np.union1d(classes, getattr(self.estimator_, "classes_", classes))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The certified decisions, which need not be the likeliest classes of `predict_proba`.

        For a rare class, or a metric other than the error, the fit may choose another threshold.
        """
        if self.estimator is not None:
            X = self._checked(X, reset=False)
            return self._wrapped.predict(X)
        names = self._predictions(X).columns()["prediction"]
        places = {str(label): place for place, label in enumerate(self.classes_)}
        return self.classes_[[places[name] for name in names]]

    @available_if(lambda self: self.estimator is None or hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """One column for each of `classes_`. A class that no training row had gets zero."""
        if self.estimator is None:
            known = self._predictions(X).probabilities
            names = [str(label) for label in self.classes_]
        else:
            X = self._checked(X, reset=False)
            probabilities = self.estimator_.predict_proba(self._wrapped.mask.applied(X))
            known = dict(zip(self.estimator_.classes_, probabilities.T, strict=True))
            names = list(self.classes_)
        zeros = np.zeros_like(next(iter(known.values())))
        return np.column_stack([known.get(name, zeros) for name in names])

    def predict_sets(self, X: Any) -> list[tuple[Any, ...]]:
        """For each row, the classes that cannot be ruled out, likeliest first.

        With your own estimator, fit with `metric="set_coverage"` or `"per_class_set_coverage"`.
        """
        if self.estimator is None:
            X = self._by_name(X)
            found = self.run_.predictions(X, sets=True)
            by_name = {str(label): label for label in self.classes_}
            return found.members(np.array([by_name[name] for name in found.probabilities]))
        X = self._checked(X, reset=False)
        return set_members(*self._wrapped.sets(X), self.estimator_.classes_)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """That of the user's estimator, with a column for each class that it was trained on."""
        X = self._checked(X, reset=False)
        return np.asarray(self.estimator_.decision_function(self._wrapped.mask.applied(X)))


@document_options
class CertifiedRegressor(RegressorMixin, _Certified):  # type: ignore[misc]
    """A regressor that certifies its capped absolute error and the coverage of its intervals.

    The options and fitted attributes are those of `CertifiedClassifier`. A prefit or frozen
    estimator leaves a quarter of the rows to fix the cap and the intervals.

    Parameters
    ----------
    estimator : optional
        A scikit-learn regressor, or None for the automatic choice.
    prefit : bool, default=False
        Whether `estimator` is already fitted, to other rows.
    random_state : int or np.random.RandomState, default=0
        The seed.

    Examples
    --------
    >>> import numpy as np
    >>> import certlearn
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> y = 2 * X[:, 0] + rng.normal(size=300) / 4
    >>> model = certlearn.CertifiedRegressor(model="linear", cap=2).fit(X, y)
    >>> model.certificate_.claims[0].upper < 0.6
    True
    """

    def fit(self, X: Any, y: Any, groups: Any = None, **params: Any) -> Self:
        """Rows that share a value of `groups` stay on one side of the split, and are one draw.

        `sample_weight` weighs the rows, in training and in the claims.
        """
        weights = _weights_in(params)
        refuse_misaligned({"X": X, "y": y, "groups": groups, "sample_weight": weights})
        y = checked_target(y, self, dtype=float)
        return self._fit(X, y, Numbers(y), groups, weights)

    def predict(self, X: Any) -> Floats:
        if self.estimator is None:
            return self._predictions(X).values
        X = self._checked(X, reset=False)
        return self._wrapped.predict(X)

    def predict_interval(self, X: Any) -> Floats:
        """Each row's lower and upper end. The certificate's second claim is their coverage."""
        if self.estimator is None:
            intervals = self._predictions(X).intervals
            assert intervals is not None
            return intervals
        predictions = self.predict(X)
        assert self._wrapped.tolerances is not None
        return self._wrapped.tolerances.interval(predictions)


def _weights_in(params: dict[str, Any]) -> Any:
    if unknown := sorted(params.keys() - {"sample_weight"}):
        raise TypeError(f"fit() got an unexpected keyword argument {unknown[0]!r}")
    return params.get("sample_weight")


def _checked_weights(weights: Any, y: NDArray[Any]) -> Numbers:
    values = np.asarray(weights, float)
    if values.shape != y.shape:
        raise InputError(f"sample_weight has the shape {values.shape}. Give one for each row.")
    return Numbers(values)
