"""Quantiles of Σ Dⱼxⱼ, where D is Dirichlet with whole-number parameters cⱼ.

The sum exceeds t when Σ Gⱼ(xⱼ − t) > 0, for independent Gⱼ ~ Gamma(cⱼ). That probability is a
contour integral of the moment generating function through its saddle point. Scaled to put the
saddle at z = 0, it is exp(log_height) ∫ exp(−F(z)) dz / 2πi, where

    F(z) = log(1 + z) + Σ cⱼ log(1 − z·tiltⱼ).

The unknown is not t but the saddle, since t follows from it in closed form. On the scale of the
values it lies at top + q, with `top` the largest. Arrays have one column for each problem.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from certlearn.bounds.arguments import Floats
from certlearn.bounds.quadrature import gauss_rules

Complexes = NDArray[np.complex128]

_TINY = 1e-250  # Values closer than this are equal.
_LOG_Q_RANGE = (-640.0, 40.0)
_BLOCK = 2048  # Values × problems solved together: their arrays fit the processor's cache.
# By their points, the rules to try in turn, and the draws from which each mostly suffices.
_RULES = {15: 500, 24: 100}
_MANY_VALUES, _MUCH_WORK = 100, 2000  # From here on, Gauss's rules pay.
# The fewest that reach the end of the integrand are used. Beyond, a curved path is quicker.
_LINE_NODES = (32, 48, 64, 96, 128, 192, 256, 384)
_PATH_NODES = np.arange(1, 39)[:, None] / 4
_PATH_WEIGHTS = _PATH_NODES * np.exp(-(_PATH_NODES**2) / 2) / (4 * math.pi)


class _Saddle(NamedTuple):
    threshold: Floats  # t
    reach: Floats  # top + q − t
    tilts: Floats  # (xⱼ − t) / (top + q − xⱼ)
    variance: Floats  # Σ cⱼ tiltⱼ²
    log_height: Floats


# The integral of exp(−F), and the mean of 1 + z under it, which gives the derivative in t.
_Integral = Callable[[_Saddle, Floats], tuple[Floats, Floats]]


def dirichlet_quantile(values: Floats, counts: Floats, log_delta: Floats) -> Floats:
    """For each column, the level that Σ Dⱼxⱼ exceeds with probability δ, rounded up.

    `values` lie in [−1, 1]. The arguments broadcast against each other.
    """
    values, counts = np.broadcast_arrays(values, counts)
    all_values, all_counts, log_deltas = np.broadcast_arrays(values, counts, log_delta)
    quantile, settled = np.empty(log_deltas.shape[1]), np.zeros(log_deltas.shape[1], bool)
    is_long = len(values) >= _MANY_VALUES and log_deltas.size >= _MUCH_WORK
    for points, least_draws in _RULES.items():
        if not is_long or settled.all() or counts.sum(axis=0).min() < least_draws:
            continue
        rest = np.flatnonzero(~settled)
        # One column may serve every δ, and then needs only one rule.
        own = rest if values.shape[1] > 1 else [0]
        with suppress(ArithmeticError), np.errstate(all="ignore"):
            quantile[rest], settled[rest] = _by_quadrature(
                values[:, own], counts[:, own], log_deltas[:1, rest], points
            )
    if (rest := ~settled).any():
        unsettled = all_values[:, rest], all_counts[:, rest], log_deltas[:1, rest]
        quantile[rest], _ = _quantiles(*unsettled)
    return quantile


def _by_quadrature(
    values: Floats, counts: Floats, log_deltas: Floats, points: int
) -> tuple[Floats, NDArray[np.bool_]]:
    """F sums an analytic function of the values, so Gauss's rules converge on it geometrically.

    A quantile is settled where two rules agree within a tenth of the allowance for its error.
    """
    rules = gauss_rules(values, counts, points)
    both = np.concatenate([np.broadcast_arrays(*rule, log_deltas) for rule in rules], axis=2)
    (rough, fine), (_, error) = (part.reshape(2, -1) for part in _quantiles(*both))
    return fine, np.abs(rough - fine) <= error / 10


def _quantiles(values: Floats, counts: Floats, log_deltas: Floats) -> tuple[Floats, Floats]:
    """The quantiles, and the allowance for numerical error that they include."""
    top = np.where(counts > 0, values, -np.inf).max(axis=0)
    values = np.where(counts > 0, values, top)
    # Only the smaller tail has full relative precision, so a δ over a half is mirrored.
    sign = np.where(log_deltas[0] > -math.log(2), -1.0, 1.0)
    log_tail = np.minimum(log_deltas[0], np.log(-np.expm1(log_deltas[0])))
    quantile, errors = top.copy(), np.zeros_like(top)
    span = top - values.min(axis=0)
    varied = np.flatnonzero(span > _TINY)
    unit = np.ldexp(sign, np.frexp(span)[1])  # A power of two, so that dividing by it is exact.
    width = 1 + _BLOCK // len(values)
    for start in range(0, varied.size, width):
        block = varied[start : start + width]
        found, error = _solve(values[:, block] / unit[block], counts[:, block], log_tail[block])
        errors[block] = (error + 1e-15 * np.abs(found) + _TINY) * np.abs(unit[block])
        quantile[block] = np.minimum(found * unit[block] + errors[block], top[block])
    return quantile, errors


def _solve(values: Floats, counts: Floats, log_delta: Floats) -> tuple[Floats, Floats]:
    """The quantiles, and a generous allowance for their numerical error."""
    total = counts.sum(axis=0)
    mean = (counts * values).sum(axis=0) / total
    spread = np.sqrt((counts * (values - mean) ** 2).sum(axis=0))

    def search(log_q: Floats, integral: _Integral, within: float) -> tuple[Floats, Floats, Floats]:
        """Newton's method on log(−log tail), kept in a shrinking bracket."""
        low, high = (np.full_like(log_q, end) for end in _LOG_Q_RANGE)
        for _ in range(200):
            saddle = _saddle(values, counts, np.exp(log_q))
            area, centre = integral(saddle, counts)
            log_tail = np.minimum(saddle.log_height + np.log(area), -1e-3)
            excess = log_tail - log_delta
            scale = saddle.reach / ((total - 1) * centre)  # −dt / d(log tail)
            done = (np.abs(excess) < within * (1 - 1e-3 * log_delta)) | (high - low < 1e-9)
            if done.all():  # The log tail is concave in t, so this last step cannot fall short.
                return log_q, saddle.threshold + excess * scale, scale * (1e-10 + excess**2)
            low, high = np.where(excess < 0, log_q, low), np.where(excess < 0, high, log_q)
            slope = np.exp(log_q) * (1 + saddle.variance) / ((total + 1) * scale)
            newton = log_q + np.log(log_delta / log_tail) * log_tail / slope
            inside = (low < newton) & (newton < high)
            log_q = np.where(done, log_q, np.where(inside, newton, (low + high) / 2))
        raise ArithmeticError(f"No Dirichlet quantile was found at log δ = {log_delta}.")

    start = search(np.log(spread / np.sqrt(1 - 2 * log_delta)), _approximate_integral, 3e-3)[0]
    return search(start, _exact_integral, 1e-5)[1:]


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
    variance = (counts * tilts**2).sum(axis=0)
    return _Saddle(rough + rest, reach, tilts, variance, (counts * logs).sum(axis=0))


