"""What a certificate makes claims about: each candidate, its slices, or the winner."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from certlearn.certificate.gaps import slice_gap
from certlearn.certificate.records import Claim
from certlearn.certificate.request import Request
from certlearn.certificate.selection import Best, Worst, badness
from certlearn.designs import METRICS, OTHER_SIDE, Evidence, Measure, Metric, Side, metric_named
from certlearn.errors import InputError

WORST_SLICE, BEST_SLICE = "(worst)", "(best)"


class Subject(NamedTuple):
    """One claim to be made, before its δ is known."""

    candidate: str
    metric: Metric
    # The name under which the request asked for it, such as per_class_recall for recall[a].
    asked: str
    measure: Measure
    sides: set[Side]
    # A position in the tallies.
    tally: int
    slice: str | None = None
    versus: str | None = None
    # Subjects that name the same event here fail together, and so take one share of δ.
    event: Hashable = None
    # If set, only requirements on this side rest on the claim.
    judges: Side | None = None
    # A difference that rests on the two candidates' own limits.
    is_unpaired: bool = False

    def statements(self) -> list[Hashable]:
        if self.event is not None:
            return [self.event]
        if self.is_unpaired:
            own = metric_named(self.metric.own_name)
            # Each pair has a worst slice of its own, so the pairs share no limit there.
            is_chosen = self.slice in (WORST_SLICE, BEST_SLICE)
            pair = (self.candidate, self.versus) if is_chosen else None
            return [
                ((name, pair, self.slice), own.statement(own_side))
                for side in self.sides
                for name, own_side in ((self.candidate, side), (self.versus, OTHER_SIDE[side]))
            ]
        who = self.candidate, self.versus, self.slice
        return [(who, self.measure.event(s) or self.metric.statement(s)) for s in self.sides]


class Subjects(Struct, frozen=True):
    claimed: list[Subject]
    # Shown beside the claims, without bounds.
    estimated: list[Subject] = field(default_factory=list)
    # How many times more statements there would be with every candidate that was tried.
    scale: float = 1
    # Gives further fields of the certificate, which follow from the claims.
    conclude: Callable[[Sequence[Claim]], dict[str, Any]] | None = None


def measured(tallies: Sequence[Evidence], metric: Metric, sides: set[Side]) -> list[Subject]:
    """The metric on every tally that measures it, in the tallies' order."""
    if metric.is_gap and not metric.is_difference:
        return list(_gaps(tallies, metric, sides))
    # A tally that was kept for this very metric takes the place of one that serves many.
    own = {(e.candidate, e.slice) for e in tallies if e.is_vectors_of(metric)}
    found = [
        Subject(evidence.candidate, form, metric.name, measure, sides, at, evidence.slice)
        for at, evidence in enumerate(tallies)
        if evidence.is_vectors_of(metric) or (evidence.candidate, evidence.slice) not in own
        for form in _forms(metric, evidence)
        if (measure := evidence.measure(form))
    ]
    if metric.is_difference:
        raise InputError(f"{metric.name} is between two candidates: use compare.")
    if not found:
        possible = ", ".join(
            name
            for name, other in METRICS.items()
            if other.over is None or (other.over == "positive" and not other.is_complement)
            if _is_measured(other, tallies)
        )
        raise InputError(f"{metric.name} does not apply to these predictions. Use: {possible}.")
    return found


def _gaps(tallies: Sequence[Evidence], metric: Metric, sides: set[Side]) -> Iterator[Subject]:
    own = measured(tallies, metric_named(metric.sliced_name), sides)
    for whole in (subject for subject in own if subject.slice is None):
        parts = [s for s in own if s.candidate == whole.candidate and s.slice is not None]
        slices = {str(part.slice): part.measure for part in parts}
        gap = slice_gap(metric, whole.measure, slices, [tallies[part.tally] for part in parts])
        yield whole._replace(metric=metric, asked=metric.name, measure=gap)


def _is_measured(metric: Metric, tallies: Sequence[Evidence]) -> bool:
    try:
        return any(evidence.measure(metric) for evidence in tallies)
    except InputError:
        return False


