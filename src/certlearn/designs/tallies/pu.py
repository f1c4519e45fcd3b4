"""What a classifier flags among known positives and unlabelled rows."""

from collections.abc import Iterable
from typing import ClassVar, get_args

import numpy as np

from certlearn.bounds.binomial import binomial_upper
from certlearn.bounds.pu import Family, Prior, prior_upper, pu_extreme, pu_region
from certlearn.bounds.pu_region import Counts, Design
from certlearn.designs.tallies.base import FIXED_BEFOREHAND, HELD_OUT, INDEPENDENT, Count, Tally
from certlearn.designs.tallies.measures import Described, Measure, Parameters, Rate
from certlearn.errors import InputError
from certlearn.metrics.catalogue import METRICS, Metric, Side
from certlearn.metrics.classification import FLAGGED_SHARE, RECALL
from certlearn.metrics.records import Unit
from certlearn.metrics.rows import Floats

FAMILIES: tuple[Family, ...] = get_args(Family)
_DESIGNS = {
    "single": "One table (the single design): every positive had the same chance of being "
    "labelled, whatever its columns hold.",
    "separate": "Two samples (the separate design): the positives are a random sample of all "
    "positives and, independently, the unlabelled rows are one of all rows, positives included.",
}
# What the prior is a share of. Copies, and groups of unequal size, make these differ.
_POPULATIONS: dict[Unit, str] = {
    "rows": "all rows",
    "distinct rows": "the distinct rows",
    "spaced rows": "all rows",
    "items": "the items, each counted once",
    "groups": "the rows when each group weighs the same",
}


class Flags(Tally, frozen=True, tag="pu"):
    """`missed` of the labelled `positives` were not flagged; `flagged` of the `unlabelled` were."""

    families: ClassVar[tuple[str, ...]] = (*FAMILIES, RECALL.family, FLAGGED_SHARE.family)

    design: Design
    positive: str
    missed: Count
    positives: Count
    flagged: Count
    unlabelled: Count
    # The range that the user gave for the share of positives. Never an estimate.
    prior: Prior | None = None
    # The metric for which the joint region is tightest.
    lead: Family = "error"
    # Among the positives and the unlabelled rows, those without a prediction.
    missing: tuple[Count, Count] = (0, 0)

    def __post_init__(self) -> None:
        missed, positives, flagged, unlabelled = self.counts(worst=True)
        low, high = self.prior or (0.5, 0.5)
        if missed > positives or flagged > unlabelled or not 0 < low <= high < 1:
            raise ValueError("the counts do not fit the rows, or the prior is out of range")

    @property
    def size(self) -> int:
        return self.positives + self.unlabelled

    def counts(self, worst: bool) -> Counts:
        missed, flagged = self.missed, self.flagged
        if worst:
            missed, flagged = missed + self.missing[0], flagged + self.missing[1]
        return Counts(missed, self.positives, flagged, self.unlabelled)

    @property
    def recall(self) -> Rate:
        most, n = self.positives - self.missed, self.positives
        return Rate((most - self.missing[0], n), (most, n), self.size)

    @property
    def share(self) -> Rate:
        most, n = self.counts(worst=False).marginal(self.design)
        most, unknown = most + self.missing[1], self.missing[1]
        if self.design == "single":
            unknown += self.missing[0]
        return Rate((most - unknown, n), (most, n), self.size)

    def highest_prior(self, delta: float) -> float:
        """An upper limit on the prior: the flagged positives cannot outnumber the flagged rows."""
        return prior_upper(*self.recall.least, *self.share.most, delta)

    def corners(self, worst: bool, delta: float) -> tuple[Floats, Floats]:
        """Miss rates and shares flagged, of which one pair is no better than the truth."""
        if self.prior is not None:
            return pu_region(self.counts(worst), self.design, self.prior, self.lead, worst, delta)
        miss = 1 - self.recall.bound("lower", delta / 2)
        return np.array([miss]), np.array([self.share.bound("upper", delta / 2)])

    def measure(self, metric: Metric) -> Measure | None:
        named: Parameters = {"positive": self.positive}
        if metric.over not in (None, "positive"):
            return None
        if metric.rate and metric.rate.ignores_labels:
            return self.share
        if metric.given == "label":
            # Only the positives count, and some of those are known.
            return Described(self.recall, named)
        family = next(family for family in FAMILIES if family == metric.family)
        if self.prior is None:
            raise InputError(
                f"{metric.name} depends on the share of positives, which unlabelled rows bound "
                "only from above. Give it, or a range such as 0.2..0.4, with --prior (prior=...). "
                "recall and flagged_share need none."
            )
        return Joint(self, family, self.prior)

    @property
    def prior_words(self) -> str:
        low, high = (f"{100 * end:.6g}%" for end in self.prior or (0, 1))
        return low if low == high else f"between {low} and {high}"

    def assumptions(self, unit: Unit) -> tuple[str, ...]:
        assumed = [_DESIGNS[self.design]]
        if self.prior is not None:
            share = f"{self.prior_words} of {_POPULATIONS[unit]}"
            assumed.append(f"Positives are {share}. This was given, not measured.")
        if self.design == "single" or unit != "rows":
            assumed.append(INDEPENDENT[unit])
        if (self.design, unit) == ("separate", "groups"):
            assumed.append("The rows of a group are all positive or all negative.")
        right = "Every row that is labelled positive is positive."
        return *assumed, HELD_OUT, FIXED_BEFOREHAND, right

    def proviso(self, unit: Unit) -> str:
        design = {
            "single": "the positives were labelled at random (the single design)",
            "separate": "the positives and the unlabelled rows are separate random samples, of "
            "the positives and of all rows (the separate design)",
        }[self.design]
        if (self.design, unit) == ("separate", "groups"):
            design += ", no group mixes the classes"
        prior = f", positives are {self.prior_words} of {_POPULATIONS[unit]}" if self.prior else ""
        return super().proviso(unit).replace(" if ", f" if {design}{prior}, and ", 1)


