"""Checking a certificate, and the table behind it."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

from certlearn.certificate import (
    Certificate,
    DataRecord,
    MalformedCertificateError,
    audit,
    recount_problems,
)
from certlearn.errors import InputError
from certlearn.report.text import printable
from certlearn.tables import fingerprint
from certlearn.workflows.outputs import PathLike
from certlearn.workflows.predictions import tally_predictions

# Each check yields sentences, with the list of a Verification in which each belongs.
Checks = Iterator[tuple[Literal["problems", "checked", "unchecked"], str]]


@dataclass(frozen=True)
class Verification:
    """True if no check found a problem."""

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
        return json.dumps({"ok": self.ok, **asdict(self)}, indent=2) + "\n"


def verify(certificate: Certificate | PathLike, table: Any = None) -> Verification:
    """Recompute a certificate from its tallies and, given its table, count the rows again."""
    if not isinstance(certificate, Certificate):
        try:
            certificate = Certificate.load(certificate)
        except MalformedCertificateError as error:
            return Verification(problems=(str(error),))
    results = list(_checks(certificate, table))
    return Verification(
        *(
            tuple(sentence for kind, sentence in results if kind == wanted)
            for wanted in ("problems", "checked", "unchecked")
        )
    )


def _checks(certificate: Certificate, table: Any) -> Checks:
    yield from _outcome(
        audit(certificate),
        "Every claim and verdict follows from the stored tallies, at the stated confidence.",
    )
    data = certificate.data
    if table is None:
        yield "unchecked", "That the tallies are true. Give the table to check its hash and counts."
    elif data is None:
        yield "problems", "The certificate records no table to compare this one with."
    else:
        yield from _hash_checks(data, table)
        if certificate.model is None:
            yield from _recount_checks(certificate, data, table)
    if certificate.model is not None:
        yield from _model_checks(certificate, table)
    yield "unchecked", "The assumptions and notes, which no file can prove."


def _hash_checks(data: DataRecord, table: Any) -> Checks:
    hashed, sha256 = fingerprint(table)
    if hashed != data.hashed:
        origin = "a file" if data.hashed == "file" else "a table in memory"
        yield "unchecked", f"The hash, which is of {origin}. Give the table in that form."
    elif sha256 == data.sha256:
        yield "checked", "The table has the stored hash."
    else:
        change = f"its SHA-256 is {sha256}, and the certificate's is {data.sha256}"
        yield "problems", f"The table was changed, or is another one: {change}."


def _recount_checks(certificate: Certificate, data: DataRecord, table: Any) -> Checks:
    try:
        fresh = tally_predictions(table, data.settings)
    except InputError as error:
        problems = [f"The table cannot be counted as the certificate says. {error}"]
    else:
        problems = recount_problems(certificate.tallies, fresh.tallies)
        if fresh.rows != data.rows:
            problems.append(f"The table has {fresh.rows:,} rows, not {data.rows:,}.")
    yield from _outcome(problems, "Counting the table again gives the stored tallies.")


def _model_checks(certificate: Certificate, table: Any) -> Checks:
    yield "unchecked", "The model's hash, and that its predictions give the stored tallies."


def _outcome(problems: list[str], success: str) -> Checks:
    for problem in problems:
        yield "problems", problem
    if not problems:
        yield "checked", success
