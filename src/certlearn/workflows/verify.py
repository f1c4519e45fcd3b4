"""Checking a certificate, and the table behind it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec.structs import replace

from certlearn.certificate import (
    Certificate,
    DataRecord,
    MalformedCertificateError,
    ModelRecord,
    audit,
    recount_problems,
)
from certlearn.designs import Evidence
from certlearn.designs.tallies.training import SeenRows
from certlearn.draws.overlap import refuse_training_table
from certlearn.errors import InputError
from certlearn.report.text import printable
from certlearn.sources.older_suites import with_older_suite
from certlearn.sources.suites import QUESTION
from certlearn.tables import fingerprint, is_log
from certlearn.tables.fingerprints import joint_fingerprint
from certlearn.tables.json_text import indented_json
from certlearn.tables.parts import unchanging
from certlearn.tables.paths import PathLike
from certlearn.workflows.pipeline import recount, tables_in

if TYPE_CHECKING:
    from certlearn.models.storage import Provenance, StoredModel

# Each check yields sentences, with the list of a Verification in which each belongs.
Kind = Literal["problems", "checked", "unchecked"]
Checks = Iterator[tuple[Kind, str]]

_ROWS_DROPPED = (
    "That the right rows were counted. The release that made this certificate left out rows that "
    "it took for copies, which can make a bound too tight. Certify again."
)
_RANGE_ASSUMED = (
    "That no loss can exceed 1, which the release that made this certificate assumed unless told "
    "otherwise. If one can, certify again with --range or --cap."
)
_OLDER_RELEASE = (
    "Whether the cause is an edit, or a fault of the earlier release that made this certificate. "
    "Either way, certify again."
)
_OTHER_DRAWS = (
    "The counts. The release that made this certificate had other rules for which rows are one "
    "draw, and today's give other counts. Certify again."
)


@dataclass(frozen=True)
class Verification:
    """What `verify` found. It is true if no check found a problem.

    Attributes
    ----------
    problems : tuple[str, ...]
        What is wrong.
    checked : tuple[str, ...]
        What was checked and found right.
    unchecked : tuple[str, ...]
        What could not be checked.

    Examples
    --------
    >>> import certlearn
    >>> certlearn.verify(certlearn.certify([0, 1] * 100, [0, 1] * 100)).problems
    ()
    """

    problems: tuple[str, ...] = ()
    checked: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        lists = {"Problem": self.problems, "Checked": self.checked, "Not checked": self.unchecked}
        lines = [f"  {title}: {printable(line)}" for title in lists for line in lists[title]]
        return "\n".join(["Verified." if self.ok else "Verification failed.", *lines])

    def to_json(self) -> str:
        lists = {kind: [*map(printable, lines)] for kind, lines in asdict(self).items()}
        return indented_json({"ok": self.ok, **lists})


def verify(
    certificate: Certificate | PathLike, table: Any = None, *, model: Any = None
) -> Verification:
    """Recompute a certificate from its tallies and, given its table, count the rows again.

    `model` is the run or folder that a model's certificate is about; by default, the file's own.

    Parameters
    ----------
    certificate : Certificate or path
        A certificate, or its file.
    table : optional
        The table that it was made from.
    model : optional
        The run, or the folder, of the model that it is about.

    Returns
    -------
    Verification
        What was checked, and any problems. It is true if there are none.

    Examples
    --------
    >>> import certlearn
    >>> table = {"truth": [0, 1] * 100, "guess": [0, 1] * 95 + [1, 0] * 5}
    >>> certificate = certlearn.certify_table(table, label="truth", prediction="guess")
    >>> bool(certlearn.verify(certificate, table))
    True
    """
    if not isinstance(certificate, Certificate):
        if (in_folder := Path(certificate, "certificate.json")).is_file():
            certificate = in_folder
        if model is None and any(Path(certificate).parent.glob("model.*")):
            model = Path(certificate).parent
        try:
            certificate = Certificate.load(certificate)
        except MalformedCertificateError as error:
            return Verification(problems=(str(error),))
    with certificate.reading(same_file=True), unchanging(table):
        results = list(_checks(certificate, table, model))
    if _is_from_older_rules(certificate) and any(kind == "problems" for kind, _ in results):
        results.append(("unchecked", _OLDER_RELEASE))
    return Verification(
        *(
            tuple(sentence for kind, sentence in results if kind == wanted)
            for wanted in ("problems", "checked", "unchecked")
        )
    )


def _checks(certificate: Certificate, table: Any, model: Any) -> Checks:
    yield from _outcome(
        audit(certificate),
        "Every claim and verdict follows from the stored tallies, at the stated confidence.",
    )
    if _is_from_older_rules(certificate):
        if any(evidence.unit == "distinct rows" for evidence in certificate.tallies):
            yield "unchecked", _ROWS_DROPPED
        is_on_losses = any(evidence.quantity == "loss" for evidence in certificate.tallies)
        if is_on_losses and certificate.request.terms.range == (0, 1):
            yield "unchecked", _RANGE_ASSUMED
        certificate = _with_answers(certificate)
    data = certificate.data
    if table is None:
        yield "unchecked", "That the tallies are true. Give the table to check its hash and counts."
    elif data is None:
        yield "problems", "The certificate records no table to compare this one with."
    else:
        is_pu = certificate.request.terms.design is not None
        yield from _hash_checks(
            data, joint_fingerprint(_pair(table)) if is_pu else fingerprint(table)
        )
        if certificate.model is None:
            yield from _recount_checks(certificate, data, table)
    if certificate.model is not None:
        yield from _model_checks(certificate, certificate.model, model, table)
    yield "unchecked", "The assumptions and notes, which no file can prove."


def _is_from_older_rules(certificate: Certificate) -> bool:
    return certificate.data is not None and certificate.data.draws_rule == 0


def _with_answers(certificate: Certificate) -> Certificate:
    """Answer today's questions as an earlier release, which asked none, read the table."""
    assert certificate.data is not None
    old = certificate.data.settings
    settings = replace(
        old, repeats="real", group=old.group or "", case=old.case or "ignore", multilabel=""
    )
    settings = replace(settings, weight="")
    return replace(certificate, data=replace(certificate.data, settings=settings))


