"""The path of a search that minimises a bound."""

import msgspec


class Step(msgspec.Struct, frozen=True):
    """One candidate: its share of errors on the counted rows, and its bound."""

    name: str
    error: float
    bound: float

    @property
    def penalty(self) -> float:
        return self.bound - self.error
