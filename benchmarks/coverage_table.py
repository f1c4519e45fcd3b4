"""The share of 95% certificates in which every claim is true, for each metric and mode.

    python benchmarks/coverage_table.py [TRIES]

The truth is the value on 500,000 draws from the population of metric_cases.py.
"""

import sys

import numpy as np
from metric_cases import CASES, failure_rate, rows_of

SIZES = (10, 50, 1000)


def main():
    tries = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    population = rows_of(np.random.default_rng(0), 500_000)
    print(f"| Metric or mode | {' | '.join(f'n = {n:,}' for n in SIZES)} |\n|---|---|---|---|")
    for name, case in CASES.items():
        cells = (f"{1 - failure_rate(case, n, tries, population):.1%}" for n in SIZES)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
