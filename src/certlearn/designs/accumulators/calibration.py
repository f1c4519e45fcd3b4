"""The accumulator for the calibration error."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from certlearn.designs.accumulators.base import Accumulator, Draws, Series
from certlearn.designs.tallies.calibration import BinnedResiduals
from certlearn.errors import InputError
from certlearn.metrics.metric import Metric
from certlearn.metrics.probabilities import BINS, bins_of, forecast_class, forecasts
from certlearn.metrics.reading import Reading


class CalibrationAccumulator(Accumulator[BinnedResiduals], frozen=True, kw_only=True, eq=False):
    positive: str | None

    @classmethod
    def serving(cls, candidate: int, known: Reading, metric: Metric) -> Self:
        return cls(candidates=(candidate,), quantity=metric.family, positive=forecast_class(known))

    @property
    def n_sketches(self) -> int:
        return 0

    @property
    def n_columns(self) -> int:
        return BINS

    def series(self, reading: Reading) -> Series:
        chances, outcomes = forecasts(reading, self.positive)
        if not ((chances >= 0) & (chances <= 1)).all():
            raise InputError(
                "calibration_error needs a label, and a probability from 0 to 1, in every row."
            )
        bins, residuals = bins_of(chances), outcomes - chances
        return Series([np.where(bins == at, residuals, 0.0) for at in range(BINS)], (-1.0, 1.0))

    def summarise(self, draws: Sequence[Draws]) -> BinnedResiduals:
        [own] = draws
        residuals = np.array(own.columns, float)
        weighted = residuals if own.counts is None else residuals * own.counts
        products = tuple(map(tuple, (weighted @ residuals.T).tolist()))
        return BinnedResiduals(self.positive, own.n, tuple(weighted.sum(axis=1).tolist()), products)

    def tally(self, total: BinnedResiduals) -> BinnedResiduals:
        return total
