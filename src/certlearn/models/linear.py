"""The stored form of a linear model."""

import msgspec

from certlearn.models.arrays import Floats, check_floats


class Linear(msgspec.Struct, frozen=True, tag="linear"):
    offset: Floats
    weights: Floats

    def scores(self, features: Floats) -> Floats:
        return features @ self.weights + self.offset

    def check(self, n_features: int, n_outputs: int) -> None:
        check_floats("offset", self.offset, n_outputs)
        check_floats("weights", self.weights, n_features, n_outputs)
