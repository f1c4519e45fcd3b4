"""Errors on the very rows that a model was learned from, with what its choice cost."""

from typing import Annotated

import msgspec

from certlearn.bounds.sample_sizes import Outlook
from certlearn.bounds.uniform import Capacity
from certlearn.designs.tallies.base import FIXED_BEFOREHAND, INDEPENDENT, LABELS_RIGHT, Count, Tally
from certlearn.designs.tallies.measures import Measure, Parameters, Rate
from certlearn.metrics.catalogue import Metric, Side
from certlearn.metrics.records import Unit

Nats = Annotated[float, msgspec.Meta(ge=0, le=1e15)]


class SeenRows(Tally, frozen=True):
    """A tally of the rows that the model was learned from."""

    @property
    def fixed(self) -> str:
        """What was settled without these rows, as a sentence."""
        raise NotImplementedError

    def assumptions(self, unit: Unit) -> tuple[str, ...]:
        return (
            INDEPENDENT[unit],
            "The model was learned from the rows that certify it. The bound allows for that: it "
            "holds at once for every model that could have been chosen.",
            self.fixed,
            "The columns were chosen and prepared without reading these rows.",
            FIXED_BEFOREHAND,
            LABELS_RIGHT,
        )

    def proviso(self, unit: Unit) -> str:
        return (
            f"This holds if the {unit} are independent and like the data to come, and the columns "
            "and options were chosen without them. The bound pays for learning from the same rows."
        )


class TrainingErrors(SeenRows, frozen=True, omit_defaults=True, tag="training_errors"):
    """`errors` on `n` rows. `nats` to `spent` are the fields of `bounds.uniform.Capacity`."""

    errors: Count
    n: Count
    # What the model was chosen from, in words.
    hypotheses: str
    nats: Nats
    log_growth: Nats | None = None
    ghosts: Count | None = None
    spent: Count = 0
    # Other rows, which fixed the prior and are not among the n.
    pilot: Count = 0
    # Known only from an exact minimiser: no hypothesis in the class makes fewer errors.
    fewest: Count | None = None

    def __post_init__(self) -> None:
        if not (self.fewest or 0) <= self.errors <= self.n or self.n == 0:
            raise ValueError("the errors do not fit the rows")
        if (self.log_growth is None) != (not self.ghosts):
            raise ValueError("a growth function needs its ghost sample")

    @property
    def capacity(self) -> Capacity:
        return Capacity(self.nats, self.log_growth, self.ghosts, self.spent)

    def measure(self, metric: Metric) -> Measure | None:
        if metric.quantity == "training":
            return None if self.fewest is None else Excess(self)
        return Occam(self) if self.log_growth is None else TailInversion(self)

    @property
    def fixed(self) -> str:
        if not self.pilot:
            return f"The class of models, {self.hypotheses}, was fixed before the rows were seen."
        return (
            f"The prior over {self.hypotheses}, with its thresholds, categories and classes, "
            f"was fixed from {self.pilot:,} pilot rows, which the bound does not count."
        )


class Occam(Measure, frozen=True):
    method = "occam"
    theorem = "exact binomial limit, with δ shared among all models by a prior (Occam's bound)"

    tally: TrainingErrors

    @property
    def n(self) -> int:
        return self.tally.n

    @property
    def parameters(self) -> Parameters:
        return {"hypotheses": self.tally.hypotheses}

    def estimate(self, side: Side) -> float | None:
        return self.tally.errors / self.n

    def bound(self, side: Side, delta: float) -> float:
        capacity = self.tally.capacity
        limit = capacity.upper if side == "upper" else capacity.lower
        return limit(self.tally.errors, self.n, delta)

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        """Fresh labels test the finished model, so they need not pay for its choice."""
        counts = self.tally.errors, self.n
        return Rate(counts, counts, self.n).outlook(side, limit, delta)


class TailInversion(Occam, frozen=True):
    method = "hypergeometric"
    theorem = "hypergeometric tail inversion over the whole class (Leboeuf, LeBlanc and Marchand)"


class Excess(Occam, frozen=True):
    method = "excess"
    theorem = "the bound over the whole class, less an exact binomial limit on its best member"

    def estimate(self, side: Side) -> float | None:
        return (self.tally.errors - (self.tally.fewest or 0)) / self.n

    def bound(self, side: Side, delta: float) -> float:
        tally = self.tally
        if side == "lower":
            return 0.0
        return tally.capacity.excess(tally.errors, tally.fewest or 0, tally.n, delta)

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        """The rows to learn from again: the margin shrinks as one over their square root."""
        return Measure.outlook(self, side, limit, delta)
