"""The stored format. Every later release must read it: add fields with defaults, change none."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import msgspec

from certlearn.certificate.request import Request
from certlearn.certificate.requirements import Finding, Verdict
from certlearn.designs import Case, Count, Evidence, Parameters, Record, Side, Unit, Unmatched
from certlearn.designs.kinds import always_written
from certlearn.designs.tallies.pools import About
from certlearn.errors import InputError
from certlearn.tables import fingerprint
from certlearn.tables.json_text import indented_json
from certlearn.tables.paths import checked_path, write_atomically
from certlearn.tables.settings import expecting, read_as, read_options
from certlearn.views import view

Repeats = Literal["real", "copies"]
SplitBy = Literal["random", "time"]

FORMAT_VERSION = 1
# The rules by which rows become draws. Under rule 0, up to release 0.2.0, guesses could drop rows.
# Under rule 1, in release 0.3.0, a log's samples of one question were merged unasked.
DRAWS_RULE = 2
_MOST_BYTES = 256 * 2**20
_NUMBER_LIST = re.compile(r"\[\n[-+\d.,e\snul]+\]")
_CHOICES = {
    "missing": ("error", "worst"),
    "case": (None, *get_args(Case)),
    "unmatched": get_args(Unmatched),
    "about": (None, *get_args(About)),
    "repeats": (None, *get_args(Repeats)),
    "split": (None, *get_args(SplitBy)),
}


class Claim(Record, frozen=True, kw_only=True):
    """The true value of `metric` lies within the bounds, except with probability `delta`.

    Attributes
    ----------
    candidate : str
        The model or column that the claim is about.
    metric : str
        The metric's name.
    slice : str
        The slice, or None for all rows.
    n : int
        The number of draws that the claim rests on.
    estimate : float
        The metric's value in the sample.
    lower : float
        The lower bound, if there is one.
    upper : float
        The upper bound, if there is one.
    method : str
        The name of the bound.
    delta : float
        This claim's share of the chance of being wrong.
    unit : Unit
        What one draw is, such as "rows" or "groups".
    versus : str
        For a difference, the candidate whose value is subtracted.

    Examples
    --------
    >>> import certlearn
    >>> [claim] = certlearn.certify([0, 1] * 100, [0, 1] * 95 + [1, 0] * 5).claims
    >>> claim.metric, claim.estimate, round(claim.upper, 4)
    ('error', 0.05, 0.0833)
    """

    candidate: str
    metric: str
    slice: str | None
    n: Count
    estimate: float | None
    lower: float | None
    upper: float | None
    method: str
    # Divided equally between the sides that have a bound.
    delta: float
    unit: Unit
    # The values that the metric can take.
    span: tuple[float, float]
    # For a difference, the candidate whose value is subtracted.
    versus: str | None = None
    # What else defines the metric, such as its cap.
    parameters: Parameters = {}  # noqa: RUF012 (msgspec copies it)
    # The position in `tallies` of the evidence.
    tally: Count

    @property
    def bounds(self) -> dict[Side, float]:
        both: dict[Side, float | None] = {"lower": self.lower, "upper": self.upper}
        return {side: bound for side, bound in both.items() if bound is not None}


class Estimate(Record, frozen=True):
    """A value in the sample, about which nothing is claimed."""

    candidate: str
    metric: str
    slice: str | None
    n: Count
    estimate: float | None
    versus: str | None = None


class Standing(Record, frozen=True):
    """A candidate's place in a comparison. The ranks follow from the claims; 1 is the best."""

    candidate: str
    estimate: float | None
    best_rank: Count
    worst_rank: Count
    better_than: tuple[str, ...]


