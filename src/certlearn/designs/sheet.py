"""The design of a sheet from `sample`: strata whose sizes and shares come from its pool."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from certlearn.bounds.strata import is_enumerable
from certlearn.designs.accumulators.base import Accumulator, Draws, Integers, Series
from certlearn.designs.accumulators.stratified_cells import CellAccumulator
from certlearn.designs.accumulators.weighted import StrataLayout, WeighingAccumulator, Weighting
from certlearn.designs.design import AnyAccumulator, Wanted, by_family
from certlearn.designs.stratified import Stratified
from certlearn.designs.tallies.mixtures import StratumShare
from certlearn.designs.tallies.pools import About, PoolStratum
from certlearn.designs.tallies.sampled import Sampled
from certlearn.errors import InputError
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading
from certlearn.metrics.rows import UNIT_SPAN
from certlearn.tables import Texts

MOST_STRATA = 26
# What is known of all of a stratum's rows, from the predictions that the sheet was aimed at.
Kind = Literal["any", "flagged", "unflagged", "disagree", "agree"]

_UNDRAWN: dict[Kind, str] = {
    "agree": "on which its models agree. It serves `compare` of those columns, under their own "
    "names, by error, accuracy or cost, and with the --by that it was drawn for",
    "unflagged": "that are not flagged. It serves the precision of the column and class that it "
    "was drawn for",
}


class SheetStratum(NamedTuple):
    size: int
    drawn: int
    kind: Kind = "any"
    # Strata with the same number make up one slice of the pool.
    slice: int | None = None


class StratifiedSample(Stratified, frozen=True, kw_only=True):
    rows = "a sheet from `sample`"
    supports = Stratified.supports - {"ranks"}
    holds_rows_for = supports
    way_on = (
        "A sheet serves means, rates such as recall, and quantiles. For anything else, name the "
        "metric to `sample`, which then draws uniformly, and certify with --about future."
    )

    about: About
    strata: tuple[SheetStratum, ...]
    seed: int
    # The columns of predictions that the strata's kinds are about.
    aimed_at: frozenset[str] = frozenset()
    is_blind: bool = False
    # Certificates on such sheets are stored, so they keep their methods.
    is_first_format: bool = False

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(stratum.size for stratum in self.strata)

    @property
    def drawn(self) -> tuple[int, ...]:
        return tuple(stratum.drawn for stratum in self.strata)

    @property
    def is_sliced(self) -> bool:
        return self.strata[0].slice is not None

    def weighting_of(self, reading: Reading) -> Weighting:
        observed, rows = reading.observed, sum(self.sizes)
        assert observed.strata is not None
        codes, shares = observed.strata.codes.astype(np.intp), []
        for at, one in enumerate(self.strata):
            # Each measure then checks that it can do without a stratum that has no draws.
            is_tie = not one.drawn
            pool = PoolStratum(one.size, rows, self.about, self.seed, self.is_blind, is_tie=is_tie)
            shares.append(StratumShare(str(at), one.size / rows, one.drawn, pool=pool))
        found = Weighting(tuple(shares), codes)
        kinds = [one.kind for one in self.strata]
        flagged = np.flatnonzero(np.equal(kinds, "flagged")[codes])
        if self._is_aimed_at(reading) and len(flagged):
            known = tuple(None if kind == "any" else kind == "flagged" for kind in kinds)
            found = found._replace(flagged=(int(reading.classes.guess[flagged[0]]), known))
        if self.are_slices:
            names, places = reading.sliced
            pairs = zip(codes.tolist(), places.tolist(), strict=True)
            named = {self.strata[code].slice: names[place] for code, place in pairs}
            found = found._replace(slices=tuple(named[one.slice] for one in self.strata))
        return found

    def accumulators(
        self, known: Sequence[Reading], wanted: Wanted, has_gaps: bool
    ) -> list[AnyAccumulator]:
        found = super().accumulators(known, wanted, has_gaps)
        are_aimed = all(map(self._is_aimed_at, known))
        return [
            self._on_sheet(one, are_aimed) if isinstance(one, WeighingAccumulator) else one
            for one in found
        ]

    def for_candidate(
        self, candidate: int, known: Reading, metrics: Sequence[Metric], has_gaps: bool
    ) -> list[AnyAccumulator]:
        found: list[AnyAccumulator] = []
        for family in by_family(metrics):
            if all(self.counts_ones(metric, known) for metric in family):
                counter = StratumCounter(
                    candidates=(candidate,),
                    quantity=family[0].family,
                    metric=family[0],
                    design=self,
                )
                found.append(counter)
            else:
                found += super().for_candidate(candidate, known, family, has_gaps)
        return found

    def counts_ones(self, metric: Metric, known: Reading) -> bool:
        """Whether the metric is a mean of zeros and ones, which has an exact limit of its own."""
        is_given = metric.quantity in ("score", "loss") and metric.combination == "mean"
        if not (metric.counts_mistakes or is_given):
            return False
        if known.observed.slices is not None and not self.is_first_format:
            return False
        if self.about == "future" and self.is_sliced:
            # The pool decided whether the strata are few enough, and must not choose the method.
            return False
        values = known.values(metric)
        is_binary = values.span == UNIT_SPAN and bool(np.isin(values.most, UNIT_SPAN).all())
        return is_binary and all(self.drawn) and is_enumerable(self.drawn)

    def _is_aimed_at(self, reading: Reading) -> bool:
        observed = reading.observed
        return observed.candidate in self.aimed_at and isinstance(observed.predictions, Texts)

    def _on_sheet(self, plain: WeighingAccumulator, are_aimed: bool) -> WeighingAccumulator:
        if self.about == "future" and self._needs_every_stratum(plain):
            plain = replace(plain, weighting=plain.weighting._replace(flagged=None))
        return replace(plain, on_sheet=partial(self._completed, plain, are_aimed))

    def _needs_every_stratum(self, accumulator: WeighingAccumulator) -> bool:
        """Whether a claim on future data must not use which strata are flagged."""
        if isinstance(accumulator, CellAccumulator):
            # The cells would take the pool's share of flagged rows for that of the data to come.
            return True
        # The flagged rows' number of labels would divide δ, and the pool has decided that number.
        is_adapted = all(self.drawn) and (self.is_sliced or not self.is_blind)
        return is_adapted and accumulator.metric.given == "prediction"

    def _completed(
        self,
        accumulator: WeighingAccumulator,
        are_aimed: bool,
        layout: StrataLayout,
    ) -> tuple[StratumShare, ...]:
        """The strata that bear on a measure, with what is known of it there."""
        metric, compares, is_ratio = accumulator.metric, accumulator.compares, layout.is_ratio
        may_tie = compares and are_aimed and metric.class_values is not None and not is_ratio
        has_counts = metric.is_binary or metric.combination != "mean"
        # The cells of a confusion table are means even in a slice.
        if is_ratio and not isinstance(accumulator, CellAccumulator):
            has_counts = layout.is_split
        is_binary = metric.from_confusion and has_counts and not compares
        known = {"is_binary": is_binary}
        if self.about == "future":
            kinds = {self.strata[at].kind for at in layout.positions}
            known["lacks_ties"] = may_tie and kinds == {"disagree"}
            if self.is_sliced and not (layout.is_own_slice or all(self.drawn)):
                # The pool decided which slices have rows that count.
                known |= {"is_blind": False, "splits_evenly": True}
        completed = []
        for stratum in layout.strata:
            assert stratum.name is not None
            assert stratum.pool is not None
            own = self.strata[int(stratum.name)]
            is_tie = may_tie and own.kind == "agree"
            if not (own.drawn or is_tie):
                raise InputError(
                    f"This sheet from `sample` cannot bound {metric.name} here, since it has no "
                    f"labels for the rows {_UNDRAWN[own.kind]}. For anything else, "
                    "draw a new sheet with that --metric, --by and --prediction."
                )
            pool = msgspec.structs.replace(stratum.pool, is_tie=is_tie, **known)
            completed.append(msgspec.structs.replace(stratum, pool=pool))
        return tuple(completed)


class StratumCounter(Accumulator[Integers], frozen=True, kw_only=True, eq=False):
    """For each stratum: the rows, those that are 1, and those that are not known."""

    metric: Metric
    design: StratifiedSample

    def series(self, reading: Reading) -> Series:
        least, most, _ = reading.values(self.metric)
        assert reading.observed.strata is not None
        return Series([reading.observed.strata.codes.astype(np.intp), least > 0, most > least])

    def summarise(self, draws: Sequence[Draws]) -> Integers:
        [own] = draws
        strata, size = own.codes(0), len(self.design.sizes)
        chosen = strata, strata[own.mask(1)], strata[own.mask(2)]
        return np.array([np.bincount(rows, minlength=size) for rows in chosen])

    def tally(self, total: Integers) -> Sampled:
        design, (counted, ones, missing) = self.design, map(tuple, total.tolist())
        in_slice = None if self.slice is None else counted
        in_squares = design.about == "future" and not design.is_first_format and not in_slice
        in_squares &= 2 * sum(design.drawn) <= sum(design.sizes)
        counts = design.sizes, design.drawn, ones, missing
        are_given = not (self.metric.counts_mistakes or design.is_first_format)
        return Sampled(design.about, *counts, in_slice, in_squares, are_given)
