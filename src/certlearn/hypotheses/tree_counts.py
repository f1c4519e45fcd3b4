"""Upper bounds on the number of labellings that axis-aligned trees give to n points."""

import math
from functools import lru_cache

from certlearn.hypotheses.examples import Space

# The recursion over one shape takes time that grows with the square of the points.
_MOST_RECURSED = 128
# So does the sum over sizes, with the leaves.
MOST_SUMMED = 256

# A leaf is (), and a split the pair of its subtrees.
Shape = tuple["Shape", ...]


def tree_count(n: int, space: Space, depth: int, leaves: int) -> int:
    """Sum, over the number s of splits, of the trees without thresholds times their thresholds.

    On n points, the thresholds are settled by how many points each leaf gets: C(n − 1, s) ways.
    A column with missing values counts twice, as they may sort first or last. A test for one
    category is not settled by its size, so with categories each split counts n ways.
    """
    orders = space.features + space.missing * (space.features - space.categorical)
    if leaves > MOST_SUMMED:
        s = leaves - 1
        ways = n**s if space.categorical else math.comb(n - 1, min(s, (n - 1) // 2))
        # As many terms as leaves, none above the last, which has a Catalan number of shapes.
        return int(math.comb(2 * s, s) * orders**s * space.classes**leaves * ways)
    if space == Space(1, space.classes):
        # On a line, a tree is a run of intervals, and neighbours with one label are one interval.
        c = space.classes
        return int(sum(c * (c - 1) ** s * math.comb(n - 1, s) for s in range(leaves)))
    count = sum(
        _skeletons(min(depth, s), s, orders, space.classes)
        * (n**s if space.categorical else math.comb(n - 1, s))
        for s in range(min(leaves, n))
    )
    if space.is_plain and n <= _MOST_RECURSED and (shape := _only_shape(depth, leaves)):
        return min(count, 2 + 2 * _partitions(shape, n, space.features))
    return count


@lru_cache(maxsize=2**14)
def _skeletons(depth: int, splits: int, orders: int, classes: int) -> int:
    """Trees with a column at each split and a label at each leaf; twin leaves differ."""
    if splits == 0:
        return classes
    if splits >= 2**depth:
        return 0
    sides = [_skeletons(min(depth - 1, s), s, orders, classes) for s in range(splits)]
    pairs = sum(left * right for left, right in zip(sides, reversed(sides), strict=True))
    return orders * (pairs - classes * (splits == 1))


def _only_shape(depth: int, leaves: int) -> Shape:
    """The shape that holds every tree of the class, or () if no one shape does."""
    if leaves == 3:
        return ((), ((), ()))
    return (
        (_only_shape(depth - 1, leaves // 2),) * 2 if leaves == 2**depth and 0 < depth < 5 else ()
    )


def _leaves(shape: Shape) -> int:
    return sum(map(_leaves, shape)) or 1


@lru_cache(maxsize=2**14)
def _partitions(shape: Shape, n: int, features: int) -> int:
    """Ways to part n points in two (Leboeuf, LeBlanc and Marchand 2020)."""
    if not shape:
        return 0
    every: int = 2 ** (n - 1) - 1
    if n <= _leaves(shape):
        return every
    left, right = shape
    total = 0
    for j in range(_leaves(left), n - _leaves(right) + 1):
        a, b = _partitions(left, j, features), _partitions(right, n - j, features)
        total += min(2 * features, math.comb(n, j)) * (1 + 2 * a + 2 * b + 2 * a * b)
    return min(every, total // (1 + (left == right)))
