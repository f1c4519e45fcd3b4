"""Each requirement's verdict in words, with what would settle one that is inconclusive."""

from collections import Counter
from collections.abc import Iterator

from certlearn.certificate import Certificate, Claim, Finding, Verdict
from certlearn.designs.kinds import candidates_in
from certlearn.designs.tallies.streams import has_stream
from certlearn.report import limits
from certlearn.report.numbers import roughly
from certlearn.report.wording import is_among_missing, requirement_phrase

_MOST_FINDINGS = 4


def has_many_findings(certificate: Certificate) -> bool:
    return len(certificate.requirements) > max(
        _MOST_FINDINGS, len(certificate.request.requirements)
    )


def verdicts(certificate: Certificate) -> Iterator[tuple[Verdict, str, str]]:
    """Each verdict, what it is on, and why. Of many, the one nearest to being settled speaks."""
    findings = certificate.requirements
    claimed = {claim.candidate for claim in certificate.claims}
    several = len(claimed | candidates_in(certificate.tallies)) > 1
    counts = Counter((f.verdict, requirement_phrase(f)) for f in findings)
    many, said, previous = has_many_findings(certificate), set(), None
    for finding in sorted(findings, key=lambda f: f.fresh_labels or 1e30) if many else findings:
        claim = certificate.claims[finding.claim]
        key = finding.verdict, requirement_phrase(finding)
        if many and key in said:
            continue
        said.add(key)
        phrase = requirement_phrase(finding, claim) + limits.classes_phrase(claim)
        phrase += limits.slice_phrase(certificate, claim, as_required=True)
        if several:
            phrase += f" for '{claim.candidate}'"
        if claim.versus is not None:
            phrase += f" against '{claim.versus}'"
        phrase += limits.unusual_population(certificate, claim)
        phrase += limits.later_conditions(certificate, claim, previous)
        previous = claim
        reason = verdict_reason(certificate, finding)
        if many and counts[key] > 1:
            reason += f" The same verdict goes to {counts[key] - 1:,} more."
        yield finding.verdict, phrase, reason


def verdict_reason(certificate: Certificate, finding: Finding) -> str:
    """What a verdict means and, if it is inconclusive, what would settle it."""
    if finding.verdict == "certified":
        return "The bound meets the requirement."
    if finding.verdict == "refuted":
        return "The data show that the requirement is not met."
    claim = certificate.claims[finding.claim]
    if isinstance(passed := claim.parameters.get("reopened_after"), float):
        return (
            f"The first {passed:,.0f} {claim.unit} gave a verdict, but those added since do not "
            "bear them out. If the data have changed, start a new test on fresh rows."
        )
    if claim.estimate is None:
        where = " in one of the slices" * (claim.slice is not None)
        return f"No rows count toward this metric{where}, so it needs labelled rows that do."
    if is_among_missing(claim):
        return "Too many values are missing, so more rows like these will not settle it."
    if "nearest_bound" in claim.parameters and finding.fresh_labels is None:
        return "No threshold meets the requirements on these rows; more labels will hardly help."
    if finding.fresh_labels is None and claim.method == "stratified":
        return "The estimate is too near the limit, or the pool too small, for a new sheet to help."
    if finding.fresh_labels is None:
        return "The estimate is too near the limit to say how many labels would settle it."
    what = f"fresh labelled {claim.unit}" if claim.unit in ("groups", "items") else "fresh labels"
    settings = certificate.data and certificate.data.settings
    if settings and settings.values and not (settings.judges or settings.about):
        what = f"fresh {claim.unit}"
    if certificate.request.terms.design is not None:
        what = f"fresh {claim.unit}, with the same share of known positives,"
    outcome = "certify" if finding.is_met_by(claim.estimate) else "refute"
    advice = ""
    if certificate.request.sequential:
        what = what.replace("fresh", "more")
    elif _could_be_sequential(certificate, claim):
        advice = " Next time, --sequential lets you stop as soon as the answer is known."
    elif claim.method == "stratified":
        what += ", on a sheet with another --seed,"
    return (
        f"If the estimate is right, about {roughly(finding.fresh_labels)} {what} would probably "
        f"{outcome} it.{advice}"
    )


def _could_be_sequential(certificate: Certificate, claim: Claim) -> bool:
    return (
        certificate.model is None
        and claim.slice is None
        and claim.method in ("clopper-pearson", "gaffke", "gaffke-moments")
        and certificate.request.mode in ("each", "pairs", "baseline")
        and all(has_stream(m, claim.unit != "rows") for m in certificate.request.sides())
    )
