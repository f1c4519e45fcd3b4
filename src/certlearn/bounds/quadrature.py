"""Gauss's quadrature: a few weighted points that stand for many in the sum of a smooth function."""

import numpy as np

from certlearn.bounds.arguments import Floats


def gauss_rules(values: Floats, counts: Floats, size: int) -> list[tuple[Floats, Floats]]:
    """Two stand-ins for each column's values and counts, with 2/3 of `size` points and with all.

    A rule of m points has the sample's first 2m − 1 moments. The least and the largest value are
    kept beside it as they are. The first rule is padded with empty points, so both have one shape.
    """
    ends = np.stack(
        [np.where(counts > 0, sign * values, np.inf).argmin(axis=0) for sign in (1, -1)]
    )
    end_values, end_counts = (np.take_along_axis(a, ends, 0) for a in (values, counts))
    end_counts[1] *= ends[0] != ends[1]
    inner = counts.copy()
    np.put_along_axis(inner, ends, 0, 0)
    total = inner.sum(axis=0)
    shares = inner / np.maximum(total, 1)
    mean = (shares * values).sum(axis=0)
    matrices = _jacobi_matrices((values - mean).T.copy(), np.sqrt(shares).T.copy(), size)
    rules = []
    for points in (2 * size // 3, size):
        nodes, vectors = np.linalg.eigh(matrices[:, :points, :points])
        nodes, weights = np.clip(mean + nodes.T, *end_values), total * vectors[:, 0].T ** 2
        empty = np.zeros((size - points, len(total)))
        rules.append(
            (np.vstack([end_values, nodes, empty]), np.vstack([end_counts, weights, empty]))
        )
    return rules


def _jacobi_matrices(values: Floats, vector: Floats, size: int) -> Floats:
    """Lanczos's recurrence for each row. Its eigenvalues are the points (Golub and Welsch)."""
    matrices = np.zeros((len(values), size + 1, size + 1))
    before, length = np.zeros_like(vector), np.zeros((len(values), 1))
    for k in range(size):
        following = values * vector - length * before
        matrices[:, k, k] = diagonal = np.vecdot(following, vector)
        following -= diagonal[:, None] * vector
        matrices[:, k + 1, k] = np.sqrt(np.vecdot(following, following))
        length = matrices[:, k + 1, k, None]
        before, vector = vector, following / np.maximum(length, 1e-300)
    return matrices
