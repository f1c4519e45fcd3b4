"""Figures as inline SVG."""

import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from certlearn.certificate import Certificate, Claim
from certlearn.metrics.catalogue import metric_named
from certlearn.metrics.terms import ANY_VALUE
from certlearn.models.summary import Summary
from certlearn.report import wording
from certlearn.report.numbers import is_percent, shown
from certlearn.report.text import printable

INK, ACCENT, GREY = "#1c2430", "#1f4e79", "#6b7480"
# Matplotlib's style is global, so threads take turns.
_DRAWING = threading.RLock()
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "certlearn",
    "text.parse_math": False,
    "font.size": 10,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
}


class Margins(NamedTuple):
    """Around the axes, in inches."""

    left: float
    bottom: float
    right: float
    top: float


@contextmanager
def new_figure(
    height: float, width: float = 4.2, margins: Margins | None = None
) -> Iterator[Figure]:
    """A figure in the report's style, sized to stay legible on a phone. Call `svg` inside.

    Without `margins`, Matplotlib measures the labels to find them, which doubles its work.
    """
    with _DRAWING, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(width, height), layout=None if margins else "constrained")
        if margins:
            left, bottom, right, top = margins
            figure.subplots_adjust(
                left / width, bottom / height, 1 - right / width, 1 - top / height
            )
        yield figure


def svg(figure: Figure, description: str) -> Markup:
    """The figure as an element of a page, with `description` for those who cannot see it."""
    output = io.StringIO()
    metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(output, format="svg", metadata=metadata, transparent=True)
    body = output.getvalue().partition("<svg")[2].partition(">")[2]
    width, height = figure.get_size_inches() * 72
    opening = Markup('<svg role="img" aria-label="{}" viewBox="0 0 {:g} {:g}">')
    # Every figure names its groups alike, and a page may use an id only once.
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    return opening.format(printable(description), width, height) + Markup(body)


def drawn_span(claim: Claim) -> tuple[float, float]:
    """The values that the metric can take or, if it has no range, those around the claim."""
    if claim.span[1] < ANY_VALUE[1]:
        return claim.span
    points = [0.0, *wording.finite_points(claim)]
    return 1.5 * min(points), 1.5 * max(points) or 1.0


def claim_figure(certificate: Certificate, claim: Claim) -> Markup:
    """The estimate inside the range that the bound leaves, above the limits and the baseline."""
    metric = metric_named(claim.metric)
    low, high = drawn_span(claim)
    bounds = wording.finite_bounds(claim)
    allowed = bounds.get("lower", low), bounds.get("upper", high)
    marks = [
        (f"Required: {wording.requirement_phrase(finding, claim)}", finding.limit, "D")
        for finding in certificate.requirements
        if certificate.claims[finding.claim] == claim
    ]
    guess = None if claim.unit in ("groups", "items") else wording.baseline(certificate, claim)
    # A baseline that is far away would squeeze the estimate and the bound into one spot.
    best = low if metric.side == "upper" else high
    if guess and abs(guess[1] - best) <= 4 * max(abs(end - best) for end in allowed):
        marks.append((f"Always guessing: {shown(guess[1], claim.metric)}", guess[1], "s"))
    headline = f"Estimate {shown(claim.estimate, claim)}; {wording.bound_phrase(claim)}"
    points = [*allowed, *(value for _, value, _ in marks)]
    left, right = (low, max(points)) if metric.side == "upper" else (min(points), high)
    room = 0.04 * (right - left or 1)

    # Other numbers may be long, or have a power of ten below the axis.
    margins = Margins(0.2, 0.3, 0.2, 0.05) if is_percent(claim) else None
    with new_figure(0.85 + 0.5 * len(marks), margins=margins) as figure:
        axes = figure.subplots()
        axes.barh(0, allowed[1] - allowed[0], 0.3, allowed[0], color="#c5d6e8")
        axes.vlines(list(bounds.values()), -0.22, 0.22, color=ACCENT, linewidth=2.5)
        if claim.estimate is not None:
            axes.plot(claim.estimate, 0, "o", color=INK, markersize=6)
        for row, (_, value, marker) in enumerate(marks, 1):
            axes.hlines(row, left, right, color="#d5d9df", linewidth=1)
            axes.plot(value, row, marker, color=INK, markerfacecolor="white", markersize=6)
        for row, label in enumerate([headline, *(label for label, _, _ in marks)]):
            axes.text(left, row - 0.3, label, fontweight="normal" if row else "bold", fontsize=9.5)
        axes.set(xlim=(left - room, right + room), ylim=(len(marks) + 0.4, -0.65), yticks=[])
        axes.spines["left"].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        if is_percent(claim):
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        return svg(figure, ". ".join([headline, *(label for label, _, _ in marks)]) + ".")


def residual_figure(summary: Summary) -> Markup:
    residuals, cap = summary.residuals, summary.cap
    assert residuals is not None
    assert cap is not None
    with new_figure(2.8) as figure:
        axes = figure.subplots()
        axes.plot(
            residuals.predictions, residuals.errors, ".", color=ACCENT, alpha=0.5, markersize=4
        )
        axes.axhline(0, color=INK, linewidth=1)
        for level in (-cap, cap):
            axes.axhline(level, color=GREY, linewidth=1, linestyle="--")
        axes.set(xlabel="Predicted", ylabel="True value minus predicted")
        axes.locator_params(nbins=5)
        return svg(figure, "Each certifying row's error against its prediction.")
