"""A limit on a smooth function of a few ratios of means, such as MCC or a difference of F1 scores.

Wide intervals confine the ratios to a box. In it, Gaffke's test along the function's gradient is a
p-value for each point. Branch and bound gives a value that no point which passes can exceed,
however early it stops. docs/proofs/combined.md has the proof. Stored certificates depend on the
constants.
"""

import math
from functools import cached_property
from statistics import NormalDist

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from certlearn.bounds.arguments import Floats, checked_log_delta
from certlearn.bounds.intervals import Interval
from certlearn.bounds.smooth_functions import SmoothFunction
from certlearn.bounds.vector_samples import VectorSample

_BOX_SHARE, _DIVISOR_SHARE = 0.14, 0.05  # Of δ.
_LINKED_WEIGHT = 0.25  # A mean needs less of that where its ratio to another is known too.
_CHECKS_WEIGHT = 0.15  # Of all checks together.
_BOLDNESS = (0, 0.25, 0.7)  # From the usual tilt toward the largest, which suits small counts.
_NEAREST, _BISECTIONS = 1e-15, 13
_ROUNDS, _MOST_SPLIT, _WORK = 48, 128, 60_000
_MULTIPLIERS = np.array([0.7, 0.85, 0.95, 1, 1.05, 1.2, 1.4])[:, None, None]
_FINE = 0.006  # The search ends once the highest cell is this share of the box across.
_LEAST_EFFECT = 0.05  # Of the largest, so that every ratio is split in the end.
_MOVING = 0.3  # How much a ratio's own width counts, beside its effect on the gradient.
_ALLOWANCE = 1e-11  # For rounding.


def smooth_upper(
    function: SmoothFunction, sample: VectorSample, delta: float, *, effort: float = 1.0
) -> float:
    """An upper limit on the function at the true means, from independent draws of one law.

    Less `effort` takes less time, and gives a limit that is as valid but wider.
    """
    log_delta = checked_log_delta(delta, None)
    if sample.n == 0:
        return function.span[1]
    floor = -math.inf
    if function.divisor is not None:
        floor = smooth_lower(function.divisor, sample, delta * _DIVISOR_SHARE, effort=effort / 4)
        log_delta += math.log1p(-_DIVISOR_SHARE)
    box = _box(function, sample, log_delta + math.log(_BOX_SHARE))
    search = _Search(function, sample, log_delta + math.log1p(-_BOX_SHARE), floor)
    found = search.ceiling(box, effort)
    return float(np.clip(found + _ALLOWANCE * (1 + abs(found)), *function.span))


def smooth_lower(
    function: SmoothFunction, sample: VectorSample, delta: float, *, effort: float = 1.0
) -> float:
    """The lower limit that mirrors `smooth_upper`."""
    return 0.0 - smooth_upper(function.negated(), sample, delta, effort=effort)


def _basis(numerators: Floats, denominators: Floats, estimates: Floats) -> Floats:
    """Each ratio's residual A − tB at its estimate t, and then each one's B."""
    return np.vstack([numerators - estimates[:, None] * denominators, denominators])


def _tilts(sample: VectorSample, centre: Floats, most: Floats, log_delta: float) -> Floats:
    """Any tilt below 1 / `most` is valid. This one is near the best."""
    length = np.sqrt(((centre @ sample.products) * centre).sum(axis=1).clip(0))
    spread = length / (0.4 - NormalDist().inv_cdf(min(max(math.exp(log_delta), 1e-300), 0.3)))
    return np.asarray(1 / (np.hypot(most, spread) * (1 + 1e-6) + 1e-100))


