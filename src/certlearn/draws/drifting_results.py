"""Results that move with time, so that neighbouring rows are no independent draws."""

from collections.abc import Sequence

import numpy as np

from certlearn.draws.hashes import Floats, Mask, cell_values
from certlearn.draws.questions import Answer, QuestionError, split_question
from certlearn.draws.surveys import Survey
from certlearn.draws.time_order import may_be_time, time_column, times_of
from certlearn.tables import Column, Dates, Table, Texts

_PERIODS, _LEAST_ROWS = 12, 120
# The periods differ clearly: by this ratio to the variance that independent rows would give, which
# chance does once in a million tables, and by this share of the rows' variance.
_VARIANCE_RATIO, _SHARE_OF_VARIANCE = 4.5, 0.05
# Moments that lie closer together say when the evaluation ran, and not when its data arose.
_LEAST_SECONDS, _UNIX_TIME = 3600, 1e9


def possible_times(survey: Survey, names: Sequence[str]) -> list[str]:
    return [name for name, cells in survey.first_cells(names).items() if may_be_time(name, cells)]


def ask_if_results_drift(
    survey: Survey, unused: Sequence[str], outputs: Sequence[str], target: str, has_classes: bool
) -> None:
    """`target` is the column of true values, or "" if the `outputs` are scores."""
    if not (names := possible_times(survey, unused)):
        return
    table = survey.sample([*names, *outputs, *filter(None, [target])])
    if (name := time_column(table, names)) is None:
        return
    for output in outputs:
        losses = losses_of(table.columns[output], table.columns.get(target), has_classes)
        ask_if_losses_drift(table, name, losses)


def ask_if_losses_drift(table: Table, name: str, losses: Floats) -> None:
    time, times = table.columns[name], times_of(table, name)
    if (ratio := _drift(time, times, losses)) is None:
        return
    evidence = (
        f"The results move with {name!r}: they differ {ratio:.0f} times as much between periods as "
        "those of independent rows would, and later data may differ again."
    )
    same_period = Answer(
        f"the model will meet other rows of the same period, or {name!r} only says when each row "
        "was scored",
        "group",
        "none",
    )
    # Grouping by a moment, or by the hour of the day, would keep no stretch of time together.
    cells = cell_values(time)
    if 2 * len(np.unique(cells)) > len(cells) or np.nanmax(times) > np.nanmax(cells):
        advice = "If hours or weeks are independent, add a column of them and give it as --group."
        raise QuestionError(f"{evidence} {advice}", same_period)
    by_period = Answer(f"each {name!r} is independent of the others", "group", name)
    raise QuestionError(evidence, by_period, same_period)


def ask_if_labelling_drifts(table: Table, name: str, labelled: Mask) -> None:
    """For a fit on known positives, whose hidden labels mask a harder future from a quick model."""
    if ratio := _drift(table.columns[name], times_of(table, name), labelled.astype(float)):
        raise split_question(
            f"The share of known positives moves with {name!r}: it differs {ratio:.0f} times as "
            "much between periods as it would on independent rows."
        )


def _drift(time: Column, times: Floats, values: Floats) -> float | None:
    """The ratio of a one-way analysis of variance over equally full periods, if it is clear."""
    known = np.isfinite(times) & np.isfinite(values)
    times, values = times[known], values[known]
    if len(times) < _LEAST_ROWS:
        return None
    if (isinstance(time, Dates) or times.min() > _UNIX_TIME) and np.ptp(times) < _LEAST_SECONDS:
        return None
    cuts = np.quantile(times, np.arange(1, _PERIODS) / _PERIODS)
    # For so few cuts, this is quicker than a search.
    period = np.sum([times > cut for cut in cuts], axis=0, dtype=np.uint8).astype(np.intp)
    sizes, residuals = np.bincount(period), values - values.mean()
    between = (np.bincount(period, residuals) ** 2 / np.maximum(sizes, 1)).sum()
    by_chance = (_PERIODS - 1) * residuals.var()
    least = _VARIANCE_RATIO * by_chance, by_chance + _SHARE_OF_VARIANCE * (residuals**2).sum()
    return float(between / by_chance) if between > max(least) + 1e-12 else None


def losses_of(output: Column, target: Column | None, has_classes: bool) -> Floats:
    """A number for each row that says how well it went. Ranks keep outliers from deciding."""
    values = cell_values(output)
    if target is None:
        return _ranks(values)
    truth = cell_values(target)
    if not has_classes:
        return _ranks(np.abs(values - truth))
    if isinstance(output, Texts) or np.isin(values, np.unique(truth)).mean() > 1 / 2:
        return np.where(np.isnan(truth), np.nan, values != truth)
    # Probabilities are compared within each class, whose shares may well change.
    ranks, classes = np.nan_to_num(_ranks(values)), np.unique(truth, return_inverse=True)[1]
    return np.asarray(ranks - (np.bincount(classes, ranks) / np.bincount(classes))[classes])


def _ranks(values: Floats) -> Floats:
    _, same, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.where(np.isnan(values), np.nan, (np.cumsum(counts) - counts / 2)[same])
