"""Drawing the rows that are most worth labelling."""

import hashlib
import os
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from certlearn.bounds.inversion import whole
from certlearn.bounds.strata import MOST_DRAWN
from certlearn.certificate import Request
from certlearn.certificate.from_options import names_in, settings_from
from certlearn.designs.aiming import Allocation, ExpectedMargin, allocation_for
from certlearn.designs.design import feature_of
from certlearn.designs.sheet import Kind, SheetStratum, StratifiedSample
from certlearn.draws.entities import repeating_entities
from certlearn.errors import InputError
from certlearn.options import Names, Options, PathLike
from certlearn.sources.pools import Pool, read_pool
from certlearn.sources.sheet_tags import Tag, TaggedDesign, like_predictions, seals_of
from certlearn.sources.sheets import ROW, TAG, marks_of
from certlearn.tables import Table, Texts, column_names, read_table, write_csv
from certlearn.tables.columns import Rows
from certlearn.tables.parts import unchanging
from certlearn.tables.table import matches
from certlearn.workflows.entry_points import entry_point
from certlearn.workflows.outputs import check_outputs


class Sheet(dict[str, list[Any]]):
    """The rows to label, by column: `certify_table` and data frames take it as it is.

    Attributes
    ----------
    rows : list[int]
        The rows' positions in the pool, from 0.
    sizes, drawn, kinds
        For each stratum, its rows in the pool and on the sheet, and whether they are "flagged" or
        "unflagged", ones where the models "disagree" or "agree", or "any".
    serves : str
        What the finished sheet can certify, in words.
    margins : list[ExpectedMargin]
        Estimates of the margins to expect at 95% confidence, beside a uniform sample's.

    Examples
    --------
    >>> import certlearn
    >>> pool = {"guess": ["cat", "dog"] * 200, "sure": [i / 800 + 0.5 for i in range(400)]}
    >>> len(certlearn.sample(pool, prediction="guess", probability="sure", labels=50).rows)
    50
    """

    rows: list[int]
    sizes: list[int]
    drawn: list[int]
    kinds: list[Kind]
    serves: str
    margins: list[ExpectedMargin]
    notes: list[str]

    def save(self, path: PathLike) -> None:
        """Write the sheet as CSV, unless that would replace one that has been worked on."""
        if os.path.isfile(path) and os.path.getsize(path) and marks_of(column_names(path)):
            old = read_table(path, as_text=column_names(path))
            labels = matches("label", old.columns)
            blank = all(cell is None for name in labels for cell in _cells(old, name))
            same = self == {name: _cells(old, name) for name in old.columns}
            if list(old.columns) != list(self) or not (blank or same):
                raise InputError(f"{path} is a sheet that may hold labels. Choose another --out.")
        write_csv(self, path)


@entry_point
def sample(
    pool: Any,
    *,
    labels: int,
    probability: str | None = None,
    prediction: Names = None,
    judge: Any = None,
    metric: Names = None,
    positive: object = None,
    by: Any = None,
    about: Literal["pool", "future"] | None = None,
    seed: int = 0,
    case: Literal["ignore", "keep"] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    na: Names = None,
    out: PathLike | None = None,
) -> Sheet:
    """Draw `labels` distinct rows from a file or frame, where they say most about the question.

    Fill in the sheet's `label` column and give it to `certify_table` or `compare_table`. Its bounds
    hold whatever the confidences or the judge are worth; the better they are, the tighter.

    Parameters
    ----------
    pool
        The unlabelled rows: a file, a data frame or a dict of columns.
    labels : int
        How many rows to label.
    probability : str, optional
        The column with the confidence in each prediction, or with the probability of the positive
        class.
    prediction : str or list of str, optional
        The column of predicted classes. With several, the sheet is for comparing them.
    judge : optional
        The column with a cheap score or label on every row.
    metric : str or list of str, optional
        What the sheet is to certify. By default it is the error, or a judge's mean score.
    by : optional
        A column of slices, each of which gets the same number of labels.
    about : {"pool", "future"}, optional
        Whether the claims will be about the pool's own rows (the default) or future data.
    out : path, optional
        A file for the sheet, as CSV.

    Returns
    -------
    Sheet
        The rows to label.

    Examples
    --------
    >>> import certlearn
    >>> pool = {"guess": ["cat", "dog"] * 200, "sure": [i / 800 + 0.5 for i in range(400)]}
    >>> sheet = certlearn.sample(pool, prediction="guess", probability="sure", labels=50)
    >>> sum(sheet.drawn)
    50
    """
    options = Options.given_to("sample", locals())
    labels, seed = whole("--labels", labels, 1, MOST_DRAWN), whole("--seed", seed)
    check_outputs(pool, out)
    if out is not None and not str(out).lower().endswith((".csv", ".txt", "stdout")):
        raise InputError(f"The sheet is written as CSV, so its name must end in .csv: {out}.")
    if marks_of(column_names(pool)):
        raise InputError("This table is a sheet from `sample` already. Draw from the whole pool.")
    request = _request_of(options)
    if not {feature_of(metric) for metric in request.sides()} <= StratifiedSample.supports:
        # Only a plain random sample of the data to come serves these.
        options = replace(options, about="future", by=None)
    with unchanging(pool):
        read = read_pool(pool, settings_from(options), request, labels)
        result = _drawn(read, allocation_for(read.aim, read.n_rows, labels, read.slices), seed)
    if len(result.rows) < labels:
        result.notes.append(f"Only {len(result.rows):,} rows need a label.")
    if out is not None:
        result.save(out)
    return result