class Settings(Record, frozen=True, omit_defaults=True):
    """How to count the table again. A stored model's certificate has no `predictions`."""

    label: str
    predictions: tuple[str, ...] = always_written(())
    # None if the user was silent, and "" for `--group none`.
    group: str | None = always_written(None)
    missing: Literal["error", "worst"] = always_written("error")
    case: Case | None = always_written(None)
    unmatched: Unmatched = always_written("refuse")
    labelled_only: bool = always_written(False)
    probabilities: tuple[str, ...] = always_written(())
    # Scores or losses, beside which `label` is empty.
    values: tuple[str, ...] = always_written(())
    # None looks for an obvious column of item ids, and "" does not.
    item: str | None = always_written(None)
    by: str | None = always_written(None)
    candidate: str | None = always_written(None)
    # For a sheet that `sample` drew: whether the claims are about its pool or about future data.
    about: About | None = always_written(None)
    # Whether the table had too many distinct rows to hold, and was tallied in parts.
    streamed: bool = always_written(False)
    # The user's answers: whether equal rows are draws, and which rows of a fit certify.
    repeats: Repeats | None = None
    split: SplitBy | None = None
    strata: str | None = None
    # None if the user was silent, and "" for `--weight none`.
    weight: str | None = None
    # For a ratio of sums, the column of denominators.
    per: str | None = None
    # What joins the labels in a cell, or "lists". None if the user was silent, and "" for `none`.
    multilabel: str | None = None
    # Columns of cheap scores. Beside them, a blank label or score is a row that was not drawn.
    judges: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for option, choices in _CHOICES.items():
            if (given := getattr(self, option)) not in choices:
                raise InputError(f"{option} must be one of {choices}, not {given!r}.")


class ItemChanges(Record, frozen=True):
    """How many items a candidate does better, worse and the same on as the baseline does."""

    candidate: str
    better: Count
    worse: Count
    same: Count
    first_better: tuple[str, ...]
    first_worse: tuple[str, ...]


class DataRecord(Record, frozen=True, omit_defaults=True):
    """The table. `hashed` says whether `sha256` is of a file's bytes or of cells in memory."""

    name: str | None
    rows: Count
    hashed: Literal["file", "cells"]
    sha256: str
    settings: Settings
    # How the user said that the file is read; see `read_as`.
    encoding: str | None = None
    sheet: str | None = None
    na: tuple[str, ...] | None = None
    draws_rule: Count = 0
    # For a suite's logs: each candidate's score on each task, which is the `slice`.
    tasks: tuple[Estimate, ...] = ()
    # For a comparison with a baseline. No claim rests on these.
    changes: tuple[ItemChanges, ...] = ()
    # The families of scores and losses that are rates, and so are shown as percentages.
    rates: tuple[str, ...] = ()

    @classmethod
    def of(cls, source: Any, name: str | None, rows: int, settings: Settings) -> Self:
        return cls.hashed_as(fingerprint(source), name, rows, settings)

    @classmethod
    def hashed_as(
        cls, digest: tuple[str, str], name: str | None, rows: int, settings: Settings
    ) -> Self:
        hashed, sha256 = digest
        # A file's name may hold bytes that are not text, which JSON cannot store.
        name = name and name.encode(errors="replace").decode()
        form: Literal["file", "cells"] = "file" if hashed == "file" else "cells"
        return cls(name, rows, form, sha256, settings, *read_options(), draws_rule=DRAWS_RULE)


class Split(Record, frozen=True):
    """The first `training_units` of the order that `seed` gives trained; the rest certify."""

    seed: int
    training_units: Count
    held_out_sha256: str


class ModelRecord(Record, frozen=True):
    """The stored model. Without a `split`, all rows of the table certify it."""

    sha256: str
    split: Split | None = None