def _with_older_logs(
    certificate: Certificate, data: DataRecord, tables: list[Any]
) -> tuple[Certificate, list[Any]]:
    """Release 0.3.0 kept the questions that it merged in the column of clusters, and said so."""
    if any(note.startswith("Samples that put the same question") for note in certificate.notes):
        data = replace(data, settings=replace(data.settings, group=QUESTION))
    return replace(certificate, data=data), with_older_suite(tables, data.settings)


def _pair(table: Any) -> list[Any]:
    """The positives' table and, if they are in another, that of the unlabelled rows."""
    return list(table) if isinstance(table, list | tuple) and len(table) <= 2 else [table]


def _hash_checks(data: DataRecord, digest: tuple[str, str]) -> Checks:
    hashed, sha256 = digest
    if hashed != data.hashed:
        origin = "a file" if data.hashed == "file" else "a table in memory"
        yield "unchecked", f"The hash, which is of {origin}. Give the table in that form."
    elif sha256 == data.sha256:
        yield "checked", "The table has the stored hash."
    else:
        change = f"its SHA-256 is {sha256}, and the certificate's is {data.sha256}"
        yield "problems", f"The table was changed, or is another one: {change}."


def _recount_checks(
    certificate: Certificate, data: DataRecord, table: Any, model: "StoredModel | None" = None
) -> Checks:
    tables = tables_in(table) if certificate.request.terms.design is None else _pair(table)
    is_of_older_logs = data.draws_rule == 1 and any(map(is_log, tables))
    if is_of_older_logs and any(note.startswith("Copies of other") for note in certificate.notes):
        yield "unchecked", _ROWS_DROPPED
    done = "Counting the table" if model is None else "Predicting the certifying rows"
    try:
        if is_of_older_logs:
            certificate, tables = _with_older_logs(certificate, data, tables)
        if model and certificate.model and certificate.model.split is None:
            refuse_training_table("This", data.sha256, model.provenance.table_sha256)
        fresh = recount(certificate, tables, model)
        tallies, rows = fresh.tallies, fresh.source.rows
    except ValueError as error:  # Bad input, or an edited request that no tally can hold.
        problems = [f"The table cannot be counted as the certificate says. {error}"]
    else:
        problems = recount_problems(certificate.tallies, tallies)
        if problems and rows == data.rows and _had_other_draws(certificate, tallies):
            yield "unchecked", _OTHER_DRAWS
            return
        if data.tasks and fresh.source.tasks != data.tasks:
            problems.append("The logs give other scores by task than the stored ones.")
        if rows != data.rows:
            problems.append(f"The table has {rows:,} rows, not {data.rows:,}.")
    yield from _outcome(problems, f"{done} again gives the stored tallies.")


