"""Tallies: all that a bound needs to know about the rows. They are stored in certificates.

A new kind of claim is a subclass of Tally and one of Measure, in a file of their own, and one line
in `kinds.py`. Issuing, auditing, the terminal and the report then work for it.
"""

import math
from typing import Annotated, ClassVar, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from certlearn.designs.tallies.measures import Measure, Rate
from certlearn.metrics.catalogue import Metric
from certlearn.metrics.records import Record, Unit
from certlearn.metrics.rows import Floats

Count = Annotated[int, msgspec.Meta(ge=0, le=10**15)]

# Room for another machine's arithmetic, relative to the value.
TOLERANCE = 1e-8

INDEPENDENT: dict[Unit, str] = {
    "rows": "The rows are independent draws from the data that the model will meet.",
    "distinct rows": "The distinct rows are independent draws from the data that the model will "
    "meet. Copies of a row count once.",
    "spaced rows": "Rows that lie far enough apart in time are independent draws. The spacing was "
    "estimated from their errors, so the stated confidence is not proved for it.",
    "items": "The items are independent draws from the items that the model will meet. Repeats of "
    "an item count as one draw.",
    "groups": "The groups are independent draws from the groups that the model will meet. Rows "
    "within a group may depend on each other.",
}
HELD_OUT = "The rows that certify the model played no part in training, tuning or choosing it."
FIXED_BEFOREHAND = (
    "The metrics, the requirements and the number of rows were fixed before the results were seen."
)
LABELS_RIGHT = "The labels are right."


class Tally(Record, frozen=True, tag_field="kind"):
    """A subclass has its own `tag`, and raises ValueError in `__post_init__` if it is malformed."""

    # The families of metrics that it serves, if its evidence's quantity does not say.
    families: ClassVar[tuple[str, ...]] = ()

    @property
    def scope(self) -> str:
        """Follows the metric in a claim's sentence."""
        return "on new data"

    @property
    def size(self) -> int:
        """The number of draws tallied."""
        return int(self.n)  # type: ignore[attr-defined]  # A field or a property.

    def measure(self, metric: Metric) -> Measure | None:
        """The metric's family on this tally, or None. Evidence takes care of complements."""
        raise NotImplementedError

    def class_names(self, metric: Metric) -> tuple[str, ...]:
        """The classes that per-class metrics cover."""
        return ()

    def assumptions(self, unit: Unit) -> tuple[str, ...]:
        return INDEPENDENT[unit], HELD_OUT, FIXED_BEFOREHAND, LABELS_RIGHT

    def proviso(self, unit: Unit) -> str:
        """The assumptions in one sentence."""
        return (
            f"This holds if the {unit} are independent, are like the data to come, and were not "
            "used to build or choose the model."
        )

    def matches(self, other: "Tally") -> bool:
        """Whether counting again gave the same tally."""
        return agree(self, other)


def agree(stated: object, computed: object) -> bool:
    """Whether two values or records are equal, up to another machine's arithmetic."""
    if stated == computed:
        return True
    if isinstance(stated, float) and isinstance(computed, float):
        return math.isclose(stated, computed, rel_tol=TOLERANCE, abs_tol=1e-15)
    if isinstance(stated, Record) and type(stated) is type(computed):
        return agree(*(msgspec.structs.astuple(side) for side in (stated, computed)))
    if isinstance(stated, tuple) and isinstance(computed, tuple):
        return len(stated) == len(computed) and all(map(agree, stated, computed))
    if isinstance(stated, dict) and isinstance(computed, dict):
        return agree(tuple(sorted(stated.items())), tuple(sorted(computed.items())))
    return False


class Successes(Tally, frozen=True, tag="successes"):
    """An event happened in `successes` of `n` draws; in `missing` of the others it is not known."""

    successes: Count
    n: Count
    missing: Count = 0

    def __post_init__(self) -> None:
        if self.successes + self.missing > self.n:
            raise ValueError("more successes than draws")

    @classmethod
    def of(cls, least: Floats, most: Floats, counts: NDArray[np.int64]) -> Self:
        """From the least and the most of values that are 0 or 1, and how often each occurs."""
        return cls(int(counts @ (least > 0)), int(counts.sum()), int(counts @ (most > least)))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.successes + other.successes, self.n + other.n, self.missing + other.missing
        )

    def measure(self, metric: Metric) -> Measure:
        return Rate((self.successes, self.n), (self.successes + self.missing, self.n), self.n)