class Certificate(Record, frozen=True, kw_only=True, weakref=True):
    """Claims that, under the assumptions, all hold at once with probability `confidence`.

    Attributes
    ----------
    confidence : float
        The probability with which all claims hold at once.
    verdict : Verdict
        "certified", "refuted" or "inconclusive"; None if nothing was required.
    threshold : float
        From `threshold`, the one that was certified.
    could_be_best : tuple[str, ...]
        From `compare`, the candidates that no other is proved to beat.
    standings : tuple[Standing, ...]
        From `compare`, each candidate's estimate and possible ranks.
    claims : tuple[Claim, ...]
        The bounds. The first is the main one.
    requirements : tuple[Finding, ...]
        Each requirement, with its own verdict.
    estimates : tuple[Estimate, ...]
        Values in the sample, about which nothing is claimed.
    assumptions : tuple[str, ...]
        What must be true for the claims to hold.
    notes : tuple[str, ...]
        What else a reader should know.
    data : DataRecord
        The table's name, size and hash.
    model : ModelRecord
        The hash of a fitted model.

    Examples
    --------
    >>> import certlearn
    >>> certificate = certlearn.certify([0, 1] * 100, [0, 1] * 100, require="error<=0.02")
    >>> certificate.verdict
    'certified'
    >>> certificate.save("certificate.json")
    >>> certlearn.Certificate.load("certificate.json").passed
    True
    """

    format_version: Annotated[int, msgspec.Meta(ge=1)] = FORMAT_VERSION
    confidence: float
    verdict: Verdict | None
    # From `threshold`, if one was certified.
    threshold: float | None = None
    # From `compare`, the best estimate first.
    could_be_best: tuple[str, ...] | None = None
    standings: tuple[Standing, ...] = ()
    claims: tuple[Claim, ...]
    requirements: tuple[Finding, ...]
    estimates: tuple[Estimate, ...]
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    request: Request
    data: DataRecord | None
    model: ModelRecord | None
    tallies: tuple[Evidence, ...]

    def __repr__(self) -> str:
        """Without the tallies, which can run to megabytes."""
        shown = [*map(repr, self.claims[:5]), *["..."] * (len(self.claims) > 5)]
        return (
            f"Certificate(confidence={self.confidence}, verdict={self.verdict!r}, "
            f"claims=[{', '.join(shown)}], ...)"
        )

    @property
    def passed(self) -> bool:
        """Whether every requirement is certified or, with fail_on="refuted", none is refuted."""
        return self.verdict not in ("refuted", self.request.fail_on)

    def assert_passed(self) -> None:
        """For a test: unless it has `passed`, raise AssertionError with the claim and why."""
        __tracebackhide__ = True  # pytest then points at the caller.
        if not self.requirements:
            raise InputError("Nothing was required, so nothing can pass. Give require=...")
        if not self.passed:
            raise AssertionError(view("failure_text")(self))

    @contextmanager
    def reading(self, *, same_file: bool = False) -> Iterator[None]:
        """A block in which files are read as this certificate's table was.

        The name of its sheet says nothing of another workbook.
        """
        if (data := self.data) is None:
            yield
            return
        used = data.settings
        with (
            read_as(data.encoding, data.sheet if same_file else None, data.na),
            expecting(used.label, *used.predictions, *used.probabilities, *used.values),
        ):
            yield

    def to_json(self) -> str:
        # One line for each list of numbers. JSON strings hold no raw line break, so none matches.
        return _NUMBER_LIST.sub(lambda found: "".join(found[0].split()), indented_json(self))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the JSON form. A failure leaves any earlier file whole."""
        write_atomically(path, self.to_json())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a certificate. This checks its form only; `verify` checks what it says."""
        try:
            with checked_path(path).open("rb") as file:
                content = file.read(_MOST_BYTES + 1)
                # A large comparison may be longer, but a table given by mistake is not read whole.
                if is_certificate := b'"format_version"' in content[:100]:
                    content += file.read()
        except OSError as error:
            raise InputError(f"Cannot read the certificate {path}: {error.strerror}.") from None
        if len(content) > _MOST_BYTES and not is_certificate:
            raise InputError(f"{path} is over 256 MB, and does not start as a certificate does.")
        content = content.removeprefix(b"\xef\xbb\xbf")
        try:
            version = msgspec.json.decode(content, type=_Header).format_version
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, and this certlearn reads up to "
                    f"{FORMAT_VERSION}. Upgrade certlearn."
                )
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(
                f"{path} is not a certificate ({error}). Give the JSON file that "
                "`certlearn certify --out` or `certlearn fit` wrote."
            ) from None
        try:
            certificate = msgspec.json.decode(content, type=cls)
            json.loads(content, object_pairs_hook=_refuse_repeats)
            certificate._check_positions()
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise MalformedCertificateError(
                f"{Path(path).name} is not a well-formed certificate: {error}. It was edited, or "
                "a newer certlearn wrote it and you need to upgrade."
            ) from None
        return certificate

    def _check_positions(self) -> None:
        if not self.claims:
            raise ValueError("it has 0 claims")
        if (tally := max(claim.tally for claim in self.claims)) >= len(self.tallies):
            raise ValueError(f"a claim's tally is {tally}, which does not exist")
        if any(finding.claim >= len(self.claims) for finding in self.requirements):
            raise ValueError("a requirement rests on a claim that does not exist")

    def _repr_html_(self) -> str:
        return str(view("certificate_html")(self))


class MalformedCertificateError(InputError):
    """The file says that it is a certificate, but its content breaks the format."""


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    """A reader could believe the first of two verdicts, and only the last is checked."""
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a field is given twice")


class _Header(msgspec.Struct):
    format_version: int
