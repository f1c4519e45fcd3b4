"""How a model was found, in words, for the terminal and the report alike."""

from collections import defaultdict
from pathlib import Path

from certlearn.models.summary import Summary
from certlearn.report.numbers import shown

_MOST_NAMES = 12


def loss(summary: Summary, value: float) -> str:
    return shown(value, "error" if summary.cap is None else "capped_absolute_error")


def model_sentence(summary: Summary) -> str:
    chosen = [tried for tried in summary.tried if tried.weight]
    *others, last = dict.fromkeys(tried.family for tried in chosen)
    families = f"{', '.join(others)} and {last}" if others else last
    model = f"a {last} model" if len(chosen) == 1 else f"a blend of {len(chosen)} {families} models"
    kind = "a class" if summary.cap is None else "a quantity"
    return (
        f"The model predicts {summary.target!r} as {kind}. "
        f"It is {model}, fitted to {summary.training_rows:,} rows and certified on "
        f"{summary.certifying_rows:,} others."
    )


def baseline_sentence(summary: Summary) -> str | None:
    if (residuals := summary.residuals) is None:
        return None
    return (
        f"Always guessing the training rows' median, {loss(summary, residuals.baseline_guess)}, "
        f"has a capped error of {loss(summary, residuals.baseline_loss)} on the certifying rows "
        "(an estimate)."
    )


def closing_lines(summary: Summary, folder: Path | None) -> list[str]:
    unread = [f"Left out {names}: {reason}." for reason, names in left_out(summary).items()]
    return unread if folder is None else [*unread, f"Report: {folder / 'report.html'}"]


def left_out(summary: Summary) -> dict[str, str]:
    """For each reason, the columns that were left out for it."""
    columns = defaultdict(list)
    for entry in summary.left_out:
        columns[entry.reason].append(repr(entry.column))
    return {
        reason: ", ".join(names[:_MOST_NAMES])
        + (f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else "")
        for reason, names in columns.items()
    }
