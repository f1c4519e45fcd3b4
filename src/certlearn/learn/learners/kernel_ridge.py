"""Kernel ridge regression on the targets. The path is the penalty."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from certlearn.learn.data.problem import PathStep, Problem
from certlearn.models.arrays import Floats, Indices
from certlearn.models.kernel import (
    Kernel,
    Shape,
    lifted,
    project,
    similarity,
    squared_distances,
    strips,
)
from certlearn.models.scaling import View

Distance = Literal["plain", "weights", "directions"]

_PENALTIES = {"laplace": (1.0, 0.1, 0.003), "gauss": (2.0, 0.3, 0.04, 0.004)}
# Up to this many rows are solved at once; more are cut into overlapping regions.
_ROWS_A_REGION = 2000
_OVERLAP = 2.0
# The model stores its rows, so these bound its size.
_MOST_ROWS, _MOST_CELLS = 60_000, 10_000_000
_ROWS_FOR_METRIC, _ROWS_WITH_GRADIENTS = 1500, 500
_MOST_FEATURES_TO_ROTATE = 100


@dataclass(frozen=True)
class KernelRidge:
    view: View
    shape: Shape
    # The kernel's width, as a multiple of the typical distance between rows.
    width: float
    distance: Distance = "plain"
    family: ClassVar[str] = "kernel"
    sharpness: ClassVar[tuple[float | None, ...]] = (3.0, 4.5, 6.0, 8.0, 11.0, 16.0, 24.0, 36.0)
    patience: ClassVar[int] = 1

    @property
    def name(self) -> str:
        learned = "" if self.distance == "plain" else f", learned {self.distance}"
        return f"{self.shape.title()} of width {self.width:g}, {self.view} columns{learned}"

    def path(self, problem: Problem, validation: Floats, seed: int) -> Iterator[PathStep]:
        most = min(
            _MOST_ROWS, _MOST_CELLS // sum(map(np.size, (problem.features[0], problem.targets[0])))
        )
        problem = problem.first(most)
        features, targets = problem.features, problem.targets
        means = np.average(targets, axis=0, weights=problem.weights)
        targets = targets - means
        # A classifier's score of zero means even odds.
        offset = means - 0.5 if problem.classify else means
        projection = unit_spread(features, np.ones(features.shape[1]))
        if self.distance != "plain":
            rotate = self.distance == "directions" and len(projection) <= _MOST_FEATURES_TO_ROTATE
            power = 0.5 if self.distance == "weights" and self.shape == "laplace" else 0.25
            for _ in range(2):
                projection = _stretch(
                    features, _gradients(features, targets, projection), rotate, power
                )
        projection = projection / self.width
        centres = project(features, projection)
        anchors, members = _regions(centres)

        # One region's similarities serve every penalty. Those of many would fill the memory.
        gram = lru_cache(maxsize=1)(lambda region: _gram(self.shape, centres[members[region]]))

        def model(penalty: float) -> Kernel:
            weights = [
                _solve(gram(i), targets[rows], penalty / problem.weights[rows])
                for i, rows in enumerate(members)
            ]
            return Kernel(
                self.shape, offset, projection, anchors, centres, members, np.stack(weights)
            )

        for penalty in _PENALTIES[self.shape]:
            yield PathStep(f"penalty {penalty:g}", cache(partial(model, penalty)))


def _gram(shape: Shape, points: Floats) -> NDArray[np.float32]:
    """The upper triangle alone. Single precision halves the time, and its rounding is far below
    the smallest penalty."""
    gram = np.zeros((len(points), len(points)), np.float32)
    left, right = lifted(points, points)
    for strip in strips(*gram.shape):
        squares = left[strip] @ right[strip.start :].T
        gram[strip, strip.start :] = similarity(shape, squares.astype(np.float32))
    return gram


def _solve(gram: NDArray[np.float32], targets: Floats, penalty: Floats | float) -> Floats:
    np.fill_diagonal(gram, 1 + penalty)
    factor = cho_factor(gram.T, lower=True, check_finite=False)
    return cho_solve(factor, targets.astype(np.float32), check_finite=False).astype(float)  # type: ignore[no-any-return]


def unit_spread(features: Floats, projection: Floats) -> Floats:
    """Rescale so that the median distance between unequal rows is 1."""
    points = project(features[:300], projection)
    # Sorting one triangle is several times as quick as `np.median` on both.
    squares = np.sort(squared_distances(points, points)[np.tri(len(points), dtype=bool)])
    squares = squares[squares > 1e-9 * squares[-1]]
    middle = squares[(len(squares) - 1) // 2 : len(squares) // 2 + 1]
    return projection / np.sqrt(middle.mean()) if len(squares) else projection


def _gradients(features: Floats, targets: Floats, projection: Floats) -> Floats:
    """The gradients of a first fit at some of its rows."""
    features, targets = features[:_ROWS_FOR_METRIC], targets[:_ROWS_FOR_METRIC]
    points = project(features, projection) / 2
    weights = _solve(_gram("laplace", points), targets, 0.03)
    # The gradient of a sum of a few random mixtures of the outputs stands for that of them all.
    if weights.shape[1] > 8:
        weights = weights @ np.random.default_rng(0).standard_normal((weights.shape[1], 8))
    places = points[:_ROWS_WITH_GRADIENTS]
    left, right = lifted(places, points)
    pull = np.empty((len(places), len(points)))
    for strip in strips(*pull.shape):
        distances = np.sqrt(np.abs(left[strip] @ right.T))
        # A row does not pull itself, nor its copies.
        distances[distances <= 1e-4] = np.inf
        pull[strip] = np.exp(-distances) / distances
    gradients = [pull @ (w[:, None] * points) - (pull @ w)[:, None] * places for w in weights.T]
    return project(np.vstack(gradients), projection.T)


def _stretch(features: Floats, gradients: Floats, rotate: bool, power: float) -> Floats:
    """Lengthen the columns, or the directions, along which the fit changes: the recursive feature
    machine of Radhakrishnan, Beaglehole, Pandit and Belkin."""
    if not rotate:
        return unit_spread(features, np.square(gradients).sum(axis=0) ** power)
    sizes, axes = np.linalg.eigh(gradients.T @ gradients)
    return unit_spread(features, axes * np.maximum(sizes, 0) ** power)


def _regions(points: Floats) -> tuple[Floats, Indices]:
    """Place anchors by k-means, and give each the rows that lie least far outside its region."""
    if len(points) <= 1.5 * _ROWS_A_REGION:
        return points[:1], np.arange(len(points), dtype=np.int32)[None]
    anchors = points[: round(_OVERLAP * len(points) / _ROWS_A_REGION)].copy()
    for _ in range(10):
        nearest = squared_distances(points, anchors).argmin(axis=1)
        for region in np.unique(nearest):
            anchors[region] = points[nearest == region].mean(axis=0)
    distances = np.sqrt(squared_distances(points, anchors))
    outside = distances - distances.min(axis=1, keepdims=True)
    members = np.argsort(outside.T, axis=1, kind="stable")[:, :_ROWS_A_REGION]
    return anchors, members.astype(np.int32)
