"""Metrics, claims and requirements in words, for the terminal, the reports and notebooks alike."""

import re

from certlearn.certificate import Certificate, Claim, Requirement
from certlearn.designs import Side, metric_named
from certlearn.metrics.catalogue import SPELLINGS
from certlearn.metrics.probabilities import BINS
from certlearn.metrics.terms import ANY_VALUE
from certlearn.report import limits
from certlearn.report.numbers import in_full, is_percent, shown

LEGEND = "The dot is the estimate, and the band holds the values that the bound leaves possible."
_BOUNDS: dict[Side, str] = {"upper": "at most", "lower": "at least"}
_RELATIONS = {"<=": "at most", "<": "below", ">=": "at least", ">": "above"}


def metric_words(name: str) -> str:
    if (metric := metric_named(name)).column is not None:
        before, _, after = name.partition(f"[{metric.column}]")
        return (
            before.replace(f"_{metric.quantity}", "")
            + f" {metric.column}"
            + after.replace("_", " ")
        )
    own, bracket, label = name.partition("[")
    words = " ".join(SPELLINGS.get(word, word) for word in own.split("_"))
    return words + bracket + re.sub(r"\][^]]*$", lambda end: end[0].replace("_", " "), label)


def metric_title(claim: Claim) -> str:
    title, parameters = metric_words(claim.metric), claim.parameters
    if isinstance(cap := parameters.get("cap"), float):
        misses = "misses " if metric_named(claim.metric).caps_misses else ""
        title = f"{title.replace('capped', 'mean')} ({misses}capped at {in_full(cap, share=False)})"
    metric, has_class = metric_named(claim.metric), "positive" in parameters
    if metric.combination == "calibration":
        # Finer bins can only raise the error, so the bound does not cover them.
        whose = "" if has_class or metric.is_difference else "of the likeliest class, "
        title += f" ({whose}in {BINS} bins)"
    return f"{title} for '{parameters['positive']}'" if has_class else title


def meaning(claim: Claim) -> str:
    title = metric_title(claim)
    return f"{title[0].upper()}{title[1:]} is {metric_named(claim.metric).meaning}."


def finite_bounds(claim: Claim) -> dict[Side, float]:
    """Without a range, too few draws leave a quantile or R² with no bound."""
    is_open = max(map(abs, claim.span)) >= ANY_VALUE[1]
    bounds = claim.bounds.items()
    return {side: b for side, b in bounds if not (is_open and abs(b) > ANY_VALUE[1] / 2)}


def finite_points(claim: Claim) -> list[float]:
    """The bounds and the estimate, as far as an axis can hold them."""
    estimate = 0.0 if is_among_missing(claim) else claim.estimate or 0.0
    return [*finite_bounds(claim).values(), estimate]


def is_among_missing(claim: Claim) -> bool:
    """Whether a quantile with no range falls among the missing values, which are at their worst."""
    return abs(claim.estimate or 0) > ANY_VALUE[1] / 2


def bound_phrase(claim: Claim) -> str:
    bounds = {side: shown(bound, claim, side) for side, bound in finite_bounds(claim).items()}
    if not bounds:
        why = "with so many values missing" if is_among_missing(claim) else "by so few draws"
        return f"not bounded {why}"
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
    elif claim.candidate.lower() == claim.metric.removeprefix("mean_"):
        subject = f"the {title}"
    if isinstance(tried := claim.parameters.get("best_of"), float):
        subject += f", the best of {tried:,.0f},"
    if metric_named(claim.metric).parity:
        subject = f"the {title} of '{claim.candidate}' against '{claim.versus}'"
    elif claim.versus is not None:
        own = title.replace(" difference", "")
        subject = f"the {own} of '{claim.candidate}' minus that of '{claim.versus}'"
    subject += limits.classes_phrase(claim) + limits.slice_phrase(certificate, claim)
    return (
        f"With {in_full(certificate.confidence, share=True)} confidence, {subject} "
        f"{limits.population(certificate, claim)} is "
        f"{bound_phrase(claim)}{limits.conditions(certificate, claim)}."
    )


def sample_phrase(claim: Claim) -> str:
    if claim.method == "gaffke-weights" and metric_named(claim.metric).combination == "ranks":
        return f"{claim.n:,} {claim.unit} of the smaller class"
    return f"{claim.n:,} {claim.unit.removesuffix('s') if claim.n == 1 else claim.unit}"


def tested(certificate: Certificate) -> str:
    """What was supplied, where the main claim counts only a slice or the flagged rows."""
    main, data = certificate.claims[0], certificate.data
    is_part = main.slice is not None or certificate.request.mode == "threshold"
    return f"{data.rows:,} rows" if data and is_part else sample_phrase(main)


def requirement_phrase(finding: Requirement, claim: Claim | None = None) -> str:
    """With its claim, the phrase names any cap or class as well."""
    title = metric_title(claim) if claim else metric_words(finding.metric)
    limit = in_full(finding.limit, share=is_percent(claim or finding.metric))
    return f"{title} {_RELATIONS[finding.relation]} {limit}"


def baseline(certificate: Certificate, claim: Claim) -> tuple[str, float] | None:
    """The commonest label, and the claim's metric on these rows for always guessing it."""
    confusion = certificate.tallies[claim.tally].confusion
    metric = metric_named(claim.metric)
    applies = metric.counts_mistakes and not metric.is_difference and claim.slice is None
    if not (applies and confusion and (majority := confusion.majority())):
        return None
    label, error = majority
    return label, 1 - error if metric.is_complement else error


def beats_baseline(certificate: Certificate, claim: Claim) -> bool:
    guess, side = baseline(certificate, claim), metric_named(claim.metric).side
    if guess is None or (bound := claim.bounds.get(side)) is None:
        return False
    return bound < guess[1] if side == "upper" else bound > guess[1]


def baseline_sentence(certificate: Certificate, claim: Claim) -> str | None:
    if (guess := baseline(certificate, claim)) is None:
        return None
    rows = "these rows, taken singly" if claim.unit in ("groups", "items") else "these rows"
    words = metric_words(claim.metric)
    article = "an" if words[0] in "aeiou" else "a"
    return (
        f"Always guessing the commonest label, '{guess[0]}', has {article} {words} of "
        f"{shown(guess[1], claim.metric)} on {rows} (an estimate)."
    )
