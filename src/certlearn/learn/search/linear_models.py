"""Which of scikit-learn's linear models the solvers here reproduce, and their responses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from certlearn.learn.search.logistic import indicators, logistic_scores
from certlearn.learn.search.ridge import ridge_scores
from certlearn.learn.search.scoring import DECISIONS, PREDICT, PROBABILITIES, Responses
from certlearn.learn.search.splits import Splits
from certlearn.learn.search.task import Task
from certlearn.models.arrays import Array, Floats

# Fewer iterations or a looser tolerance than these are taken as a request to stop early.
_USUAL_ITERATIONS, _USUAL_TOLERANCE = 100, 1e-3
# These solve the plain penalised problem. liblinear penalises the intercept too.
_RIDGE_SOLVERS = ("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga")
_LOGISTIC_SOLVERS = ("lbfgs", "newton-cg", "newton-cholesky", "sag", "saga")


def sklearn_name(model: Any) -> str:
    """The name of the model's class, or "" if that is not scikit-learn's own.

    By names, a search imports no estimator that it does not use. A subclass may differ in anything.
    """
    kind = type(model)
    return kind.__name__ if kind.__module__.startswith("sklearn.") else ""


def is_ridge(model: Any, task: Task) -> bool:
    return (
        sklearn_name(model) in ("LinearRegression", "Ridge", "RidgeClassifier")
        and model.fit_intercept is True
        and not model.positive
        and getattr(model, "solver", "auto") in _RIDGE_SOLVERS
        and getattr(model, "max_iter", None) is None
        and getattr(model, "class_weight", None) is None
        and np.ndim(alpha := getattr(model, "alpha", 0)) == 0
        and 0 <= alpha < np.inf
        and PROBABILITIES not in task.methods
    )


def is_logistic(model: Any, task: Task) -> bool:
    return (
        sklearn_name(model) == "LogisticRegression"
        and model.fit_intercept is True
        and getattr(model, "penalty", "l2") in ("l2", "deprecated")
        and not model.l1_ratio
        and 0 < model.C < np.inf
        and model.solver in _LOGISTIC_SOLVERS
        and not model.dual
        and getattr(model, "multi_class", "auto") in ("auto", "deprecated")
        and task.classes is not None
        and (model.class_weight == "balanced" or set(model.class_weight or ()) <= set(task.classes))
        and model.max_iter >= _USUAL_ITERATIONS
        and model.tol <= _USUAL_TOLERANCE
    )


def ridge_targets(task: Task) -> Floats:
    if task.classes is None or task.truth is None:
        return np.asarray(task.y, float).reshape(len(task.y), -1)
    return 2 * indicators(task.truth, len(task.classes)) - 1


def class_weights(model: Any, classes: Array, counts: Array) -> Floats:
    """(fold, class), from each fold's count of each class."""
    if model.class_weight == "balanced":
        return counts.mean(axis=1, keepdims=True) / counts  # type: ignore[no-any-return]
    given = [(model.class_weight or {}).get(label, 1.0) for label in classes.tolist()]
    return np.tile(np.array(given, float), (len(counts), 1))


def logistic_tolerance(model: Any) -> float:
    """The log-likelihood that may be left to gain; much closer than scikit-learn's own stop."""
    return max(float(model.tol), 1e-14)


def ridge_responses(
    model: Any, alphas: Sequence[float], X: Floats, task: Task, splits: Splits
) -> Responses:
    scores = ridge_scores(X, ridge_targets(task), np.array(alphas, float), splits)
    return from_scores(scores, task)


def logistic_responses(
    model: Any, Cs: Sequence[float], X: Floats, task: Task, splits: Splits
) -> Responses:
    assert task.truth is not None
    assert task.classes is not None
    weights = class_weights(model, task.classes, splits.class_counts(task.truth))
    penalties, tolerance = 1 / np.array(Cs, float), logistic_tolerance(model)
    return from_scores(logistic_scores(X, task.truth, penalties, splits, weights, tolerance), task)


def from_scores(scores: Floats, task: Task) -> Responses:
    """From (candidate, row, score)."""
    if task.classes is None:
        return {PREDICT: scores[:, :, 0]}
    is_binary = scores.shape[2] == 1
    decisions = scores[:, :, 0] if is_binary else scores
    responses: Responses = {
        PREDICT: (decisions > 0).view(np.uint8) if is_binary else scores.argmax(axis=2),
        DECISIONS: decisions,
    }
    if PROBABILITIES in task.methods and is_binary:
        odds = np.exp(decisions.clip(max=700))
        first = 1 / (1 + odds)
        responses[PROBABILITIES] = np.moveaxis(np.array([first, odds * first]), 0, 2)
    elif PROBABILITIES in task.methods:
        responses[PROBABILITIES] = softmax(scores, axis=2)
    return {method: responses[method] for method in task.methods}
