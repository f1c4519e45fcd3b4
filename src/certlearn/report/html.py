"""The report: one HTML file that needs no network and runs no script."""

from functools import cache

import jinja2
from markupsafe import Markup

from certlearn.certificate import Certificate
from certlearn.designs import METHODS, Confusion
from certlearn.designs.tallies.training import SeenRows
from certlearn.models.summary import Summary
from certlearn.report import caveats, findings, gate, numbers, runs, selection, wording
from certlearn.report.confusion import Matrix
from certlearn.report.grids import grids
from certlearn.report.headlines import headline
from certlearn.report.provenance import certificate_record
from certlearn.report.text import printable


def report_html(certificate: Certificate, template: str = "report.html", **context: object) -> str:
    """The page. A `template` that extends report.html adds its sections in the block `details`."""
    # Matplotlib is slow to import.
    from certlearn.report.leaderboard import range_figures
    from certlearn.report.looks import narrowing_figures
    from certlearn.report.plots import claim_figure
    from certlearn.report.priors import prior_figure
    from certlearn.report.score_plots import score_figures

    evidence = certificate.tallies[certificate.claims[0].tally]
    alone = len({claim.candidate for claim in certificate.claims}) == 1
    confusion = _on_all_rows(certificate) if alone and not certificate.standings else None
    return render(
        template,
        certificate=certificate,
        record=certificate_record(certificate),
        kind=evidence.tally.__struct_config__.tag,
        is_on_seen_rows=isinstance(evidence.tally, SeenRows),
        claim_figure=claim_figure,
        narrowing_figures=narrowing_figures,
        prior_figure=prior_figure,
        ranges=range_figures(certificate),
        score_plots=score_figures(certificate),
        matrix=Matrix.of(confusion) if confusion else None,
        **context,
    )


def _on_all_rows(certificate: Certificate) -> Confusion | None:
    """The main claim's own tally may be of one slice."""
    main = certificate.tallies[certificate.claims[0].tally]
    for evidence in (main, *certificate.tallies):
        if evidence.candidate == main.candidate and evidence.slice is None and evidence.confusion:
            return evidence.confusion
    return None


def run_html(certificate: Certificate, summary: Summary) -> str:
    """The page for a fitted model."""
    from certlearn.report.plots import residual_figure

    return report_html(
        certificate,
        "run.html",
        summary=summary,
        runs=runs,
        selection=selection,
        residual_figure=residual_figure,
    )


def notebook_html(certificate: Certificate) -> str:
    """A fragment that takes the notebook's own style, with the chart of the main claim."""
    from certlearn.report.leaderboard import range_figures
    from certlearn.report.plots import claim_figure

    main = certificate.claims[0]
    figures = range_figures(certificate) or [
        (f"{wording.meaning(main)} {wording.LEGEND}", claim_figure(certificate, main))
    ]
    return render("notebook.html", certificate=certificate, figures=figures)


def render(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("certlearn.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    environment.globals.update(wording=wording, shown=numbers.shown, in_full=numbers.in_full)
    environment.globals.update(grids=grids, headline=headline, methods=METHODS, gate=gate)
    environment.globals.update(findings=findings, caveats=caveats)
    environment.filters["thousands"] = "{:,}".format
    return environment


def _printable(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(str(value)) if is_text else value
