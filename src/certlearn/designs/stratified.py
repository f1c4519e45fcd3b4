"""The stratified design: independent draws within each stratum, whose shares are known."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from certlearn.designs.accumulators.blocks import BlockAccumulator
from certlearn.designs.accumulators.ranks import RankAccumulator
from certlearn.designs.accumulators.stratified_cells import CellAccumulator
from certlearn.designs.accumulators.weighted import Weighting
from certlearn.designs.design import AnyAccumulator, Wanted
from certlearn.designs.tallies.mixtures import StratumShare
from certlearn.designs.weighted import Weighted
from certlearn.errors import InputError
from certlearn.metrics.catalogue import metric_named
from certlearn.metrics.metric import Metric
from certlearn.metrics.observed import Observed
from certlearn.metrics.reading import Reading
from certlearn.tables import Texts
from certlearn.tables.labels import Codes, class_named, match, refuse_unlisted

_MOST_STRATA = 1000


class Stratified(Weighted, frozen=True):
    """Strata that are the labels, predictions or slices rule some outcomes out beforehand.

    The options must say so: that the columns agree in a sample does not show that they always do.
    """

    rows = "rows that were drawn stratum by stratum"

    are_labels: bool = False
    # The candidate whose predictions they are.
    predictions_of: str | None = None
    are_slices: bool = False

    def weighting_of(self, reading: Reading) -> Weighting:
        observed = reading.observed
        names, shares, codes = _strata_of(reading)
        drawn = np.bincount(_of_draws(observed, codes), observed.draw_counts, len(names))
        if not drawn.all():
            raise InputError(
                f"--shares lists the stratum {names[drawn.argmin()]!r}, but no row is in it. "
                "Correct the name, or add some of its rows."
            )
        strata = tuple(map(StratumShare, names, shares, drawn.astype(np.int64).tolist()))
        found, firsts = Weighting(strata, codes), np.unique(codes, return_index=True)[1]
        if self.are_labels and isinstance(observed.labels, Texts):
            found = found._replace(labels=tuple(reading.classes.truth[firsts].tolist()))
        if self.predictions_of == observed.candidate and isinstance(observed.predictions, Texts):
            found = found._replace(predictions=tuple(reading.classes.guess[firsts].tolist()))
        if self.are_slices:
            slices, places = reading.sliced
            found = found._replace(slices=tuple(slices[at] for at in places[firsts]))
        return found

    def accumulators(
        self, known: Sequence[Reading], wanted: Wanted, has_gaps: bool
    ) -> list[AnyAccumulator]:
        # The test of a smooth function needs every draw to come from one distribution.
        return super().accumulators(known, replace(wanted, prefers_smooth=False), has_gaps)

    def for_smooth(
        self, candidate: int, known: Reading, metrics: Sequence[Metric]
    ) -> list[AnyAccumulator]:
        found: list[AnyAccumulator] = []
        for metric in map(metric_named, dict.fromkeys(one.sliced_name for one in metrics)):
            if not (metric.smooth and metric.smooth.rises_with_hits):
                raise self.refusal(metric.name)
            if len(classes := known.classes.names) != 2:
                raise self.refusal(f"{metric.name} of other than two classes")
            cells = CellAccumulator(
                candidates=(candidate,),
                quantity=metric.family,
                metric=metric,
                weighting=self.weighting_of(known),
                weighting_of=self.weighting_of,
                classes=(classes[0], classes[1]),
            )
            found.append(cells)
        return found

    def for_ranks(self, candidate: int, known: Reading, metric: Metric) -> AnyAccumulator:
        self._require_two_classes(known, metric)
        return RankAccumulator.serving(candidate, known, metric)

    def pairs(self, metric: Metric) -> bool:
        return metric.combination == "ranks" or super().pairs(metric)

    def for_pairs(self, known: Sequence[Reading], metric: Metric, has_gaps: bool) -> AnyAccumulator:
        if metric.combination != "ranks":
            return super().for_pairs(known, metric, has_gaps)
        self._require_two_classes(known[0], metric)
        return BlockAccumulator.serving(tuple(range(len(known))), known, metric)

    def _require_two_classes(self, known: Reading, metric: Metric) -> None:
        """An AUC compares the two classes' rows, and so their shares play no part in it."""
        if known.observed.groups is not None:
            raise self.refusal(f"{metric.own_name} over groups or repeated items")
        if not self.are_labels or len(self.weighting_of(known).strata) != 2:
            raise self.refusal(f"{metric.own_name}, unless the strata are the two labels,")


def _strata_of(reading: Reading) -> tuple[tuple[str, ...], list[float], Codes]:
    """The strata, their shares, and each row's position among them."""
    observed, given = reading.observed, reading.terms.shares
    if observed.strata is None or given is None:
        raise InputError("--strata COL and --shares go together.")
    listed = {} if given == "equal" else dict(given)
    names, [codes] = match([observed.strata], observed.copies, observed.case, "strata", [*listed])
    if (codes < 0).any():
        raise InputError("Give every row its stratum.")
    if len(names) > _MOST_STRATA:
        raise InputError(f"{len(names):,} strata are over the limit of {_MOST_STRATA:,}.")
    if not listed:
        return names, [1 / len(names)] * len(names), codes
    refuse_unlisted(names, codes, [*listed], "shares")
    shares = {class_named(names, name): share for name, share in listed.items()}
    if len(shares) < len(listed):
        raise InputError("--shares names one stratum twice, in different spellings.")
    return names, [shares[at] for at in range(len(names))], codes


def _of_draws(observed: Observed, codes: Codes) -> Codes:
    """Each draw's stratum."""
    if observed.groups is None:
        return codes
    group, _, sizes = observed.grouping
    found = np.empty(len(sizes), np.intp)
    found[group] = codes
    if (found[group] != codes).any():
        raise InputError(
            f"One of the {observed.draw} has rows in several strata, so the strata were not drawn "
            "independently. If its rows are unrelated, pass --group none or --item none; otherwise "
            "keep one row of each, chosen at random, before you draw the strata."
        )
    return found
