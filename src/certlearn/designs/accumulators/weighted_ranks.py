"""The AUC of rows that have weights, from blocks whose comparisons are independent."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from certlearn.designs.accumulators.base import Accumulator, Draws, Series
from certlearn.designs.accumulators.blocks import (
    MOST_DEALT,
    RankedRows,
    dealt_by_class,
    shuffled_draws,
)
from certlearn.designs.tallies.mixtures import Mixture, StratumShare, WeightedDraws
from certlearn.designs.tallies.weighted import WeightedRates
from certlearn.errors import InputError
from certlearn.metrics.reading import Reading
from certlearn.metrics.rows import Floats


class WeightedRankAccumulator(
    Accumulator[tuple[Mixture, ...]], frozen=True, kw_only=True, eq=False
):
    """Each row of the smaller class gets a block of the larger one. It takes a single batch.

    A pair of rows weighs the product of their weights, and a block the mean of its pairs.
    """

    positive: str
    # Each row's, from 0 to 1.
    weights: Floats

    def series(self, reading: Reading) -> Series:
        scores, is_positive, _ = reading.scored(self.quantity)
        return Series([scores, is_positive, self.weights])

    def summarise(self, draws: Sequence[Draws]) -> tuple[Mixture, ...]:
        [own] = draws
        if own.n > MOST_DEALT:
            raise InputError(f"A weighted AUC takes up to {MOST_DEALT:,} rows. Give a random part.")
        rows = np.repeat(np.arange(len(own.mask(1))), 1 if own.counts is None else own.counts)
        is_positive, weights = own.mask(1)[rows], own.floats(2)[rows]
        strata = (StratumShare(None, 1.0, len(rows)),)
        ranked = RankedRows.of(own.floats(0)[rows], is_positive)
        if (estimates := ranked.auc(weights)) is None:
            return (Mixture(strata, True, (WeightedDraws((), (), None, (), 0.0, 0.0),), None),)
        size = int(min(is_positive.sum(), (~is_positive).sum()))
        order = shuffled_draws(
            is_positive, [ranked.least, np.unique(weights).searchsorted(weights)]
        )
        blocks = dealt_by_class(order, is_positive, size)
        pairs = ranked.pairs(blocks, size, weights)
        heaviness = np.minimum(pairs / ranked.pairs(blocks, size, np.ones(len(rows))), 1)
        won = (ranked.concordant(blocks, size, weights) / np.where(pairs > 0, pairs, 1)).clip(0, 1)
        # The estimate comes from all pairs, and not just from those within a block.
        least, most = (
            replace(
                WeightedDraws.of(own, heaviness, np.ones(size, int), up=up), total=auc, weight=1.0
            )
            for own, auc, up in zip(won, estimates, (False, True), strict=True)
        )
        return (Mixture(strata, True, (most,), None if least == most else (least,)),)

    def tally(self, total: tuple[Mixture, ...]) -> WeightedRates:
        [mixture] = total
        return WeightedRates((self.positive,), 0, (0,), ((0, mixture),))
