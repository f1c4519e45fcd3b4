"""The metrics that are smooth functions of means: each one's function and gradient.

For classes, a row's vector is 1 and then, for each class, whether the row is a true positive, a
false positive and a false negative. The functions take intervals, with a row for each cell.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from certlearn.bounds.intervals import Interval
from certlearn.bounds.smooth_functions import PLAIN, Enclosure, SmoothFunction, side_by_side
from certlearn.metrics.rows import (
    FALSE_NEGATIVE,
    FALSE_POSITIVE,
    TRUE_NEGATIVE,
    TRUE_POSITIVE,
    UNIT_SPAN,
    ClassRate,
    Floats,
    Mask,
    Outcome,
    Span,
)
from certlearn.tables.labels import Codes

_TANGENTS = 64
# Directions are held within these, so that they stay finite.
_MOST_LOSS, _LEAST_SPREAD = 10.0, 1e-3


def class_vectors(truth: Codes, guess: Codes, classes: Sequence[int]) -> list[Mask]:
    """A column for each place in the vector."""
    columns = [np.ones(len(truth), bool)]
    for at in classes:
        labelled, predicted = truth == at, guess == at
        columns += [labelled & predicted, predicted & ~labelled, labelled & ~predicted]
    return columns


def _class_corners(n_classes: int, *, has_others: bool) -> Floats:
    size = n_classes + has_others
    truth, guess = np.indices((size, size)).reshape(2, -1)
    vectors = np.array(class_vectors(truth, guess, range(n_classes)), float)
    return vectors.T.reshape(1, size, size, -1)


def _indicators(n_classes: int, *outcomes: Outcome) -> Floats:
    """For each class, the linear form that says whether a row has one of these outcomes."""
    places = np.eye(1 + 3 * n_classes)
    forms = {
        TRUE_POSITIVE: places[1::3],
        FALSE_POSITIVE: places[2::3],
        FALSE_NEGATIVE: places[3::3],
    }
    forms[TRUE_NEGATIVE] = places[0] - sum(forms.values())
    return np.asarray(np.sum([forms[outcome] for outcome in outcomes], axis=0))


def _units(like: Floats) -> Floats:
    """The denominators of plain means."""
    return np.tile(np.eye(1, like.shape[1]), (len(like), 1))


def _level(ratios: Interval, value: float) -> Interval:
    return Interval.of(np.full_like(ratios.low, value))


def average_rate(rate: ClassRate, n_classes: int) -> SmoothFunction:
    """The ratios are each class's rate, and then each one's share of the rows that count."""
    parts, wholes = _parts_and_wholes(rate, n_classes)

    def evaluate(ratios: Interval) -> Enclosure:
        rates = ratios[:, :n_classes]
        value = rates.total() * (1 / n_classes)
        direction = Interval.joined([_level(rates, 1), _level(rates, 0)])
        return Enclosure(value, direction, _level(value, 1 / n_classes))

    return _of_rates(parts, wholes, wholes[:0], evaluate)


def weighted_f1(rate: ClassRate, n_classes: int) -> SmoothFunction:
    """The accuracy less Σ d·F1 / 2, where d is a class's share of predictions less that of labels.

    Written so, its gradient hardly depends on the classes' sizes.
    """
    parts, wholes = _parts_and_wholes(rate, n_classes)

    def evaluate(ratios: Interval) -> Enclosure:
        rates, accuracy = ratios[:, :n_classes], ratios[:, -1:]
        half_deficit = 0.5 - ratios[:, 2 * n_classes : -1]
        value = accuracy + (half_deficit * rates).total()
        direction = Interval.joined([half_deficit, _level(rates, 0), -rates, _level(value, 1)])
        return Enclosure(value, direction, _level(value, 1))

    return _of_rates(parts, wholes, np.vstack([_excesses(n_classes), parts.sum(axis=0)]), evaluate)


def _parts_and_wholes(rate: ClassRate, n_classes: int) -> tuple[Floats, Floats]:
    parts = _indicators(n_classes, *rate.successes)
    return parts, parts + rate.failure_weight * _indicators(n_classes, *rate.failures)


def _excesses(n_classes: int) -> Floats:
    """(1 + d) / 2 for each class, which lies between 0 and 1."""
    flagged, missed = (_indicators(n_classes, kind) for kind in (FALSE_POSITIVE, FALSE_NEGATIVE))
    return (_units(flagged) + flagged - missed) / 2


def _of_rates(
    parts: Floats, wholes: Floats, others: Floats, evaluate: Callable[[Interval], Enclosure]
) -> SmoothFunction:
    size, means = len(parts), np.vstack([wholes, others])
    return SmoothFunction(
        numerators=np.vstack([parts, means]),
        denominators=np.vstack([wholes, _units(means)]),
        denominator_means=np.r_[size + np.arange(size), np.full(len(means), PLAIN)],
        evaluate=evaluate,
        corners=_class_corners(size, has_others=True),
        span=UNIT_SPAN,
    )


def _of_means(
    means: Floats, evaluate: Callable[[Interval], Enclosure], corners: Floats, span: Span
) -> SmoothFunction:
    return SmoothFunction(means, _units(means), np.full(len(means), PLAIN), evaluate, corners, span)


def _errors_and_shares(n_classes: int) -> Floats:
    """The error, and each class's mean m of its shares of the labels and of the predictions."""
    hits = _indicators(n_classes, TRUE_POSITIVE)
    shares = hits + _indicators(n_classes, FALSE_POSITIVE, FALSE_NEGATIVE) / 2
    return np.vstack([_indicators(n_classes, FALSE_NEGATIVE).sum(axis=0), shares])


