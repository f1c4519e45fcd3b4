"""Forecast from a quarter of each table, then fit on four times the training rows to check.

Tables are cut to 8,000 rows. The truth is the error of `fit` on all the rows that it did not train
on, the ones past the cut too. "No change" is the diagnosis's own estimate for the quarter.
"""

import numpy as np

from benchmarks.quality.real_tables import TARGET, has_classes, parser, tables
from certlearn import diagnose, fit

MOST_ROWS = 8000


def main():
    print("| Table | Rows | No change | 4x forecast | Likely range | Truth | Nearer | Advice |")
    print("|---|--:|--:|--:|--:|--:|---|---|")
    nearer, nearer_than_raw, inside = [], [], []
    for name, _, frame in tables(parser(__doc__).parse_args()):
        frame = frame.sample(frac=1, random_state=np.random.default_rng(0))
        task = "classification" if has_classes(frame) else "regression"
        quarter = frame[: min(len(frame), MOST_ROWS) // 4]
        found = diagnose(quarter, TARGET, task=task)
        now, _, ahead, _ = found.forecasts
        holdout = 1 - 4 * found.rows_read / len(frame)
        run = fit(frame, TARGET, task=task, holdout=holdout, cap=found.cap)
        truth = run.certificate.claims[0].estimate
        nearer.append(abs(ahead.estimate - truth) < abs(now.estimate - truth))
        raw = next(model for model in found.models if model.name == found.diagnosed).errors[-1]
        nearer_than_raw.append(abs(ahead.estimate - truth) < abs(raw - truth))
        inside.append(ahead.low <= truth <= ahead.high)
        print(
            f"| {name} | {len(quarter):,} | {now.estimate:.4f} | {ahead.estimate:.4f} "
            f"| {ahead.low:.4f} to {ahead.high:.4f} | {truth:.4f} "
            f"| {'yes' if nearer[-1] else 'no'} | {found.recommendation} |",
            flush=True,
        )
    print(f"\nOf {len(nearer)}: nearer on {sum(nearer)}, inside the range on {sum(inside)}.")
    print(f"Nearer than the plain cross-validated error on {sum(nearer_than_raw)}.")


if __name__ == "__main__":
    main()
