"""Accumulators for draws with a judge's score, of which some have a human one too."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from certlearn.bounds.judged import JUDGE_WEIGHT, LEAST_LABELS, block_means, judge_cuts, redrawn
from certlearn.bounds.strata import MOST_DRAWN
from certlearn.designs.accumulators.base import Accumulator, Draws, Series
from certlearn.designs.tallies.judged import Judged, JudgedPairs, JudgeEstimates, JudgeStrata
from certlearn.designs.tallies.pools import About
from certlearn.designs.tallies.values import Values
from certlearn.errors import InputError
from certlearn.metrics.metric import Metric
from certlearn.metrics.observed import Observed
from certlearn.metrics.reading import Reading
from certlearn.metrics.rows import Floats, Mask, Span
from certlearn.tables import Texts

# The steps, from the judge's least score to its greatest, at which a stratum may start.
_STEPS = 400


def labelled_in(observed: Observed) -> Mask:
    human = observed.values if observed.labels is None else observed.labels
    assert human is not None
    return human.codes >= 0 if isinstance(human, Texts) else ~np.isnan(human)


class JudgedDraws(NamedTuple):
    """`human` is NaN where a draw has no label."""

    human: Floats
    judge: Floats
    span: Span

    def minus(self, other: Self) -> "JudgedDraws":
        width = self.span[1] - self.span[0]
        return JudgedDraws(self.human - other.human, self.judge - other.judge, (-width, width))


class _HeldDraws(Struct, frozen=True):
    """Each candidate's draws. The table is one batch."""

    candidates: Sequence[JudgedDraws]

    def __add__(self, other: Self) -> Self:
        raise NotImplementedError("A judged table is held whole.")


class _JudgeReader(Accumulator[_HeldDraws], frozen=True, kw_only=True, eq=False):
    metric: Metric
    about: About

    def series(self, reading: Reading) -> Series:
        observed, values = reading.observed, reading.values(self.metric)
        judge = observed.judge
        assert judge is not None
        if self.metric.quantity == "regression":
            # The judge stands in for the true value.
            stand_in = Reading(replace(observed, labels=judge), reading.terms)
            judge = stand_in.values(self.metric).most
        elif reading.terms.caps_values:
            judge = np.minimum(judge, values.span[1])
        return Series([np.where(labelled_in(observed), values.most, np.nan), judge], values.span)

    def summarise(self, draws: Sequence[Draws]) -> _HeldDraws:
        return _HeldDraws([JudgedDraws(own.floats(0), own.floats(1), own.span) for own in draws])


class JudgedAccumulator(_JudgeReader, frozen=True, kw_only=True, eq=False):
    is_two_valued: bool

    def tally(self, total: _HeldDraws) -> Judged:
        [draws] = total.candidates
        return judged_tally(draws, self.about, stratify=self.is_two_valued)


class JudgedPairAccumulator(_JudgeReader, frozen=True, kw_only=True, eq=False):
    names: Sequence[str]

    @property
    def compares(self) -> bool:
        return True

    def tally(self, total: _HeldDraws) -> JudgedPairs:
        everyone = total.candidates
        if self.metric.is_complement:
            everyone = [JudgedDraws(1 - own.human, 1 - own.judge, own.span) for own in everyone]
        means = [judged_tally(own, self.about, stratify=False).estimate for own in everyone]
        gaps = [
            tuple(judged_tally(own.minus(other), self.about, stratify=False) for other in before)
            for own, before in ((own, everyone[:at]) for at, own in enumerate(everyone))
        ]
        pool, name = len(everyone[0].human), self.metric.own_name
        return JudgedPairs(self.about, pool, name, tuple(self.names), tuple(means), tuple(gaps))


