"""The mean of human scores, from a few of them and a judge's score on every row.

Scores of 0 and 1 are stratified by the judge after the fact. Graded ones become independent draws
with a part of the judge's score taken out. No label shapes either. docs/proofs/judge.md has the
proofs, and stored certificates depend on the constants.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from certlearn.bounds.arguments import Floats
from certlearn.bounds.pool_to_future import future_upper
from certlearn.bounds.strata import UNCOVERED_SHARE, is_enumerable, stratified_p_values

# The multiple of the judge's score that is taken out of a graded one.
JUDGE_WEIGHT = 0.4
# The labels that each stratum can expect.
LEAST_LABELS = 10
# A third stratum has to explain this share of the judge's variance.
_LEAST_GAIN = 0.01


def judge_cuts(levels: Floats, sizes: NDArray[np.int64], labels: int) -> Floats:
    """Where the second and third stratum start, so that the judge varies least within the strata.

    `sizes[i]` rows have the judge's score `levels[i]`, in rising order. There are fewer cuts, or
    none, where a stratum could expect too few of the `labels`.
    """
    rows = np.append(0, np.cumsum(sizes))
    centred = levels - np.average(levels, weights=sizes)
    sums = np.append(0, np.cumsum(centred * sizes))
    # Entry (i, j) is for a stratum of the levels from i up to j.
    widths = rows - rows[:, None]
    explained = np.where(
        widths * labels >= LEAST_LABELS * rows[-1],
        (sums - sums[:, None]) ** 2 / np.maximum(widths, 1),
        -math.inf,
    )
    two = explained[0] + explained[:, -1]
    three = explained[0, :, None] + explained + explained[:, -1]
    if is_enumerable([labels, 0, 0]) and three.max() > two.max() + _LEAST_GAIN * centred**2 @ sizes:
        return levels[list(np.unravel_index(three.argmax(), three.shape))]
    return levels[[two.argmax()]] if two.max() > -math.inf else levels[:0]


def post_stratified_upper(
    failures: Sequence[int], drawn: Sequence[int], sizes: Sequence[int], delta: float
) -> float:
    """An upper limit on the rate of failures among new rows.

    The pool's rows are independent draws, and a random sample of them was labelled. The strata, as
    for `stratified_upper`, may depend on anything in the pool but on which rows those are.
    """
    totals, p_values = stratified_p_values(failures, drawn, sizes, delta)
    return future_upper(totals, p_values, sum(drawn), sum(sizes), delta * (1 - UNCOVERED_SHARE))


def block_means(scores: Floats, n_blocks: int) -> Floats:
    """The means of `n_blocks` blocks of nearly equal size. The scores are dealt out in turn."""
    blocks = np.arange(len(scores)) % n_blocks
    return np.asarray(np.bincount(blocks, scores) / np.bincount(blocks))


def redrawn(n: int, pool: int, rng: "np.random.RandomState") -> NDArray[np.intp]:
    """Positions in a sample without replacement that make it n draws with replacement."""
    _, distinct = np.unique(rng.randint(pool, size=n, dtype=np.int64), return_inverse=True)
    return rng.permutation(n)[distinct]
