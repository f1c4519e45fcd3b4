"""Checks of the arguments that the bounds share."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from certlearn.errors import InputError

Floats = NDArray[np.float64]

MAX_COUNT = 2**53  # Floats hold every whole number up to here.


def checked_log_delta(delta: float | None, log_delta: float | None) -> float:
    """log δ, from whichever of the two was given."""
    if log_delta is None:
        if not (isinstance(delta, Real) and 0 < delta < 1):
            raise InputError(f"delta must be a number strictly between 0 and 1, not {delta!r}.")
        return math.log(delta)
    if delta is not None:
        raise InputError("Give delta or log_delta, not both.")
    if not (isinstance(log_delta, Real) and -math.inf < log_delta < 0):
        raise InputError(f"log_delta must be a finite negative number, not {log_delta!r}.")
    return float(log_delta)


def checked_successes(k: float, n: float) -> tuple[int, int]:
    """k successes in n trials, as integers."""
    for name, count in (("k", k), ("n", n)):
        if not (isinstance(count, Real) and 0 <= count <= MAX_COUNT and count == int(count)):
            raise InputError(f"{name} must be a whole number from 0 to 2^53, not {count!r}.")
    if k > n:
        raise InputError(f"k cannot exceed n, but k = {k} and n = {n}.")
    return int(k), int(n)


def checked_values(
    name: str,
    values: ArrayLike | None,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    size: int | None = None,
    ndim: int = 1,
) -> Floats:
    """An array of numbers from `low` to `high`, none NaN, with `size` along the last axis."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}.") from None
    if array.ndim != ndim:
        raise InputError(f"{name} must have {ndim} dimension(s), not {array.ndim}.")
    if size is not None and array.shape[-1] != size:
        raise InputError(f"{name} must have {size} entries, not {array.shape[-1]}.")
    outside = ~((array >= low) & (array <= high))
    if outside.any():
        raise InputError(
            f"{name} must be numbers from {low:g} to {high:g}, "
            f"but entry {outside.argmax()} is {array[outside][0]}."
        )
    return array


def checked_counts(name: str, counts: ArrayLike | None, size: int | None, ndim: int = 1) -> Floats:
    """Whole numbers, `size` of them along the last axis if that is given. None means all ones."""
    if counts is None and size is not None:
        return np.ones(size)
    array = checked_values(name, counts, 0, MAX_COUNT, size=size, ndim=ndim)
    fractional = array[array != np.floor(array)]
    if fractional.size:
        raise InputError(f"{name} must be whole numbers, but one is {fractional[0]}.")
    return array
