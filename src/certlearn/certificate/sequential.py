"""What looking again and again means for a verdict, and for the bets."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from certlearn.certificate.request import Request
from certlearn.certificate.requirements import Requirement, Verdict
from certlearn.certificate.subjects import Subject
from certlearn.designs import OTHER_SIDE, Evidence, Metric, Parameters, Side, metric_named
from certlearn.designs.sequential import stream_key
from certlearn.designs.tallies.alternatives import Widest
from certlearn.designs.tallies.measures import Derived, Described, Measure
from certlearn.designs.tallies.streams import MOST_DRAWS, Runs, Streams, betting_of, on_rows
from certlearn.errors import InputError
from certlearn.metrics.rows import PerRow


def streams_of(
    metric: Metric,
    candidates: Sequence[str],
    draws: Sequence[PerRow],
    parameters: Parameters,
    request: Request,
) -> Streams:
    """The tally of the family's own values, with bets tuned to the metric's first requirement."""
    (low, high), is_paired = draws[0].span, metric.is_difference
    if len(draws[0].most) > MOST_DRAWS:
        raise InputError(f"A sequential certificate holds at most {MOST_DRAWS:,} draws.")

    def runs(values: np.typing.NDArray[np.float64]) -> Runs:
        scaled = np.clip((values - low) / (high - low), 0, 1)
        return Runs.of(1 - scaled if is_paired and metric.is_complement else scaled)

    def aim(value: float, asked: Metric) -> float:
        value = 1 - value if asked.is_complement and not is_paired else value
        value = asked.transform.inverse(value) if asked.transform else value
        scaled = (1 + value / (high - low)) / 2 if is_paired else (value - low) / (high - low)
        return min(max(scaled, 0), 1)

    limit, expected = 0.5, None
    for at, rule in reversed(list(enumerate(request.requirements))):
        if stream_key(asked := metric_named(rule.metric)) == stream_key(metric):
            limit = aim(rule.limit, asked)
            expected = None if at or request.expect is None else aim(request.expect, asked)
    least, most = tuple(runs(d.least) for d in draws), tuple(runs(d.most) for d in draws)
    if is_paired and metric.is_complement:
        least, most = most, least
    below = None if least == most else least
    return Streams(
        metric.own_name, tuple(candidates), low, high, most, below, limit, expected, parameters
    )


def settled_at(tallies: Sequence[Evidence], draws: int | None) -> list[Evidence]:
    """The streams, with the look whose verdict stands."""
    return [replace(one, tally=replace(one.tally, settled=draws)) for one in tallies]


def after_first_verdict(
    subjects: Sequence[Subject],
    tests: Sequence[tuple[Requirement, int]],
    settled: int,
    delta: float,
    refutation_delta: float,
) -> list[Subject]:
    """A refutation at the look that `settled` stands; a pass, only while later rows bear it out.

    Either way bounds only widen, so they stay valid.
    """

    def verdict_on(rows: slice, rule: Requirement, at: int) -> Verdict:
        part = on_rows(subjects[at].measure, rows)
        return rule.judge(part.bound(rule.side, delta), part, refutation_delta)

    first = {test: verdict_on(slice(settled), *test) for test in tests}
    has_lapsed = any(
        verdict == "certified" and verdict_on(slice(None), *test) != "certified"
        for test, verdict in first.items()
    )
    found = []
    for at, subject in enumerate(subjects):
        measure = subject.measure
        refuted = [rule for rule, tested in tests if tested == at and first[rule, at] == "refuted"]
        for rule in refuted:
            measure = _Refuted(measure, rule)
        if not refuted and (wider := _reopened(subject, settled, delta, has_lapsed)):
            measure = Described(wider, {"reopened_after": float(settled)})
        found.append(subject._replace(measure=measure))
    return found


def _reopened(subject: Subject, settled: int, delta: float, has_lapsed: bool) -> Measure | None:
    """A wider measure, if the rows since the first verdict speak against the claim."""
    measure = subject.measure
    if settled >= measure.labels:
        return None
    if betting_of(measure).has_drifted():
        return _Unbounded(measure, subject.sides)

    def is_past(value: float | None, side: Side) -> bool:
        bound = measure.bound(side, delta)
        return value is not None and (value > bound if side == "upper" else value < bound)

    whole, later = on_rows(measure, slice(None)), on_rows(measure, slice(settled, None))
    if any(is_past(later.bound(OTHER_SIDE[side], delta), side) for side in subject.sides):
        return Widest(whole, [later])
    is_overtaken = any(is_past(measure.estimate(side), side) for side in subject.sides)
    return whole if has_lapsed or is_overtaken else None


class _Unbounded(Derived, frozen=True):
    """Rows that are not alike give no bound on the `sides` that are claimed."""

    sides: set[Side]

    def bound(self, side: Side, delta: float) -> float:
        low, high = self.span
        if side not in self.sides:
            return self.inner.bound(side, delta)
        return high if side == "upper" else low

    def outlook(self, side: Side, limit: float, delta: float) -> None:
        return None


class _Refuted(Derived, frozen=True):
    """The bound stops short of a limit that was refuted."""

    rule: Requirement

    def bound(self, side: Side, delta: float) -> float:
        found, rule = self.inner.bound(side, delta), self.rule
        if side != rule.side or not rule.is_met_by(found):
            return found
        return math.nextafter(rule.limit, math.inf if side == "upper" else -math.inf)
