"""Rows of a new table that equal rows on which the model was trained.

New rows may really repeat old ones, and the training rows show how often: by Good and Turing's
estimate, a new row equals a row that occurred once with chance 2·(rows that occurred twice) / n.
Rows that occurred often are ignored, since a shift towards them is no leak.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from msgspec import Struct

from certlearn.bounds import binomial_lower, binomial_upper
from certlearn.draws.hashes import Hashes, Mask, rounded_hashes, row_hashes
from certlearn.draws.questions import Answer, QuestionError
from certlearn.draws.repeats import SLIGHT_SHARE, Repeats
from certlearn.errors import InputError
from certlearn.tables import Column

_FALSE_ALARM = 1e-4
# Up to this share of training rows, leaving them out costs a bound little.
_SLIGHT_OVERLAP = 0.05
_ALL_OF_THEM = 0.01


class Overlap(Struct, frozen=True):
    """Of some new rows, those that equal a training row, and one that occurred only once."""

    rows: int = 0
    matched: int = 0
    matched_singles: int = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.rows + other.rows,
            self.matched + other.matched,
            self.matched_singles + other.matched_singles,
        )

    @property
    def note(self) -> str:
        return (
            f"Some rows ({self.matched:,}) equal a training row. Each bound holds with them and "
            "without them; --repeats real or --repeats copies settles it."
        )


class TrainingRows(Struct, frozen=True, dict=True):
    """The hashes of the training rows' features, with their repeats."""

    hashes: Hashes
    # Whether they are `rounded_hashes`. Models up to release 0.2.0 hold `row_hashes`.
    are_rounded: bool
    # Whether their own repeats may be copies, and so say nothing about new rows.
    may_hold_copies: bool = False
    # Whether the user called their repeats real. They then show how many new rows may match.
    repeats_are_real: bool = False

    def occurrences(self, features: Sequence[Column], n_rows: int) -> Hashes:
        """For each new row, how many training rows equal it."""
        new = (rounded_hashes if self.are_rounded else row_hashes)(features, n_rows)
        distinct, counts = self._distinct
        places = np.searchsorted(distinct, new).clip(max=len(distinct) - 1)
        return np.where(distinct[places] == new, counts[places], np.uint64(0))

    def overlap(self, features: Sequence[Column], n_rows: int) -> tuple[Mask, Overlap]:
        """Which of a batch of new rows equal a training row, and their count."""
        found = self.occurrences(features, n_rows)
        return found > 0, Overlap(n_rows, int(np.count_nonzero(found)), int(np.sum(found == 1)))

    def judge(self, overlap: Overlap, called: str, answer: Repeats | None) -> bool:
        """Whether to bound without the matched rows as well. Too many of them stop the job."""
        # That answer was about the training rows, and excuses no more repeats than they have.
        answer = None if self.repeats_are_real else answer
        pairs, n_training = int(np.sum(self._distinct[1] == 2)), len(self.hashes)
        expected, share = overlap.rows * 2 * pairs / n_training, overlap.matched / overlap.rows
        is_beyond = overlap.matched_singles > expected + 2 * math.sqrt(expected)
        if is_beyond and share > _SLIGHT_OVERLAP:
            natural = 2 * binomial_upper(pairs, n_training, _FALSE_ALARM)
            least = binomial_lower(overlap.matched_singles, overlap.rows, _FALSE_ALARM)
            # Without repeats among the training rows, none is expected of new ones.
            if least > natural or (not pairs and share > SLIGHT_SHARE):
                self._stop_unless_real(overlap, called, answer)
        is_suspect = self.may_hold_copies or (is_beyond and share <= SLIGHT_SHARE)
        return answer is None and overlap.matched > 0 and is_suspect

    def _stop_unless_real(self, overlap: Overlap, called: str, answer: Repeats | None) -> None:
        counts = self._distinct[1]
        evidence = (
            f"{called} repeats the model's training rows, far more than new rows would: "
            f"{overlap.matched:,} of its {overlap.rows:,} rows equal one. A model does too well on "
            "what it was fitted to, so certify on new rows."
        )
        # Chance would not bring back every training row just once.
        is_all_of_them = abs(overlap.matched_singles / np.sum(counts == 1) - 1) < _ALL_OF_THEM
        if overlap.matched == overlap.rows and (is_all_of_them or answer is None):
            raise InputError(evidence)
        answers = [Answer("they are copies, which should be left out", "repeats", "copies")]
        # Training rows that repeat show what real repeats look like, and these are not like them.
        show_repeats = self.repeats_are_real or len(counts) < (1 - SLIGHT_SHARE) * len(self.hashes)
        if not (show_repeats or is_all_of_them):
            if answer == "real":
                return
            answers.append(Answer("each is a new, independent occurrence", "repeats", "real"))
        raise QuestionError(evidence, *answers)

    @cached_property
    def _distinct(self) -> tuple[Hashes, Hashes]:
        distinct, counts = np.unique(self.hashes, return_counts=True)
        return distinct, counts.astype(np.uint64)


def in_training_groups(column: Column, n_rows: int, training_groups: Hashes) -> Mask:
    """A claim about a new group cannot rest on the groups that the model was trained on."""
    return np.isin(row_hashes([column], n_rows), training_groups)


def refuse_training_table(called: str, sha256: str, training_sha256: str) -> None:
    if sha256 == training_sha256:
        raise InputError(
            f"{called} is the table that the model was fitted to. Certify on new rows."
        )


def left_out_notes(called: str, what: str, n_rows: int, n_left_out: int) -> list[str]:
    """For the rows that repeat training "rows" or "groups"."""
    if n_left_out == n_rows:
        raise InputError(
            f"{called} repeats the model's training {what} and has no others. A model does too "
            "well on what it was fitted to: certify on new rows."
        )
    return (
        [f"Rows that repeat training {what} ({n_left_out:,}) were left out."] if n_left_out else []
    )
