"""A made-up population, and every metric and mode on it, each with its value by plain arithmetic.

There are three classes, of which the last is 2% of the rows, and three slices. Rows come in threes
that share most of their luck; cases without groups take the first of each three.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

import certlearn

COSTS = np.array([[0, 1, 1], [5, 0, 2], [10, 3, 0]])
RIVALS = 8


def rows_of(rng, n):
    """Arrays of the shape (n, 3), but for `rivals`, with a column for each of 8 equal models."""
    labels = rng.choice(3, (n, 3), p=[0.68, 0.3, 0.02])
    luck = np.where(rng.random((n, 3)) < 0.8, rng.random((n, 1)), rng.random((n, 3)))
    noise = rng.normal(size=(n, 3))
    return {
        "y": labels,
        "p": np.where(luck < 0.2, (labels + rng.integers(1, 3, (n, 3))) % 3, labels),
        "chance": 1 / (1 + np.exp(1.6 - 1.5 * noise - 2.25 * (labels == 1))),
        "miss": noise,
        "score": luck**2,
        "slice": rng.integers(3, size=(n, 3)),
        "rivals": rng.random((n, RIVALS)) < 0.8,
    }


@dataclass(frozen=True)
class Case:
    options: dict
    formula: Callable
    columns: tuple = ("y", "p")
    rare: bool = False
    grouped: bool = field(default=False, kw_only=True)

    def take(self, rows, name):
        return rows[name] if name == "rivals" else rows[name][:, : 1 + 2 * self.grouped].ravel()

    def value(self, rows):
        with np.errstate(invalid="ignore"):
            return self.formula(*(self.take(rows, name) for name in self.columns))


def ratio(part, whole):
    return (part & whole).sum() / whole.sum()


def recall(y, p, c=1):
    return ratio(p == c, y == c)


def precision(y, p, c=1):
    return ratio(y == c, p == c)


def f1(y, p, c=1):
    return 2 * ((y == c) & (p == c)).sum() / ((y == c).sum() + (p == c).sum())


def macro(rate):
    return lambda y, p: np.mean([rate(y, p, c) for c in range(3)])


def auc(y, chance):
    negatives = np.sort(chance[y != 1])
    return np.searchsorted(negatives, chance[y == 1]).mean() / len(negatives)


def error(y, p):
    return (y != p).mean()


def metric(name, formula, *columns, rare=False, grouped=False, **options):
    return Case({"metric": name, **options}, formula, columns or ("y", "p"), rare, grouped=grouped)


def mode(name, require=None, formula=None, columns=("y", "chance"), grouped=False, **options):
    return Case({"mode": name, "require": require, **options}, formula, columns, grouped=grouped)


CASES = {
    "error": metric("error", error),
    "accuracy, two-sided": metric("accuracy", lambda y, p: 1 - error(y, p), two_sided=True),
    "precision": metric("precision", precision),
    "recall": metric("recall", recall),
    "recall of the 2% class": metric("recall[2]", lambda y, p: recall(y, p, 2), rare=True),
    "precision of the 2% class": metric("precision[2]", lambda y, p: precision(y, p, 2), rare=True),
    "specificity": metric("specificity", lambda y, p: ratio(p != 1, y != 1)),
    "false positive rate": metric("fpr", lambda y, p: ratio(p == 1, y != 1)),
    "F1": metric("f1", f1),
    "balanced accuracy": metric("balanced_accuracy", macro(recall)),
    "macro precision": metric("macro_precision", macro(precision)),
    "macro F1": metric("macro_f1", macro(f1)),
    "cost": metric("cost", lambda y, p: COSTS[y, p].mean(), costs=dict(np.ndenumerate(COSTS))),
    "AUC": metric("auc", auc, "y", "chance"),
    "Brier score": metric("brier", lambda y, c: ((c - (y == 1)) ** 2).mean(), "y", "chance"),
    "capped absolute error": metric("mae", lambda e: abs(e).clip(0, 2).mean(), "miss", cap=2),
    "capped squared error": metric("mse", lambda e: (e**2).clip(0, 4).mean(), "miss", cap=2),
    "mean score": metric("mean", np.mean, "score"),
    "median score": metric("median", np.median, "score"),
    "error, groups": metric("error", error, grouped=True),
    "recall, groups": metric("recall", recall, grouped=True),
    "F1, groups": metric("f1", f1, grouped=True),
    "balanced accuracy, groups": metric("balanced_accuracy", macro(recall), grouped=True),
    "every slice": metric("error", error, by="slice"),
    "worst slice": metric("error", error, by="slice", require="error<=0.2"),
    "8 equal models": mode("each", None, np.mean, ("rivals",)),
    "the best of them": mode("best", None, np.mean, ("rivals",)),
    "compare, all pairs": mode("pairs", None, lambda _: 0, ("rivals",)),
    "compare, baseline": mode("baseline", None, lambda _: 0, ("rivals",)),
    "compare, best set": mode("best set", None, lambda _: 0, ("rivals",)),
    "threshold, recall": mode("threshold", "recall>=0.7", recall),
    "threshold, precision": mode("threshold", "precision>=0.5", precision),
    "threshold, false positive rate": mode("threshold", "fpr<=0.3", lambda y, p: ratio(p, y != 1)),
    "threshold, error of answers": mode("threshold", "error<=0.15"),
}


def certificate_of(case, rows):
    options, given = dict(case.options), [case.take(rows, name) for name in case.columns]
    kind = options.pop("mode", None)
    if case.grouped:
        options["group"] = np.arange(len(given[0])) // 3
    if "by" in options:
        options |= {"by": case.take(rows, "slice"), "slices": [0, 1, 2]}
    if kind == "threshold":
        return certlearn.threshold(given[0] == 1, given[1], classes=[False, True], **options)
    if kind in ("pairs", "baseline", "best set"):
        gate = {"baseline": "x0", "within": 0.01} if kind == "baseline" else {}
        return certlearn.compare(*given, best=kind == "best set", **gate, **options)
    if case.columns[0] == "miss":
        return certlearn.certify(given[0], 0 * given[0], **options)
    if case.columns[0] != "y":
        return certlearn.certify_scores(*given, best=kind == "best", **options)
    return certlearn.certify(*given, positive=1, classes=[0, 1, 2], **options)


def claims_of(case, rows):
    return certificate_of(case, rows).claims


def failure_rate(case, n, tries, population, confidence=0.95):
    """The share of certificates with any false claim."""
    case = replace(case, options={**case.options, "confidence": confidence})
    rng, failures = np.random.default_rng(n), 0
    is_threshold = case.options.get("mode") == "threshold"
    truth = None if is_threshold else case.value(population)
    for _ in range(tries):
        certificate = certificate_of(case, rows_of(rng, n))
        if is_threshold and certificate.threshold is None:
            continue
        if is_threshold:
            truth = _at_threshold(case, population, certificate.threshold)
        failures += any(
            not claim.bounds.get("lower", truth) <= truth <= claim.bounds.get("upper", truth)
            for claim in certificate.claims
        )
    return failures / tries


def _at_threshold(case, population, threshold):
    labels, chances = (case.take(population, name) for name in case.columns)
    if case.formula:
        return case.formula(labels, chances >= threshold)
    return ratio((chances >= 0.5) != (labels == 1), np.maximum(chances, 1 - chances) >= threshold)
