"""Certificates on a terminal. Users' text is never markup, and control codes are spelled out."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click
from rich.cells import cell_len

from certlearn.certificate import Certificate
from certlearn.models.summary import NO_BETTER_THAN_A_GUESS, Summary
from certlearn.report import caveats, findings, gate, runs, selection, wording
from certlearn.report.grids import Grid, grids
from certlearn.report.headlines import headline
from certlearn.report.text import printable

_COLOURS = {"certified": "green", "refuted": "red", "inconclusive": "yellow"}


def certificate_text(certificate: Certificate) -> str:
    """The main claim in a sentence, then every claim and verdict; coloured for a terminal only."""
    lines, remarks = [], caveats.remarks(certificate)
    if remarks and remarks[0].startswith(NO_BETTER_THAN_A_GUESS):
        lines += [click.style(printable(remarks.pop(0)), "yellow"), ""]
    lines += [click.style(printable(headline(certificate)), bold=True), ""]
    for grid in grids(certificate):
        if grid.caption:
            lines.append(printable(grid.caption))
        headings, *rows = grid_lines(grid)
        lines += [click.style(headings, bold=True), "\n".join(rows), ""]
    for verdict, subject, reason in findings.verdicts(certificate):
        word = click.style(verdict.capitalize(), _COLOURS[verdict], bold=True)
        lines.append(word + printable(f": {subject}. {reason}"))
    lines += map(printable, gate.gate_sentences(certificate))
    if certificate.requirements:
        lines.append("")
    baseline = wording.baseline_sentence(certificate, certificate.claims[0])
    lines += map(printable, filter(None, (*gate.changed_items(certificate), baseline, *remarks)))
    lines.append(click.style(printable(caveats.proviso(certificate)), dim=True))
    text = "\n".join(lines) + "\n"
    return text if _shows_colour() else click.unstyle(text)


def _shows_colour() -> bool:
    is_refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return sys.stdout is not None and sys.stdout.isatty() and not is_refused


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
