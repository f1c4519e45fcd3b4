"""Which strata to draw labels from, and how many from each. Any choice gives a valid bound."""

from itertools import combinations

import numpy as np

from certlearn.bounds.arguments import Floats
from certlearn.bounds.buehler import wilson_margin
from certlearn.bounds.strata import MOST_DRAWN_FROM_THREE

# Where a stratum may end, as a share of the pool.
_CUTS = (0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.65)
_STEPS = 40
# If the confidences say nothing, the variance is at most this many times a uniform sample's.
_WORST_VARIANCE = 1.35
# Models are surer than they should be: this share of the mistakes is taken to fall anywhere.
_STRAY, _TEMPER = 0.05, 0.75
_Z = 1.645


def allocate(doubts: Floats, labels: int) -> tuple[list[int], list[int]]:
    """The strata's sizes and their labels, for rows in falling order of their chance of error."""
    pool, chances = len(doubts), doubts**_TEMPER
    mistakes = np.append(0, (chances + _STRAY * chances.mean()).cumsum())
    cuts = sorted({round(cut * pool) for cut in _CUTS} - {0, pool})
    best = np.inf, [pool], [labels]
    for count in range(3 if labels <= MOST_DRAWN_FROM_THREE else 2):
        splits = [(0, *inner, _STEPS) for inner in combinations(range(1, _STEPS), count)]
        drawn = np.diff(np.array(splits) * labels // _STEPS)
        drawn = drawn[(drawn > 0).all(axis=1)]
        for inner in combinations(cuts, count) if len(drawn) else ():
            ends = np.array([0, *inner, pool])
            sizes = np.diff(ends)
            # Labels that a stratum has no rows for go to the last one.
            n = np.minimum(drawn, sizes)
            n[:, -1] += labels - n.sum(axis=1)
            rates = np.minimum(np.diff(mistakes[ends]) / sizes, 0.5)
            unseen = sizes * (sizes - n)
            margins = (unseen * wilson_margin(rates * n, n, _Z) ** 2).sum(axis=1)
            variances = (unseen / n).sum(axis=1) * labels / pool**2
            # Each further stratum loosens the exact limit a little.
            margins *= 1.03**count
            margins[(variances > _WORST_VARIANCE) | (n[:, -1] > sizes[-1])] = np.inf
            if margins.min() < best[0]:
                best = margins.min(), sizes.tolist(), n[margins.argmin()].tolist()
    return best[1:]
