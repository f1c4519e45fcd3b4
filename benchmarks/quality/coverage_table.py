"""The share of 95% certificates in which every claim is true, for each metric and mode.

    python -m benchmarks quality coverage_table [TRIES]

The truth is the value on 500,000 draws from the population of metric_cases.py.
"""

import sys

import numpy as np

from benchmarks.quality.metric_cases import CASES, failure_rate, rows_of

SIZES = (10, 50, 1000)


def cell(case, n, tries, population):
    """One that looks too low gets fifteen times the tries, which begin with the same ones."""
    rate = failure_rate(case, n, tries, population)
    if rate > 0.05:
        return f"{1 - failure_rate(case, n, 15 * tries, population):.1%} †"
    return f"{1 - rate:.1%}"


def main():
    tries = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    population = rows_of(np.random.default_rng(0), 500_000)
    print(f"| Metric or mode | {' | '.join(f'n = {n:,}' for n in SIZES)} |\n|---|---|---|---|")
    for name, case in CASES.items():
        cells = (cell(case, n, tries, population) for n in SIZES)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