def _approximate_integral(saddle: _Saddle, counts: Floats) -> tuple[Floats, Floats]:
    """Laplace's method to second order, as a starting point."""
    total, second = counts.sum(axis=0), 1 + saddle.variance
    squares = saddle.tilts**2
    third = (counts * squares * saddle.tilts).sum(axis=0) - 1
    fourth = (counts * squares**2).sum(axis=0) + 1
    correction = 3 / 4 * fourth / second**2 - 5 / 6 * third**2 / second**3
    return np.exp(correction) / np.sqrt(2 * math.pi * second), (total + 1) / (total - 1)


def _exact_integral(saddle: _Saddle, counts: Floats) -> tuple[Floats, Floats]:
    """The trapezoid rule up a vertical line or, where that decays slowly, on a curved path."""
    deviation = np.sqrt(saddle.variance)
    terms = saddle.variance / np.where(counts > 0, saddle.tilts**2, 0).max(axis=0)
    strip = np.minimum(np.minimum(deviation, np.sqrt(terms) / 2), 5)  # Free of poles.
    step = 2 * math.pi * strip / (30 + 0.8 * strip**2)  # For an error of exp(−30).
    area, moment = np.empty((2, step.size))
    curved = np.ones(step.size, bool)
    for nodes in _LINE_NODES:
        last = nodes * step / deviation * saddle.tilts
        line = curved & ((counts * np.log1p(last**2)).sum(axis=0) / 2 > 30)
        if not line.any():
            continue
        curved &= ~line
        spacing = (step / deviation)[line]
        heights = spacing * np.arange(1, nodes + 1)[:, None]
        y = heights * saddle.tilts[:, None, line]
        phase = _weighted(np.arctan(y), counts[:, line])
        size = np.exp(-_weighted(np.log1p(np.square(y, out=y), out=y), counts[:, line]) / 2)
        real, imag = size * np.cos(phase), size * np.sin(phase)
        over_pole = (real + heights * imag) / (1 + heights**2)
        area[line] = spacing / math.pi * (0.5 + over_pole.sum(axis=0))
        moment[line] = spacing / math.pi * (0.5 + real.sum(axis=0))
    if curved.any():
        z = _steepest_path(saddle.tilts[:, curved], counts[:, curved])
        area[curved] = (_PATH_WEIGHTS * z.imag).sum(axis=0)  # After integrating by parts.
        moment[curved] = (_PATH_WEIGHTS * z.imag * (1 + z.real)).sum(axis=0)
    return area, moment / area


def _weighted(terms: Floats, counts: Floats) -> Floats:
    """Σ cⱼ termⱼ for each node and problem, without a second array of all the terms."""
    return np.asarray(np.einsum("jnp,jp->np", terms, counts))


def _steepest_path(tilts: Floats, counts: Floats) -> Complexes:
    """The points above the real axis where F(z) = u²/2, for u at the nodes."""
    pole = np.ones_like(tilts[0])
    tilts, counts = np.vstack([tilts, -pole]), np.vstack([counts, pole])
    pulls = counts * tilts
    z: Complexes = 1j * _PATH_NODES / np.sqrt((pulls * tilts).sum(axis=0))
    for iteration in range(200):
        x, y = z.real * tilts[:, None], z.imag * tilts[:, None]
        square = x * (x - 2) + y * y  # |1 − z·tilt|² − 1
        x -= 1
        level = _weighted(np.log1p(square), counts) / 2 - 1j * _weighted(np.arctan2(y, -x), counts)
        square += 1
        slope = _weighted(x / square, pulls) - 1j * _weighted(y / square, pulls)
        # Newton's step in log z, cut short to stay above the axis, and more so if it is cycling.
        step = (_PATH_NODES**2 / 2 - level) / (slope * z)
        angle, length = np.angle(z), np.abs(step)
        room = np.where(step.imag > 0, math.pi - angle, angle)
        cut = np.maximum(length, 1.5 * np.abs(step.imag) / room) * max(1, iteration / 10)
        z = z * np.exp(step / np.maximum(1, cut))
        if length.max() < 1e-6:
            return np.asarray(z)
    raise ArithmeticError("The path of steepest descent was not found.")
