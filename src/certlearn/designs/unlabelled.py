"""The positive-unlabelled design: only some positives have a label, and no negative has."""

from collections.abc import Sequence

import numpy as np

from certlearn.designs.accumulators.base import Accumulator, Draws, Integers, Series
from certlearn.designs.design import AnyAccumulator, Design
from certlearn.designs.tallies.pu import Flags, lead_of
from certlearn.errors import InputError
from certlearn.metrics.metric import Metric
from certlearn.metrics.observed import Observed
from certlearn.metrics.reading import Reading
from certlearn.metrics.records import Unit
from certlearn.metrics.rows import Mask
from certlearn.metrics.terms import Terms
from certlearn.tables import Texts

# A given prior is refused if the rows would contradict a true one this rarely.
_FALSE_ALARM = 1e-3
_NO_YES = ("0", "1")


def flagged_rows(
    candidate: str, labelled: Mask, flagged: Mask, unit: Unit, missing: Mask | None = None
) -> Observed:
    """The label 1 is a known positive, and the prediction 1 a row that is flagged."""
    guesses = flagged.astype(np.int32)
    if missing is not None:
        guesses[missing] = -1
    labels = Texts(labelled.astype(np.int32), _NO_YES)
    return Observed(candidate, labels, Texts(guesses, _NO_YES), unit=unit)


class PositiveUnlabelled(Design, frozen=True):
    """Its rows come from `flagged_rows`."""

    rows = "positives and unlabelled rows"
    supports = frozenset({"mean", "ratio"})
    holds_rows_for = supports
    way_on = "Choose the error, precision, recall or F1."

    def for_candidate(
        self, candidate: int, known: Reading, metrics: Sequence[Metric], has_gaps: bool
    ) -> list[AnyAccumulator]:
        return [
            FlagCounter(
                candidates=(candidate,),
                quantity="unlabelled rows",
                terms=known.terms,
                metrics=metrics,
            )
        ]


class FlagCounter(Accumulator[Integers], frozen=True, kw_only=True, eq=False):
    """For the unlabelled rows and then the positives: those unknown, not flagged and flagged."""

    terms: Terms
    metrics: Sequence[Metric]

    def series(self, reading: Reading) -> Series:
        labels, guesses = reading.observed.labels, reading.observed.predictions
        assert isinstance(labels, Texts)
        assert isinstance(guesses, Texts)
        return Series([(3 * labels.codes + guesses.codes + 1).astype(np.intp)])

    def summarise(self, draws: Sequence[Draws]) -> Integers:
        [own] = draws
        return np.bincount(own.codes(0), own.counts, 6).astype(np.int64).reshape(2, 3)

    def tally(self, total: Integers) -> Flags:
        terms, (unlabelled, positives) = self.terms, total.tolist()
        assert terms.design is not None
        flags = Flags(
            design=terms.design,
            positive=terms.positive or "1",
            missed=positives[1],
            positives=sum(positives),
            flagged=unlabelled[2],
            unlabelled=sum(unlabelled),
            prior=terms.prior,
            lead=lead_of(self.metrics),
            missing=(positives[0], unlabelled[0]),
        )
        if terms.prior and terms.prior[0] > (highest := flags.highest_prior(_FALSE_ALARM)):
            raise InputError(
                f"The rows contradict a prior of {flags.prior_words}: with 99.9% confidence, "
                f"positives are at most {highest + 0.0005:.1%} of all rows. Too high a prior "
                "flatters the model. Give a lower one or none, and check --design. Or the known "
                "positives are easier to spot than the others, and then no bound from them holds."
            )
        return flags
