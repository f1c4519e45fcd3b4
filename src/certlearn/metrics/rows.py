"""What a metric makes of each row, with missing cells pushed to either side."""

from collections.abc import Callable
from typing import Literal, NamedTuple, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from certlearn.tables.columns import Rows
from certlearn.tables.labels import Codes

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Span = tuple[float, float]
Side = Literal["lower", "upper"]
OTHER_SIDE: dict[Side, Side] = {"lower": "upper", "upper": "lower"}
UNIT_SPAN = (0.0, 1.0)


class PerRow(NamedTuple):
    """The least and the most that each row can add to a mean, and the range of both."""

    least: Floats
    most: Floats
    span: Span

    @classmethod
    def of(cls, values: Floats, span: Span = UNIT_SPAN) -> Self:
        """From values in which NaN is missing."""
        if not (gaps := np.isnan(values)).any():
            return cls(values, values, span)
        return cls(np.where(gaps, span[0], values), np.where(gaps, span[1], values), span)

    def take(self, rows: Rows | slice) -> "PerRow":
        least = self.least[rows]
        return PerRow(least, least if self.most is self.least else self.most[rows], self.span)


class ClassPairs(NamedTuple):
    """Labels and predictions by their position among the classes; -1 is missing."""

    truth: Codes
    guess: Codes
    n_classes: int
    # (label, prediction, cost)
    costs: tuple[tuple[int, int, float], ...] = ()


class Outcome(NamedTuple):
    """Whether a row is labelled as a class, and whether it is predicted as it."""

    labelled: bool
    predicted: bool


TRUE_POSITIVE = Outcome(labelled=True, predicted=True)
FALSE_POSITIVE = Outcome(labelled=False, predicted=True)
FALSE_NEGATIVE = Outcome(labelled=True, predicted=False)
TRUE_NEGATIVE = Outcome(labelled=False, predicted=False)


class Transform(NamedTuple):
    """A rising function from [0, 1] onto [0, 1]. It carries a bound on a rate over to a metric."""

    forward: Callable[[float], float]
    inverse: Callable[[float], float]


class ClassRate(Struct, frozen=True):
    """For one class, the share of successes among the rows that succeed or fail."""

    successes: tuple[Outcome, ...]
    failures: tuple[Outcome, ...]
    # The rows that count, in words.
    counted_rows: str
    transform: Transform | None = None
    # The metric itself is successes / (successes + this times the failures).
    failure_weight: float = 1.0

    @property
    def counted(self) -> tuple[Outcome, ...]:
        return self.successes + self.failures

    @property
    def given(self) -> Literal["label", "prediction"] | None:
        """The column that alone says whether a row counts, if one does."""
        if len({outcome.labelled for outcome in self.counted}) == 1:
            return "label"
        if len({outcome.predicted for outcome in self.counted}) == 1:
            return "prediction"
        return None

    @property
    def counts_all(self) -> bool:
        """Whether every row counts, whatever its outcome."""
        return len(self.counted) == 4

    @property
    def ignores_labels(self) -> bool:
        """Whether the prediction alone decides a success, as it does in the share flagged."""
        return {TRUE_POSITIVE, FALSE_POSITIVE} <= set(self.successes)

    @property
    def splits_rows(self) -> bool:
        """Whether each row counts for just one class, which makes their rates independent."""
        return self.given is not None and TRUE_POSITIVE in self.counted

    @property
    def mistakes(self) -> set[Outcome]:
        """The wrong predictions that make it worse. With one kind only, it is easy to game."""
        return {FALSE_POSITIVE, FALSE_NEGATIVE} & set(self.counted)

    @property
    def counts_hits(self) -> bool:
        """Whether a success is a right prediction."""
        return self.mistakes.isdisjoint(self.successes)

    def outcomes(self, truth: Codes, guess: Codes, at: int, side: Side) -> tuple[Mask, Mask]:
        """The rows that succeed for class `at` and those that count, gaps pushed to `side`."""

        def may_be(outcomes: tuple[Outcome, ...]) -> Mask:
            found = np.zeros(len(truth), bool)
            for labelled, predicted in outcomes:
                label_fits = (truth < 0) | ((truth == at) == labelled)
                found |= label_fits & ((guess < 0) | ((guess == at) == predicted))
            return found

        success, failure = may_be(self.successes), may_be(self.failures)
        known = ((truth >= 0) | self.ignores_labels) & (guess >= 0)
        if side == "upper":
            return success, success | (failure & known)
        return success & known, failure | (success & known)
