"""Certificates on a terminal. Users' text is never markup, and control codes are spelled out."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from certlearn.certificate import Certificate
from certlearn.models.summary import NO_BETTER_THAN_A_GUESS, Summary
from certlearn.report import caveats, findings, gate, runs, selection, wording
from certlearn.report.grids import Grid, grids
from certlearn.report.headlines import headline
from certlearn.report.text import printable

_STYLES = {"certified": "bold green", "refuted": "bold red", "inconclusive": "bold yellow"}


def certificate_text(certificate: Certificate) -> str:
    """The main claim in a sentence, then every claim and verdict; coloured for a terminal only."""
    output = io.StringIO()
    coloured = sys.stdout is not None and sys.stdout.isatty()
    console = Console(file=output, force_terminal=coloured, soft_wrap=True)
    remarks = caveats.remarks(certificate)
    if remarks and remarks[0].startswith(NO_BETTER_THAN_A_GUESS):
        console.print(_text(remarks.pop(0), "yellow"), end="\n\n")
    console.print(_text(headline(certificate), "bold"), end="\n\n")
    for grid in grids(certificate):
        if grid.caption:
            console.print(_text(grid.caption))
        headings, *rows = grid_lines(grid)
        console.print(Text(headings, "bold"), Text("\n".join(rows)), sep="\n")
        console.print()
    for verdict, subject, reason in findings.verdicts(certificate):
        console.print(
            _text(verdict.capitalize(), _STYLES[verdict]) + _text(f": {subject}. {reason}")
        )
    for sentence in gate.gate_sentences(certificate):
        console.print(_text(sentence))
    if certificate.requirements:
        console.print()
    baseline = wording.baseline_sentence(certificate, certificate.claims[0])
    for note in filter(None, (*gate.changed_items(certificate), baseline, *remarks)):
        console.print(_text(note))
    console.print(_text(caveats.proviso(certificate), "dim"))
    return output.getvalue()


def run_text(summary: Summary, folder: Path | None) -> str:
    """What `fit` made, and where it is."""
    lines = [
        runs.model_sentence(summary),
        runs.baseline_sentence(summary),
        *runs.closing_lines(summary, folder),
    ]
    text = "".join(f"\n{printable(line)}" for line in lines if line) + "\n"
    if summary.selection is None:
        return text
    grid = selection.grid(summary)
    return f"{text}\n{grid.caption}\n\n{grid_text(grid)}\n{selection.legend(summary)}\n"


def grid_text(grid: Grid) -> str:
    return "".join(f"{line}\n" for line in grid_lines(grid))


def grid_lines(grid: Grid) -> list[str]:
    """The headings, then the rows. Narrowed to fit they would lose digits; a long line wraps."""
    columns = map(_aligned, zip(grid.headings, *grid.rows, strict=True), grid.numeric)
    return ["".join(f"  {cell}" for cell in row) for row in zip(*columns, strict=True)]


def _aligned(column: Sequence[str], is_numeric: bool) -> list[str]:
    cells = list(map(printable, column))
    width = max(map(cell_len, cells))
    padded = ((cell, " " * (width - cell_len(cell))) for cell in cells)
    return [spaces + cell if is_numeric else cell + spaces for cell, spaces in padded]


def _text(text: str, style: str = "") -> Text:
    return Text.assemble((printable(text), style))
