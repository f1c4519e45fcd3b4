"""Checking a certificate against its own tallies, and those against a fresh count."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
from msgspec.structs import replace

from certlearn.certificate.assumptions import in_todays_words
from certlearn.certificate.issuing import issue
from certlearn.certificate.records import Certificate, Claim
from certlearn.designs import METRICS, Evidence, Record
from certlearn.designs.kinds import candidates_in
from certlearn.designs.tallies.base import agree
from certlearn.errors import InputError

_MOST_PROBLEMS = 20
_LISTS = {"claims": "Claim", "requirements": "Requirement", "estimates": "Estimate"}
# What was handed in, plans that may improve, and the assumptions, which are checked one by one.
_NOT_RECOMPUTED = {"assumptions", "notes", "data", "model", "format_version", "fresh_labels"}
# Up to release 0.3.0, the first two were wider by an amount that depended on the processor. The
# third can be a difference of them.
_ONCE_WIDER = {"judge-strata", "stratified-future", "separate-limits"}
_MOST_WIDER = 0.01  # Of the metric's range.


def audit(certificate: Certificate) -> list[str]:
    """The ways in which the certificate does not follow from its request and its tallies."""
    try:
        with np.errstate(all="ignore"):
            again = issue(
                certificate.tallies,
                certificate.request,
                data=certificate.data,
                model=certificate.model,
            )
    except InputError as error:
        return [f"The request cannot be met from the tallies. {error}"]
    except (ArithmeticError, AssertionError, LookupError, ValueError) as error:
        # Each part has been checked on loading, but an edit can pair parts that no job would.
        return [f"The request and the tallies do not fit each other ({error!r:.200})."]
    problems = (*islice(_differences(certificate, again), _MOST_PROBLEMS),)
    return [*problems, *_row_problems(certificate), *_unit_problems(certificate)]


def recount_problems(stored: Sequence[Evidence], fresh: Sequence[Evidence]) -> list[str]:
    """Every way in which the stored tallies differ from those counted again."""
    if [_subject(evidence) for evidence in stored] != [_subject(evidence) for evidence in fresh]:
        return ["The tallies are of other candidates, quantities or units than the table gives."]
    return [
        f"The table does not give the stored counts for {old.candidate!r}: the certificate has "
        f"{_summary(old)}, and the table has {_summary(new)}"
        + (", spread differently." if _summary(old) == _summary(new) else ".")
        for old, new in zip(stored, fresh, strict=True)
        if not _matches(old, new)
    ]


def _matches(old: Evidence, new: Evidence) -> bool:
    is_same = old.tally.matches(new.tally) and old.rows == new.rows
    is_same &= old.positive in (None, new.positive)
    # Earlier releases stored no points for the plots.
    is_same &= not old.profiles or agree(old.profiles, new.profiles)
    return is_same and all(map(_matches, old.alternative, new.alternative))


def _differences(stated: Certificate, again: Certificate) -> Iterator[str]:
    for name, title in _LISTS.items():
        ours, theirs = getattr(stated, name), getattr(again, name)
        if len(ours) != len(theirs):
            yield f"The certificate has {len(ours)} {name}, but its request gives {len(theirs)}."
            continue
        if name == "claims":
            theirs = tuple(map(_with_wider_bounds, ours, theirs))
        for number, (old, new) in enumerate(zip(ours, theirs, strict=True), 1):
            for problem in _fields(old, new) if old != new else ():
                yield f"{title} {number} ({new.metric}): {problem}."
    for problem in _fields(stated, again):
        yield f"The {problem}."
    for assumption in again.assumptions:
        if assumption not in map(in_todays_words, stated.assumptions):
            yield f"An assumption is missing: {assumption}"


def _with_wider_bounds(stated: Claim, again: Claim) -> Claim:
    """The recomputed claim, with those stated bounds that an earlier release made wider."""
    if again.method not in _ONCE_WIDER:
        return again
    low, high = again.span
    for side, bound in stated.bounds.items():
        excess = (bound - again.bounds.get(side, bound)) * (1 if side == "upper" else -1)
        if 0 < excess <= _MOST_WIDER * (high - low):
            again = replace(again, **{side: bound})
    return again


def _fields(stated: Record, again: Record) -> Iterator[str]:
    for field in stated.__struct_fields__:
        old, new = getattr(stated, field), getattr(again, field)
        if field not in _NOT_RECOMPUTED and field not in _LISTS and not agree(old, new):
            yield f"{field} is {old!r:.200}, but the evidence gives {new!r:.200}"


def _row_problems(certificate: Certificate) -> Iterator[str]:
    data = certificate.data
    # A long table holds the rows of several candidates.
    alone = len(candidates_in(certificate.tallies)) == 1
    for evidence in certificate.tallies if data else ():
        counted = (evidence.rows or evidence.tally).size
        in_full = alone and evidence.slice is None and not certificate.model and evidence.confusion
        if data and (counted > data.rows or (in_full and counted != data.rows)):
            yield f"A tally counts {counted:,} rows, but the table is said to have {data.rows:,}."


def _unit_problems(certificate: Certificate) -> Iterator[str]:
    group = certificate.data and certificate.data.settings.group
    if group and any(evidence.unit == "rows" for evidence in certificate.tallies):
        yield f"The rows are said to be grouped by {group!r}, but each is counted as a draw."


def _subject(evidence: Evidence) -> tuple[object, ...]:
    others = tuple(map(_subject, evidence.alternative))
    return evidence.candidate, evidence.quantity, evidence.unit, evidence.slice, others


def _summary(evidence: Evidence) -> str:
    draws = f"{evidence.tally.size:,} {evidence.unit}"
    for metric in METRICS.values():
        with suppress(InputError):
            if measure := evidence.measure(metric):
                return f"{metric.name} {measure.estimate(metric.side) or 0:.6g} on {draws}"
    return draws
