"""The joint PU bound: its margin, and its worst failure rate by full enumeration."""

from itertools import product

import numpy as np
from scipy.stats import binom, multinomial

from certlearn.bounds import pu_binomial_upper, pu_error_upper

DELTA = 0.05
# The prior, the miss rate, the false positive rate, positives and unlabelled rows.
CASES = [
    (0.4, 0.08, 0.05, 400, 2000),
    (0.4, 0.08, 0.05, 300, 3000),
    (0.24, 0.35, 0.07, 500, 5000),
    (0.5, 0.03, 0.03, 1000, 1000),
    (0.1, 0.2, 0.01, 3000, 90_000),
]


def margins(design, prior, miss, alarm, n, m):
    """The joint bound's margin, and the margin of two binomial limits."""
    missed, rows = round(miss * n), m + n * (design == "single")
    total = round((prior * (1 - miss) + (1 - prior) * alarm) * rows)
    flagged = total - (n - missed) * (design == "single")
    joint = pu_error_upper(missed, n, flagged, m, DELTA, prior=prior, design=design)
    error = 2 * prior * missed / n + total / rows - prior
    twice = pu_binomial_upper(missed, n, total, rows, DELTA, prior=prior)
    return joint - error, twice - error


def worst_failure(design, prior, n, m):
    """Over a grid of true rates, the largest chance that the bound is below the error."""
    if design == "separate":
        outcomes = [(b, n, c, m) for b, c in product(range(n + 1), range(m + 1))]
    else:
        sizes = [(k, n + m - k) for k in range(n + m + 1)]
        outcomes = [(b, k, c, u) for k, u in sizes for b in range(k + 1) for c in range(u + 1)]
    limits = np.array([pu_error_upper(*o, DELTA, prior=prior, design=design) for o in outcomes])
    b, k, c, u = np.transpose(outcomes)
    cells, grid, worst = np.column_stack([b, k - b, c, u - c]), np.linspace(0.001, 0.999, 41), 0
    for miss, alarm, share in product(grid, grid, (0.2, 0.5, 0.8, 0.99)):
        flagged, s = prior * (1 - miss) + (1 - prior) * alarm, prior * share
        if design == "separate":
            chances = binom.pmf(b, n, miss) * binom.pmf(c, m, flagged)
        else:
            rest = flagged - s * (1 - miss)
            chances = multinomial.pmf(cells, n + m, [s * miss, s - s * miss, rest, 1 - s - rest])
        worst = max(worst, chances[limits < prior * miss + (1 - prior) * alarm].sum())
    return worst


if __name__ == "__main__":
    print("| Design | π, FN, FP, positives, unlabelled | Two limits | Joint | Rows |")
    print("|---|---|--:|--:|--:|")
    for design, case in product(("separate", "single"), CASES):
        joint, twice = margins(design, *case)
        # The least share of the rows from which on the joint margin is no wider.
        for share in np.arange(0.46, 0.2, -0.02):
            if margins(design, *case[:3], *(round(share * n) for n in case[3:]))[0] > twice:
                break
        cells = f"{twice:.4f} | {joint:.4f} | {share + 0.02:.2f}x"
        print(f"| {design} | {', '.join(map(str, case))} | {cells} |", flush=True)
    for design, n, m in (("separate", 20, 50), ("single", 5, 10)):
        print(f"\n{design}, {n + m} rows: fails at most {worst_failure(design, 0.4, n, m):.4f}.")
