"""What a reader needs beside the claims: remarks, conditions, and what is not covered."""

import re
from collections.abc import Iterator

from certlearn.certificate import Certificate
from certlearn.certificate.assumptions import TIME_SPLIT
from certlearn.certificate.subjects import WORST_SLICE
from certlearn.designs import metric_named
from certlearn.designs.kinds import candidates_in
from certlearn.designs.tallies.pairs import Pairs
from certlearn.report import limits
from certlearn.report.limits import listed
from certlearn.report.wording import metric_words, sample_phrase

_SCORES_ALONE = (
    "The claims are about these scores as they stand. If an automatic judge gave them, add a few "
    "human labels and --judge for a claim about the human score."
)
_OVERTAKEN = (
    "The estimate has since moved past the bound, which earlier rows set. Either those were lucky, "
    "as the confidence allows, or the rows are not alike."
)
_FEW_GROUPS, _FEW_ITEMS = 50, 300
# Scores that people gave or a rule computed, with any filter or reducer after the name.
_NOT_A_JUDGES = re.compile(
    r"(human\w*|gold|acc(_norm)?|(quasi_)?exact(_match)?|em|f1|resolved|match|includes|choice)"
    r"([,/].*)?",
    re.IGNORECASE,
)


def remarks(certificate: Certificate) -> list[str]:
    """The notes, and what else a reader needs to make sense of the bounds."""
    main, found = certificate.claims[0], list(certificate.notes)
    if slicing := " ".join(_slicing(certificate)):
        found.append(slicing)
    for key in ("classes", "slices"):
        covered = [c.parameters[key] for c in certificate.claims if key in c.parameters]
        if covered and isinstance(names := covered[0], tuple):
            found.append(f"The {key} covered are {listed(names)}.")
            if not getattr(certificate.request.terms, key):
                found[-1] += f" If there are others, which these rows lack, list all with --{key}."
    for metric, why in certificate.request.unbounded.items():
        found.append(f"The {metric_words(metric.name)} is only an estimate. {why}")
    value = main.estimate
    if main.method == "betting" and value is not None:
        low, high = main.bounds.get("lower", value), main.bounds.get("upper", value)
        if not low <= value <= high:
            found.append(_OVERTAKEN)
    if (
        certificate.data
        and certificate.data.settings.per
        and certificate.request.requirements
        and not certificate.request.terms.per_range
    ):
        found.append("Without --per-range, a requirement on the ratio can never be refuted.")
    if certificate.request.time_split:
        found.append(TIME_SPLIT)
    if main.method == "separate-limits":
        found.append(
            "There is no paired bound for this metric on this table, so each difference comes "
            "from the two candidates' own bounds, which is wider."
        )
    if _win_rate_may_help(certificate):
        found.append(
            "So few items seldom prove a difference of means. --metric win_rate often separates "
            "such candidates: it asks which one does better on more of the items. That is another "
            "claim, with its own chance of being wrong."
        )
    if main.unit == "groups" and main.n < _FEW_GROUPS:
        found.append(
            f"The bound is wide because it rests on only {sample_phrase(main)}: a kind of group "
            "that behaves quite differently could easily have been missed. More rows in the same "
            "groups will not narrow it much; more groups will."
        )
    return found


def _win_rate_may_help(certificate: Certificate) -> bool:
    """Whether a comparison of means of graded values, on few draws, left all in the running."""
    main, standings = certificate.claims[0], certificate.standings
    tally = certificate.tallies[main.tally].tally
    return (
        isinstance(tally, Pairs)
        and not tally.binary
        and tally.n <= _FEW_ITEMS
        and metric_named(main.metric).quantity in ("score", "loss")
        and len(certificate.could_be_best or ()) == len(standings)
        and certificate.verdict in (None, "inconclusive")
    )


def scores_proviso(certificate: Certificate) -> str:
    return _SCORES_ALONE if _may_be_a_judges_scores(certificate) else ""


def _may_be_a_judges_scores(certificate: Certificate) -> bool:
    """Losses, ratios of sums and passes are measured, and people fill in sheets."""
    settings = certificate.data and certificate.data.settings
    metrics = (metric_named(claim.metric) for claim in certificate.claims)
    if not (settings and settings.values) or settings.judges or settings.per or settings.about:
        return False
    if all(map(_NOT_A_JUDGES.fullmatch, settings.values)):
        return False
    return any(metric.quantity == "score" and not metric.attempts for metric in metrics)


def not_covered(certificate: Certificate) -> Iterator[str]:
    yield (
        "Data of another kind: other people, places or sources, or a later time when things have "
        "changed."
    )
    yield "Any single prediction, or any class or subgroup that no claim names."
    if _may_be_a_judges_scores(certificate):
        yield "What people would say, if the scores came from an automatic judge."
    yield "A model that was retrained or changed in any way afterwards."


def _slicing(certificate: Certificate) -> Iterator[str]:
    """A row of a table by slices shows one slice's size, which is not all that was supplied."""
    slices = {claim.slice for claim in certificate.claims} - {None}
    if certificate.data and slices:
        yield (
            f"{certificate.data.rows:,} rows were supplied, and divided into the slices"
            f"{limits.of_slicing_column(certificate)}."
        )
    if WORST_SLICE in slices:
        yield (
            f"The bound for {WORST_SLICE} is on whichever slice is truly the worst. The estimate "
            "and the size beside it are those of the slice that looks worst here."
        )


def proviso(certificate: Certificate) -> str:
    main, request = certificate.claims[0], certificate.request
    sentence = certificate.tallies[main.tally].tally.proviso(main.unit)
    sentence = f"{sentence} {scores_proviso(certificate)}".rstrip()
    if request.tried or len(candidates_in(certificate.tallies)) > 1:
        return sentence.replace("build or choose the model", "build the candidates")
    return sentence
