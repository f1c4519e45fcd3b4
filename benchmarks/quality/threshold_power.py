"""How often a threshold is found, and how useful it is, against each of MAPIE's settings.

    python -m benchmarks quality threshold_power FOLDER [TRIES]

FOLDER holds tables with a `target` of two classes. A model is fitted to a third of each, and the
rest is the population from which 500 rows are drawn. Usefulness is the population's precision
where recall is required, else its recall, and 0 where nothing is found. The confidence is 0.95.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from mapie.risk_control import BinaryClassificationController, FWERFixedSequenceTesting
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from certlearn import threshold

ROWS = 500
MODELS = {
    "spambase": HistGradientBoostingClassifier(max_iter=60, random_state=0),
    "magic": RandomForestClassifier(50, random_state=0),
    "phoneme": HistGradientBoostingClassifier(max_iter=30, random_state=0),
}
TARGETS = [
    {"recall": 0.95}, {"fpr": 0.05}, {"precision": 0.8}, {"precision": 0.9},
    {"precision": 0.7, "recall": 0.6},
]  # fmt: skip
SETTINGS = ["bonferroni_holm", "fixed_sequence", "5 starts", "split_fixed_sequence"]


def population(path, model):
    table = pd.read_csv(path).sample(frac=1, random_state=0)
    target = table.pop("target")
    labels, cut = (target == target.value_counts().index[-1]).to_numpy(), len(table) // 3
    return labels[cut:], model.fit(table[:cut], labels[:cut]).predict_proba(table[cut:])[:, 1]


def ours(labels, chances, target):
    rules = [f"{name}{'<=' if name == 'fpr' else '>='}{level}" for name, level in target.items()]
    return threshold(labels, chances, require=rules).threshold


def mapie(labels, chances, target, setting):
    if len(target) > 1 and setting in ("fixed_sequence", "5 starts"):
        return None
    risks, levels = list(target), list(target.values())
    controller = BinaryClassificationController(
        lambda p: np.column_stack([1 - p, p]),
        risks if len(risks) > 1 else risks[0],
        levels if len(risks) > 1 else levels[0],
        confidence_level=0.95,
        fwer_method=FWERFixedSequenceTesting(5) if setting == "5 starts" else setting,
    )
    cut = ROWS * 3 // 10 if setting == "split_fixed_sequence" else 0
    if cut:
        levels = np.logspace(-25, 0, 200)
        controller.learn_fixed_sequence_order(chances[:cut], labels[:cut], levels, binary=True)
    return controller.calibrate(chances[cut:], labels[cut:]).best_predict_param


def usefulness(labels, chances, cut, target):
    if cut is None:
        return 0, 0
    flagged = chances >= cut
    recall, precision = flagged[labels].mean(), labels[flagged].sum() / max(flagged.sum(), 1)
    if len(target) > 1:
        return 1, 2 * recall * precision / (recall + precision)
    return 1, precision if "recall" in target else recall


def main():
    warnings.simplefilter("ignore")
    tries = int(sys.argv[2]) if len(sys.argv) > 2 else 20
    print("| Table | Required | Found | MAPIE's best | Usefulness | MAPIE's best |")
    print("|---|---|---|---|---|---|")
    for name, model in MODELS.items():
        labels, chances = population(next(Path(sys.argv[1]).glob(f"{name}.csv*")), model)
        samples = np.random.default_rng(0).integers(len(labels), size=(tries, ROWS))
        for target in TARGETS:
            cuts = [
                [ours(labels[rows], chances[rows], target)]
                + [mapie(labels[rows], chances[rows], target, setting) for setting in SETTINGS]
                for rows in samples
            ]
            results = [[usefulness(labels, chances, cut, target) for cut in row] for row in cuts]
            (found, useful), *peers = np.mean(results, axis=0)
            most, best = np.max(peers, axis=0)
            asked = ", ".join(f"{metric} {level}" for metric, level in target.items())
            print(f"| {name} | {asked} | {found:.0%} | {most:.0%} | {useful:.3f} | {best:.3f} |")


if __name__ == "__main__":
    main()
