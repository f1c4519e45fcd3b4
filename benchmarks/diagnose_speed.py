"""Time `diagnose` against `fit`, each from the file and with its defaults, with warm code."""

import tempfile
from functools import partial

import numpy as np
from fit_speed import timed
from real_tables import TARGET, parser, tables

from certlearn import diagnose, fit


def main():
    options = parser(__doc__).parse_args()
    print("| Table | Rows | `fit` | `diagnose` | Ratio | Ratio of CPU times |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        jobs = partial(fit, out=folder), diagnose
        for job in jobs:
            job({"x": np.sin(np.arange(40)), TARGET: np.arange(40) % 2}, TARGET)
        for name, path, frame in tables(options):
            (peer, peer_cpu), (wall, cpu) = (timed(job, path, TARGET) for job in jobs)
            print(
                f"| {name} | {len(frame):,} | {peer:.1f} s | {wall:.1f} s | {wall / peer:.2f} "
                f"| {cpu / peer_cpu:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
