"""What limits a claim, in phrases that both its sentence and its verdict carry."""

from certlearn.certificate import Certificate, Claim
from certlearn.certificate.subjects import BEST_SLICE, WORST_SLICE
from certlearn.designs import Evidence, metric_named
from certlearn.designs.kinds import candidates_in
from certlearn.designs.tallies.judged import Judged, JudgedPairs
from certlearn.designs.tallies.weighted import WeightedTally
from certlearn.metrics.terms import ANY_VALUE
from certlearn.report.numbers import in_full

_MOST_NAMES = 12
_UNTELLING_SCORES = ("score", "loss", "value", "main")
_WEIGHTING = {
    "rows": "",
    "distinct rows": ", counting distinct rows",
    "spaced rows": "",
    "items": ", with each item weighing the same",
    "groups": ", with each group weighing the same",
}


def listed(names: tuple[str, ...] | list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(f"'{name}'" for name in names[:_MOST_NAMES]) + more


def population(certificate: Certificate, claim: Claim) -> str:
    """The data that the claim is about, such as "on new data"."""
    if certificate.request.time_split:
        return "on data from the latest period (not a later one)"
    return certificate.tallies[claim.tally].tally.scope


def unusual_population(certificate: Certificate, claim: Claim) -> str:
    """For a verdict, in which new data go without saying."""
    found = population(certificate, claim)
    return "" if found == "on new data" else f" {found}"


def classes_phrase(claim: Claim) -> str:
    classes = claim.parameters.get("classes")
    return f" over the classes {listed(classes)}" if isinstance(classes, tuple) else ""


def slice_phrase(certificate: Certificate, claim: Claim, *, as_required: bool = False) -> str:
    """A requirement that the worst slice meets is met in each."""
    slices, column = claim.parameters.get("slices"), of_slicing_column(certificate)
    if claim.slice is None:
        return f" between the slices {listed(slices)}{column}" if isinstance(slices, tuple) else ""
    if claim.slice not in (WORST_SLICE, BEST_SLICE) or not isinstance(slices, tuple):
        return f" in the slice '{claim.slice}'{column}"
    which = "each" if as_required else "the worst" if claim.slice == WORST_SLICE else "the best"
    return f" in {which} of the slices {listed(slices)}{column}"


def of_slicing_column(certificate: Certificate) -> str:
    column = certificate.data and certificate.data.settings.by
    # Slices that were given as values in memory have only the option's name.
    return "" if column in (None, "by", "by column") else f" of '{column}'"


def later_conditions(certificate: Certificate, claim: Claim, previous: Claim | None) -> str:
    """The conditions of a verdict, which refer to a range that the one before has just stated."""
    found, clause = conditions(certificate, claim), _range_clause(certificate, claim)
    if previous and clause.startswith(", if ") and clause == _range_clause(certificate, previous):
        return found.replace(clause, ", given the same range")
    return found


def conditions(certificate: Certificate, claim: Claim) -> str:
    """Clauses, each after a comma, on the score, the weighting, the draws and the range."""
    evidence = certificate.tallies[claim.tally]
    weighting = _weight_clause(certificate) + _strata_clause(certificate, evidence)
    draws = _unit_clause(evidence, within=weighting) + _time_clause(certificate, evidence)
    score = _score_clause(certificate, claim)
    return score + weighting + draws + _range_clause(certificate, claim)


def _score_clause(certificate: Certificate, claim: Claim) -> str:
    """In a log or a long table, a candidate's name does not say which of its scores is meant."""
    if certificate.data is None or not certificate.data.settings.candidate:
        return ""
    metric, names = metric_named(claim.metric), certificate.data.settings.values
    if metric.column is not None:
        columns = [terms.name for terms in certificate.request.terms.columns]
        names = tuple(name for c, name in zip(columns, names, strict=False) if c == metric.column)
    if len(names) != 1 or names[0] in (metric.column, *_UNTELLING_SCORES):
        return ""
    return f", as measured by '{names[0]}'"


def _time_clause(certificate: Certificate, evidence: Evidence) -> str:
    """Rows in the order of time are no random sample, and an estimated spacing proves nothing."""
    if not (certificate.request.time_split or _is_spaced(evidence)):
        return ""
    if _is_spaced(evidence):
        return ", if the spacing that was estimated makes neighbours in time independent"
    return ", if neighbours in time err independently"


def _is_spaced(evidence: Evidence) -> bool:
    return any(other.unit == "spaced rows" for other in evidence.alternative)


def _weight_clause(certificate: Certificate) -> str:
    if (most := certificate.request.terms.max_weight) is None:
        return ""
    column = certificate.data and certificate.data.settings.weight
    limit = "capped at" if certificate.request.terms.caps_weights else "of at most"
    return f", weighted{f' by {column!r}' if column else ''} with weights {limit} {most:.10g}"


def _strata_clause(certificate: Certificate, evidence: Evidence) -> str:
    if (shares := certificate.request.terms.shares) is None:
        return ""
    column = certificate.data and certificate.data.settings.strata
    strata = f"the strata of {column!r}" if column else "the strata"
    if shares != "equal":
        each = [f"'{name}' {100 * share:.6g}%" for name, share in shares[:_MOST_NAMES]]
        more = f" and {len(shares) - len(each):,} more" if len(shares) > len(each) else ""
        return f", with {strata} in the shares {', '.join(each)}{more}"
    tally = evidence.tally
    names = [one.name or "" for one in tally.layout] if isinstance(tally, WeightedTally) else []
    return f", with {strata}{f' ({listed(names)})' if len(names) > 1 else ''} in equal shares"


def _unit_clause(evidence: Evidence, within: str) -> str:
    if not evidence.alternative or _is_spaced(evidence):
        if within and evidence.unit in ("items", "groups"):
            return f", and the {evidence.unit} otherwise weighing the same"
        return _WEIGHTING[evidence.unit]
    units = dict.fromkeys(one.unit for one in (evidence, *evidence.alternative))
    return ", whether " + " or ".join(f"the {unit}" for unit in units) + " are the draws"


def _range_clause(certificate: Certificate, claim: Claim) -> str:
    metric, terms = metric_named(claim.metric), certificate.request.terms
    span, what = terms.of_column(metric.column).range, metric.column or metric.quantity
    capped = ""
    has_misses = metric.quantity == "regression" and not metric.is_share
    if has_misses and terms.cap is not None and "cap" not in claim.parameters:
        # Otherwise the metric's title has the cap.
        capped = f", with misses capped at {in_full(terms.cap, share=False)}"
    if metric.needs_label_range:
        return f"{capped}, if every label lies {_between(span)}"
    if capped:
        return capped
    if metric.quantity not in ("score", "loss") or span == ANY_VALUE or metric.attempts:
        return ""
    clause = f", if every {what} lies {_between(span)}"
    if "cap" in claim.parameters:
        clause = f", if no {what} is below {in_full(span[0], share=False)}"
    clause = _two_values_clause(certificate, claim, clause)
    if certificate.data and (per := certificate.data.settings.per):
        clause = f", with '{per}' as the denominator{clause}"
    return (
        f"{clause} and every denominator {_between(terms.per_range)}" if terms.per_range else clause
    )


def _two_values_clause(certificate: Certificate, claim: Claim, otherwise: str) -> str:
    """A judge's strata hold only for scores at the two ends, which no sample can show."""
    if isinstance(certificate.tallies[claim.tally].tally, JudgedPairs):
        return otherwise
    names = {
        own.candidate
        for own in certificate.tallies
        for evidence in (own, *own.alternative)
        if isinstance(evidence.tally, Judged) and evidence.tally.strata
    }
    if not names:
        return otherwise
    what, (low, high) = metric_named(claim.metric).quantity, certificate.request.terms.range
    more = " or more" if certificate.request.terms.caps_values else ""
    values = f"is {in_full(low, share=False)} or {in_full(high, share=False)}{more}"
    if names >= candidates_in(certificate.tallies):
        return f", if every {what} {values}"
    return f"{otherwise} and every {what} of {listed(sorted(names))} {values}"


def _between(span: tuple[float, float]) -> str:
    low, high = (in_full(end, share=False) for end in span)
    return f"between {low} and {high}"