def _box(function: SmoothFunction, sample: VectorSample, log_delta: float) -> Interval:
    """Limits on every ratio, link and check that hold all at once."""
    numerators, denominators = function.boxed_ratios()
    wholes = denominators @ sample.totals
    estimates = (numerators @ sample.totals / np.maximum(wholes, 1e-300)).clip(0, 1)
    sample, size = sample.mapped(_basis(numerators, denominators, estimates)), len(wholes)
    weights = np.ones(size)
    weights[function.links.ravel()] = _LINKED_WEIGHT
    checks = weights[len(function.numerators) + len(function.links) :]
    checks[:] = _CHECKS_WEIGHT / max(len(checks), 1)
    log_deltas = np.tile(log_delta + np.log(weights / weights.sum() / 2), 2)

    # The p-value falls as a ratio moves away from its estimate, so any rejected point is a limit.
    signs, picks = np.repeat([1, -1], size)[:, None], np.tile(np.eye(size), (2, 1))
    rooms = np.concatenate([1 - estimates, estimates])
    near, far = np.full(2 * size, _NEAREST), np.ones(2 * size)
    for _ in range(_BISECTIONS):
        middle = np.sqrt(near * far)
        centre = np.hstack([signs * picks, -(middle * rooms)[:, None] * picks])
        most = rooms * (1 - middle)
        usual, is_rejected = _tilts(sample, centre, most, log_deltas.max()), False
        for boldness in _BOLDNESS:
            tilts = usual / (usual * (most * (1 + 1e-6) + 1e-9)) ** boldness
            tilted = centre * tilts[:, None]
            level, slopes = sample.tangent(Interval.of(tilted), Interval(most - 1, most) * tilts)
            is_rejected |= level + (tilted * slopes).sum(axis=1) <= log_deltas
        near, far = np.where(is_rejected, near, middle), np.where(is_rejected, middle, far)
    above, below = (far * rooms).reshape(2, size)
    return Interval(estimates - below, estimates + above)