def two_class_macro_f1() -> SmoothFunction:
    """Both classes share each mistake, so that it is 1 − error / 4m(1 − m)."""

    def evaluate(ratios: Interval) -> Enclosure:
        no_excess = _level(ratios[:, :1], 0.5)
        value, direction, steepness = _kappa(1, 2, Interval.joined([ratios, no_excess]))
        return Enclosure(0.5 * (1 + value), direction[:, :2], 0.5 * steepness)

    corners = _class_corners(2, has_others=False)
    return _of_means(_errors_and_shares(2)[:2], evaluate, corners, UNIT_SPAN)


def agreement(n_classes: int, *, as_correlation: bool) -> SmoothFunction:
    """Cohen's kappa, or the Matthews correlation, from the error and each class's m and d.

    Of two classes, one says it all.
    """
    size = 1 if n_classes == 2 else n_classes
    means = np.vstack([_errors_and_shares(n_classes)[: 1 + size], _excesses(n_classes)[:size]])
    evaluate = partial(_matthews if as_correlation else _kappa, size, n_classes / size)
    function = _of_means(means, evaluate, _class_corners(n_classes, has_others=False), (-1.0, 1.0))
    is_rough = as_correlation and n_classes > 1
    return replace(function, checks=_table_checks(size)) if is_rough else function


def _table_checks(size: int) -> Floats:
    """The four cells of two classes; of more, each one's share of the labels and predictions."""
    places = np.eye(2 * size + 2)
    error, shares, one = places[0], places[1 : 1 + size], places[-1]
    excesses = 2 * places[1 + size : -1] - one
    if size > 1:
        return np.vstack([shares - excesses / 2, shares + excesses / 2])
    mistakes = (error + excesses) / 2, (error - excesses) / 2
    return np.vstack([shares - error / 2, *mistakes, one - shares - error / 2])


def _margins(size: int, ratios: Interval) -> tuple[Interval, Interval, Interval]:
    """The error, each m − ½, and each d."""
    return ratios[:, :1], ratios[:, 1 : 1 + size] - 0.5, 2 * ratios[:, 1 + size :] - 1


def _kappa(size: int, copies: float, ratios: Interval) -> Enclosure:
    """1 − error / (the error by chance), which is Σ m(1 − m) + d²/4."""
    error, centred, excess = _margins(size, ratios)
    inverse = (copies * (0.25 - centred.square() + 0.25 * excess.square()).total()).reciprocal()
    loss = error * inverse
    held = copies * loss.clip(0, _MOST_LOSS)
    direction = Interval.joined([_level(error, -1), -2 * held * centred, held * excess])
    return Enclosure(1 - loss, direction, _unless(loss.high > _MOST_LOSS, inverse))


