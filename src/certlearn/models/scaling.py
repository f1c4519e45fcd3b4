"""Views of the raw features: each kind of model reads the one that suits it."""

from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from certlearn.models.arrays import Floats, Indices, check_floats, check_indices, check_shape

# "raw" has one feature for a category column, its code, and NaN for missing values. The other two
# are complete and on a common scale, with an indicator for each category and for missing numbers.
View = Literal["raw", "scaled", "ranked"]

# A far outlier must not overflow when it is squared.
_MOST_DEVIATIONS = 1e6


class Scaling(msgspec.Struct, frozen=True):
    """Turns raw features into the other views. Each array has one row for each raw feature."""

    # How many of the most frequent categories get an indicator; -1 for a number.
    indicators: Indices
    flag_missing: NDArray[np.bool_]
    centres: Floats
    scales: Floats
    # Quantiles of the training values, and the standardised ranks that they map to.
    knots: Floats
    ranks: Floats

    def view(self, raw: Floats, view: View) -> Floats:
        if view == "raw":
            return raw
        numeric = self.indicators < 0
        if view == "scaled":
            with np.errstate(over="ignore"):
                numbers = (raw[:, numeric] - self.centres[numeric]) / self.scales[numeric]
        else:
            numbers = np.empty((len(raw), numeric.sum()))
            for place, j in enumerate(np.flatnonzero(numeric)):
                numbers[:, place] = np.interp(raw[:, j], self.knots[j], self.ranks[j])
        numbers = numbers.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        categories = [
            raw[:, [j]] == np.arange(self.indicators[j]) for j in np.flatnonzero(~numeric)
        ]
        return np.hstack([np.nan_to_num(numbers), np.isnan(raw[:, self.flag_missing]), *categories])

    def width(self, view: View) -> int:
        if view == "raw":
            return len(self.indicators)
        return int(np.abs(self.indicators).sum() + self.flag_missing.sum())

    def check(self, n_features: int) -> None:
        check_indices("indicators", self.indicators + 1, 257, n_features)
        check_shape("flag_missing", self.flag_missing, np.bool_, n_features)
        check_floats("centres", self.centres, n_features)
        check_floats("scales", self.scales, n_features)
        check_floats("knots", self.knots, n_features, None)
        check_floats("ranks", self.ranks, n_features, self.knots.shape[1] or 1)
