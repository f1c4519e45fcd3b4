"""Quantiles of Σ Dⱼxⱼ, where D is Dirichlet with whole-number parameters cⱼ.

The sum exceeds t when Σ Gⱼ(xⱼ − t) > 0, for independent Gⱼ ~ Gamma(cⱼ). That probability is a
contour integral of the moment generating function, taken here along the path of steepest descent,
where the integrand is positive and falls like a normal density whatever the values and counts.

The unknown is not t but the saddle point, since t follows from it in closed form. It is written as
top + q, with `top` the largest value. Arrays have one column for each problem.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from certlearn.bounds.arguments import Floats
from certlearn.bounds.binomial import log_complement

_LOG_Q_RANGE = (-640.0, 40.0)
_STEP = 0.25
_NODES = np.arange(1, 39)[:, None] * _STEP


class _Saddle(NamedTuple):
    threshold: Floats  # t
    reach: Floats  # top + q − t
    tilts: Floats  # (xⱼ − t) / (top + q − xⱼ)
    curvature: Floats
    log_height: Floats


def dirichlet_quantile(values: Floats, counts: Floats, log_delta: float) -> Floats:
    """For each column of `counts`, what Σ Dⱼxⱼ exceeds with probability δ, rounded up.

    `values` lie in [−1, 1], and have the shape of `counts` or one column.
    """
    top = np.where(counts > 0, values, -np.inf).max(axis=0)
    values = np.where(counts > 0, values, top)
    bottom = values.min(axis=0)
    quantile: Floats = top.copy()
    varied = top - bottom > 1e-250
    if varied.any():
        values, counts = values[:, varied], counts[:, varied]
        if log_delta > -math.log(2):  # Only the smaller tail has full relative precision.
            found, error = _solve(-values, counts, log_complement(log_delta))
            found = -found
        else:
            found, error = _solve(values, counts, log_delta)
        found += error + 1e-15 * np.abs(found) + 1e-250
        quantile[varied] = np.minimum(found, top[varied])
    return quantile


def _solve(values: Floats, counts: Floats, log_delta: float) -> tuple[Floats, Floats]:
    """The quantiles, and a generous allowance for their numerical error."""
    total = counts.sum(axis=0)
    mean = (counts * values).sum(axis=0) / total
    spread = np.sqrt((counts * (values - mean) ** 2).sum(axis=0)) + 1e-250
    log_q = np.log(spread / math.sqrt(1 - 2 * log_delta))

    def search(
        log_q: Floats, integral: Callable[[_Saddle, Floats], tuple[Floats, Floats]], within: float
    ) -> tuple[Floats, Floats, Floats]:
        """Newton's method on log(−log tail), kept in a shrinking bracket."""
        low, high = (np.full_like(log_q, end) for end in _LOG_Q_RANGE)
        for _ in range(200):
            saddle = _saddle(values, counts, np.exp(log_q))
            area, hazard = integral(saddle, counts)
            log_tail = np.minimum(saddle.log_height + np.log(area), -1e-3)
            excess = log_tail - log_delta
            scale = saddle.reach / ((total - 1) * hazard)  # −dt / d(log tail)
            done = (np.abs(excess) < within * (1 - 1e-3 * log_delta)) | (high - low < 1e-9)
            if done.all():
                return log_q, saddle.threshold + excess * scale, scale * (1e-10 + excess**2)
            low, high = np.where(excess < 0, log_q, low), np.where(excess < 0, high, log_q)
            slope = np.exp(log_q) * saddle.curvature / ((total + 1) * scale)
            newton = log_q + np.log(log_delta / log_tail) * log_tail / slope
            inside = (low < newton) & (newton < high)
            log_q = np.where(done, log_q, np.where(inside, newton, (low + high) / 2))
        raise ArithmeticError(f"No Dirichlet quantile was found at log δ = {log_delta}.")

    log_q = search(log_q, _normal_integral, 1e-2)[0]
    return search(log_q, _path_integral, 3e-6)[1:]


def _saddle(values: Floats, counts: Floats, q: Floats) -> _Saddle:
    top = values.max(axis=0)
    distances = top - values + q
    weights = counts * (q / distances)
    weight = weights.sum(axis=0)
    # t comes in two parts, so that xⱼ − t is precise even where it is tiny.
    rough = top + ((weights * (values - top)).sum(axis=0) - q) / weight
    rest = ((weights * (values - rough)).sum(axis=0) - q) / weight
    reach = q * (counts.sum(axis=0) + 1) / weight
    tilts = (values - rough - rest) / distances
    logs = np.where(tilts > -0.5, np.log1p(np.maximum(tilts, -0.5)), np.log(reach / distances))
    curvature = 1 + (counts * tilts**2).sum(axis=0)
    return _Saddle(rough + rest, reach, tilts, curvature, (counts * logs).sum(axis=0))


def _normal_integral(saddle: _Saddle, counts: Floats) -> tuple[Floats, Floats]:
    """The saddle-point approximation of `_path_integral`, as a starting point."""
    total = counts.sum(axis=0)
    return 1 / np.sqrt(2 * math.pi * saddle.curvature), (total + 1) / (total - 1)


def _path_integral(saddle: _Saddle, counts: Floats) -> tuple[Floats, Floats]:
    """∫ exp(−F(z)) dz / 2πi, and the mean of 1 + z under that integrand.

    F(z) = log(1 + z) + Σ cⱼ log(1 − z·tiltⱼ). The path is where F(z) = u²/2 for real u.
    """
    tilts = np.vstack([saddle.tilts, -np.ones_like(saddle.reach)])[:, None]
    counts = np.vstack([counts, np.ones_like(saddle.reach)])[:, None]
    z = 1j * _NODES / np.sqrt(saddle.curvature)
    for _ in range(100):
        x, y = z.real * tilts, z.imag * tilts
        square = x * (x - 2) + y * y  # |1 − z·tilt|² − 1
        level = (counts * np.log1p(square)).sum(axis=0) / 2
        level = level - 1j * (counts * np.arctan2(y, 1 - x)).sum(axis=0)
        pull = counts * tilts / (1 + square)
        slope = (pull * (x - 1)).sum(axis=0) - 1j * (pull * y).sum(axis=0)
        # Newton's step in log z, cut short so that z stays above the real axis.
        step = (_NODES**2 / 2 - level) / (slope * z)
        angle = np.angle(z)
        room = np.where(step.imag > 0, math.pi - angle, angle)
        z = z * np.exp(step / np.maximum(1, np.maximum(abs(step), 1.5 * abs(step.imag) / room)))
        if abs(step).max() < 1e-7:
            weights = _NODES * np.exp(-(_NODES**2) / 2) * _STEP / math.pi
            area = (weights * z.imag).sum(axis=0)
            return area, 1 + (weights * z.imag * z.real).sum(axis=0) / area
    raise ArithmeticError("The path of steepest descent was not found.")
