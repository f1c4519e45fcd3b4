"""Array types, and the checks that a loaded array must pass before anything indexes with it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Indices = NDArray[np.int32]


def check_floats(name: str, array: NDArray[Any], *shape: int | None) -> None:
    check_shape(name, array, np.float64, *shape)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds a value that is not finite")


def check_indices(name: str, array: NDArray[Any], stop: int, *shape: int | None) -> None:
    check_shape(name, array, np.int32, *shape)
    if ((array < 0) | (array >= stop)).any():
        raise ValueError(f"{name} points outside its array")


def check_shape(name: str, array: NDArray[Any], dtype: type, *shape: int | None) -> None:
    """None in `shape` allows any length."""
    if (
        array.dtype != dtype
        or array.ndim != len(shape)
        or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True))
    ):
        raise ValueError(f"{name} has the wrong type or shape: {array.dtype} {array.shape}")


def blocks(count: int, size: int, least: int = 128) -> list[slice]:
    """`count` rows, `size` at a time, but no fewer than `least`."""
    size = max(size, least)
    return [slice(start, start + size) for start in range(0, count, size)]
