"""A PAC-Bayes bound on one linear classifier: the centre of a Gaussian posterior.

Let a draw from the posterior *miss* a row if its margin, in standard deviations, is at most
`margin`. Wherever the centre errs, a draw misses with probability at least Φ(margin). So the
centre's error is at most the draws' miss rate over Φ(margin), and PAC-Bayes-kl bounds that rate.
"""

import math
from typing import Annotated

import msgspec

from certlearn.bounds.priors import pac_bayes_upper
from certlearn.bounds.sample_sizes import Outlook
from certlearn.designs.tallies.base import Count
from certlearn.designs.tallies.measures import Measure
from certlearn.designs.tallies.training import Nats, SeenRows
from certlearn.metrics.catalogue import Metric, Side


class PosteriorMisses(SeenRows, frozen=True, tag="posterior_misses"):
    """On `n` rows the classifier made `errors`, and the posterior's draws missed at `miss_rate`."""

    errors: Count
    n: Count
    miss_rate: Annotated[float, msgspec.Meta(ge=0, le=1)]
    margin: Annotated[float, msgspec.Meta(ge=0, le=40)]
    # KL(posterior ‖ prior).
    divergence: Nats
    # How many pairs of a prior and a margin could have been chosen. Each gets an equal share of δ.
    choices: Count
    # Other rows, which fixed the priors and are not among the n.
    pilot: Count

    def __post_init__(self) -> None:
        if not (
            self.n and self.choices
        ) or self.errors * self.least_miss > self.miss_rate * self.n * (1 + 1e-9):
            raise ValueError("the errors and the miss rate do not fit the rows")

    @property
    def least_miss(self) -> float:
        return 0.5 * math.erfc(-self.margin / math.sqrt(2))

    def measure(self, metric: Metric) -> Measure | None:
        return CentreError(self) if metric.counts_mistakes else None

    @property
    def fixed(self) -> str:
        return (
            f"The priors, with their scaling, were fixed from {self.pilot:,} pilot rows, which the "
            "bound does not count."
        )


class CentreError(Measure, frozen=True):
    method = "pac-bayes"
    theorem = (
        "PAC-Bayes-kl (Seeger; Maurer) on a margin loss, carried over to the posterior's centre"
    )

    tally: PosteriorMisses

    @property
    def n(self) -> int:
        return self.tally.n

    def estimate(self, side: Side) -> float | None:
        return self.tally.errors / self.n

    def bound(self, side: Side, delta: float) -> float:
        tally = self.tally
        if side == "lower":
            return 0.0
        misses = pac_bayes_upper(
            tally.miss_rate, tally.n, delta / tally.choices, kl=tally.divergence
        )
        return min(1.0, misses / tally.least_miss * (1 + 1e-12))

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        """The error on training rows is no guide to what fresh ones would show."""
        return None
