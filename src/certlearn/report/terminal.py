"""Certificates on a terminal. Users' text is never markup, and control codes are spelled out."""

import io
import sys
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from certlearn.certificate import Certificate
from certlearn.models.summary import Summary
from certlearn.report import runs, wording
from certlearn.report.numbers import shown
from certlearn.report.text import printable

_STYLES = {"certified": "bold green", "refuted": "bold red", "inconclusive": "bold yellow"}


def certificate_text(certificate: Certificate) -> str:
    """The main claim in a sentence, then every claim and verdict; coloured for a terminal only."""
    output = io.StringIO()
    coloured = sys.stdout is not None and sys.stdout.isatty()
    console = Console(file=output, force_terminal=coloured, soft_wrap=True)
    # A table that is narrowed to fit loses digits; a long line only wraps.
    console.width = 1000
    console.print(_text(wording.claim_sentence(certificate), "bold"), end="\n\n")
    console.print(_claims_table(certificate))
    if certificate.requirements:
        console.print()
    for finding in certificate.requirements:
        verdict = _text(finding.verdict.capitalize(), _STYLES[finding.verdict])
        reason = wording.verdict_reason(certificate, finding)
        console.print(verdict + _text(f": {wording.requirement_phrase(finding)}. {reason}"))
    console.print()
    baseline = wording.baseline_sentence(certificate, certificate.claims[0])
    for note in filter(None, (baseline, *certificate.notes)):
        console.print(_text(note))
    console.print(
        _text(
            f"This holds if the {certificate.claims[0].unit} are independent, are like the data "
            "to come, and were not used to build or choose the model.",
            "dim",
        )
    )
    return output.getvalue()


def run_text(summary: Summary, folder: Path) -> str:
    """What `fit` made, and where it is."""
    lines = [
        runs.model_sentence(summary),
        runs.baseline_sentence(summary),
        *(f"Left out {names}: {reason}." for reason, names in runs.left_out(summary).items()),
        f"Report: {folder / 'report.html'}",
    ]
    return "".join(f"\n{printable(line)}" for line in lines if line) + "\n"


def _claims_table(certificate: Certificate) -> Table:
    table = Table(box=None, padding=(0, 0, 0, 2))
    table.add_column("Metric")
    for heading in ("Estimate", "Bound", "Measured on"):
        table.add_column(heading, justify="right")
    for claim in certificate.claims:
        cells = (
            wording.metric_title(claim),
            shown(claim.estimate, claim.metric),
            wording.bound_phrase(claim),
            wording.sample_phrase(claim),
        )
        table.add_row(*map(_text, cells))
    return table


def _text(text: str, style: str = "") -> Text:
    return Text.assemble((printable(text), style))
