"""Fit the winning linear model to all rows, as closely as the folds' were.

scikit-learn's solvers stop short on columns in very different units. The folds' scores are those of
the solution, and would say nothing about such a fit.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from certlearn.learn.search.linear_models import (
    class_weights,
    logistic_tolerance,
    ridge_targets,
    sklearn_name,
)
from certlearn.learn.search.logistic import Logistic, indicators
from certlearn.learn.search.ridge import RidgePath
from certlearn.learn.search.span import Span
from certlearn.learn.search.task import Task
from certlearn.models.arrays import Floats

# A fit whose scores are further than this share of their spread from the solution's stopped short.
_CONVERGED = 0.01


def fit_converged(model: Any, X: Any, task: Task) -> None:
    if type(model) is Pipeline:
        if len(model) > 1:
            # Fitted here, since a step may give its training rows other values than later ones.
            head = model[:-1]
            X = head.fit_transform(X, task.y)
            model.steps[:-1] = head.steps
        model = model[-1]
    # Copied first, since an estimator may be told to overwrite its input.
    rows = check_array(X, accept_sparse=True, dtype=float, copy=True)
    model.fit(X, task.y)
    if not sparse.issparse(rows):
        _converge(model, rows, task)


def _converge(model: Any, X: Floats, task: Task) -> None:
    if sklearn_name(model) == "LogisticRegression":
        assert task.truth is not None
        assert task.classes is not None
        span, counts = Span.of(X), np.bincount(task.truth)
        problem = Logistic.of(span.design, indicators(task.truth, len(counts)))
        weights = class_weights(model, task.classes, counts[None])[0, task.truth]
        found = problem.penalised(1 / model.C).solve(
            problem.start(), weights, logistic_tolerance(model)
        )
        # Adding the same to every class changes no probability.
        if len(found) > 1:
            found -= found.mean(axis=0)
        centre, offsets, coefficients = span.centre, found[:, 0], span.axes @ found[:, 1:].T
    else:
        targets, wide = ridge_targets(task), Span.of(X) if len(X) < X.shape[1] else None
        centre, offsets = X.mean(axis=0), targets.mean(axis=0)
        centred = wide.coordinates if wide else X - centre
        path = RidgePath.of(centred.T @ centred, np.array([getattr(model, "alpha", 0)], float))
        coefficients = path.coefficients(centred.T @ (targets - offsets))[0]
        coefficients = wide.axes @ coefficients if wide else coefficients
    intercepts = offsets - centre @ coefficients
    scores = X @ coefficients + intercepts
    gaps = X @ np.atleast_2d(model.coef_).T + model.intercept_ - scores
    if np.sqrt(np.square(gaps).mean()) > _CONVERGED * scores.std():
        model.coef_ = coefficients.T.reshape(model.coef_.shape)
        model.intercept_ = intercepts.reshape(np.shape(model.intercept_))[()]
