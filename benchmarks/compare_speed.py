"""Time `compare` on a frame of 200 models and 100,000 items against a statsmodels loop.

    python benchmarks/compare_speed.py

The loop runs on NumPy columns, its quickest form; a tenth of the pairs is timed, and scaled up.
Times are CPU seconds; set OMP_NUM_THREADS=1.
Memory is the peak of the whole process, with the frame and before the loop.
"""

import resource
import time
from itertools import combinations
from statistics import median

import numpy as np
import pandas as pd

from certlearn import compare

MODELS, ITEMS, REPEATS = 200, 100_000, 3


def frame(binary):
    rng, scores = np.random.default_rng(0), np.empty((MODELS, ITEMS))
    ease = rng.normal(size=ITEMS)
    for row, skill in zip(scores, np.linspace(0, 1, MODELS), strict=True):
        chances = 1 / (1 + np.exp(-ease - skill - rng.normal(size=ITEMS)))
        row[:] = chances > 0.5 if binary else chances
    return pd.DataFrame(scores.T, columns=[f"m{i}" for i in range(MODELS)], copy=False)


def loop(table):
    from statsmodels.stats.weightstats import DescrStatsW

    columns = [table[name].to_numpy() for name in table]
    return [DescrStatsW(a - b).ttest_mean()[1] for a, b in list(combinations(columns, 2))[::10]]


def seconds(job, table):
    start = time.process_time()
    job(table)
    return time.process_time() - start


def main():
    print("| Scores | certlearn | Paired t-tests | Speed-up | Peak memory |\n|---|---|---|---|---|")
    for name in ("0/1", "Continuous"):
        table = frame(name == "0/1")
        compare(table)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        times = [(seconds(compare, table), 10 * seconds(loop, table)) for _ in range(REPEATS)]
        ours, theirs = map(median, zip(*times, strict=True))
        print(f"| {name} | {ours:.2f} s | {theirs:.1f} s | {theirs / ours:.1f}x | {peak:.0f} MB |")
        del table


if __name__ == "__main__":
    main()
