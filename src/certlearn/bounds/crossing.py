"""Root finding that ends on the safe side."""

from collections.abc import Callable


def crossing(excess: Callable[[float], float], safe: float, unsafe: float) -> float:
    """A point just on the `safe` side of where the monotone `excess` turns positive.

    The result is `safe` itself, or a point at which `excess` was seen to be at most 0.
    This is the Illinois form of false position.
    """
    below, above = excess(safe), excess(unsafe)
    if above <= 0:
        return unsafe
    moved_safe = None
    for _ in range(100):
        if below >= 0 or abs(safe - unsafe) <= 1e-11 * abs(safe):
            break
        # Never quite at an end, so that the bracket closes from both sides.
        point = safe + (unsafe - safe) * min(max(below / (below - above), 1e-6), 1 - 1e-6)
        value = excess(point)
        if value <= 0:
            safe, below, above = point, value, above / 2 if moved_safe else above
        else:
            unsafe, above, below = point, value, below / 2 if moved_safe is False else below
        moved_safe = value <= 0
    return safe
