"""Claims on the differences between candidates, and the ranking that follows from them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import Any

from msgspec import Struct, field

from certlearn.certificate.records import Claim, Standing
from certlearn.certificate.request import Request
from certlearn.certificate.subjects import Subject, Subjects, measured, with_worst_slices
from certlearn.designs import OTHER_SIDE, Evidence, Measure, Metric, Side, metric_named
from certlearn.designs.tallies.alternatives import widest
from certlearn.designs.tallies.blocks import AucBlocks
from certlearn.designs.tallies.judged import JudgedPairs
from certlearn.designs.tallies.measures import Derived
from certlearn.designs.tallies.pairs import Pairs, Unpaired
from certlearn.designs.tallies.streams import Streams
from certlearn.designs.tallies.sums import RatioSums
from certlearn.designs.tallies.vectors import Vectors
from certlearn.designs.tallies.weighted import WeightedPairs
from certlearn.designs.tallies.wins import Wins
from certlearn.errors import InputError

THE_BEST = "(the best)"
_Paired = Pairs | Streams | RatioSums | WeightedPairs | AucBlocks | Vectors | Wins | JudgedPairs


class _Field(Struct, frozen=True):
    """The candidates on one metric and slice."""

    metric: Metric
    slice: str | None
    tally: int
    names: Sequence[str]
    estimates: Sequence[float | None]
    difference: Callable[[int, int], Measure]
    is_paired: bool
    # Whether the estimates only put the candidates in order, and are not their own values.
    is_relative: bool = False

    def order(self) -> list[int]:
        sign = 1 if self.metric.side == "upper" else -1
        keys = [(value is None, sign * (value or 0)) for value in self.estimates]
        return sorted(range(len(keys)), key=keys.__getitem__)


def compared(tallies: Sequence[Evidence], request: Request) -> Subjects:
    """Every pair; or each candidate against the baseline, or against whichever is truly best."""
    wanted = request.sides()
    fields = [
        (found, metric, sides)
        for metric, sides in wanted.items()
        if metric.is_difference
        for found in _fields(tallies, metric_named(metric.own_name))
    ]
    main = fields[0][0]
    size, order = len(main.names), main.order()
    if size < 2:
        raise InputError(f"There is only one candidate, {main.names[0]!r}. Give two or more.")
    tried = request.paid_for(size)
    if request.mode == "best set":
        # If the candidates shown were picked by their results, any pair may turn up.
        ways = size - 1 if tried == size else tried * (tried - 1)
        # Unpaired, the best candidate's own limit takes a share too.
        own_limits = size if tried == size else 2 * tried
        sets = [(_BestSet(f, ways if f.is_paired else own_limits), m) for f, m, _ in fields]
        subjects = [subject for best, metric in sets for subject in best.subjects(metric)]
        return Subjects(subjects, conclude=sets[0][0].conclusion)

    pairs, scale = list(combinations(order, 2)), tried * (tried - 1) / (size * (size - 1))
    if request.baseline is not None:
        base = baseline_among(main.names, request.baseline)
        pairs, scale = [(i, base) for i in order if i != base], (tried - 1) / (size - 1)
    subjects = [
        subject
        for found, metric, sides in fields
        for subject in _differences(found, metric, pairs, claimed_sides(metric, sides, request))
    ]
    own = [
        s for m, sides in wanted.items() if not m.is_difference for s in measured(tallies, m, sides)
    ]
    if request.baseline is None:
        # The data orient each pair, so its differences keep both sides, in every slice.
        found = with_worst_slices(own, request)
        claimed = subjects + found.claimed
    else:
        found = with_worst_slices(subjects + own, request)
        claimed = found.claimed
    return Subjects(claimed, found.estimated, scale, partial(_ranking, main))


def claimed_sides(metric: Metric, sides: set[Side], request: Request) -> set[Side]:
    """A difference on which nothing is required is bounded on both sides."""
    is_required = any(rule.metric == metric.name for rule in request.requirements)
    return sides if is_required or not metric.is_difference else set(OTHER_SIDE)


def _fields(tallies: Sequence[Evidence], metric: Metric) -> Iterator[_Field]:
    if metric.over == "each":
        raise InputError(f"Compare on one class, such as {metric.of_class('LABEL').name}.")
    paired = False
    for at, evidence in enumerate(tallies):
        pairs = None if evidence.candidate else evidence.tally
        if isinstance(pairs, _Paired) and pairs.metric == metric.name:
            paired, estimates = True, list(pairs.estimates(metric.side))
            difference = _paired(evidence, metric)
            rivals, where = pairs.candidates, evidence.slice
            is_relative = isinstance(pairs, WeightedPairs) and pairs.has_only_differences
            yield _Field(metric, where, at, rivals, estimates, difference, True, is_relative)
    subjects = [] if paired else measured(tallies, metric, set())
    for name in dict.fromkeys(subject.slice for subject in subjects):
        own = [subject for subject in subjects if subject.slice == name]
        measures = [_Remembered(subject.measure) for subject in own]
        names = [subject.candidate for subject in own]
        estimates = [measure.estimate(metric.side) for measure in measures]
        unpaired = partial(_unpaired, tallies[own[0].tally], metric, measures)
        yield _Field(metric, name, own[0].tally, names, estimates, unpaired, False)


def _paired(evidence: Evidence, metric: Metric) -> Callable[[int, int], Measure]:
    """The difference of any two candidates, under each reading of the rows."""
    readings = [
        (one.unit, one.tally.differences())
        for one in (evidence, *evidence.alternative)
        if isinstance(one.tally, _Paired) and one.tally.metric == metric.name
    ]
    evidence.require_each_reading(metric.difference(), [unit for unit, _ in readings[1:]])
    own, *others = (difference for _, difference in readings)

    def difference(i: int, j: int) -> Measure:
        return evidence.with_class(widest(own(i, j), [other(i, j) for other in others]), metric)

    return difference


def _unpaired(
    evidence: Evidence, metric: Metric, measures: Sequence[Measure], first: int, second: int
) -> Measure:
    return evidence.with_class(Unpaired(measures[first], measures[second]), metric)


def _differences(
    found: _Field, metric: Metric, pairs: list[tuple[int, int]], sides: set[Side]
) -> Iterator[Subject]:
    names, where = found.names, found.slice
    for i, j in pairs:
        measure = found.difference(i, j)
        yield Subject(
            names[i], metric, metric.name, measure, sides, found.tally, where, names[j],
            is_unpaired=not found.is_paired,
        )  # fmt: skip


class _BestSet(Struct, frozen=True):
    """All that follows if the truly best candidate's lead over each other is within its limit.

    Only that one candidate's limits must hold, so δ is divided `ways` ways and not over all pairs.
    """

    found: _Field
    ways: int
    _leads: dict[float, dict[int, list[float]]] = field(default_factory=dict)

    def subjects(self, metric: Metric) -> Iterator[Subject]:
        found = self.found
        order, event = found.order(), (found.slice, metric.statement(metric.side))
        for at in order:
            measure = _Shortfall(found.difference(at, order[0]), self, at)
            name, sides = found.names[at], {metric.side}
            yield Subject(
                name, metric, metric.name, measure, sides, found.tally, found.slice, THE_BEST, event
            )

    def leads(self, delta: float) -> dict[int, list[float]]:
        """For each candidate that could be the best, the most by which it can lead each other."""
        if delta not in self._leads:
            found, side = self.found, OTHER_SIDE[self.found.metric.side]
            share = delta / self.ways
            sign, everyone = 1 if side == "upper" else -1, range(len(found.names))
            leads = {
                i: [sign * found.difference(i, j).bound(side, share) * (i != j) for j in everyone]
                for i in found.order()
            }
            self._leads[delta] = {i: row for i, row in leads.items() if min(row) >= 0} or leads
        return self._leads[delta]

    def conclusion(self, claims: Sequence[Claim]) -> dict[str, Any]:
        possible = tuple(self.found.names[i] for i in self.leads(claims[0].delta))
        return _ranking(self.found, ()) | {"could_be_best": possible}


class _Shortfall(Derived, frozen=True):
    """A candidate's value less the best one's. The estimate takes the leader for the best."""

    best: _BestSet
    at: int

    def bound(self, side: Side, delta: float) -> float:
        if side != self.best.found.metric.side:
            return 0.0
        most = max(0.0, *(row[self.at] for row in self.best.leads(delta).values()))
        return most if side == "upper" else 0.0 - most


class _Remembered(Derived, frozen=True):
    _limits: dict[tuple[Side, float], float] = field(default_factory=dict)

    def bound(self, side: Side, delta: float) -> float:
        if (side, delta) not in self._limits:
            self._limits[side, delta] = self.inner.bound(side, delta)
        return self._limits[side, delta]


def baseline_among(names: Sequence[str], given: str) -> int:
    found = [given] if given in names else [n for n in names if n.casefold() == given.casefold()]
    if len(found) != 1:
        listed = ", ".join(map(repr, names[:20]))
        raise InputError(f"The baseline {given!r} is none of the candidates: {listed}.")
    return names.index(found[0])


def _ranking(main: _Field, claims: Sequence[Claim]) -> dict[str, Any]:
    """Who is proved better than whom, on the first metric and all rows."""
    beats: dict[str, list[str]] = {name: [] for name in main.names}
    beaten, metric = dict.fromkeys(beats, 0), main.metric.difference().name
    lower_is_better = main.metric.side == "upper"
    for claim in claims:
        if claim.versus is None or claim.metric != metric or claim.slice is not None:
            continue
        is_higher = claim.lower is not None and claim.lower > main.metric.parity
        is_lower = claim.upper is not None and claim.upper < main.metric.parity
        if is_higher or is_lower:
            pair = claim.candidate, claim.versus
            winner, loser = pair if is_lower == lower_is_better else pair[::-1]
            beats[winner].append(loser)
            beaten[loser] += 1
    size = len(main.names)
    order = [(main.names[i], None if main.is_relative else main.estimates[i]) for i in main.order()]
    standings = tuple(
        Standing(name, estimate, 1 + beaten[name], size - len(beats[name]), tuple(beats[name]))
        for name, estimate in order
    )
    return {"standings": standings, "could_be_best": tuple(n for n, _ in order if not beaten[n])}
