"""What the user requires of a metric, and the verdict on it."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Literal

from certlearn.errors import InputError
from certlearn.evidence import OTHER_SIDE, Count, Record, Side, Tally, metric_named

Relation = Literal["<=", "<", ">=", ">"]
Verdict = Literal["certified", "refuted", "inconclusive"]

_RELATIONS: dict[str, Relation] = {
    "<=": "<=", "≤": "<=", "<": "<", ">=": ">=", "≥": ">=", ">": ">",
}  # fmt: skip
_FORM = re.compile(
    r"([a-z][\w\s-]*?)\s*(<=|>=|[<>≤≥])\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,2})?)\s*(%?)"
)


class Requirement(Record, frozen=True):
    metric: str
    relation: Relation
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        """Read `error<=0.05` or `Accuracy >= 95%`."""
        form = _FORM.fullmatch(str(text).strip().strip("'\"").lower())
        if form is None:
            raise InputError(
                f"Cannot read the requirement {text!r}. Write a metric, one of <= < >= >, and a "
                "number, in quotes: 'error<=0.05' or 'accuracy>=95%'."
            )
        name, relation, number, percent = form.groups()
        metric, limit = metric_named(name), float(Decimal(number) / (100 if percent else 1))
        if percent and not metric.is_share:
            raise InputError(f"{metric.name} is in the target's units: drop the % from {text!r}.")
        if limit < 0:
            raise InputError(f"{metric.name} is never negative, so {text!r} says nothing.")
        if metric.is_share and limit > 1:
            raise InputError(
                f"The limit in {text!r} is out of range: {metric.name} lies between 0 and 1. "
                "Write five in a hundred as 0.05 or 5%."
            )
        return cls(metric.name, _RELATIONS[relation], limit)

    @property
    def side(self) -> Side:
        """The side of a claim that can certify it."""
        return "upper" if self.relation.startswith("<") else "lower"

    def is_met_by(self, value: float) -> bool:
        if value == self.limit:
            return self.relation.endswith("=")
        return (value < self.limit) == (self.side == "upper")

    def judge(self, bound: float, tally: Tally, refutation_delta: float) -> Verdict:
        """Certified by the claim's `bound`, or refuted by a bound on the other side."""
        if self.is_met_by(bound):
            return "certified"
        opposite = metric_named(self.metric).bound(tally, OTHER_SIDE[self.side], refutation_delta)
        return "inconclusive" if self.is_met_by(opposite) else "refuted"


class Finding(Requirement, frozen=True):
    """A requirement with its verdict, which rests on `claims[claim]`."""

    verdict: Verdict
    claim: Count
    refutation_delta: float
    # An estimate, for an inconclusive verdict; None where no number of labels is likely to do.
    fresh_labels: int | None = None


def overall(verdicts: Iterable[Verdict]) -> Verdict | None:
    """The worst verdict; None where nothing was required."""
    order = ("refuted", "inconclusive", "certified")
    return min(verdicts, key=order.index, default=None)