def judged_tally(draws: JudgedDraws, about: About, *, stratify: bool) -> Judged:
    """`stratify` is for human scores that can only lie at the ends of their range."""
    labelled, (low, high) = ~np.isnan(draws.human), draws.span
    # Sorted, so that the order of the rows leaves no trace.
    order = np.lexsort([draws.judge[labelled], draws.human[labelled]])
    human, judge = draws.human[labelled][order], draws.judge[labelled][order]
    n, pool = len(human), len(labelled)
    is_on_scale = bool(((low <= draws.judge) & (draws.judge <= high)).all())
    alone, estimates = _values(human, draws.span), _estimates(human, judge, is_on_scale)
    if not n or (about == "future" and (n < 2 * LEAST_LABELS or pool < 2 * n)):
        return Judged(about, pool, alone, float(human.mean()) if n else None, estimates)
    if stratify and n <= MOST_DRAWN:
        strata = _strata(draws, labelled)
        drawn = np.array(strata.drawn)
        rates = np.where(drawn > 0, strata.ones / np.maximum(drawn, 1), sum(strata.ones) / n)
        estimate = low + (high - low) * float(rates @ strata.sizes) / pool
        return Judged(about, pool, alone, estimate, estimates, strata=strata)
    if not is_on_scale:
        raise InputError(
            f"The judge's scores run from {draws.judge.min():g} to {draws.judge.max():g}, and the "
            f"human ones may run from {low:g} to {high:g}. For graded scores, groups or a "
            "comparison, put the judge on the same scale, by a rule that ignores the labels."
        )
    others = np.sort(draws.judge[~labelled])
    residuals = human - JUDGE_WEIGHT * judge
    # NumPy never changes this generator's stream, and stored certificates depend on it.
    rng = np.random.RandomState(zlib.crc32(np.round([human, judge], 9).astype("<f8").tobytes()))
    if about == "pool":
        mean = float(others.sum() + judge.sum()) / pool
        values, added = residuals[redrawn(n, pool, rng)] + JUDGE_WEIGHT * mean, (mean, mean)
        rest = (residuals.mean() + JUDGE_WEIGHT * mean) * pool - human.sum()
        estimate = float(human.sum() + np.clip(rest, low * (pool - n), high * (pool - n))) / pool
    else:
        # The first blocks are larger and the labels are sorted, so the two are matched at random.
        blocks = rng.permutation(block_means(rng.permutation(others), n))
        values = residuals + JUDGE_WEIGHT * blocks
        estimate = float(np.clip(residuals.mean() + JUDGE_WEIGHT * others.mean(), low, high))
        added = draws.span
    span = low + JUDGE_WEIGHT * (added[0] - high), high + JUDGE_WEIGHT * (added[1] - low)
    return Judged(about, pool, alone, estimate, estimates, corrected=_values(values, span))


def _values(values: Floats, span: Span) -> Values:
    inside = np.clip(values, *span)
    return Values.between(inside, inside, np.ones(len(values)), *span)


def _strata(draws: JudgedDraws, labelled: Mask) -> JudgeStrata:
    judge = draws.judge
    steps = np.rint((judge - judge.min()) / (np.ptp(judge) or 1) * _STEPS).astype(np.intp)
    sizes = np.bincount(steps)
    levels = np.flatnonzero(sizes)
    cuts = judge_cuts(levels.astype(float), sizes[levels], int(labelled.sum()))
    strata = np.searchsorted(cuts, np.arange(_STEPS + 1), "right")[steps]
    chosen = strata, strata[labelled], strata[draws.human == draws.span[1]]
    return JudgeStrata(*(tuple(np.bincount(c, minlength=len(cuts) + 1).tolist()) for c in chosen))


def _estimates(human: Floats, judge: Floats, is_on_scale: bool) -> JudgeEstimates:
    if not len(human):
        return JudgeEstimates(None, None, None, None)
    both_vary = min(np.ptp(human), np.ptp(judge)) > 1e-12
    correlation = round(float(np.corrcoef(human, judge)[0, 1]), 6) if both_vary else None
    if not is_on_scale:
        return JudgeEstimates(None, None, correlation, None)
    gaps = judge - human
    bias, distance = round(float(gaps.mean()), 12), float(np.abs(gaps).mean())
    return JudgeEstimates(bias, distance, correlation, round(float(judge.std()), 12))
