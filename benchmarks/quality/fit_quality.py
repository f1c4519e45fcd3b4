"""The certified error of `fit` against that of the usual recipe.

The recipe is scikit-learn's default HistGradientBoostingClassifier on a random 80% of the rows,
with the exact binomial bound on the rest. Figures are geometric means over the seeds, except the
held-out errors, which can be zero and are plain means.
"""

import numpy as np
from scipy.stats import gmean
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split

from benchmarks.quality.real_tables import TARGET, has_classes, parser, tables
from certlearn import certify, fit


def recipe(frame, seed):
    features, labels = frame.drop(columns=TARGET), frame[TARGET]
    features = features.astype(dict.fromkeys(features.select_dtypes(exclude="number"), "category"))
    train, test, known, hidden = train_test_split(
        features, labels, test_size=0.2, random_state=seed
    )
    model = HistGradientBoostingClassifier(random_state=seed).fit(train, known)
    return certify(hidden, model.predict(test), unmatched="wrong").claims[0]


def main():
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, default=3)
    options = options.parse_args()
    print("| Table | Rows | Held out | Error | Bound | Recipe's error | Recipe's bound | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    ratios = []
    for name, path, frame in tables(options):
        if not has_classes(frame):
            continue
        ours = [fit(path, TARGET, seed=seed).certificate.claims[0] for seed in range(options.seeds)]
        theirs = [recipe(frame, seed) for seed in range(options.seeds)]
        errors = [np.mean([claim.estimate for claim in claims]) for claims in (ours, theirs)]
        bounds = [gmean([claim.upper for claim in claims]) for claims in (ours, theirs)]
        ratios.append(bounds[0] / bounds[1])
        print(
            f"| {name} | {len(frame):,} | {np.mean([claim.n for claim in ours]) / len(frame):.0%} "
            f"| {errors[0]:.2%} | {bounds[0]:.2%} | {errors[1]:.2%} | {bounds[1]:.2%} "
            f"| {ratios[-1]:.2f} |",
            flush=True,
        )
    print(f"\nGeometric mean of the ratios: {gmean(ratios):.2f}; the worst: {max(ratios):.2f}.")


if __name__ == "__main__":
    main()
