"""A diagnosis in words, tables and figures."""

import math

from certlearn.learn.diagnosis.records import Diagnosis, Range
from certlearn.report.articles import Article, Figures, Section, Typed
from certlearn.report.charts import Bars, Chart, Line, Panel, Scale


def article(diagnosis: Diagnosis) -> Article:
    d, (ahead, curves, parts, spread) = diagnosis, panels(diagnosis)
    capped = "" if d.cap is None else f" Errors are absolute, and capped at {d.cap:g}."
    forecasts = [
        [f"{o.rows:,} ({o.times}x)", _shown(d, o.estimate), _between(d, o)] for o in d.forecasts
    ]
    split = [
        [m.name, *(_shown(d, v) for v in (m.errors[-1], m.estimation, m.approximation))]
        for m in d.models
    ]
    resampled = [[m.name, _shown(d, m.bias_and_noise), _shown(d, m.variance)] for m in d.models]
    sections = [
        Section(
            "forecast",
            "What more rows would bring",
            [Figures(None, ["Rows", "Estimated error", "Likely range"], forecasts)],
            [ahead, curves],
        ),
        Section(
            "parts",
            "Where the error comes from",
            [
                "The Bayes error, which no model of these columns can beat, is estimated at "
                f"{_shown(d, d.bayes_error.estimate)}, in a bracket of "
                f"{_between(d, d.bayes_error)} (the nearest neighbour's error is "
                f"{_shown(d, d.nearest_neighbour_error)}). On top of it come the estimation error, "
                "which more rows remove, and the approximation error, which only another model "
                f"removes. Trained on {d.sizes[-1]:,} rows:",
                Figures(None, ["Model", "Error", "Estimation", "Approximation"], split),
            ],
            [parts],
        ),
        Section(
            "variance",
            "Bias and variance",
            [
                f"Trained on disjoint sets of {d.sizes[-2]:,} rows, each model's {_squared(d)} "
                "splits into what its copies share and what varies among them:",
                Figures(None, ["Model", "Bias and noise", "Variance"], resampled),
            ],
            [spread],
        ),
        Section(
            "rows",
            "Certifying afterwards",
            [*d.notes, _unread(d), Typed(f"--seed {d.seed} --holdout {d.holdout}")],
        ),
    ]
    title, reason = _advice(d)
    caution = f"All figures are estimates for predicting {d.target!r}, not certificates.{capped}"
    return Article("Diagnosis", title, [reason, caution], sections)


def panels(diagnosis: Diagnosis) -> list[Panel]:
    """The forecast, the learning curves, the parts of the error, and bias and variance."""
    d, own = diagnosis, diagnosis.model(diagnosis.diagnosed)
    scale: Scale = "percent" if d.cap is None else "linear"
    error = "Estimated error" if d.cap is None else "Estimated capped error"
    names, ahead = [m.name for m in d.models], [o.times * d.rows_read for o in d.forecasts]
    band = [o.low for o in d.forecasts], [o.high for o in d.forecasts]
    forecast = [
        Line("Cross-validated", own.errors),
        Line("Forecast", [o.estimate for o in d.forecasts], ahead, band=band),
        Line("On its own rows", own.training_errors),
    ]
    curves = [Line(m.name, m.errors) for m in reversed(d.models)]
    parts = {
        "Bayes": [d.bayes_error.estimate] * len(names),
        "Approximation": [m.approximation for m in d.models],
        "Estimation": [m.estimation for m in d.models],
    }
    spread = {
        "Bias and noise": [m.bias_and_noise for m in d.models],
        "Variance": [m.variance for m in d.models],
    }
    axes = "Training rows", error, d.sizes
    return [
        Chart(f"{own.name}: its curve, forecast and likely range.", *axes, forecast, "log", scale),
        Chart("The learning curves of models of rising capacity.", *axes, curves, "log", scale),
        Bars("Each model's error in three parts.", error, "Model", names, dict(parts), scale),
        Bars(
            "Each model's bias and variance.",
            f"Estimated {_squared(d)}",
            "Model",
            names,
            dict(spread),
            scale,
        ),
    ]


def _advice(d: Diagnosis) -> tuple[str, str]:
    own, best, now, far = d.model(d.diagnosed), d.model(d.best), d.forecasts[0], d.forecasts[-1]
    change = f"from about {_shown(d, now.estimate)} to {_shown(d, far.estimate)}"
    if d.recommendation == "bigger model":
        return "Use a bigger model, or another kind.", (
            f"On the same rows, {best.name!r} has an error of about {_shown(d, best.errors[-1])}, "
            f"against {_shown(d, own.errors[-1])} for {own.name!r}."
        )
    if not own.errors[-1]:
        return "Get more data, to certify on.", (
            "The model made no mistake in validation, so a certificate's bound is all margin."
        )
    if d.recommendation == "more data":
        return "Get more data.", f"Ten times the rows should take the error {change}."
    guessing = "" if d.beats_guessing else "No model is clearly better than a constant guess. "
    return "This is near the limit of these columns.", (
        f"{guessing}Ten times the rows would only take the error {change}, and no other model did "
        "much better. Look for new columns or cleaner labels; more rows still narrow a "
        "certificate's margin."
    )


def _unread(d: Diagnosis) -> str:
    return (
        f"This read {d.rows_read:,} rows, and left unread the {d.rows_unread:,} that fit certifies "
        "on with the same options. If you change its options after reading this, it may hold out "
        "rows that were read. To keep its certificate valid, also pass:"
    )


def _squared(d: Diagnosis) -> str:
    return "error" if d.cap is None else "squared error"


def _shown(d: Diagnosis, value: float) -> str:
    if d.cap is not None:
        return f"{value:,.{max(2 - math.floor(math.log10(value or 100)), 0)}f}"
    return f"{value:.2%}" if d.forecasts[0].estimate < 0.02 else f"{value:.1%}"


def _between(d: Diagnosis, ends: Range) -> str:
    return f"{_shown(d, ends.low)} to {_shown(d, ends.high)}"
