"""Choosing a threshold on the rows that certify it. docs/proofs/thresholds.md has the proofs."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from certlearn.certificate.records import Claim
from certlearn.certificate.request import Request, share_of_delta
from certlearn.certificate.requirements import Requirement
from certlearn.certificate.selection import Worst
from certlearn.certificate.subjects import WORST_SLICE, Subject, Subjects
from certlearn.designs import METHODS, Evidence, Measure, Metric, Parameters, Side
from certlearn.designs.tallies.curves import FINEST, Curve, Cuts, thresholds
from certlearn.designs.tallies.measures import Derived
from certlearn.errors import InputError
from certlearn.metrics.catalogue import metric_named
from certlearn.metrics.classification import ERROR, F1, FALSE_POSITIVE_RATE, PRECISION, RECALL
from certlearn.metrics.probabilities import ANSWERED_SHARE
from certlearn.metrics.rows import FALSE_NEGATIVE, FALSE_POSITIVE, Outcome

METHODS["learn-then-test"] = "exact tests along a sequence of thresholds that is fixed beforehand"
# Where sequences start, in log odds above the required rate, and their shares of δ. Calibrated
# probabilities prove a rate most easily a little above it.
_STARTS = {6: 0.02, 4: 0.03, 2.5: 0.1, 1.5: 0.2, 0.5: 0.35, -0.5: 0.1, -1.5: 0.05, -3: 0.03}
_EVERYWHERE = 1 - sum(_STARTS.values())
_MANY_ROWS = 5000


def check_requirements(rules: Sequence[Requirement]) -> bool:
    """Whether they are about the rows that are answered, rather than those flagged."""
    metrics = [metric_named(rule.metric) for rule in rules]
    if not rules:
        raise InputError("Say what the threshold must achieve, such as --require 'recall>=0.95'.")
    for rule, metric in zip(rules, metrics, strict=True):
        is_rate = metric.counts_mistakes or metric.over == "positive"
        is_rate &= not (metric.is_gap or (metric.rate is not None and metric.rate.ignores_labels))
        if not is_rate or metric.is_difference or rule.side != metric.side:
            raise InputError(
                "A threshold can hold up a rate such as precision, recall, specificity, F1 or the "
                "accuracy of the rows answered, and hold down their error or the false positive "
                f"rate; it cannot be chosen for {rule.metric}{rule.relation}{rule.limit:g}."
            )
    answering = {metric.counts_mistakes for metric in metrics}
    if len(answering) > 1 or len({metric.family for metric in metrics}) < len(metrics):
        raise InputError(
            "Require each rate once, and the error or accuracy of the rows answered on its own."
        )
    return answering.pop()


def _is_monotone(metric: Metric) -> bool:
    """Whether the same rows count at every threshold, so that the rate moves only one way."""
    return metric.given == "label"


class _Test(Struct, frozen=True):
    """One requirement, at any threshold, in every slice."""

    rule: Requirement
    metric: Metric
    cuts: dict[str | None, Cuts]

    @property
    def mistakes(self) -> set[Outcome]:
        """Those that count against it. A wrong answer is a false positive."""
        return self.metric.rate.mistakes if self.metric.rate else {FALSE_POSITIVE}

    @property
    def is_easiest_low(self) -> bool:
        """Whether only missed positives count against it, so that low thresholds meet it best."""
        return self.mistakes == {FALSE_NEGATIVE}

    def measure(self, threshold: float) -> Measure:
        if len(self.cuts) == 1:
            return self.cuts[None].measure(self.metric, threshold)
        sliced = {k: cuts.measure(self.metric, threshold) for k, cuts in self.cuts.items() if k}
        return Worst.among(sliced, self.rule.side)

    def passes(self, threshold: float, delta: float) -> bool:
        measure, side = self.measure(threshold), self.rule.side
        estimate = measure.estimate(side)
        hopeless = estimate is not None and not self.rule.is_met_by(estimate)
        return not hopeless and self.rule.is_met_by(measure.bound(side, delta))

    def certified(self, delta: float) -> NDArray[np.float64]:
        """Thresholds that all meet the requirement, but for probability δ."""
        if _is_monotone(self.metric):
            grid = self._easiest_first(thresholds(FINEST))
            return grid[: bisect_left(grid, True, key=lambda t: not self.passes(t, delta))]
        grid, level, passed = self.sequence(), 0.0, []
        # A test that passes hands its δ on to the next; one that fails loses it.
        for threshold, share in zip(grid.tolist(), self._shares(grid).tolist(), strict=True):
            level += share * delta
            if level and self.passes(threshold, level):
                passed.append(threshold)
            else:
                level = 0.0
        return np.array(passed)

    def sequence(self) -> NDArray[np.float64]:
        curve = self.cuts[None].curve
        digits = 3 if curve.n >= _MANY_ROWS and curve.groups is None else 2
        return self._easiest_first(thresholds(digits))

    def _easiest_first(self, grid: NDArray[np.float64]) -> NDArray[np.float64]:
        return grid if self.is_easiest_low else grid[::-1]

    def _shares(self, grid: NDArray[np.float64]) -> NDArray[np.float64]:
        rate = self.rule.limit if self.rule.side == "lower" else 1 - self.rule.limit
        if len(self.mistakes) == 2:
            # Calibrated probabilities give the best F1 at a threshold of half that F1.
            rate /= 2
        rate = min(max(rate, 1e-6), 1 - 1e-6)
        if self.is_easiest_low:
            # The starts below are probabilities of the other class.
            grid = 1 - grid
        starts = {1 / (1 + (1 - rate) / rate * math.exp(-up)): w for up, w in _STARTS.items()}
        spread = [1.0, 0.9999, 0.001, *(np.arange(1, 100) / 100)]
        shares = np.zeros(len(grid))
        for start, share in (*starts.items(), *((t, _EVERYWHERE / len(spread)) for t in spread)):
            shares[np.abs(grid - start).argmin()] += share
        return shares


class _Controlled(Derived, frozen=True):
    """A rate at the threshold chosen. The tests prove the limit itself, and nothing beyond it."""

    rule: Requirement
    delta: float
    is_found: bool
    terms: Parameters

    @property
    def method_name(self) -> str:
        return "learn-then-test"

    @property
    def parameters(self) -> Parameters:
        return self.inner.parameters | self.terms

    def bound(self, side: Side, delta: float) -> float:
        if not (self.is_found and side == self.rule.side and delta >= self.delta):
            return float(side == "upper")
        limit = self.rule.limit
        return limit if self.rule.is_met_by(limit) else math.nextafter(limit, side == "lower")

    def labels_to_prove(self, side: Side, limit: float, delta: float) -> int | None:
        share = 1 if _is_monotone(metric_named(self.rule.metric)) else 0.3
        needed = self.inner.labels_to_prove(side, limit, delta * share)
        return max(needed, self.labels) if needed and side == self.rule.side else None


def chosen_threshold(tallies: Sequence[Evidence], request: Request) -> Subjects:
    """Each requirement certifies a set of thresholds; the most useful one in all sets is chosen."""
    answering, rules = check_requirements(request.requirements), request.requirements
    cuts = {e.slice: Cuts(e.tally) for e in tallies if isinstance(e.tally, Curve)}
    if None not in cuts or answering != (cuts[None].curve.positive is None):
        raise InputError("The tallies hold no probabilities for these requirements.")
    tests = [_Test(rule, metric_named(rule.metric), cuts) for rule in rules]
    scale, whole = request.paid_for(1), cuts[None]
    delta = share_of_delta(request.confidence, len(tests) * scale)
    certified = thresholds(FINEST)
    for test in (*tests, *_under_other_readings(tests, tallies)):
        certified = np.intersect1d(certified, test.certified(delta))
    is_found = len(certified) > 0
    threshold = _most_useful(certified, tests) if is_found else _nearest(tests, delta)

    name, where = tallies[0].candidate, WORST_SLICE if len(cuts) > 1 else None
    claimed = []
    for test in tests:
        inner, side = test.measure(threshold), test.rule.side
        terms: Parameters = {"positive": whole.curve.positive} if whole.curve.positive else {}
        if is_found:
            terms["threshold"] = threshold
        else:
            terms |= {"nearest_threshold": threshold, "nearest_bound": inner.bound(side, delta)}
        measure = _Controlled(inner, test.rule, delta, is_found, terms)
        claimed.append(Subject(name, test.metric, test.metric.name, measure, {side}, 0, where))
    beside = (ANSWERED_SHARE, ERROR) if answering else (PRECISION, RECALL, FALSE_POSITIVE_RATE)
    estimated = [
        Subject(name, other, other.name, cut.measure(other, threshold), set(), 0, at)
        for at, cut in cuts.items()
        for other in beside
    ]
    return Subjects(claimed, estimated, scale, partial(_fields, threshold if is_found else None))


def _under_other_readings(tests: Sequence[_Test], tallies: Sequence[Evidence]) -> Iterator[_Test]:
    """A threshold must pass under every reading of the rows, each at the full δ."""
    for reading in zip(*(evidence.alternative for evidence in tallies), strict=True):
        cuts = {e.slice: Cuts(e.tally) for e in reading if isinstance(e.tally, Curve)}
        yield from (replace(test, cuts=cuts) for test in tests)


def _fields(threshold: float | None, claims: Sequence[Claim]) -> dict[str, Any]:
    return {"threshold": threshold}


def _most_useful(certified: NDArray[np.float64], tests: Sequence[_Test]) -> float:
    """Flag or answer as many rows as may be; if only misses count, as few; else the best F1."""
    if all(test.mistakes == {FALSE_POSITIVE} for test in tests):
        return float(certified[0])
    if all(test.is_easiest_low for test in tests):
        return float(certified[-1])
    whole, choices = tests[0].cuts[None], certified[:: 1 + len(certified) // 200].tolist()
    return float(max(choices, key=lambda t: whole.measure(F1, t).estimate("lower") or 0))


def _nearest(tests: Sequence[_Test], delta: float) -> float:
    """The threshold whose bounds, had it been fixed beforehand, would miss by the least."""

    def miss(threshold: float) -> tuple[bool, float, float]:
        found = [(test.rule, test.measure(threshold)) for test in tests]
        hopeless = any(measure.room(rule.side, rule.limit) is None for rule, measure in found)
        gaps = [
            (measure.bound(rule.side, delta) - rule.limit) * (1 if rule.side == "upper" else -1)
            for rule, measure in found
        ]
        return hopeless, max(gaps), abs(threshold - 0.5)

    grid, scores = thresholds(2), tests[0].cuts[None].scores
    # Thresholds with no score between them give the same rates.
    steps = np.unique(np.searchsorted(grid, scores[~np.isnan(scores)], "right") - 1)
    return float(min(grid[steps].tolist() or [0.5], key=miss))
