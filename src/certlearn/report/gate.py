"""What a reviewer of a change needs: the gate's decision, and the items that changed."""

import math
from collections.abc import Iterator

from certlearn.certificate import Certificate, Claim
from certlearn.certificate.sensitivity import POWER, refutable_values
from certlearn.metrics.catalogue import metric_named
from certlearn.report import findings, wording
from certlearn.report.headlines import headline
from certlearn.report.numbers import in_full, is_percent, shown
from certlearn.report.text import printable

_WIDTH, _MOST_AXES = 41, 10


def failure_text(certificate: Certificate) -> str:
    """Why a certificate does not pass, for an assertion."""
    failed = (
        f"{verdict.capitalize()}: {subject}. {reason}"
        for verdict, subject, reason in findings.verdicts(certificate)
        if verdict != "certified"
    )
    return "\n".join(map(printable, [headline(certificate), *failed]))


def gate_sentences(certificate: Certificate) -> list[str]:
    """Under --fail-on refuted, a pass that is not certified, and how much it could have hidden."""
    if not (certificate.passed and certificate.verdict == "inconclusive"):
        return []
    found = ["The gate passes because no failure was proved. That is not a certificate."]
    hardest: dict[str, tuple[float, str]] = {}
    values = refutable_values(certificate)
    for finding, value in zip(certificate.requirements, values, strict=True):
        claim, phrase = certificate.claims[finding.claim], wording.requirement_phrase(finding)
        distance = math.inf if value is None else abs(value - finding.limit)
        if finding.verdict == "inconclusive" and distance > hardest.get(phrase, (-1, ""))[0]:
            hardest[phrase] = distance, _caught(claim, value)
    return found + [sentence for _, sentence in hardest.values()]


def _caught(claim: Claim, value: float | None) -> str:
    title, sample = wording.metric_title(claim), wording.sample_phrase(claim)
    if value is None:
        return f"On only {sample}, it would probably have missed any failure of the {title}."
    what = f"a true {title} of about {shown(value, claim)}"
    if claim.versus is not None and not metric_named(claim.metric).parity:
        own = title.replace(" difference", "")
        size = in_full(float(f"{abs(value):.2g}"), share=is_percent(claim))
        what = f"a regression of about {size} in {own}"
    return (
        f"On {sample}, it would have caught {what} in {POWER:.0%} of runs, and may miss a smaller "
        "one (an estimate)."
    )


def change_words(certificate: Certificate) -> tuple[str, str]:
    """An item that passes or fails is fixed or broken. A graded score only moves."""
    return ("Fixed", "Broken") if is_percent(certificate.claims[0]) else ("Improved", "Worsened")


def changed_items(certificate: Certificate) -> Iterator[str]:
    better, worse = change_words(certificate)
    for change in certificate.data.changes if certificate.data else ():
        for verb, count, names in (
            (worse, change.worse, change.first_worse),
            (better, change.better, change.first_better),
        ):
            if count:
                more = f", and {count - len(names):,} more" if count > len(names) else ""
                yield f"{verb} by '{change.candidate}': {', '.join(names)}{more}."


def decision_range(certificate: Certificate, claims: list[Claim]) -> tuple[float, float]:
    """An axis on which the estimates, the bounds, the limits and no difference lie apart."""
    points = [metric_named(claims[0].metric).parity or 0.0, *limits_on(certificate, claims[0])]
    for claim in claims:
        points += wording.finite_points(claim)
    room = 0.25 * (max(points) - min(points)) or 0.01
    return max(min(points) - room, claims[0].span[0]), min(max(points) + room, claims[0].span[1])


def limits_on(certificate: Certificate, claim: Claim) -> list[float]:
    return sorted({f.limit for f in certificate.requirements if f.metric == claim.metric})


def text_axes(certificate: Certificate) -> list[str]:
    """Each difference from the baseline, drawn in characters, for a page that shows no image."""
    main = certificate.claims[0]
    claims = [claim for claim in certificate.claims if claim.metric == main.metric][:_MOST_AXES]
    if certificate.request.mode != "baseline" or main.estimate is None:
        return []
    low, high = decision_range(certificate, claims)

    def place(value: float) -> int:
        return min(max(round((value - low) / (high - low) * (_WIDTH - 1)), 0), _WIDTH - 1)

    even = metric_named(main.metric).parity or 0.0
    marks = {place(even): "|", **{place(limit): "!" for limit in limits_on(certificate, main)}}
    ends = ("worse", "better") if metric_named(main.metric).side == "lower" else ("better", "worse")
    lines = [f"{ends[0]:<{_WIDTH - 6}}{ends[1]:>6}"]
    for claim in claims:
        bounds, cells = wording.finite_bounds(claim), ["·"] * _WIDTH
        first, last = place(bounds.get("lower", low)), place(bounds.get("upper", high))
        cells[first : last + 1] = "=" * (last + 1 - first)
        for at, mark in {**marks, place(claim.estimate or 0.0): "●"}.items():
            cells[at] = mark
        name = " / ".join(filter(None, (claim.candidate, claim.slice)))
        lines.append(f"{''.join(cells)}  {printable(name).replace('`', ' ')}")
    legend = "● estimate   = still possible   | no difference"
    legend += "".join(f"   ! limit, {shown(v, main)}" for v in limits_on(certificate, main))
    return [*lines, "", legend]
