"""Checking a certificate against its own tallies, and those against a fresh count."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from certlearn.certificate.issuing import make_claim
from certlearn.certificate.records import Certificate, Claim
from certlearn.certificate.request import delta_of
from certlearn.certificate.requirements import Finding, overall
from certlearn.evidence import METRICS, Confusion, Evidence, Histogram, Tally, Values

# Room for another machine's arithmetic, relative to the value.
_TOLERANCE = 1e-8


def audit(certificate: Certificate) -> list[str]:
    """Every way in which the certificate does not follow from its tallies."""
    problems = [] if certificate.claims else ["The certificate has no claims."]
    for number, claim in enumerate(certificate.claims, 1):
        found = _claim_problems(claim, certificate.tallies)
        problems += [f"Claim {number} ({claim.metric}): {problem}." for problem in found]
    if problems:
        return problems  # The budget and the verdicts rest on the claims.
    for number, finding in enumerate(certificate.requirements, 1):
        if problem := _finding_problem(finding, certificate):
            problems.append(f"Requirement {number} ({finding.metric}): {problem}.")
    verdict = overall(finding.verdict for finding in certificate.requirements)
    if certificate.verdict != verdict:
        problems.append(
            f"The verdict is {certificate.verdict or 'empty'}, but the requirements give "
            f"{verdict or 'none'}."
        )
    return [*problems, *_budget_problems(certificate), *_row_problems(certificate)]


def recount_problems(stored: Sequence[Evidence], fresh: Sequence[Evidence]) -> list[str]:
    """Every way in which the stored tallies differ from those counted again."""
    if [_subject(evidence) for evidence in stored] != [_subject(evidence) for evidence in fresh]:
        return ["The tallies are of other candidates, quantities or units than the table gives."]
    return [
        f"The table does not give the stored counts for {old.candidate!r}: the certificate has "
        f"{_summary(old)}, and the table has {_summary(new)}"
        + (", spread differently." if _summary(old) == _summary(new) else ".")
        for old, new in zip(stored, fresh, strict=True)
        if not (_same_tally(old.tally, new.tally) and _same_tally(old.rows, new.rows))
    ]


def _claim_problems(claim: Claim, tallies: Sequence[Evidence]) -> Iterator[str]:
    metric = METRICS.get(claim.metric)
    if metric is None:
        yield "this certlearn does not know the metric; if a newer one wrote it, upgrade"
    elif claim.tally >= len(tallies) or tallies[claim.tally].quantity != metric.quantity:
        yield "no tally measures it"
    elif not claim.bounds:
        yield "it has no bound"
    elif not 1e-300 < claim.delta <= 0.5:
        yield f"its delta of {claim.delta} is out of range"
    elif metric.is_share and metric.span(tallies[claim.tally].tally) != (0, 1):
        yield "its tally's range is not 0 to 1"
    elif not _totals_fit(tallies[claim.tally].tally):
        yield "its tally's total does not fit the tally's values"
    else:
        sides = set(claim.bounds)
        again = make_claim(tallies, claim.tally, metric, sides, claim.delta / len(sides))
        for field in Claim.__struct_fields__:
            stated, computed = getattr(claim, field), getattr(again, field)
            if not _same(stated, computed):
                yield f"{field} is {stated!r}, but the tally gives {computed!r}"


def _finding_problem(finding: Finding, certificate: Certificate) -> str | None:
    claim = certificate.claims[finding.claim] if finding.claim < len(certificate.claims) else None
    if claim is None or claim.metric != finding.metric or finding.side not in claim.bounds:
        return "no claim bounds its metric on that side"
    if not 1e-300 < finding.refutation_delta <= 0.5:
        return f"its refutation delta of {finding.refutation_delta} is out of range"
    tally = certificate.tallies[claim.tally].tally
    verdict = finding.judge(claim.bounds[finding.side], tally, finding.refutation_delta)
    if verdict != finding.verdict:
        return f"the verdict is {finding.verdict}, but the evidence gives {verdict}"
    return None


def _budget_problems(certificate: Certificate) -> Iterator[str]:
    # Claims that make one statement at one δ, as on error and accuracy, fail together and pay once.
    statements = {
        (claim.tally, METRICS[claim.metric].statement(side), claim.delta / len(claim.bounds))
        for claim in certificate.claims
        for side in claim.bounds
    }
    spent = {"claims": sum(delta for _, _, delta in statements)}
    if certificate.requirements:
        spent["refutations"] = sum(f.refutation_delta for f in certificate.requirements)
    for what, delta in spent.items():
        if not _same(delta, delta_of(certificate.confidence)):
            yield (
                f"The confidence is {certificate.confidence}, but the {what} spend a delta of "
                f"{delta:.6g}, which makes it {1 - delta:.12g}."
            )


def _row_problems(certificate: Certificate) -> Iterator[str]:
    data = certificate.data
    for evidence in certificate.tallies if data else ():
        counted = (evidence.rows or evidence.tally).n
        in_full = evidence.slice is None and not certificate.model and evidence.confusion
        if data and (counted > data.rows or (in_full and counted != data.rows)):
            yield f"A tally counts {counted:,} rows, but the table is said to have {data.rows:,}."


def _totals_fit(tally: Tally) -> bool:
    """Each total must lie between the sums of the values rounded down and rounded up."""
    if not isinstance(tally, Values):
        return True
    sides = (tally.side(up=False), tally.most)
    least, most = (float(np.dot(side.values, side.counts)) for side in sides)
    slack = _TOLERANCE * max(abs(least), abs(most))
    return all(least - slack <= side.total <= most + slack for side in sides)


def _same(stated: object, computed: object) -> bool:
    if isinstance(stated, float) and isinstance(computed, float):
        return math.isclose(stated, computed, rel_tol=_TOLERANCE)
    return stated == computed


def _same_tally(old: Tally | None, new: Tally | None) -> bool:
    if isinstance(old, Confusion) and isinstance(new, Confusion):
        return old.by_name() == new.by_name()
    if isinstance(old, Values) and isinstance(new, Values):
        slack = _TOLERANCE * (new.high - new.low)
        return (old.low, old.high, old.n) == (new.low, new.high, new.n) and all(
            _same_histogram(old.side(up=up), new.side(up=up), slack) for up in (False, True)
        )
    return old == new


def _same_histogram(old: Histogram, new: Histogram, slack: float) -> bool:
    """Compare rank by rank, since arithmetic that differs in the last digit can break ties."""
    ends = [np.cumsum(side.counts) for side in (old, new)]
    ranks = np.union1d(*ends)
    before, after = (
        np.array(side.values)[np.searchsorted(end, ranks)]
        for side, end in zip((old, new), ends, strict=True)
    )
    totals_agree = abs(old.total - new.total) <= slack * sum(new.counts)
    return totals_agree and bool(np.all(np.abs(before - after) <= slack))


def _subject(evidence: Evidence) -> tuple[object, ...]:
    return evidence.candidate, evidence.quantity, evidence.unit, evidence.slice


def _summary(evidence: Evidence) -> str:
    metric = next(m for m in METRICS.values() if m.quantity == evidence.quantity)
    estimate = metric.estimate(evidence.tally) or 0
    return f"{metric.name} {estimate:.6g} on {evidence.tally.n:,} {evidence.unit}"