def _request_of(options: Options) -> Request:
    is_of_scores = not (options.prediction or options.probability) and bool(options.judge)
    metrics = names_in(options.metric) or ["mean_score" if is_of_scores else "error"]
    return Request.of(metrics, values="score" if is_of_scores else None, positive=options.positive)


def _drawn(pool: Pool, allocation: Allocation, seed: int) -> Sheet:
    # Its own stream, in case the same seed made or shuffled the pool.
    rng, parts = np.random.default_rng([seed, int.from_bytes(b"sample")]), allocation.parts
    drawn = [part.drawn for part in parts]
    rows = np.concatenate([rng.choice(part.rows, part.drawn, replace=False) for part in parts])
    shuffled = rng.permutation(len(rows))
    rows, strata = rows[shuffled], np.repeat(np.arange(len(parts)), drawn)[shuffled]

    taken = pool.take(rows)
    design = _tagged(pool, allocation, taken, rows).text()
    result = Sheet({ROW: [str(row + 1) for row in rows.tolist()]})
    result |= {name: _cells(taken, name) for name in taken.columns}
    if not matches("label", taken.columns):
        result["label"] = [None] * len(rows)
    places = zip(rows.tolist(), strata.tolist(), strict=True)
    result[TAG] = [Tag(row + 1, stratum, design).text() for row, stratum in places]
    result.rows, result.sizes, result.drawn = rows.tolist(), [len(p.rows) for p in parts], drawn
    result.kinds, result.serves = [part.kind for part in parts], _serves(pool, allocation)
    result.margins, result.notes = allocation.margins, pool.notes
    if pool.aim.about == "future" and (related := repeating_entities(taken)):
        result.notes.append(
            f"Before you label: values of {related[0]!r} repeat on the sheet. If such rows are "
            "related, it can certify the pool but not future data. For that, draw from a pool "
            "with one row for each value."
        )
    return result


def _tagged(pool: Pool, allocation: Allocation, taken: Table, rows: Rows) -> TaggedDesign:
    settings, parts = pool.settings, allocation.parts
    columns = {name: cells for name, cells in taken.columns.items() if isinstance(cells, Texts)}
    aimed_at = settings.predictions if any(part.kind != "any" for part in parts) else ()
    free = {*matches("label", columns), *settings.probabilities, *settings.judges, *aimed_at}
    rest = {name: cells for name, cells in columns.items() if name not in free}
    others = [name for name in settings.predictions if name in rest] or like_predictions(rest)
    return TaggedDesign(
        strata=tuple(SheetStratum(len(p.rows), p.drawn, p.kind, p.slice) for p in parts),
        key=hashlib.sha256(rows.tobytes()).hexdigest()[:6],
        predictions=seals_of(aimed_at, columns, rows),
        slices=seals_of([settings.by] if settings.by and pool.slices else (), columns, rows),
        others=seals_of(others, columns, rows),
        is_blind=allocation.is_blind,
        keeps_case=settings.case == "keep",
        is_for_future=pool.aim.about == "future",
    )


def _serves(pool: Pool, allocation: Allocation) -> str:
    parts, names = allocation.parts, " and ".join(map(repr, pool.settings.predictions))
    undrawn = {part.kind for part in parts if not part.drawn}
    if "agree" in undrawn:
        return f"the differences in error, accuracy or cost between {names}, and nothing else"
    if undrawn:
        return f"the precision of {names}, and nothing else"
    if len(parts) == 1 and allocation.is_blind and pool.aim.about == "future":
        return "any metric, since it is a uniform sample"
    return "means such as the error or a score, rates such as recall, quantiles and comparisons"


def _cells(table: Table, name: str) -> list[Any]:
    column = table.columns[name]
    assert isinstance(column, Texts)
    return [None if code < 0 else column.levels[code] for code in column.codes.tolist()]
