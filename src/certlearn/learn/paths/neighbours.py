"""Every number of neighbours from one query."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from certlearn.learn.paths.scoring import PREDICT, Array, Responses
from certlearn.learn.paths.task import Task, from_shares


def neighbour_responses(
    model: Any, counts: Sequence[int], X_train: Any, truth: Array, X_asked: Any, task: Task
) -> Responses:
    """With `X_asked` None, each training row is answered by the others."""
    fitted = clone(model).set_params(n_neighbors=max(counts)).fit(X_train, truth)
    distances, nearest = fitted.kneighbors(X_asked)
    weights, targets = np.ones(distances.shape[::-1]), truth[nearest.T]
    if model.weights == "distance":
        # Neighbours at no distance outvote all others.
        touching = distances.T == 0
        weights = np.where(touching[0], touching, 1 / np.where(touching, 1, distances.T))
    last = np.array(counts) - 1
    if task.classes is None:
        return {PREDICT: ((weights * targets).cumsum(axis=0) / weights.cumsum(axis=0))[last]}
    rows = np.arange(len(nearest))
    votes = np.zeros((len(rows), len(task.classes)))
    answers = {}
    for rank, (classes, own) in enumerate(zip(targets, weights, strict=True)):
        votes[rows, classes] += own
        if rank in last:
            shares = votes if task.methods == {PREDICT} else votes / votes.sum(1, keepdims=True)
            answers[rank] = from_shares(shares, task.methods)
    return {method: np.array([answers[rank][method] for rank in last]) for method in task.methods}
