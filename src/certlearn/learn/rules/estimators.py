"""Empirical and structural risk minimisation, certified on the rows that they learn from."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from certlearn.certificate import Certificate, Request
from certlearn.designs import Evidence, Unit
from certlearn.designs.tallies.training import TrainingErrors
from certlearn.draws.repeats import Repeats
from certlearn.draws.time_order import SplitBy
from certlearn.errors import InputError
from certlearn.hypotheses import Fit, HypothesisClass, Trees, Union
from certlearn.learn.automl.evaluation import CANDIDATE
from certlearn.learn.automl.options import planning_delta
from certlearn.learn.automl.table_estimator import TableEstimator, checked_target
from certlearn.learn.data.certifying import tally_readings
from certlearn.learn.data.roles import Roles
from certlearn.learn.data.sample import draw_sample, require_random_split
from certlearn.learn.finishing import (
    Assessment,
    certify_fit,
)
from certlearn.learn.rules.encoded_data import EncodedData, matrix
from certlearn.learn.rules.notes import period_notes
from certlearn.metrics.catalogue import metric_named
from certlearn.models.encoding import read_for
from certlearn.models.steps import Step
from certlearn.options import document_options
from certlearn.tables import Texts
from certlearn.tables.alignment import refuse_misaligned
from certlearn.tables.columns import Rows
from certlearn.views import view

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAVES = (1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256, 512, 1024)


class _Minimiser(ClassifierMixin, TableEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hypotheses: Any = None,
        *,
        confidence: float = 0.95,
        require: str | Iterable[str] | None = None,
        keep: str | Iterable[str] = (),
        group: str | None = None,
        repeats: Repeats | None = None,
        split: SplitBy | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.hypotheses = hypotheses
        self.confidence = confidence
        self.require = require
        self.keep = keep
        self.group = group
        self.repeats = repeats
        self.split = split
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # How well a class fits is for its certificate to say.
        tags.classifier_tags.poor_score = True
        return tags

    def predict(self, X: Any) -> NDArray[Any]:
        X = self._by_name(X)
        table = read_for(self._encoding, X)
        return np.asarray(self.hypothesis_(matrix(self._encoding, table)))

    def _encoded(self, X: Any, y: Any, hypotheses: HypothesisClass) -> EncodedData:
        if not isinstance(hypotheses, HypothesisClass):
            raise InputError(
                f"hypotheses must be a class such as Trees(depth=2), not {hypotheses!r}. See "
                "certlearn.hypotheses."
            )
        refuse_misaligned({"X": X, "y": y})
        y = checked_target(y, self, dtype=None)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        target = Texts(codes.astype(np.int32), tuple(map(str, classes)))
        _, table, name, _ = self._labelled(X, target, None)
        roles = Roles(
            name,
            "classification",
            self.group,
            keep=self.keep,
            case="keep",
            repeats=self.repeats,
            split=self.split,
        )
        require_random_split(roles, "Risk minimisers")
        seed = self._seed()
        sample = draw_sample(table, roles, seed, frame=X, learning=False)
        if len(classes) < 2:
            raise InputError(f"y has one class only, {target.levels[0]!r}: nothing to tell apart.")
        return EncodedData.of(sample, classes, codes, seed)

    def _request(self, *metrics: str) -> Request:
        return Request.of(metrics, require=self.require, confidence=self.confidence)

    def _finish(
        self,
        data: EncodedData,
        fit: Fit,
        searched: HypothesisClass,
        weight: float,
        described: HypothesisClass,
        *,
        claims_excess: bool = False,
    ) -> Self:
        """`fit` is the best in the class `searched`, which has the share `weight` of δ."""
        data.refuse_ids(fit.hypothesis, is_named=hasattr(self, "feature_names_in_"))
        rows, sample = data.counted, data.sample
        metrics = ["error", "excess_error"] if claims_excess else ["error"]

        def count(places: Rows | None, unit: Unit) -> list[Evidence]:
            some = data if places is None else data.counting(places)
            n = len(some.rows)
            # Each row that is not counted may take one error with it.
            fewest = max(fit.errors - (len(data.examples.codes) - n), 0) if claims_excess else None
            errors = some.counted.fit(fit.hypothesis, exact=False).errors
            capacity = asdict(some.capacity(searched, weight))
            tally = TrainingErrors(errors, n, repr(described), **capacity, fewest=fewest)
            return [Evidence(CANDIDATE, metric, unit, tally) for metric in metrics]

        second = sample.second_reading(data.rows, training=data.rows[:0])
        tallies = tally_readings(count, sample.unit, second)
        assessment = Assessment(tallies, self._request(*metrics), period_notes(sample))
        self.certificate_: Certificate = certify_fit(assessment, sample)
        self.classes_, self._encoding = rows.labels, data.columns
        self.hypothesis_, self.exact_ = fit.hypothesis, fit.exact
        self.training_error_ = float(np.mean(fit.hypothesis(data.examples.X) != data.examples.y))
        self.categories_ = data.categories
        return self


@document_options
class ERMClassifier(_Minimiser):
    """The member of a class with the fewest training errors, certified without a hold-out.

    `hypotheses` is a class from `certlearn.hypotheses`, by default `Trees(depth=2)`. `keep` names
    columns to use even if they look like ids. The other options are those of `certlearn.fit`;
    of each `group`, one random row counts.

    Fitted attributes: `certificate_`, `hypothesis_`, `training_error_`, `classes_`, `categories_`
    (for each text column, the categories that its codes stand for) and `exact_`. Only an exact
    minimiser claims `excess_error`, its distance from the best in the class.

    Parameters
    ----------
    hypotheses : optional
        The class to choose from.
    random_state : int or np.random.RandomState, default=0
        The seed.

    Examples
    --------
    >>> import numpy as np
    >>> import certlearn
    >>> from certlearn.hypotheses import Stumps
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> y = X[:, 0] > rng.normal(size=300) / 2
    >>> model = certlearn.ERMClassifier(Stumps()).fit(X, y)
    >>> model.exact_, model.certificate_.claims[0].upper < 0.4
    (True, True)
    """

    def fit(self, X: Any, y: Any) -> Self:
        hypotheses = Trees(depth=2) if self.hypotheses is None else self.hypotheses
        asked = self._request("error").requirements
        data = self._encoded(X, y, hypotheses)
        data.require_readable(hypotheses)
        fit = hypotheses.minimise(data.examples)
        if fit.exact:
            return self._finish(data, fit, hypotheses, 1, hypotheses, claims_excess=True)
        if any(metric_named(rule.metric).quantity == "training" for rule in asked):
            raise InputError(
                f"excess_error needs an exact minimiser; {hypotheses!r} had none here."
            )
        # Exactness depends on the rows, so the half of δ that the excess would take stays unspent.
        return self._finish(data, fit, hypotheses, 0.5, hypotheses)


@document_options
class SRMClassifier(_Minimiser):
    """Of one minimiser from each class of a union, the one with the lowest certified bound.

    `hypotheses` is a `Union`, or a list or function that makes one; by default, trees with ever
    more leaves. A class is skipped if its bound for no errors at all is no better than the best so
    far; that ends the search of an infinite union.

    Fitted attributes: those of `ERMClassifier`, with `exact_` for the chosen class alone; that
    class, `chosen_`; and `path_`, with each class's `name`, `error`, `penalty` and `bound`.

    Parameters
    ----------
    hypotheses : optional
        The classes to choose from.
    random_state : int or np.random.RandomState, default=0
        The seed.

    Examples
    --------
    >>> import numpy as np
    >>> import certlearn
    >>> from certlearn.hypotheses import Stumps, Trees
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> y = X[:, 0] > rng.normal(size=300) / 2
    >>> model = certlearn.SRMClassifier([Stumps(), Trees(depth=2)]).fit(X, y)
    >>> model.chosen_
    Stumps()
    """

    def fit(self, X: Any, y: Any) -> Self:
        given = [Trees(leaves=n) for n in _LEAVES] if self.hypotheses is None else self.hypotheses
        union = given if isinstance(given, Union) else Union(given)
        delta = planning_delta(self._request("error"))
        data = self._encoded(X, y, union)
        rows, n = data.counted, len(data.counted.codes)
        path, lowest = [], math.inf
        for member, weight in union:
            capacity = data.capacity(member, weight)
            if capacity.upper(0, n, delta) >= lowest:
                if callable(union.classes):
                    break
                continue
            fit = member.minimise(rows)
            path.append(Step(repr(member), fit.errors / n, capacity.upper(fit.errors, n, delta)))
            if path[-1].bound < lowest:
                lowest, best = path[-1].bound, (fit, member, weight)
        self.path_, self.chosen_ = tuple(path), best[1]
        return self._finish(data, *best, union)

    def plot(self) -> "Figure":
        """The training error, the penalty and the bound of each class that was searched."""
        check_is_fitted(self, "certificate_")
        figure: Figure = view("path_plot")(self.path_)
        return figure
