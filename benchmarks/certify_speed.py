"""Time `certlearn certify` on a CSV file against a pandas and scipy.stats script.

Both run as whole processes, in turn, with the same threads and compiled bytecode.

    python benchmarks/certify_speed.py [--rows 1000000] [--repeats 9]
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

PEER = """
import sys
import pandas as pd
from scipy.stats import beta
table = pd.read_csv(sys.argv[1])
mistakes, n = int((table["y"] != table["p"]).sum()), len(table)
print(beta.ppf(0.95, mistakes + 1, n - mistakes))
"""


def tables(rows):
    rng = np.random.default_rng(0)
    for name, classes in (("0/1", [0, 1]), ("10 text classes", [f"class_{i}" for i in range(10)])):
        labels = rng.choice(classes, rows)
        predictions = np.where(rng.random(rows) < 0.1, rng.choice(classes, rows), labels)
        table = pd.DataFrame({"y": labels, "p": predictions})
        yield name, table, []
    limit = (labels != predictions).mean() + 0.0002
    yield "the same, inconclusive", table, [f"--require=error<={limit:.5f}"]
    yield "the same, with id and score", table.assign(id=range(rows), score=rng.random(rows)), []


def run(command):
    """Wall seconds, CPU seconds and output."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    start, before = time.perf_counter(), sum(os.times()[2:4])
    output = subprocess.run(command, capture_output=True, env=environment).stdout
    assert output
    return time.perf_counter() - start, sum(os.times()[2:4]) - before, output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    print("| Table | certlearn | pandas and SciPy | Speed-up | Speed-up in CPU time |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "predictions.csv")
        ours = [sys.executable, "-m", "certlearn", "certify", path, "--label=y", "--prediction=p"]
        peer = [sys.executable, "-c", PEER, path]
        for name, table, extra in tables(options.rows):
            table.to_csv(path, index=False)
            # These first runs also compile the bytecode.
            bound = json.loads(run([*ours, "--json"])[2])["claims"][0]["upper"]
            assert math.isclose(bound, float(run(peer)[2]), rel_tol=1e-6)
            run(ours + extra)
            times = [(*run(ours + extra)[:2], *run(peer)[:2]) for _ in range(options.repeats)]
            wall, cpu, peer_wall, peer_cpu = map(median, zip(*times, strict=True))
            print(
                f"| {name} | {wall:.2f} s | {peer_wall:.2f} s | {peer_wall / wall:.1f}x "
                f"| {peer_cpu / cpu:.1f}x |"
            )


if __name__ == "__main__":
    main()
