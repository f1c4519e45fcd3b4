"""From a labelled table to a certified model."""

from typing import Any

import numpy as np

from certlearn.certificate import DataRecord, ModelRecord, Settings, issue
from certlearn.errors import InputError
from certlearn.evidence import Unit
from certlearn.learn.automatic import Learned, Progress, learn
from certlearn.learn.cells import row_hashes
from certlearn.learn.copies import find_copies
from certlearn.learn.evaluation import Evaluation
from certlearn.learn.forecasting import forecast_notes
from certlearn.learn.fresh import fresh_rows
from certlearn.learn.sample import Roles, Sample, draw_sample
from certlearn.learn.wishes import Wishes, planning_delta
from certlearn.models.run import Run
from certlearn.models.storage import Provenance, StoredModel, model_sha256
from certlearn.models.summary import LeftOut, Summary
from certlearn.tables import Table, Texts, column_names, find_name, fingerprint, read_table


def fit_run(
    source: Any, roles: Roles, wishes: Wishes, test: Any = None, progress: Progress = lambda _: None
) -> Run:
    progress("Reading and checking the table")
    as_text = [name for name in (roles.target, roles.group) if name is not None]
    table = source if isinstance(source, Table) else read_table(source, as_text=as_text)
    sample = draw_sample(table, roles, wishes.seed)
    roles = sample.roles
    request = wishes.request(isinstance(sample.target, Texts))
    if test is not None:
        _check_test_columns(test, sample, wishes)
    learned = learn(
        sample,
        delta=planning_delta(request),
        seed=wishes.seed,
        family=wishes.model,
        holdout=wishes.holdout if test is None else 0,
        cap=wishes.cap,
        progress=progress,
    )

    progress("Certifying the model")
    provenance = _provenance(sample, learned, fingerprint(source)[1], wishes.seed)
    files = StoredModel(model=learned.model, provenance=provenance).to_files()
    # The certificate is of what a user will load, not of what was in memory.
    stored = StoredModel.from_files(files)
    settings = Settings(
        roles.target,
        group=roles.group,
        case=roles.case,
        unmatched="wrong" if test is None else "refuse",
        labelled_only=roles.labelled_only,
    )
    rows, notes = provenance.held_out.astype(np.intp), list(sample.notes)
    unit: Unit = sample.unit
    if test is not None:
        fresh = fresh_rows(stored, test, settings)
        source, table, rows, unit, notes = test, fresh.table, fresh.rows, fresh.unit, fresh.notes
    evaluation = Evaluation.of(stored.model, table, rows, settings, unit)
    summary = Summary(
        target=roles.target,
        cap=evaluation.tolerances.cap if evaluation.tolerances else None,
        training_rows=learned.training.table.n_rows,
        certifying_rows=len(rows),
        tried=learned.tried,
        importance=learned.importance,
        left_out=_left_out(roles, learned),
        forecast=learned.forecast,
        residuals=evaluation.residuals(learned.training.centre),
    )
    certificate = issue(
        evaluation.tallies(settings, request),
        request,
        data=DataRecord.of(source, table.name, table.n_rows, settings),
        model=ModelRecord(model_sha256(files), provenance.split if test is None else None),
        notes=[
            *forecast_notes(learned.forecast, learned.training.classify, test is None),
            *_cap_notes(summary, wishes),
            *notes,
        ],
    )
    return Run(certificate, summary, stored, files)


def _check_test_columns(test: Any, sample: Sample, wishes: Wishes) -> None:
    if wishes.holdout is not None:
        raise InputError("With a test table, no rows are held out: leave out --holdout.")
    names, unused = column_names(test), sample.left_out(sample.rows)
    for name in (sample.roles.target, sample.roles.group, *sample.features):
        if name is not None and name not in unused:
            find_name(name, names, "The test table")


def _provenance(sample: Sample, learned: Learned, table_sha256: str, seed: int) -> Provenance:
    table, group = learned.training.table, sample.roles.group
    cells = [column.cells(table) for column in learned.model.columns]
    hashes = row_hashes(cells, table.n_rows)
    rare = find_copies(cells, sample.target.take(sample.prefix(learned.n_units))).rare
    groups = hashes[:0] if group is None else row_hashes([table.columns[group]], table.n_rows)
    return Provenance(
        table_sha256=table_sha256,
        target=sample.roles.target,
        group=group,
        rare_rows=np.sort(hashes[rare]),
        other_rows=np.sort(hashes[~rare]),
        groups=np.unique(groups),
        held_out=sample.past(learned.n_units).astype(np.int64),
        seed=int(seed),
        training_units=learned.n_units,
    )


def _left_out(roles: Roles, learned: Learned) -> tuple[LeftOut, ...]:
    reasons = dict.fromkeys(roles.drop, "it was dropped on request") | learned.training.left_out
    if roles.group is not None:
        reasons[roles.group] = "it names the groups"
    return tuple(LeftOut(*pair) for pair in reasons.items())


def _cap_notes(summary: Summary, wishes: Wishes) -> list[str]:
    if (residuals := summary.residuals) is None:
        return []
    origin = "from the training rows" if wishes.cap is None else "on request"
    return [
        f"The cap of {summary.cap:g} was fixed {origin}: a larger miss counts as the cap, since no "
        f"bound holds for unlimited errors. It touches {residuals.share_capped:.1%} of the "
        "certifying rows; without it, their mean absolute error is "
        f"{residuals.mean_absolute_error:.4g} (an estimate)."
    ]
