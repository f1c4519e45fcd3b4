"""The share of each peer's labels with which certlearn reaches that peer's margin.

    python -m benchmarks quality label_savings FOLDER

FOLDER holds wide CSV files: `item`, perhaps `group`, and a column of scores from 0 to 1 for each
model. A smaller sample is evenly spaced order statistics of the scores. δ is 0.05.
"""

import math
import sys
from bisect import bisect_left
from pathlib import Path

import numpy as np
import pandas as pd
from mapie.risk_control.methods import get_r_hat_plus

from certlearn.bounds import mean_upper

DELTA = 0.05


def mapie_margin(losses, bound):
    """MAPIE's betting bound is a point of the grid that it is given, so that is refined."""
    low, high = 0.0, 1.0
    for _ in range(4 if bound == "wsr" else 1):
        grid = np.linspace(low, high, 12)
        risks = np.repeat(losses[:, None], len(grid), axis=1)
        limit = get_r_hat_plus(risks, grid, "rcps", bound, DELTA, 0.25)[1][0]
        low, high = limit - grid[1] + grid[0], limit
    return limit - losses.mean()


def share_of_labels(losses, margin):
    def is_enough(n):
        sample = np.quantile(losses, (np.arange(n) + 0.5) / n, method="inverted_cdf")
        return mean_upper(sample, DELTA) - sample.mean() <= margin

    return (1 + bisect_left(range(1, 4 * len(losses)), True, key=is_enough)) / len(losses)


def main():
    peers = {"hoeffding": "Hoeffding", "bernstein": "Empirical Bernstein", "wsr": "MAPIE's betting"}
    print(f"| Scores | Models | {' | '.join(peers.values())} |\n|---|---|---|---|---|")
    rng, everything = np.random.default_rng(0), []
    for path in sorted(Path(sys.argv[1]).glob("*.csv*")):
        scores = pd.read_csv(path).drop(columns=["item", "group"], errors="ignore").to_numpy(float)
        shares = [
            [share_of_labels(losses, mapie_margin(losses, bound)) for bound in peers]
            for losses in 1 - rng.permutation(scores).T
        ]
        everything += shares
        show(path.name.split(".")[0], shares)
    show("All", everything)


def show(name, shares):
    medians = " | ".join(f"{math.ceil(100 * m) / 100:.2f}" for m in np.median(shares, axis=0))
    print(f"| {name} | {len(shares)} | {medians} |", flush=True)


if __name__ == "__main__":
    main()