class Joint(Measure, frozen=True):
    method = "pu-buehler"
    theorem = (
        "the worst value in one exact region for the miss rate and the share flagged (Buehler), "
        "shared by error, precision and F1"
    )

    tally: Flags
    family: Family
    prior: Prior

    @property
    def metric(self) -> Metric:
        return METRICS[self.family]

    @property
    def n(self) -> int:
        return self.tally.size

    @property
    def parameters(self) -> Parameters:
        named: Parameters = {"positive": self.tally.positive} if self.metric.over else {}
        return named | {"prior_low": self.prior[0], "prior_high": self.prior[1]}

    def event(self, side: Side) -> str:
        return "worst rates" if self._is_worst(side) else "best rates"

    def estimate(self, side: Side) -> float | None:
        counts = self.tally.counts(self._is_worst(side))
        flagged, rows = counts.marginal(self.tally.design)
        if not (counts.positives and rows) or (self.metric.given == "prediction" and not flagged):
            return None
        miss = counts.missed / counts.positives
        # No fewer rows are flagged than the flagged positives.
        share = max(flagged / rows, self.prior[0] * (1 - miss))
        return self._extreme(side, np.array([miss]), np.array([share]))

    def bound(self, side: Side, delta: float) -> float:
        value = self._extreme(side, *self.tally.corners(self._is_worst(side), delta))
        return min(value + 1e-12, 1.0) if side == "upper" else max(value - 1e-12, 0.0)

    def _extreme(self, side: Side, miss: Floats, flagged: Floats) -> float:
        values = pu_extreme(self.family, self.prior, miss, flagged, self._is_worst(side))
        return float(np.clip(values.max() if side == "upper" else values.min(), 0, 1))

    def _is_worst(self, side: Side) -> bool:
        return side == self.metric.side


def lead_of(metrics: Iterable[Metric]) -> Family:
    """The first that needs the prior gets the tightest bound."""
    return next((f for metric in metrics for f in FAMILIES if f == metric.family), FAMILIES[0])


def by_prior(tally: Flags, delta: float) -> tuple[Floats, dict[Family, Floats]]:
    """The worst error, precision and F1 at each prior that the counts leave possible."""
    miss, flagged = tally.corners(True, delta)
    priors = np.linspace(0, max(tally.highest_prior(delta), *tally.prior or (0, 0)), 121)[1:]
    # As in the claims, no limit is better than if no negative were flagged.
    own = 1 - tally.recall.bound("lower", delta)
    none = binomial_upper(0, tally.share.n, delta)
    shares = np.column_stack([np.tile(flagged, (len(priors), 1)), priors * (1 - own) + none])
    curves = {}
    for family in FAMILIES:
        ends: tuple[Floats, Floats] = priors[:, None], priors[:, None]
        values = pu_extreme(family, ends, np.append(miss, own), shares, True).clip(0, 1)
        is_loss = METRICS[family].side == "upper"
        curves[family] = values.max(axis=1) if is_loss else values.min(axis=1)
    return priors, curves
