"""What a certificate says in words, for the terminal, the report and notebooks alike."""

from certlearn.certificate import Certificate, Claim, Finding
from certlearn.evidence import METRICS, Side
from certlearn.report.numbers import in_full, roughly, shown

MEANINGS = {
    "error": "the share of predictions that are wrong",
    "accuracy": "the share of predictions that are right",
    "capped_absolute_error": "the average distance between prediction and truth, in the target's "
    "units, where a miss larger than the cap counts as the cap",
    "interval_coverage": "the share of true values that fall inside the prediction interval",
}
METHODS = {
    "clopper-pearson": "exact binomial limit (Clopper and Pearson)",
    "gaffke": "Gaffke's bound on a bounded mean",
}
NOT_COVERED = (
    "Data of another kind: other people, places or sources, or a later time when things have "
    "changed.",
    "Any single prediction, class or subgroup. The claim is about the average over all of them.",
    "A model that was retrained or changed in any way afterwards.",
)
_BOUNDS: dict[Side, str] = {"upper": "at most", "lower": "at least"}
_RELATIONS = {"<=": "at most", "<": "below", ">=": "at least", ">": "above"}
_WEIGHTING = {
    "rows": "",
    "distinct rows": ", counting distinct rows",
    "groups": ", with each group weighing the same",
}


def metric_title(claim: Claim) -> str:
    if claim.metric == "capped_absolute_error":
        cap = in_full(float(claim.parameters["cap"]), share=False)
        return f"mean absolute error (capped at {cap})"
    return claim.metric.replace("_", " ")


def bound_phrase(claim: Claim) -> str:
    bounds = {side: shown(bound, claim.metric, side) for side, bound in claim.bounds.items()}
    if len(bounds) == 2:
        return f"between {bounds['lower']} and {bounds['upper']}"
    return "".join(f"{_BOUNDS[side]} {bound}" for side, bound in bounds.items())


def claim_sentence(certificate: Certificate, claim: Claim | None = None) -> str:
    """One claim, by default the main one, as a plain sentence."""
    claim = claim or certificate.claims[0]
    title = metric_title(claim)
    subject = f"the {title} of '{claim.candidate}'"
    if claim.candidate == "model":
        subject = f"the model's {title}"
    return (
        f"With {in_full(certificate.confidence, share=True)} confidence, {subject} on new data is "
        f"{bound_phrase(claim)}{_WEIGHTING[claim.unit]}."
    )


def sample_phrase(claim: Claim) -> str:
    return f"{claim.n:,} {claim.unit.removesuffix('s') if claim.n == 1 else claim.unit}"


def requirement_phrase(finding: Finding) -> str:
    limit = in_full(finding.limit, share=METRICS[finding.metric].is_share)
    return f"{finding.metric.replace('_', ' ')} {_RELATIONS[finding.relation]} {limit}"


def verdict_reason(certificate: Certificate, finding: Finding) -> str:
    """What a verdict means and, if it is inconclusive, what would settle it."""
    if finding.verdict == "certified":
        return "The bound meets the requirement."
    if finding.verdict == "refuted":
        return "The data show that the requirement is not met."
    claim = certificate.claims[finding.claim]
    if finding.fresh_labels is None or claim.estimate is None:
        return "The estimate is too near the limit to say how many labels would settle it."
    what = "fresh labelled groups" if claim.unit == "groups" else "fresh labels"
    outcome = "certify" if finding.is_met_by(claim.estimate) else "refute"
    return (
        f"If the estimate is right, about {roughly(finding.fresh_labels)} {what} would probably "
        f"{outcome} it."
    )


def baseline(certificate: Certificate, claim: Claim) -> tuple[str, float] | None:
    """The commonest label, and the claim's metric on these rows for always guessing it."""
    confusion = certificate.tallies[claim.tally].confusion
    majority = confusion.majority() if confusion else None
    if majority is None:
        return None
    label, error = majority
    return label, 1 - error if METRICS[claim.metric].complement_of else error


def baseline_sentence(certificate: Certificate, claim: Claim) -> str | None:
    if (guess := baseline(certificate, claim)) is None:
        return None
    rows = "these rows, taken singly" if claim.unit == "groups" else "these rows"
    return (
        f"Always guessing the commonest label, '{guess[0]}', has an {claim.metric} of "
        f"{shown(guess[1], claim.metric)} on {rows} (an estimate)."
    )
