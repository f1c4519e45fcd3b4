"""The stored form of a kernel model."""

from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from certlearn.models.arrays import Floats, Indices, check_floats, check_indices

Shape = Literal["laplace", "gauss"]


class Kernel(msgspec.Struct, frozen=True, tag="kernel"):
    """Kernel expansions, one for each region, so that cost grows linearly with the training rows.

    A row is projected and falls in the region of its nearest anchor. Region r scores it with
    `offset + similarity(row, centres[members[r]]) @ weights[r]`.
    """

    shape: Shape
    offset: Floats
    projection: Floats
    anchors: Floats
    centres: Floats
    members: Indices
    weights: Floats

    def scores(self, features: Floats) -> Floats:
        points = project(features, self.projection)
        regions = squared_distances(points, self.anchors).argmin(axis=1)
        scores = np.tile(self.offset, (len(points), 1))
        for region in np.unique(regions):
            rows = regions == region
            near = similarity(self.shape, points[rows], self.centres[self.members[region]])
            scores[rows] += near @ self.weights[region]
        return scores

    def check(self, n_features: int, n_outputs: int) -> None:
        check_floats("offset", self.offset, n_outputs)
        check_floats("centres", self.centres, None, n_features)
        check_floats("anchors", self.anchors, len(self.anchors) or 1, n_features)
        check_floats("projection", self.projection, *[n_features] * min(self.projection.ndim, 2))
        check_indices("members", self.members, len(self.centres), len(self.anchors), None)
        check_floats("weights", self.weights, *self.members.shape, n_outputs)


def project(features: Floats, projection: Floats) -> Floats:
    """A one-dimensional projection stands for a diagonal matrix."""
    return features @ projection if projection.ndim == 2 else features * projection


def squared_distances(left: Floats, right: Floats) -> Floats:
    # |a - b|² = -2a·b + |a|² + |b|², as a single matrix product.
    left = np.column_stack([-2 * left, np.square(left).sum(axis=1), np.ones(len(left))])
    right = np.column_stack([right, np.ones(len(right)), np.square(right).sum(axis=1)])
    squares = left @ right.T
    return np.maximum(squares, 0, out=squares)


def similarity(shape: Shape, left: Floats, right: Floats, dtype: type = np.float64) -> NDArray[Any]:
    """exp(-distance) for "laplace", exp(-distance²) for "gauss"."""
    exponent: NDArray[Any] = squared_distances(left, right).astype(dtype, copy=False)
    if shape == "laplace":
        np.sqrt(exponent, out=exponent)
    # Subnormal numbers would slow every later product many times over.
    np.minimum(exponent, 18, out=exponent)
    return np.exp(np.negative(exponent, out=exponent), out=exponent)  # type: ignore[no-any-return]
