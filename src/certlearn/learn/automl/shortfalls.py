"""Notes for a classifier that is of little use, or whose hold-out cannot show its use."""

import numpy as np

from certlearn.certificate import Request
from certlearn.learn.automl.coverage import without_claims_on_sets
from certlearn.learn.automl.evaluation import Evaluation
from certlearn.learn.automl.training import Training
from certlearn.models.summary import NO_BETTER_THAN_A_GUESS
from certlearn.tables import Texts

# An error above this share of a guess's is little better.
_LITTLE_BETTER = 0.95
_CHANCE = 0.05


def too_small_note(missing: str, count: int = 0) -> str:
    return (
        f"The hold-out is too small for a claim about {missing}: it has {count or 'none'} of them. "
        "Label more rows, or certify the model on new ones with `certify --model`."
    )


def shortfall_notes(evaluation: Evaluation, training: Training, request: Request) -> list[str]:
    """From the certifying rows. They only warn, and decide nothing."""
    target, predictions, classes = evaluation.target, evaluation.predictions, training.classes
    if classes is None or not isinstance(target, Texts) or not isinstance(predictions, Texts):
        return []
    sizes = np.bincount(training.truth.astype(np.intp))
    commonest, rarest = classes.labels[sizes.argmax()], classes.labels[sizes.argmin()]
    labels, guesses = (np.array(t.levels, object)[t.codes] for t in (target, predictions))
    is_common = labels == commonest
    if is_common.all():
        return [too_small_note(f"rows that are not {commonest!r}")]
    is_like_a_guess = np.mean(labels != guesses) > _LITTLE_BETTER * np.mean(~is_common)
    if not is_like_a_guess or not is_common.any():
        return []
    # It is slow to import, and few fits come this far.
    from scipy.stats import mannwhitneyu

    # The certifying rows may have another commonest class, above all after a split in time.
    start = f"{NO_BETTER_THAN_A_GUESS} {commonest!r}, the commonest class in training."
    scores = evaluation.probabilities[commonest]
    ranking = mannwhitneyu(scores[is_common], scores[~is_common], alternative="greater")
    if not ranking.pvalue < _CHANCE:
        return [f"{start} It finds nothing clear in these columns: try other columns or more rows."]
    if not all(metric.counts_mistakes for metric in without_claims_on_sets(request).sides()):
        # The user asked for something other than few errors.
        return []
    auc = ranking.statistic / (is_common.sum() * (~is_common).sum())
    option = f"f1 --positive {rarest!r}" if len(sizes) == 2 else "balanced_accuracy"
    return [
        f"{start} Its probabilities do rank the rows (an AUC of about {auc:.2f}, an estimate). For "
        f"a model that flags the rarer rows, fit again with --metric {option} --tried 2."
    ]
