"""The tables that the terminal, Markdown, HTML and notebooks all show."""

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct

from certlearn.certificate import Certificate, Claim, Estimate
from certlearn.metrics.catalogue import metric_named
from certlearn.report import findings, gate, limits, wording
from certlearn.report.numbers import as_claimed, shown

_MOST_ROWS, _FEW_PAIRS, _FEW_CANDIDATES = 200, 10, 4
_WORST_CASES = (
    "Each difference is a worst case: it takes the candidate's missing values at their worst and "
    "the other's at their best, so it is not the difference of their own estimates."
)
_NUMBERS: tuple[str, ...] = ("Estimate", "Bound", "Measured on", "Rank", "Proved better than")
_NUMBERS += ("Score", "Fixed", "Broken", "Improved", "Worsened", "Unchanged")
_NUMBERS += ("Step", "Information", "Error", "Absolute error")


class Grid(Struct, frozen=True):
    caption: str | None
    headings: list[str]
    rows: list[list[str]]
    # The headings that are candidates' names, over their scores.
    candidates: Sequence[str] = ()

    @property
    def numeric(self) -> list[bool]:
        return [heading in (*_NUMBERS, *self.candidates) for heading in self.headings]

    @classmethod
    def of(cls, caption: str | None, rows: Sequence[dict[str, str]], total: int) -> "Grid":
        """Leave out the columns that tell no rows apart."""
        headings = [
            heading
            for heading in rows[0]
            if heading in (*_NUMBERS, "Metric")
            or len({row[heading] for row in rows}) > 1
            or (heading in ("Candidate", "Against") and rows[0].get("Against"))
            or (heading.startswith("Slice") and rows[0][heading] != "(all)")
            or (heading in ("Verdict", "Could be best") and rows[0][heading])
        ]
        if total > len(rows):
            more = f"The first {len(rows):,} of {total:,}; the JSON holds them all."
            caption = f"{caption} {more}" if caption else more
        return cls(caption, headings, [[row[heading] for heading in headings] for row in rows])


def grids(certificate: Certificate) -> Iterator[Grid]:
    claims, estimates = certificate.claims, certificate.estimates
    caption, total = None, len(claims)
    if certificate.standings:
        yield (_scores if certificate.request.mode == "baseline" else _leaderboard)(certificate)
    if certificate.request.mode == "pairs" and total > _FEW_PAIRS and not certificate.requirements:
        claims = tuple(claim for claim in claims if claim.candidate == claims[0].candidate)
        caption, total = (
            f"The leader against each. The JSON holds all {total:,} claims.",
            len(claims),
        )
    rows = [
        _subject(certificate, claim, wording.metric_title(claim), claim)
        | {
            "Bound": wording.bound_phrase(claim),
            "Measured on": wording.sample_phrase(claim),
            "Verdict": verdict,
        }
        for claim, verdict in zip(claims[:_MOST_ROWS], _verdicts(certificate), strict=False)
    ]
    if _has_missing_in_differences(certificate):
        caption = f"{caption} {_WORST_CASES}" if caption else _WORST_CASES
    yield Grid.of(caption, rows, total)
    if estimates:
        rows = [
            _subject(
                certificate,
                found,
                wording.metric_words(found.metric),
                as_claimed(certificate, found.metric),
            )
            | {"Measured on": f"{found.n:,}"}
            for found in estimates[:_MOST_ROWS]
        ]
        yield Grid.of("Estimates, about which nothing is claimed.", rows, len(estimates))
    if certificate.data and certificate.data.tasks and certificate.data.settings.by != "task":
        yield _tasks(certificate, certificate.data.tasks)


def _tasks(certificate: Certificate, tasks: Sequence[Estimate]) -> Grid:
    """A row for each task, and a column for each of the leading candidates."""
    ranked = [standing.candidate for standing in certificate.standings]
    names = list(dict.fromkeys([*ranked, *(task.candidate for task in tasks)]))
    own = as_claimed(certificate, metric_named(certificate.claims[0].metric).own_name)
    rows: dict[str | None, list[str]] = {}
    scores = {(task.candidate, task.slice): task.estimate for task in tasks}
    for task in tasks:
        cells = (shown(scores.get((name, task.slice)), own) for name in names[:_FEW_CANDIDATES])
        rows.setdefault(task.slice, [task.slice or "", f"{task.n:,}", *cells])
    scored = " or ".join(dict.fromkeys(repr(task.metric) for task in tasks))
    caption = f"The mean of {scored} by task, as estimates; --by task bounds each."
    if len(names) > _FEW_CANDIDATES or len(rows) > _MOST_ROWS:
        caption += " The JSON holds more."
    headings = names[:_FEW_CANDIDATES] if len(names) > 1 else ["Estimate"]
    first = list(rows.values())[:_MOST_ROWS]
    return Grid(caption, ["Task", "Measured on", *headings], first, headings)


