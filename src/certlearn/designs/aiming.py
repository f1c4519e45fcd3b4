"""Choosing a sheet's strata and their labels, by the margins that the pool alone predicts.

No label is read, and every choice gives valid bounds. A wrong guess here costs only tightness.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from certlearn.bounds.allocation import (
    Integers,
    allocate,
    allocate_by_judge,
    effective_draws,
    expected_lower,
    judged_chances,
    shared_evenly,
)
from certlearn.bounds.strata import MOST_DRAWN_FROM_THREE
from certlearn.designs.sheet import MOST_STRATA, Kind
from certlearn.designs.tallies.pools import About
from certlearn.metrics.metric import Metric
from certlearn.metrics.rows import Floats, Mask, Outcome
from certlearn.tables.columns import Rows

MOST_SLICES = MOST_STRATA // 2
# A slice is cut by its rows' scores too only if there are few slices, with many labels each.
_FEW_SLICES, _MANY_LABELS = MOST_STRATA // 3, 150
# Without confidences, this share of the flagged rows is taken to be wrong, and as many missed.
_USUAL_MISTAKES = 0.25
# The share of the missed rows that is taken to lie where the model is sure.
_STRAY = 0.15
_DOUBTFUL_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2)
_LABEL_SHARES = np.geomspace(0.004, 0.9, 36)
# What each further stratum adds to a margin.
_STRATUM_COST = 1.015


class PlannedStratum(NamedTuple):
    """A stratum: its rows in the pool, and how many of them to label."""

    rows: Rows
    drawn: int
    kind: Kind = "any"
    slice: int | None = None


class ExpectedMargin(NamedTuple):
    """Estimates of how far a bound will lie from its estimate: on the sheet, and without aiming."""

    metric: str
    on_sheet: float
    uniform: float


class Allocation(NamedTuple):
    parts: list[PlannedStratum]
    # Whether only the strata's sizes decided it, so that each stratum's draws are independent ones.
    is_blind: bool
    margins: list[ExpectedMargin]


@dataclass(frozen=True)
class Aim:
    """The question, and what the pool shows of each row."""

    metrics: Sequence[Metric]
    about: About
    compares: bool = False
    disagrees: Mask | None = None
    flagged: Mask | None = None
    # The chance that the prediction is wrong, or else a judge's score from 0 to 1.
    doubts: Floats | None = None
    judge: Floats | None = None
    n_slices: int = 0

    @property
    def z(self) -> float:
        claims = len(self.metrics) * (1 + self.compares) * (1 + self.n_slices)
        return -NormalDist().inv_cdf(0.05 / claims)

    @property
    def needed(self) -> tuple[Mask, Kind, Kind] | None:
        """The only rows that need labels, if some need none; their kind, and that of the others."""
        if self.compares:
            return None if self.disagrees is None else (self.disagrees, "disagree", "agree")
        counted = {o.predicted for metric in self.metrics for o in _outcomes_counted(metric)}
        if self.flagged is None or counted != {True}:
            return None
        return self.flagged, "flagged", "unflagged"


def allocation_for(aim: Aim, pool: int, labels: int, slices: Sequence[Rows] = ()) -> Allocation:
    """Slices get the same number of labels, and the margins are then those of the widest."""
    if not slices:
        return _within(aim, np.arange(pool), labels, labels)
    aim, needed = replace(aim, n_slices=len(slices)), aim.needed
    if len(slices) > _FEW_SLICES or labels < _MANY_LABELS * len(slices):
        aim = replace(aim, doubts=None, judge=None)
    rooms = [max(int(needed[0][rows].sum()), 1) if needed else len(rows) for rows in slices]
    each = [
        _within(aim, rows, share, labels * len(rows) / pool)
        for rows, share in zip(slices, shared_evenly(rooms, labels), strict=True)
    ]
    parts = [part._replace(slice=at) for at, one in enumerate(each) for part in one.parts]
    margins = [
        ExpectedMargin(own[0].metric, max(m.on_sheet for m in own), max(m.uniform for m in own))
        for own in zip(*(one.margins for one in each if one.margins), strict=True)
    ]
    return Allocation(parts, all(one.is_blind for one in each), margins)


def _within(aim: Aim, rows: Rows, labels: int, unaimed: float) -> Allocation:
    """A uniform sample of the pool would give these rows `unaimed` labels."""
    parts, is_blind = [PlannedStratum(rows, labels)], True
    scores = aim.doubts if aim.judge is None else aim.judge
    if needed := aim.needed:
        mask, kind, other_kind = needed
        wanted, others = rows[mask[rows]], rows[~mask[rows]]
        # A slice shows on the sheet even if none of its rows needs a label.
        both = (
            PlannedStratum(wanted, min(labels, len(wanted)), kind),
            PlannedStratum(others, 0, other_kind),
        )
        parts = [part for part in both if len(part.rows)]
        if not len(wanted):
            return Allocation([PlannedStratum(others, 1, other_kind)], True, [])
    elif aim.flagged is not None:
        # Two strata's counts are costly to carry over to future data.
        if aim.about == "pool" and not aim.compares:
            parts = _for_rates(aim, rows, labels)
            is_blind = aim.doubts is None and parts[0].kind != "any"
    elif scores is not None and not aim.compares and all(map(_is_mean, aim.metrics)):
        order = _falling(scores, rows)
        sizes, drawn = (allocate if aim.judge is None else allocate_by_judge)(scores[order], labels)
        parts = list(map(PlannedStratum, np.split(order, np.cumsum(sizes)[:-1]), drawn))
        is_blind = False
    return Allocation(parts, is_blind, list(_margins(aim, parts, unaimed)))


def _falling(scores: Floats, rows: Rows) -> Rows:
    """In nearly falling order: NumPy sorts 16-bit keys by radix, and the root keeps small apart."""
    roots = scores[rows]
    for _ in range(2):
        np.sqrt(roots, out=roots)
    roots *= 2**16 - 1
    keys = roots.astype(np.uint16)
    return rows[np.argsort(~keys, kind="stable")]


def _is_mean(metric: Metric) -> bool:
    return metric.combination == "mean"


def _outcomes_counted(metric: Metric) -> Sequence[Outcome]:
    if metric.rate and metric.is_of_one_class:
        return metric.rate.counted
    return [
        Outcome(labelled, predicted) for labelled in (False, True) for predicted in (False, True)
    ]


def _for_rates(aim: Aim, rows: Rows, labels: int) -> list[PlannedStratum]:
    """The flagged rows, perhaps the most doubtful of the others, and the rest; or else all."""
    assert aim.flagged is not None
    flagged, others = rows[aim.flagged[rows]], rows[~aim.flagged[rows]]
    if not (len(flagged) and len(others)):
        return [PlannedStratum(rows, labels)]
    layouts = [[flagged, others]]
    if aim.doubts is not None and labels <= MOST_DRAWN_FROM_THREE:
        order = _falling(aim.doubts, others)
        cuts = {round(share * len(others)) for share in _DOUBTFUL_SHARES} - {0}
        layouts += [[flagged, order[:cut], order[cut:]] for cut in sorted(cuts)]
    worlds = _worlds(aim, flagged, others)
    whole = np.array([len(flagged), len(others)]), np.array([True, False])

    def uniform(world: Floats, draws: float) -> list[float]:
        rates = np.array([world[flagged].mean(), world[others].mean()])
        return [_uniform_margin(m, *whole, rates, draws, aim.z) for m in aim.metrics]

    # No metric may do worse than on a uniform sample, in any of the worlds.
    allowed = [uniform(world, labels) for world in worlds]
    on_sheet = effective_draws(np.array(labels), np.array(len(rows)), is_exact=False)
    # The flagged rows' own rate counts double, since labels help it the most.
    powers = np.array([1 + (metric.given == "prediction") for metric in aim.metrics])

    def cost(margins: Floats) -> Floats:
        return np.asarray(powers @ np.log(margins + 1e-3))

    best = cost(np.array(uniform(worlds[0], float(on_sheet)))), [PlannedStratum(rows, labels)]
    for layout in layouts:
        sizes, are_flagged = np.array(list(map(len, layout))), np.arange(len(layout)) == 0
        if not len(drawn := _splits(sizes, labels)):
            continue
        margins = np.array(
            [
                [_margin(m, sizes, are_flagged, rates, drawn, aim.z) for m in aim.metrics]
                for rates in (np.array([world[own].mean() for own in layout]) for world in worlds)
            ]
        )
        is_safe = (margins <= np.array(allowed)[..., None]).all(axis=(0, 1))
        costs = np.where(is_safe, cost(margins[0]), np.inf)
        if costs.min() < best[0]:
            kinds: list[Kind] = ["flagged", "unflagged", "unflagged"]
            best = (
                costs.min(),
                list(map(PlannedStratum, layout, drawn[costs.argmin()].tolist(), kinds)),
            )
    return best[1]


def _splits(sizes: Integers, labels: int) -> Integers:
    """Ways to share the labels, with some for each stratum."""
    counts = (np.unique(np.ceil(_LABEL_SHARES * labels).clip(max=size)) for size in sizes[:-1])
    first = np.stack(np.meshgrid(*counts), axis=-1).reshape(-1, len(sizes) - 1).astype(np.int64)
    last = labels - first.sum(axis=1)
    return np.asarray(np.column_stack([first, last])[(last > 0) & (last <= sizes[-1])])


def _worlds(aim: Aim, flagged: Rows, others: Rows) -> list[Floats]:
    """Each row's chance of a mistake: as expected, and for a good model that is too sure."""
    assert aim.flagged is not None
    usual = _USUAL_MISTAKES * min(len(flagged), len(others))
    plain = np.where(aim.flagged, usual / max(len(flagged), 1), usual / max(len(others), 1))
    # A good model misses few rows, so that every label that is taken from the others counts.
    good = plain * np.where(aim.flagged, 0.1, 0.25)
    if aim.doubts is None:
        return [plain, good]
    # The doubts say where the mistakes lie. They say less well how many there are.
    expected = plain.copy()
    for rows in (flagged, others):
        doubts = np.sqrt(aim.doubts[rows]) + 1e-9
        total = (aim.doubts[rows].sum() + usual) / 2
        spread = (1 - _STRAY) * doubts / doubts.sum() + _STRAY / max(len(rows), 1)
        expected[rows] = np.minimum(total * spread, 0.6)
    return [expected, (expected * 0.25 + good) / 2]


