"""The report as Markdown, for a pull request or a pipeline's summary."""

import re
from collections.abc import Sequence

from certlearn.certificate import Certificate
from certlearn.report import caveats, findings, gate
from certlearn.report.grids import Grid, grids
from certlearn.report.headlines import headline
from certlearn.report.provenance import Entry, certificate_record
from certlearn.report.text import printable

_MARKS = {"certified": "✓", "refuted": "✗", "inconclusive": "?"}
# Markup, and what a forge would turn into a link, a mention or a formula.
_MARKUP = re.compile(r"[\\`*_{}\[\]<>|~#$&!]")
_LINKS = re.compile(r"(?<=@)|(?<=:)(?=\S)|(?<=www)(?=\.)", re.IGNORECASE)


def report_markdown(certificate: Certificate) -> str:
    parts = [f"## {escaped(headline(certificate))}"]
    parts += [
        f"**{_MARKS[verdict]} {verdict.capitalize()}: {escaped(subject)}.** {escaped(reason)}"
        for verdict, subject, reason in findings.verdicts(certificate)
    ]
    parts += map(escaped, gate.gate_sentences(certificate))
    for grid in grids(certificate):
        parts += [escaped(grid.caption or ""), grid_table(grid)]
    if lines := gate.text_axes(certificate):
        parts.append("\n".join(["```text", *lines, "```"]))
    parts += map(escaped, gate.changed_items(certificate))
    parts += map(escaped, caveats.remarks(certificate))
    parts += ["### What it assumes", "\n".join(f"- {escaped(a)}" for a in certificate.assumptions)]
    parts.append(escaped(caveats.scores_proviso(certificate)))
    parts += record_parts(certificate_record(certificate))
    return "\n\n".join(filter(None, parts)) + "\n"


def record_parts(record: Sequence[Entry]) -> list[str]:
    lines = (
        f"- {entry.term}: {(_code if entry.is_code else escaped)(entry.value)}" for entry in record
    )
    return ["### For the record", "\n".join(lines)]


def _code(text: str) -> str:
    """What could end a code span, or be a tag or a link to a lax renderer, is escaped instead."""
    return escaped(text) if re.search(r"`|<[^=\d]|\]\(", text) else f"`{printable(text)}`"


def grid_table(grid: Grid) -> str:
    rule = ["--:" if numeric else "---" for numeric in grid.numeric]
    headings, *cells = ([escaped(cell) for cell in row] for row in (grid.headings, *grid.rows))
    rows = [headings, rule, *cells]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def escaped(text: str) -> str:
    return _LINKS.sub("&#8203;", _MARKUP.sub(r"\\\g<0>", printable(text)))
