"""The options that an evaluation log stands for, where the user gave none."""

import math
import re
from dataclasses import replace
from itertools import product

from certlearn.certificate.from_options import names_in, settings_from
from certlearn.designs import metric_named
from certlearn.draws.questions import Answer, QuestionError
from certlearn.errors import InputError
from certlearn.options import Options
from certlearn.sources.suite_scores import headline_of, positive_of, scores_named
from certlearn.sources.suites import LABEL, TASK, Suite
from certlearn.tables.logs.task_logs import TaskLog
from certlearn.tables.table import matches

# In a requirement these mean the chosen score, even if the log has one of that name.
_ANY_SCORE = ("score", "loss", "mean")


def options_for(suite: Suite, options: Options) -> Options:
    """With the tool's own score, direction, clusters and weights."""
    if options.prediction or options.probability:
        return options
    options = _with_scores(suite, options)
    if options.group is None and suite.cluster:
        options = replace(options, group=suite.cluster)
    if options.strata is None and options.shares is not None:
        return replace(options, strata=TASK)
    score = suite.scores_for(settings_from(options))[0]
    if options.strata is None and options.weight is None and (found := suite.strata(score)):
        column, shares = found
        is_equal = math.isclose(min(shares.values()), max(shares.values()))
        options = replace(options, strata=column, shares="equal" if is_equal else shares)
    return options


def _with_scores(suite: Suite, options: Options) -> Options:
    """A log's word on which way is better counts for more than the name of --score."""
    given, log = names_in(options.score), suite.logs[0]
    rules = [_subject_of(rule) for rule in names_in(options.require)]
    typed = given
    if not (given or options.loss):
        metrics = [
            n for n in names_in(options.metric) if (s := log.score(n)) and s.labels is not None
        ]
        required = [name for name in rules if name not in _ANY_SCORE and log.score(name)]
        typed = (*metrics, *required)
        given = typed or (headline_of(suite.runs),)
    names = suite.expanded(given)
    _ask_about_filters(suite, names, typed=suite.expanded(typed))
    if any(map(_is_about_attempts, (*names_in(options.metric), *rules))):
        names = [_unreduced(log, name) for name in names]
    scores = {name: scores_named(suite.first, name)[0] for name in names}
    for name, score in scores.items():
        if score.labels is not None:
            return replace(
                options,
                score=None,
                label=LABEL,
                prediction=name,
                metric=options.metric or score.aggregation,
                positive=options.positive or positive_of(score),
            )
    options = replace(options, require=[_about(names, log, r) for r in names_in(options.require)])
    losses = list(filter(suite.is_loss, scores))
    gains = [name for name in scores if name not in losses]
    return replace(options, score=gains or None, loss=[*names_in(options.loss), *losses] or None)


def _ask_about_filters(suite: Suite, names: list[str], typed: list[str]) -> None:
    """Where lines do not name their filter, nothing marks one of them as the tool's headline."""
    for log, name in product(suite.logs, names):
        if not (log.has_unnamed_filters and (score := log.score(name))):
            continue
        if name not in typed or matches(name, [score.base]):
            choices = [one for one in log.scores if one.base == score.base]
            raise QuestionError(
                f"{log.name} scores each sample under {len(choices)} filters, and its lines do "
                "not name them. Choose the one that you had in mind before the run.",
                *(
                    Answer(f"it is {one.name.removeprefix(f'{one.base},')!r}", "score", one.name)
                    for one in choices
                ),
            )


def _about(names: list[str], log: TaskLog, rule: str) -> str:
    """A rule may leave out the filter or reducer that --score has chosen."""
    subject = _subject_of(rule)
    chosen = [n for n in names if (score := log.score(n)) and matches(subject, [score.base])]
    is_short = len(chosen) == 1 and subject not in (*names, *_ANY_SCORE)
    return rule.replace(subject, chosen[0], 1) if subject and is_short else rule


def _subject_of(rule: str) -> str:
    return re.split("[<>≤≥]", rule)[0].strip("'\" ")


def _is_about_attempts(name: str) -> bool:
    try:
        return metric_named(name, "score").attempts is not None
    except InputError:
        return False


def _unreduced(log: TaskLog, name: str) -> str:
    """Each epoch's own score, where the log's headline reduces them."""
    score = log.score(name)
    own = score and log.score(f"{score.base}/mean")
    return own.name if own else name