def _outcome_rates(metric: Metric, are_flagged: Mask, mistakes: Floats) -> tuple[Floats, Floats]:
    """In each stratum, the rates of the rows that are good and bad for the metric."""
    if not (metric.rate and metric.is_of_one_class):
        return 1 - mistakes, mistakes
    good, bad = np.zeros((2, len(mistakes)))
    for labelled, predicted in metric.rate.counted:
        if labelled == predicted:
            good += (are_flagged == predicted) * (1 - mistakes)
        else:
            bad += (are_flagged == predicted) * mistakes
    return good, bad


def _from_rates(
    metric: Metric, sizes: Integers, draws: Floats, good: Floats, bad: Floats, z: float
) -> Floats:
    counts = good + bad > 0
    if not counts.any():
        return np.ones(draws.shape[:-1])
    rate = sizes @ good / (sizes @ (good + bad))
    limit = expected_lower(sizes[counts], draws[..., counts], good[counts], bad[counts], z)
    forward = np.vectorize(metric.transform.forward) if metric.transform else np.asarray
    return np.asarray(forward(rate) - forward(limit))


def _margin(
    metric: Metric, sizes: Integers, are_flagged: Mask, mistakes: Floats, drawn: Integers, z: float
) -> Floats:
    good, bad = _outcome_rates(metric, are_flagged, mistakes)
    draws = effective_draws(drawn, sizes, is_exact=True)
    cost = _STRATUM_COST ** (np.count_nonzero(good + bad) - 1)
    return np.asarray(_from_rates(metric, sizes, draws, good, bad, z) * cost)