class _Search(Struct, frozen=True, dict=True):
    """Cells are intervals with a row for each cell and a column for each ratio."""

    function: SmoothFunction
    given: VectorSample
    log_delta: float
    # The least that the function's divisor can be.
    floor: float

    @cached_property
    def estimates(self) -> Floats:
        return self.function.ratios(self.given.totals)

    @cached_property
    def basis(self) -> Floats:
        return _basis(self.function.numerators, self.function.denominators, self.estimates)

    @cached_property
    def sample(self) -> VectorSample:
        return self.given.mapped(self.basis)

    @cached_property
    def corners(self) -> Floats:
        return self.function.corners @ self.basis.T

    def ceiling(self, box: Interval, effort: float) -> float:
        """Split the cells with the highest ceilings, again and again."""
        size = len(self.estimates)
        cells = box[None, :size]
        cost = self.sample.size + self.corners[..., 0].size * (1 + size / 50) + 10 * size
        batch = int(np.clip(effort * _WORK / cost, 1, _MOST_SPLIT))
        ceilings, importance = self._ceilings(cells), self._importance(box[:size])
        fine = _FINE * (cells.radius * importance).max()
        for _ in range(math.ceil(_ROUNDS * min(1, 4 * effort, 10 * _WORK / cost))):
            # In single precision, so that another machine's arithmetic breaks no tie.
            order = np.argsort(-ceilings.astype(np.float32), kind="stable")
            chosen, rest = order[:batch], order[batch:]
            if (cells.radius[order[0]] * importance).max() <= fine:
                break
            halves, is_possible = self._narrowed(_halves(cells[chosen], importance), box[size:])
            found = np.minimum(self._ceilings(halves), np.tile(ceilings[chosen], 2))
            kept = is_possible & (found > -np.inf)
            if not (kept.any() or rest.size):
                break
            cells = Interval(
                np.vstack([cells.low[rest], halves.low[kept]]),
                np.vstack([cells.high[rest], halves.high[kept]]),
            )
            ceilings = np.r_[ceilings[rest], found[kept]]
        return float(ceilings.max())

    def _narrowed(self, cells: Interval, limits: Interval) -> tuple[Interval, NDArray[np.bool_]]:
        """The part of each cell within the `limits` on links and checks, and whether it has any."""
        links, checks = limits[: len(self.function.links)], limits[len(self.function.links) :]
        low, high = cells.low.copy(), cells.high.copy()
        first, second = self.function.links.T
        odds = links * (1 - links).reciprocal()
        for ours, theirs, ratio in ((first, second, odds), (second, first, odds.reciprocal())):
            low[:, ours] = np.maximum(low[:, ours], low[:, theirs] * ratio.low)
            most = np.where(ratio.high < 1e20, high[:, theirs] * ratio.high, 1)
            high[:, ours] = np.minimum(high[:, ours], most)
        is_possible = (low <= high + _ALLOWANCE).all(axis=1)
        if self.function.checks is not None:
            gaps = self.function.checked(cells) - checks
            is_possible &= ((gaps.low <= _ALLOWANCE) & (gaps.high >= -_ALLOWANCE)).all(axis=1)
        return Interval(np.minimum(low, high), high), np.asarray(is_possible)

    def _ceilings(self, cells: Interval) -> Floats:
        """For each cell, the most that a point which passes can give."""
        function, size = self.function, len(self.estimates)
        value, direction, steepness = function.evaluate(cells)
        inverse = self._inverse_denominators(cells)
        weights, shifts = direction * inverse, cells - self.estimates
        coefficients = Interval.joined([weights, -weights * shifts])
        possible = self._possible(coefficients)
        tilts = _tilts(self.sample, coefficients.middle, possible.high, self.log_delta)[:, None]
        intercept, slopes = self.sample.tangent(coefficients * tilts, possible * tilts[:, 0])

        # A point that passes, at a step s from the cell's middle, has Σ direction·costs·s ≤ room.
        residuals, wholes = slopes[:, :size] * tilts, slopes[:, size:] * tilts
        offsets = residuals - shifts.middle * wholes
        room = intercept - self.log_delta + (weights * offsets).high.sum(axis=1)
        costs, reach = inverse * wholes, direction.magnitude * cells.radius
        spending = (reach * costs.magnitude).sum(axis=1)
        price = steepness.middle * (reach.sum(axis=1) / (spending + 1e-100))[:, None]
        multipliers = _MULTIPLIERS * price
        gains = (reach * (steepness - costs * multipliers).magnitude).sum(axis=2)
        rise = (multipliers[..., 0] * room + gains).min(axis=0)
        centre = function.evaluate(Interval.of(cells.middle)).value.high[:, 0]
        ceilings = np.where(steepness.high[:, 0] < 1e12, centre + rise, np.inf)
        ceilings = np.fmin(ceilings, value.high[:, 0])
        is_rejected = room + spending < 0
        if function.divisor is not None:
            is_rejected |= function.divisor.evaluate(cells).value.high[:, 0] < self.floor
        return np.asarray(np.where(is_rejected, -np.inf, ceilings.clip(*function.span)))

    def _inverse_denominators(self, cells: Interval) -> Interval:
        """One over the mean of each ratio's denominator, kept finite for a class that is absent."""
        means = Interval.joined([cells, Interval.of(np.ones((len(cells.low), 1)))])
        return (means[:, self.function.denominator_means] + 1 / self.sample.n).reciprocal()

    def _possible(self, coefficients: Interval) -> Interval:
        """For each cell, the range of the value of any draw that could come."""
        values = self.corners @ coefficients.middle.T
        slack = np.abs(self.corners) @ coefficients.radius.T
        below, above = (
            (slack + signed).max(axis=2).sum(axis=0).max(axis=0).clip(0)
            for signed in (-values, values)
        )
        return Interval(-below, above)

    def _importance(self, box: Interval) -> Floats:
        """For each ratio, how much a unit of its width loosens a ceiling. It only steers."""
        size = len(self.estimates)
        cells = Interval(-box.radius, box.radius) * np.eye(size) + box.middle
        weights = self.function.evaluate(cells).direction * self._inverse_denominators(cells)
        wholes = self.sample.totals[size:]
        turning = weights.radius @ (wholes * box.radius)
        moving = np.diag(weights.magnitude) * wholes * box.radius
        effects = turning + _MOVING * moving
        return np.asarray(
            np.maximum(effects, _LEAST_EFFECT * effects.max()) / (box.radius + 1e-100)
        )


def _halves(cells: Interval, importance: Floats) -> Interval:
    cuts = (cells.radius * importance).astype(np.float32).argmax(axis=1)
    is_cut = np.arange(cells.low.shape[1]) == cuts[:, None]
    lows, highs = (
        np.where(is_cut, cells.middle, cells.low),
        np.where(is_cut, cells.middle, cells.high),
    )
    return Interval(np.vstack([cells.low, lows]), np.vstack([highs, cells.high]))