def _had_other_draws(certificate: Certificate, fresh: list[Evidence]) -> bool:
    """Whether an earlier release merged or dropped rows by a rule of its own, not as told."""
    is_on_new_rows = certificate.model is not None and certificate.model.split is None
    guessed = ("distinct rows", "items", "groups") if is_on_new_rows else ("items",)
    is_guessed = any(evidence.unit in guessed for evidence in certificate.tallies)
    before, now = ((one[0].unit, one[0].tally.size) for one in (certificate.tallies, fresh))
    return _is_from_older_rules(certificate) and is_guessed and before != now


def _model_checks(certificate: Certificate, record: ModelRecord, model: Any, table: Any) -> Checks:
    if model is None:
        # Without the model, a table says nothing about the tallies.
        kind: Kind = "unchecked" if table is None else "problems"
        yield kind, "The model was not found. Give its folder with --model (model=...)."
        return
    # These load Numba, which a certificate of saved predictions never needs.
    from certlearn.models.run import Run
    from certlearn.models.storage import StoredModel, model_sha256
    from certlearn.workflows.folders import read_model_files

    try:
        files = model.files if isinstance(model, Run) else read_model_files(model)
    except InputError as error:
        yield "problems", f"The model cannot be read: {error}"
        return
    if (sha256 := model_sha256(files)) != record.sha256:
        change = f"its SHA-256 is {sha256}, and the certificate's is {record.sha256}"
        yield "problems", f"The model was changed, or is another one: {change}."
        return
    stored, data = StoredModel.from_files(files), certificate.data
    if record.split not in (None, stored.provenance.split):
        yield "problems", "The certificate's split is not the one that the model was fitted with."
        return
    yield "checked", "The model has the stored hash."
    if record.split is not None and data is not None:
        for problem in _split_problems(certificate, data, stored.provenance):
            yield "problems", problem
    if table is not None and data is not None:
        yield from _recount_checks(certificate, data, table, stored)


def _split_problems(
    certificate: Certificate, data: DataRecord, origin: "Provenance"
) -> Iterator[str]:
    """A fit's certificate must read the rows as the model's own record of the split does."""
    group, unit = data.settings.group or None, certificate.claims[0].unit
    if group != (origin.group or None):
        fitted = f"grouped by {origin.group!r}" if origin.group else "ungrouped"
        yield f"The model was fitted with its rows {fitted}, and the certificate says otherwise."
    if certificate.request.time_split != (origin.split_by == "time"):
        yield "The certificate and the model disagree on whether the rows were split by time."
    if origin.unit is not None:
        if unit != origin.unit:
            yield f"The claims are about {unit}, but the fit counted {origin.unit}."
        return
    # Earlier releases stored no unit, but rows that they left out show in the counts.
    tally = certificate.tallies[0].tally
    counted = origin.training_units + (
        tally.size if isinstance(tally, SeenRows) else len(origin.held_out)
    )
    if unit == "rows" and counted < data.rows and not data.settings.labelled_only:
        yield f"The claims are about rows, but the fit counted {counted:,} of {data.rows:,}."


def _outcome(problems: list[str], success: str) -> Checks:
    for problem in problems:
        yield "problems", problem
    if not problems:
        yield "checked", success