def _matthews(size: int, copies: float, ratios: Interval) -> Enclosure:
    """(1 + q − e) / √((1 − q)² − p²), for the error, Σ d²/4 and Σ md, each over Σ m(1 − m)."""
    error, centred, excess = _margins(size, ratios)
    inverse = (copies * (0.25 - centred.square()).total()).reciprocal()
    e = error * inverse
    q = copies / 4 * excess.square().total() * inverse
    p = copies * (centred * excess).total() * inverse
    spread = (1 - q).square() - p.square()
    scale = spread.root().reciprocal()
    value = (1 + q - e) * scale
    is_rough = (e.high > _MOST_LOSS) | (q.high >= 1) | (spread.low < _LEAST_SPREAD)
    e, q, p = e.clip(0, _MOST_LOSS), q.clip(0, 1), p.clip(-1, 1)
    pull = (1 + q - e) * spread.clip(_LEAST_SPREAD, 1).reciprocal()
    by_q, by_p = 1 + pull * (1 - q), pull * p
    by_share = 2 * (q * by_q + p * by_p - e) * centred + by_p * excess
    by_excess = by_q * excess + 2 * by_p * centred
    direction = Interval.joined([_level(error, -1), copies * by_share, copies * by_excess])
    return Enclosure(value, direction, _unless(is_rough, inverse * scale))


def _unless(is_rough: Mask, steepness: Interval) -> Interval:
    """Mark the cells in which a direction that was kept finite may not be the gradient's."""
    return Interval(steepness.low, np.maximum(np.where(is_rough, 1e60, 0), steepness.high))


def root_mean(most: float) -> SmoothFunction:
    """`most` times the root of a mean. The vector is 1 and the value, from 0 to 1."""

    def evaluate(ratios: Interval) -> Enclosure:
        root = ratios.root()
        return Enclosure(most * root, _level(ratios, 1), most / 2 * root.reciprocal())

    corners = np.array([[[[1.0, 0.0], [1.0, 1.0]]]])
    return _of_means(np.eye(2)[1:], evaluate, corners, (0.0, most))


def explained_share(cap: float, span: Span) -> SmoothFunction:
    """R², for labels y from 0 to 1. The vector is 1, (miss / cap)², y and y²."""

    def evaluate(ratios: Interval) -> Enclosure:
        value, direction, steepness = _over_variance(-(cap**2), ratios[:, :1], ratios)
        return Enclosure(1 + value, direction, steepness)

    return _of_means(np.eye(4)[1:], evaluate, _regression_corners(), span)


def explained_difference(cap: float, span: Span) -> SmoothFunction:
    """One candidate's R² less another's. They have the same labels, and so the same variance."""

    def evaluate(ratios: Interval) -> Enclosure:
        return _over_variance(2 * cap**2, ratios[:, :1] - 0.5, ratios)

    def variance(ratios: Interval) -> Enclosure:
        mean = ratios[:, 1:2]
        direction = Interval.joined([_level(mean, 0), -2 * mean, _level(mean, 1)])
        return Enclosure(ratios[:, 2:] - mean.square(), direction, _level(mean, 1))

    places = np.eye(8)
    means = np.vstack([(places[0] + places[5] - places[1]) / 2, places[2:4]])
    corners = side_by_side(_regression_corners())
    divisor = _of_means(means, variance, corners, UNIT_SPAN)
    return replace(_of_means(means, evaluate, corners, span), divisor=divisor)


def _over_variance(factor: float, first: Interval, ratios: Interval) -> Enclosure:
    """A multiple of the first ratio, over the variance that the other two give."""
    part, mean = factor * first, ratios[:, 1:2]
    variance = (ratios[:, 2:] - mean.square()).clip(0, 1)
    inverse = variance.reciprocal()
    direction = Interval.joined([factor * variance, 2 * part * mean, -part])
    # Where the variance may be 0, the value goes past the end of any span.
    value = (part * _unless(variance.low <= 0, inverse)).clip(-1e31, 1e31)
    return Enclosure(value, direction, inverse.square().clip(0, 1e30))


def _regression_corners() -> Floats:
    """The points (y, y²) lie in the polygon of the parabola's ends and its tangents' crossings."""
    touches = np.linspace(0, 1, _TANGENTS + 1)
    before, after = np.r_[0, touches], np.r_[touches, 1]
    kinds = zip((before + after) / 2, before * after, strict=True)
    return np.array([[[[1, miss, y, square] for miss in (0, 1)] for y, square in kinds]])