def _has_missing_in_differences(certificate: Certificate) -> bool:
    """Whether missing values keep a difference from being that of the candidates' estimates."""
    if not (certificate.data and certificate.data.settings.missing == "worst"):
        return False
    own = {standing.candidate: standing.estimate for standing in certificate.standings}
    for claim in certificate.claims:
        is_main = claim.metric == certificate.claims[0].metric and claim.slice is None
        if not is_main or claim.versus is None or claim.estimate is None:
            continue
        versus = claim.versus if claim.versus in own else certificate.standings[0].candidate
        first, second = own[claim.candidate], own[versus]
        if not math.isclose(claim.estimate, (first or 0) - (second or 0), abs_tol=1e-9):
            return True
    return False


def _scores(certificate: Certificate) -> Grid:
    """Each candidate's own score, the baseline's first, and the items that changed."""
    main = certificate.claims[0]
    changes = {one.candidate: one for one in (certificate.data.changes if certificate.data else ())}
    rows = []
    for standing in sorted(certificate.standings, key=lambda one: one.candidate != main.versus):
        name = standing.candidate
        row = {"Candidate": f"{name} (baseline)" if name == main.versus else name}
        row["Score"] = shown(standing.estimate, main)
        if changes:
            one = changes.get(name)
            counts = [f"{n:,}" for n in (one.better, one.worse, one.same)] if one else [""] * 3
            row |= zip((*gate.change_words(certificate), "Unchanged"), counts, strict=True)
        rows.append(row)
    own = wording.metric_words(metric_named(main.metric).own_name)
    caption = f"The {own} on these items"
    if _has_missing_in_differences(certificate):
        caption += ", with each candidate's missing values at their worst"
    return Grid.of(f"{caption}:", rows[:_MOST_ROWS], len(rows))


def _leaderboard(certificate: Certificate) -> Grid:
    metric, standings = metric_named(certificate.claims[0].metric).own_name, certificate.standings
    rows, possible = [], certificate.could_be_best or ()
    for standing in standings[:_MOST_ROWS]:
        row = {
            "Candidate": standing.candidate,
            "Estimate": shown(standing.estimate, certificate.claims[0]),
        }
        if certificate.request.mode == "pairs":
            ranks = dict.fromkeys((standing.best_rank, standing.worst_rank))
            row["Rank"] = " to ".join(map(str, ranks))
            row["Proved better than"] = f"{len(standing.better_than):,}"
        rows.append(row | {"Could be best": "yes" * (standing.candidate in possible)})
    caption = f"The candidates in order of {wording.metric_words(metric)}, best first"
    if _has_missing_in_differences(certificate):
        caption += ", with each candidate's missing values at their worst"
    if certificate.request.mode == "best set" and len(possible) < len(standings):
        caption += " (one that is not marked could at most tie for first)"
    return Grid.of(f"{caption}:", rows, len(standings))


def _subject(
    certificate: Certificate, subject: Claim | Estimate, metric: str, like: str | Claim
) -> dict[str, str]:
    slice_name = "(all)" if subject.slice is None else subject.slice
    return {
        "Candidate": subject.candidate,
        "Against": subject.versus or "",
        f"Slice{limits.of_slicing_column(certificate)}": slice_name,
        "Metric": metric,
        "Estimate": shown(subject.estimate, like),
    }


def _verdicts(certificate: Certificate) -> list[str]:
    verdicts: list[list[str]] = [[] for _ in certificate.claims]
    for finding in certificate.requirements if findings.has_many_findings(certificate) else ():
        verdicts[finding.claim].append(finding.verdict)
    return [", ".join(found) for found in verdicts]
