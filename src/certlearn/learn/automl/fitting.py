"""From a labelled table to a certified model."""

from dataclasses import replace
from typing import Any

import numpy as np

from certlearn.draws.hashes import cell_values
from certlearn.draws.questions import QuestionError, for_rules
from certlearn.errors import InputError
from certlearn.learn.automl.coverage import with_claim_on_sets
from certlearn.learn.automl.evaluation import Evaluation
from certlearn.learn.automl.forecasting import forecast_notes
from certlearn.learn.automl.options import FitOptions, Progress
from certlearn.learn.automl.training import Training
from certlearn.learn.data.certifying import CertifyingRows
from certlearn.learn.data.provenance import columns_left_out
from certlearn.learn.data.roles import Roles
from certlearn.learn.data.sample import Sample, draw_sample
from certlearn.learn.data.weights import with_weight_cap
from certlearn.learn.finishing import (
    Assessment,
    FittedModel,
    ask_about_test,
    finish_fit,
)
from certlearn.learn.rules.rules import rules_run
from certlearn.models.outputs import Classes, Quantity, Threshold
from certlearn.models.run import Run
from certlearn.models.storage import StoredModel
from certlearn.models.summary import Summary
from certlearn.tables import Table, column_names, find_name, read_table

_UNITS_TO_SEE_COLUMNS = 5000


def fit_run(
    source: Any,
    roles: Roles,
    options: FitOptions,
    test: Any = None,
    progress: Progress = lambda _: None,
    *,
    frame: Any = None,
) -> Run:
    """If `source` was read from a `frame`, that one's index may name groups or times."""
    progress("Reading and checking the table")
    if test is not None and _shares_items(source, test, roles):
        roles = replace(roles, group=roles.item, item=None)
    try:
        sample = read_sample(source, roles, options.seed, frame=frame, splitting=test is None)
    except QuestionError as question:
        raise (for_rules(question) if options.model == "rules" else question) from None
    request = options.request(sample)
    if options.model == "rules":
        return rules_run(source, sample, request, options, test, progress)
    # Imported here, as rules need none of SciPy's optimisers, which are slow to load.
    from certlearn.learn.automl.automatic import learn
    from certlearn.learn.automl.shortfalls import shortfall_notes

    test_rows = None
    if test is not None:
        test_rows = _checked_test_rows(test, sample, options)
        ask_about_test(test, source, sample, Training.of(sample, _UNITS_TO_SEE_COLUMNS).columns)
    learned = learn(sample, request, options, test_rows, progress)
    request = with_weight_cap(request, learned.training.weights)
    if learned.training.classify and not options.names_claims:
        request = with_claim_on_sets(request)

    def assess(stored: StoredModel, held: CertifyingRows) -> tuple[Assessment, Summary]:
        evaluation = Evaluation.of(stored.model, held)
        completed, training = evaluation.completed(request), learned.training
        unread = training.left_out | (learned.selection.left_out if learned.selection else {})
        summary = Summary(
            target=sample.roles.target,
            cap=evaluation.tolerances.cap if evaluation.tolerances else None,
            training_rows=training.table.n_rows,
            certifying_rows=len(held.rows),
            tried=learned.tried,
            importance=learned.importance,
            left_out=columns_left_out(sample.roles, unread),
            forecast=learned.forecast,
            residuals=evaluation.residuals(float(np.median(training.truth))),
            selection=learned.selection,
        )
        notes = [
            *shortfall_notes(evaluation, training, request),
            *forecast_notes(learned.forecast, training.classify, test is None),
            *_cap_notes(summary, options),
            *evaluation.weight_notes(request.terms),
            *evaluation.set_notes(request),
            *_decision_notes(stored.model.output),
        ]
        return Assessment(evaluation.tallies(held.settings, completed), completed, notes), summary

    progress("Certifying the model")
    fitted = FittedModel(learned.model, learned.n_units, sample.past(learned.n_units), options.seed)
    return finish_fit([source], sample, fitted, assess, test=test)


def read_sample(
    source: Any, roles: Roles, seed: int, *, frame: Any = None, splitting: bool = True
) -> Sample:
    table = source if isinstance(source, Table) else read_table(source, as_text=roles.as_text)
    frame = source if frame is None else frame
    return draw_sample(table, roles, seed, frame=frame, splitting=splitting)


def _shares_items(source: Any, test: Any, roles: Roles) -> bool:
    """Whether the user's item column has a value in both tables, if in just one row of each."""
    if roles.group or not roles.item or roles.item.casefold() == "none":
        return False
    name = roles.item
    tables = (
        t if isinstance(t, Table) else read_table(t, as_text=[name], only=[name])
        for t in (source, test)
    )
    own, other = (cell_values(table.columns[table.find(name)]) for table in tables)
    return bool(np.isin(other, own).any())


def _checked_test_rows(test: Any, sample: Sample, options: FitOptions) -> int:
    if options.holdout is not None:
        raise InputError("With a test table, no rows are held out: leave out --holdout.")
    names, unused = column_names(test), sample.left_out(sample.rows)
    names += [name for name in getattr(getattr(test, "index", None), "names", ()) if name]
    roles = sample.roles
    for name in (roles.target, roles.group, roles.by, roles.weight, *sample.features):
        if name and name not in unused:
            find_name(name, names, "The test table")
    return read_table(test, only=[sample.roles.target]).n_rows


def _cap_notes(summary: Summary, options: FitOptions) -> list[str]:
    if (residuals := summary.residuals) is None:
        return []
    origin = "from the training rows" if options.cap is None else "on request"
    return [
        f"The cap of {summary.cap:g} was fixed {origin}: a larger miss counts as the cap, since no "
        f"bound holds for unlimited errors. It touches {residuals.share_capped:.1%} of the "
        "certifying rows; without it, their mean absolute error is "
        f"{residuals.mean_absolute_error:.4g} (an estimate)."
    ]


def _decision_notes(output: Classes | Quantity) -> list[str]:
    if isinstance(output, Quantity) or output.decision is None:
        return []
    rule = "weighs the classes' probabilities unequally"
    if isinstance(output.decision, Threshold):
        label, level = output.labels[output.decision.place], output.decision.level
        rule = f"predicts {label!r} from a probability of {level:.3g} on"
    return [f"The model {rule}, a rule chosen on the training rows."]
