"""Which estimators have a path, and along which parameter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_array

from certlearn.learn.search import linear_models, stages
from certlearn.learn.search.neighbours import neighbour_responses
from certlearn.learn.search.scoring import Responses
from certlearn.learn.search.splits import Splits
from certlearn.learn.search.task import Task
from certlearn.models.arrays import Array


@dataclass(frozen=True)
class ParameterPath:
    """It predicts one fold at a time or, for a linear model, all folds together."""

    parameter: str
    allows: Callable[[Any], bool]
    suits: Callable[[Any, Task], bool] = lambda model, task: True
    one_fold: Callable[[Any, Sequence[Any], Any, Array, Any, Task], Responses | None] | None = None
    all_folds: Callable[[Any, Sequence[Any], Any, Task, Splits], Responses] | None = None

    def across(
        self, model: Any, values: Sequence[Any], X: Any, task: Task, splits: Splits
    ) -> Responses | None:
        """All folds' responses, or None if the folds have no work to share."""
        assert task.truth is not None
        if self.all_folds is not None:
            return self.all_folds(model, values, check_array(X, dtype=float), task, splits)
        if self.one_fold is neighbour_responses and splits.leaves_one_out:
            responses = neighbour_responses(model, values, X, task.truth, None, task)
            return responses and {m: stored[:, splits.rows] for m, stored in responses.items()}
        return None


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0


def _is_size(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < np.inf


def _is_cold(model: Any, task: Task) -> bool:
    return not getattr(model, "warm_start", False)


_RIDGE = ParameterPath(
    "alpha", _is_size, linear_models.is_ridge, all_folds=linear_models.ridge_responses
)
_LOGISTIC = ParameterPath(
    "C",
    lambda value: _is_size(value) and value > 0,
    linear_models.is_logistic,
    all_folds=linear_models.logistic_responses,
)
_NEIGHBOURS = ParameterPath(
    "n_neighbors",
    _is_count,
    lambda model, task: model.weights in (None, "uniform", "distance"),
    neighbour_responses,
)
_BOOSTING = ParameterPath("n_estimators", _is_count, _is_cold, stages.boosting_responses)
_HISTOGRAMS = ParameterPath("max_iter", _is_count, _is_cold, stages.boosting_responses)
_FOREST = ParameterPath("n_estimators", _is_count, _is_cold, stages.forest_responses)
_PRUNING = ParameterPath("ccp_alpha", _is_size, one_fold=stages.pruning_responses)

_PATHS = {"LinearRegression": _RIDGE, "Ridge": _RIDGE, "RidgeClassifier": _RIDGE} | {
    "LogisticRegression": _LOGISTIC,
    **{
        stem + kind: path
        for kind in ("Classifier", "Regressor")
        for stem, path in {
            "KNeighbors": _NEIGHBOURS,
            "AdaBoost": _BOOSTING,
            "GradientBoosting": _BOOSTING,
            "HistGradientBoosting": _HISTOGRAMS,
            "RandomForest": _FOREST,
            "ExtraTrees": _FOREST,
            "DecisionTree": _PRUNING,
            "ExtraTree": _PRUNING,
        }.items()
    },
}


def path_of(model: Any) -> ParameterPath | None:
    return _PATHS.get(linear_models.sklearn_name(model))
