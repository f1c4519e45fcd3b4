"""How many uniformly drawn labels give the margin of a sheet of 1,000, on real tables."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import brentq
from scipy.stats import beta, binom, gmean

from benchmarks.quality.pools import pools
from benchmarks.quality.real_tables import parser
from certlearn.bounds import stratified_upper
from certlearn.bounds.allocation import allocate

LABELS, RUNS, COPIES = 1000, 30, 20
upper = cache(stratified_upper)


def uniform_margin(n, error):
    """The mean margin of the exact binomial limit, which `certify` gives a uniform sample."""
    k = np.arange(n := round(n))
    return binom.pmf(k, n, error) @ beta.isf(0.05, k + 1, n - k) - error


def worth(confidences, mistakes, rng):
    order = np.argsort(confidences, kind="stable")
    sizes, drawn = allocate(1 - confidences[order], LABELS)
    totals = np.add.reduceat(mistakes[order], np.cumsum([0, *sizes[:-1]])).astype(int)
    margins = [
        upper(tuple(k.tolist()), tuple(drawn), tuple(sizes), 0.05) - k / drawn @ sizes
        for k in rng.hypergeometric(totals, sizes - totals, drawn, (RUNS, len(sizes)))
    ]
    margin = np.mean(margins) / len(order)
    return (
        brentq(lambda n: uniform_margin(n, mistakes.mean()) - margin, 200, 12_000, xtol=2) / LABELS
    )


def main():
    options = parser(__doc__)
    options.add_argument("--cache", type=Path, required=True, help="a folder for the predictions")
    options, rng, found = options.parse_args(), np.random.default_rng(0), []
    print(f"| Table | Rows | Error | As it is | {COPIES} copies | Copies, useless confidences |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, confidences, mistakes in pools(options, options.cache):
        if mistakes.mean() < 0.1:
            sure, wrong = np.repeat(confidences, COPIES), np.repeat(mistakes, COPIES)
            cases = (confidences, mistakes), (sure, wrong), (sure, rng.permutation(wrong))
            found.append([worth(*case, rng) for case in cases])
            cells = " | ".join(f"{ratio:.2f}" for ratio in found[-1])
            print(f"| {name} | {len(mistakes):,} | {mistakes.mean():.1%} | {cells} |")
    print(f"| Geometric mean | | | {' | '.join(f'{ratio:.2f}' for ratio in gmean(found))} |")


if __name__ == "__main__":
    main()
