"""Principal axes. A penalty on the squared weights is the same along them, and cheaper."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from certlearn.models.arrays import Floats

# Beyond this ratio of squared column lengths, a product of columns drowns the short ones.
_EVEN = 1e7
# An eigenvalue below this share of the largest is rounding.
NEGLIGIBLE = 1e-14


def is_even(squared_lengths: Floats) -> bool:
    lengths = squared_lengths[squared_lengths > 0]
    return not len(lengths) or bool(lengths.max() < _EVEN * lengths.min())


@dataclass(frozen=True)
class Span:
    """Centred rows in an orthonormal basis, with no more axes than rows or features."""

    centre: Floats
    axes: Floats
    coordinates: Floats

    @classmethod
    def of(cls, features: Floats) -> Self:
        centre = features.mean(axis=0)
        centred = features - centre
        if len(centred) >= centred.shape[1]:
            axes = principal_axes(centred)
            return cls(centre, axes, centred @ axes)
        if is_even(np.einsum("ij,ij->j", centred, centred)):
            sizes, left = np.linalg.eigh(centred @ centred.T)
            kept = sizes > NEGLIGIBLE * len(sizes) * sizes[-1]
            left, lengths = left[:, kept], np.sqrt(sizes[kept])
            return cls(centre, centred.T @ (left / lengths), left * lengths)
        left, lengths, right = np.linalg.svd(centred, full_matrices=False)
        kept = lengths > NEGLIGIBLE * lengths[0]
        return cls(centre, right[kept].T, left[:, kept] * lengths[kept])

    @property
    def design(self) -> Floats:
        """A column of ones, then the coordinates."""
        return np.column_stack([np.ones(len(self.coordinates)), self.coordinates])


def principal_axes(centred: Floats) -> Floats:
    """The axes of `Span`, which a long table gives without its coordinates."""
    if len(centred) < centred.shape[1]:
        return Span.of(centred).axes
    return np.linalg.eigh(centred.T @ centred).eigenvectors