def with_estimates(
    claims: Callable[[Sequence[Evidence], Request], Subjects],
    tallies: Sequence[Evidence],
    request: Request,
) -> Subjects:
    """Beside the `claims`, at no cost in δ: metrics with no bound, and the slices of a gap."""
    unbounded = request.unbounded
    bounded = tuple(name for name in request.metrics if metric_named(name) not in unbounded)
    found = claims(tallies, msgspec.structs.replace(request, metrics=bounded))
    asked = request.sides()
    sliced = (metric_named(metric.sliced_name) for metric in asked if metric.is_gap)
    shown = dict.fromkeys([*unbounded, *(metric for metric in sliced if metric not in asked)])
    estimated = [subject for metric in shown for subject in measured(tallies, metric, set())]
    return replace(found, estimated=[*found.estimated, *estimated])


def each_candidate(tallies: Sequence[Evidence], request: Request) -> Subjects:
    """Every metric of every candidate and slice; with a requirement, of its worst slice."""
    subjects = [s for pair in request.sides().items() for s in measured(tallies, *pair)]
    candidates = len({subject.candidate for subject in subjects})
    scale = request.paid_for(candidates) / candidates
    return replace(with_worst_slices(subjects, request), scale=scale)


def best_candidate(tallies: Sequence[Evidence], request: Request) -> Subjects:
    """The candidate with the best estimate of the first metric.

    Only that metric gains from a clear lead. Any other claim pays for all the candidates.
    """
    everyone = each_candidate(tallies, request)
    first = everyone.claimed[0]
    if first.metric.name != first.asked:
        raise InputError(f"--best needs one number to choose by, and {first.asked} gives several.")
    rivals = _rivals(first, everyone.claimed)
    names = list(rivals)
    tried = request.paid_for(len(names))
    best = Best.among(list(rivals.values()), first.metric.side, tried)
    winner, deciding = names[best.index], first.metric.statement(first.metric.side)
    claimed, estimated = [], list(everyone.estimated)
    for subject in everyone.claimed:
        if subject.candidate != winner:
            estimated.append(subject)
        elif subject.slice == first.slice and deciding == subject.metric.statement(
            subject.metric.side
        ):
            # The same statement on its own scale, as accuracy makes of error, or Gini of AUC.
            own = list(_rivals(subject, everyone.claimed).values())
            measure = Best(own[best.index], tried, own, best.index, subject.metric.side)
            claimed.append(subject._replace(measure=measure))
        else:
            claimed.append(subject._replace(measure=Best(subject.measure, tried)))
    places = {name: badness(rivals[name], first.metric.side) for name in names}
    return Subjects(claimed, sorted(estimated, key=lambda subject: places[subject.candidate]))


def with_worst_slices(subjects: list[Subject], request: Request) -> Subjects:
    """With a requirement, one claim on the worst slice stands for all, which become estimates."""
    if not request.requirements or all(subject.slice is None for subject in subjects):
        return Subjects(subjects)
    sliced: dict[Any, list[Subject]] = defaultdict(list)
    for subject in subjects:
        if subject.slice is not None:
            sliced[subject.candidate, subject.versus, subject.metric].append(subject)
    claimed = []
    for slices in sliced.values():
        first, measures = slices[0], {str(s.slice): s.measure for s in slices}
        needed = [r.side for r in request.requirements if r.metric == first.asked]
        # Each side of a requirement has a worst slice of its own.
        for side in dict.fromkeys(needed or [first.metric.side]):
            sides = first.sides if request.two_sided else {side}
            worst = first._replace(measure=Worst.among(measures, side), sides=sides, judges=side)
            claimed.append(worst._replace(slice=_worst(first, side)))
    # A gap is about all of the slices already.
    claimed += [subject for subject in subjects if subject.metric.is_gap]
    order = {name: at for at, name in enumerate(dict.fromkeys(s.asked for s in subjects))}
    claimed.sort(key=lambda subject: order[subject.asked])
    return Subjects(claimed, [subject for subject in subjects if not subject.metric.is_gap])


def _worst(subject: Subject, side: Side) -> str:
    return WORST_SLICE if side == subject.metric.side else BEST_SLICE


def _rivals(subject: Subject, everyone: Sequence[Subject]) -> dict[str, Measure]:
    """Each candidate's measure of the subject's metric and slice."""
    found: dict[str, Measure] = {}
    for other in everyone:
        if (other.metric, other.slice) == (subject.metric, subject.slice):
            found.setdefault(other.candidate, other.measure)
    return found


def _forms(metric: Metric, evidence: Evidence) -> Iterator[Metric]:
    if metric.over == "each":
        yield from map(metric.of_class, evidence.tally.class_names(metric))
    else:
        yield metric
