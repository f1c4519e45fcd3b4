"""Each metric's margin over the normal limit's, 1.645 standard deviations of its estimate.

    python -m benchmarks quality metric_margins

Also the winner's margin, against Bonferroni's and a lone candidate's.
"""

import numpy as np

from benchmarks.quality.metric_cases import CASES, claims_of, rows_of
from certlearn import certify_scores

SIZES, SAMPLES, BOUNDED = (100, 1000, 10_000), 150, 10


def margin(claim):
    return abs(next(iter(claim.bounds.values())) - claim.estimate)


def metrics():
    print(f"| Metric | {' | '.join(f'n = {n:,}' for n in SIZES)} |\n|---|---|---|---|")
    rng = np.random.default_rng(0)
    for name, case in CASES.items():
        if case.rare or case.options.keys() & {"by", "mode", "two_sided"}:
            continue
        ratios = []
        for n in SIZES:
            estimates = [case.value(rows_of(rng, n)) for _ in range(SAMPLES)]
            margins = [margin(claims_of(case, rows_of(rng, n))[0]) for _ in range(BOUNDED)]
            ratios.append(np.mean(margins) / (1.645 * np.nanstd(estimates)))
        print(f"| {name} | {' | '.join(f'{ratio:.1f}' for ratio in ratios)} |", flush=True)


def winners():
    print("\n| Winner's error | 49 rivals' | Rows | Over Bonferroni's | Over a lone candidate's |")
    print("|---|---|---|---|---|")
    for own, rivals, n in (
        (0.1, 0.11, 1000),
        (0.1, 0.25, 1000),
        (0.1, 0.15, 10_000),
        (0, 0.5, 100),
    ):
        losses = {f"m{i}": np.arange(n) < round(n * (rivals if i else own)) for i in range(50)}
        best, every, lone = (
            margin(certify_scores(given, loss=True, best=chosen).claims[0])
            for given, chosen in ((losses, True), (losses, False), (losses["m0"], False))
        )
        print(f"| {own} | {rivals} | {n:,} | {best / every:.3f} | {best / lone:.3f} |")


if __name__ == "__main__":
    winners()
    metrics()
