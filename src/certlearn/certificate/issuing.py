"""From evidence and a request to a certificate."""

from collections.abc import Sequence

from certlearn.certificate.records import Certificate, Claim, DataRecord, ModelRecord
from certlearn.certificate.request import Request, share_of_delta
from certlearn.certificate.requirements import Finding, Requirement, overall
from certlearn.errors import InputError
from certlearn.evidence import METRICS, OTHER_SIDE, Evidence, Metric, Side, Tally, Unit

_INDEPENDENCE: dict[Unit, str] = {
    "rows": "The rows are independent draws from the data that the model will meet.",
    "distinct rows": "The distinct rows are independent draws from the data that the model will "
    "meet. Copies of a row count once.",
    "groups": "The groups are independent draws from the groups that the model will meet. Rows "
    "within a group may depend on each other.",
}
_ASSUMPTIONS = (
    "The rows that certify the model played no part in training, tuning or choosing it.",
    "The metrics, the requirements and the number of rows were fixed before the results were seen.",
    "The labels are right.",
)


def issue(
    tallies: Sequence[Evidence],
    request: Request,
    *,
    data: DataRecord | None = None,
    model: ModelRecord | None = None,
    notes: Sequence[str] = (),
) -> Certificate:
    """Claim each requested metric on every tally that measures it, and judge the requirements."""
    asked = [
        (position, metric, sides)
        for metric, sides in request.sides().items()
        for position in _measuring(metric, tallies)
    ]
    statements = {(at, metric.statement(side)) for at, metric, sides in asked for side in sides}
    delta = share_of_delta(request.confidence, len(statements))
    claims = [make_claim(tallies, at, metric, sides, delta) for at, metric, sides in asked]

    tests = [
        (requirement, position)
        for requirement in request.requirements
        for position, claim in enumerate(claims)
        if claim.metric == requirement.metric
    ]
    refutation_delta = share_of_delta(request.confidence, len(tests))
    findings = [
        _finding(requirement, at, claims[at], tallies[claims[at].tally].tally, refutation_delta)
        for requirement, at in tests
    ]
    return Certificate(
        confidence=request.confidence,
        verdict=overall(finding.verdict for finding in findings),
        claims=tuple(claims),
        requirements=tuple(findings),
        assumptions=(*dict.fromkeys(_INDEPENDENCE[c.unit] for c in claims), *_ASSUMPTIONS),
        notes=tuple(notes),
        data=data,
        model=model,
        tallies=tuple(tallies),
    )


def make_claim(
    tallies: Sequence[Evidence], position: int, metric: Metric, sides: set[Side], side_delta: float
) -> Claim:
    evidence = tallies[position]
    bounds = {side: metric.bound(evidence.tally, side, side_delta) for side in sides}
    return Claim(
        candidate=evidence.candidate,
        metric=metric.name,
        slice=evidence.slice,
        n=evidence.tally.n,
        estimate=metric.estimate(evidence.tally),
        lower=bounds.get("lower"),
        upper=bounds.get("upper"),
        method=metric.method(evidence.tally),
        delta=side_delta * len(sides),
        unit=evidence.unit,
        parameters=metric.parameters(evidence.tally),
        tally=position,
    )


def _measuring(metric: Metric, tallies: Sequence[Evidence]) -> list[int]:
    positions = [i for i, evidence in enumerate(tallies) if evidence.quantity == metric.quantity]
    if not positions:
        measured = {evidence.quantity for evidence in tallies}
        possible = ", ".join(name for name, m in METRICS.items() if m.quantity in measured)
        raise InputError(f"{metric.name} does not apply to these predictions. Use: {possible}.")
    return positions


def _finding(
    requirement: Requirement, position: int, claim: Claim, tally: Tally, refutation_delta: float
) -> Finding:
    metric, side, limit = METRICS[claim.metric], requirement.side, requirement.limit
    verdict, labels = requirement.judge(claim.bounds[side], tally, refutation_delta), None
    if verdict == "inconclusive":
        # Only planning needs SciPy, whose import takes as long as counting a million rows.
        from certlearn.certificate.planning import labels_to_prove

        # The estimate lies on one side of the limit, so at most one of these has an answer.
        labels = labels_to_prove(
            metric, tally, side, limit, claim.delta / len(claim.bounds)
        ) or labels_to_prove(metric, tally, OTHER_SIDE[side], limit, refutation_delta)
    return Finding(
        metric.name, requirement.relation, limit, verdict, position, refutation_delta, labels
    )
