"""The stored form of a kernel model."""

from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from certlearn.models.arrays import Floats, Indices, blocks, check_floats, check_indices

Shape = Literal["laplace", "gauss"]

_CELLS_A_STRIP = 100_000


class Kernel(msgspec.Struct, frozen=True, tag="kernel"):
    """Kernel expansions, one for each region, so that cost grows linearly with the training rows.

    A row is projected and falls in the region of its nearest anchor. Region r scores it with
    `offset` plus its similarities to `centres[members[r]]` times `weights[r]`.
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
            rows = np.flatnonzero(regions == region)
            left, right = lifted(points[rows], self.centres[self.members[region]])
            for strip in strips(len(rows), len(right)):
                near = similarity(self.shape, left[strip] @ right.T)
                scores[rows[strip]] += near @ self.weights[region]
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


def lifted(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Longer rows, whose products are the squared distances: |a - b|² = -2a·b + |a|² + |b|²."""
    return (
        np.column_stack([-2 * left, np.square(left).sum(axis=1), np.ones(len(left))]),
        np.column_stack([right, np.ones(len(right)), np.square(right).sum(axis=1)]),
    )


def squared_distances(left: Floats, right: Floats) -> Floats:
    left, right = lifted(left, right)
    squares = left @ right.T
    return squares.clip(0, np.inf, out=squares)


def strips(n_rows: int, n_columns: int) -> list[slice]:
    """A matrix's rows, few enough at a time to stay in the processor's cache."""
    return blocks(n_rows, _CELLS_A_STRIP // max(n_columns, 1), least=1)


def similarity(shape: Shape, squares: NDArray[Any]) -> NDArray[Any]:
    """exp(-distance) for "laplace", exp(-distance²) for "gauss", in place of squared distances."""
    # Subnormal numbers would slow every later product many times over.
    exponent = squares.clip(0, 18**2 if shape == "laplace" else 18, out=squares)
    if shape == "laplace":
        np.sqrt(exponent, out=exponent)
    return np.exp(np.negative(exponent, out=exponent), out=exponent)  # type: ignore[no-any-return]
