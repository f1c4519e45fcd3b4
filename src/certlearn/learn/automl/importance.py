"""Which columns matter, estimated from the training rows alone."""

import numpy as np

from certlearn.learn.automl.choice import Choice
from certlearn.learn.automl.relevance import relevance
from certlearn.learn.automl.search import summed_loss
from certlearn.learn.data.folds import MANY_ROWS
from certlearn.models.arrays import Floats, blocks
from certlearn.tables.columns import Rows
from certlearn.tables.parallel import compute_all

_IMPORTANCE_ROWS, _IMPORTANCE_COLUMNS = 400, 40
# A wide table has fewer columns shuffled, and fewer at once.
_MOST_CELLS, _LEAST_COLUMNS, _CELLS_AT_ONCE = 40_000_000, 10, 2_000_000


def importance(choice: Choice) -> dict[str, float]:
    """Permutation importance: each column's share of the rise in loss, largest first."""
    training = choice.training
    owners = training.column_of_feature
    shuffled = _worth_shuffling(choice, owners)

    def loss_increases(number: int) -> Floats:
        rows = choice.folds[number].validation[: _IMPORTANCE_ROWS // len(choice.folds)]
        members = [t.member(weight, t.scorers[number]) for t, weight in choice.weights.items()]
        raw = training.raw[rows]
        donors = training.raw[np.random.default_rng(number).choice(len(training.raw), len(rows))]
        # No feature belongs to column -1, so the first version is the rows as they are.
        columns, outputs = [-1, *shuffled], []
        for some in blocks(len(columns), _CELLS_AT_ONCE // raw.size, least=1):
            versions = [np.where(owners == c, donors, raw) for c in columns[some]]
            outputs += np.split(choice.outputs(members, np.vstack(versions)), len(versions))
        targets, weights = training.targets[rows], training.relative_weights[rows]
        losses = np.array([summed_loss(o, targets, training.loss, weights) for o in outputs])
        return losses[1:] - losses[0]  # type: ignore[no-any-return]

    by_fold = compute_all(loss_increases, [(i,) for i in range(len(choice.folds))], local=True)
    increases = np.sum(by_fold, axis=0).clip(0)
    return {
        training.columns[shuffled[i]].name: float(increases[i] / increases.sum())
        for i in np.argsort(-increases, kind="stable")
        if increases[i] > 0
    }


def _worth_shuffling(choice: Choice, owners: Rows) -> list[int]:
    """All columns or, in a wide table, those that say the most on their own."""
    training = choice.training
    raw, targets = training.raw[:MANY_ROWS], training.targets[:MANY_ROWS]
    features = np.where(np.isnan(raw), training.scaling.centres, raw)
    scaled = (features - training.scaling.centres) / training.scaling.scales
    ranked = owners[np.argsort(-relevance(scaled, targets), kind="stable")]
    most = np.clip(_MOST_CELLS // raw[:_IMPORTANCE_ROWS].size, _LEAST_COLUMNS, _IMPORTANCE_COLUMNS)
    return list(dict.fromkeys(ranked.tolist()))[:most]