def _uniform_margin(
    metric: Metric, sizes: Integers, are_flagged: Mask, mistakes: Floats, draws: float, z: float
) -> float:
    rates = _outcome_rates(metric, are_flagged, mistakes)
    good, bad = (np.array([sizes @ rate / sizes.sum()]) for rate in rates)
    return float(_from_rates(metric, sizes.sum(keepdims=True), np.array([draws]), good, bad, z))


def _margins(aim: Aim, parts: Sequence[PlannedStratum], unaimed: float) -> Iterator[ExpectedMargin]:
    """For the metrics whose margins the pool can predict."""
    sizes, drawn = np.array([len(p.rows) for p in parts]), np.array([p.drawn for p in parts])
    if aim.about == "future":
        # The pool is then as good as endless.
        sizes = sizes * 10**4
    if aim.compares:
        if aim.disagrees is not None:
            share = float(sizes[0] / sizes.sum())
            draws = float(effective_draws(drawn, sizes, is_exact=False)[0])
            on_sheet = share * min(aim.z / math.sqrt(draws) + 1 / draws, 1)
            uniform = min(aim.z * math.sqrt(share / unaimed) + 1 / unaimed, 1)
            yield ExpectedMargin("the difference in error", on_sheet, uniform)
        return
    if aim.flagged is not None and parts[0].kind == "any":
        [whole] = parts
        halves = whole.rows[aim.flagged[whole.rows]], whole.rows[~aim.flagged[whole.rows]]
        strata = [rows for rows in halves if len(rows)]
    else:
        strata = [part.rows for part in parts]
    mistakes, are_flagged = _expected_mistakes(aim, strata)
    each = np.array(list(map(len, strata)))
    for metric in aim.metrics:
        is_score = metric.quantity == "score" and _is_mean(metric)
        if not (metric.is_binary or is_score or metric.is_of_one_class):
            continue
        uniform = _uniform_margin(metric, each, are_flagged, mistakes, unaimed, aim.z)
        if len(parts) == 1:
            draws = float(effective_draws(drawn, sizes, is_exact=_is_mean(metric))[0])
            on_sheet = _uniform_margin(metric, each, are_flagged, mistakes, draws, aim.z)
        else:
            on_sheet = float(_margin(metric, sizes, are_flagged, mistakes, drawn, aim.z))
        yield ExpectedMargin(metric.name, on_sheet, uniform)


def _expected_mistakes(aim: Aim, strata: Sequence[Rows]) -> tuple[Floats, Mask]:
    """For each stratum, its rate of mistakes and whether its rows are flagged."""
    are_flagged = np.zeros(len(strata), bool)
    if aim.flagged is not None:
        rows = np.concatenate(strata)
        chances = _worlds(aim, rows[aim.flagged[rows]], rows[~aim.flagged[rows]])[0]
        are_flagged = aim.flagged[[own[0] for own in strata]]
    elif aim.judge is not None:
        chances = 1 - judged_chances(aim.judge)
    elif aim.doubts is not None:
        chances = aim.doubts
    else:
        # Nothing is known, so this is the widest that a margin can be.
        return np.full(len(strata), 0.5), are_flagged
    return np.array([chances[own].mean() for own in strata]).clip(1e-9, 1 - 1e-9), are_flagged
