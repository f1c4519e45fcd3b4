"""Every option, declared once.

To add one: declare it here, and run `python tools/write_signatures.py`, which adds the keyword to
each function and estimator that takes it. The commands need nothing. It reaches `Settings`,
`Roles`, `Request.of` and `Terms.of` if they have a field or keyword of the same name.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from certlearn.options.declaration import (
    CLAIMING,
    COMPARE,
    DIAGNOSE,
    ESTIMATOR,
    EVALUATING,
    FIT,
    MODEL,
    MONITOR,
    PLAN,
    PU,
    PU_ESTIMATOR,
    PU_TABLE,
    READING,
    RESULTS,
    SAMPLE,
    TABLES,
    THRESHOLD,
    TRAINING,
    Names,
    Option,
    PathLike,
    Purpose,
)


# fmt: off
@dataclass(frozen=True, kw_only=True, repr=False)
class OptionFields:
    target: Annotated[str | None, Option(
        Purpose.COLUMNS, FIT | DIAGNOSE, "COL", "The column to predict."
    )] = None
    label: Annotated[str | None, Option(
        Purpose.COLUMNS, TABLES | MODEL | PU_TABLE | PLAN | MONITOR, "COL",
        "The column of true labels.",
    )] = None
    prediction: Annotated[Names, Option(
        Purpose.COLUMNS, TABLES | PU_TABLE | PLAN | MONITOR | SAMPLE, "COL",
        "Predicted classes or numbers. Repeats, or takes a pattern such as 'gpt*'.",
    )] = None
    probability: Annotated[Names, Option(
        Purpose.COLUMNS, TABLES | PLAN | SAMPLE | MONITOR, "COL",
        "Probabilities of the positive class. Repeats, or takes a pattern such as 'gpt*'.",
    )] = None
    score: Annotated[Names, Option(
        Purpose.COLUMNS, TABLES - THRESHOLD | PLAN | MONITOR, "COL",
        "Scores, of which higher is better. Repeats, or takes a pattern such as 'gpt*'.",
    )] = None
    loss: Annotated[Names, Option(
        Purpose.COLUMNS, TABLES - THRESHOLD | PLAN | MONITOR, "COL",
        "Losses, of which lower is better; they need --range or --cap unless all are 0 or 1. "
        "Repeats, or takes a pattern such as 'gpt*'.",
    )] = None
    judge: Annotated[Any, Option(
        Purpose.COLUMNS, RESULTS - THRESHOLD | PLAN | SAMPLE, "COL",
        "A cheap score or label on every row, such as an LLM's. The human one may then be blank "
        "outside a random sample, and the claim is about it. Repeats, or takes a pattern.",
        repeats=True,
    )] = None
    range: Annotated[tuple[float, float] | None, Option(
        Purpose.COLUMNS, EVALUATING - THRESHOLD | MONITOR, "LOW HIGH",
        "The least and the most that a score or loss can be, or a regression's label. For scores "
        "and for r2, 0 and 1 by default.",
    )] = None
    ranges: Annotated[Names, Option(
        Purpose.COLUMNS, TABLES - THRESHOLD | PLAN, "COL=LOW..HIGH",
        "With --score and --loss together, such as quality, cost and latency: a column's own "
        "range. Repeats. Python also takes {column: (low, high)}.",
    )] = None
    caps: Annotated[Names, Option(
        Purpose.COLUMNS, TABLES - THRESHOLD | PLAN, "COL=X",
        "Likewise, a column's own cap. Repeats. Python also takes {column: cap}.",
    )] = None
    per: Annotated[Any, Option(
        Purpose.COLUMNS, RESULTS - THRESHOLD - {"certify"} | PLAN, "COL",
        "Claim the total loss, or score, over this column's total, such as errors per word.",
    )] = None
    per_range: Annotated[tuple[float, float] | None, Option(
        Purpose.COLUMNS, RESULTS - THRESHOLD - {"certify"} | PLAN, "LOW HIGH",
        "The least and the most that --per can be in a row. Lower bounds and comparisons need it.",
    )] = None
    task: Annotated[Literal["classification", "regression"] | None, Option(
        Purpose.COLUMNS, FIT | DIAGNOSE, None, "What the target is. By default its values decide."
    )] = None
    drop: Annotated[Names, Option(
        Purpose.COLUMNS, TRAINING, "COL", "Leave this column out. Repeats."
    )] = ()
    keep: Annotated[Names, Option(
        Purpose.COLUMNS, TRAINING, "COL",
        "Use this column even if it looks like an id or a leak. Repeats.",
    )] = ()
    categorical: Annotated[Names, Option(
        Purpose.COLUMNS, TRAINING - PU_ESTIMATOR, "COL",
        "Read this column as categories, even if it holds numbers. Repeats.",
    )] = ()
    text: Annotated[Names, Option(
        Purpose.COLUMNS, TRAINING - PU_ESTIMATOR, "COL",
        "Read this column as free text, and learn from its words. Repeats.",
    )] = ()

    metric: Annotated[Names, Option(
        Purpose.CLAIMS, CLAIMING - THRESHOLD | SAMPLE, "NAME",
        "What to claim, such as error (the default for classes), recall, f1, auc or p95. "
        "Repeats.",
    )] = None
    require: Annotated[Names, Option(
        Purpose.CLAIMS, CLAIMING | MONITOR, "RULE",
        "Such as 'error<=0.05' or 'accuracy>=95%'. The verdict, and exit status 1, say if it is"
        " not certified. Repeats.",
    )] = None
    fail_on: Annotated[Literal["inconclusive", "refuted"], Option(
        Purpose.CLAIMS, RESULTS - THRESHOLD | MODEL, None,
        "With 'refuted', only a proven failure gives exit status 1. The output then says how "
        "large a failure would have been caught.",
    )] = "inconclusive"
    confidence: Annotated[float, Option(
        Purpose.CLAIMS, CLAIMING | MONITOR, "C", "The probability that all claims hold at once."
    )] = 0.95
    two_sided: Annotated[bool, Option(
        Purpose.CLAIMS, CLAIMING - THRESHOLD, None, "Bound each metric on both sides."
    )] = False
    positive: Annotated[object, Option(
        Purpose.CLAIMS, CLAIMING - PU_ESTIMATOR | MONITOR | SAMPLE, "LABEL",
        "The class that precision, recall or AUC is about.",
    )] = None
    classes: Annotated[Any, Option(
        Purpose.CLAIMS, EVALUATING | FIT | ESTIMATOR | MONITOR, "A,B,C",
        "Every class, so that one that the rows lack still counts.",
    )] = None
    costs: Annotated[Any, Option(
        Purpose.CLAIMS, EVALUATING - THRESHOLD | FIT | ESTIMATOR | MONITOR, "FILE",
        "For the metric cost: a table with a row for each label and a column for each "
        "prediction. Python also takes {(label, prediction): cost}.",
        is_file=True,
    )] = None
    cap: Annotated[float | None, Option(
        Purpose.CLAIMS, EVALUATING - THRESHOLD | TRAINING - PU_ESTIMATOR | MONITOR, "X",
        "A larger absolute error, or loss, counts as this. A fitted regression has a default, "
        "from its training rows.",
    )] = None
    coverage: Annotated[float | None, Option(
        Purpose.CLAIMS, FIT | ESTIMATOR, "SHARE",
        "How often a prediction's set of classes, or its interval, should hold the truth; by "
        "default 0.9.",
    )] = None
    by: Annotated[Any, Option(
        Purpose.CLAIMS, EVALUATING | FIT | ESTIMATOR | MONITOR | SAMPLE, "COL",
        "Claim each slice by this column; with a requirement, the worst slice.",
    )] = None
    slices: Annotated[Any, Option(
        Purpose.CLAIMS, EVALUATING, "A,B,C",
        "Every slice, so that one that the rows lack still counts.",
    )] = None
    sequential: Annotated[bool, Option(
        Purpose.CLAIMS, RESULTS - THRESHOLD | MODEL, None,
        "Stay valid however often you look, as rows arrive in random order. With --out, a later"
        " run checks that the settings and the earlier rows are unchanged.",
    )] = False
    expect: Annotated[float | str | None, Option(
        Purpose.CLAIMS, EVALUATING - THRESHOLD, "VALUE",
        "The value that you expect the required metric to have. A good guess saves labels.",
    )] = None
    about: Annotated[Literal["pool", "future"] | None, Option(
        Purpose.CLAIMS, RESULTS - THRESHOLD | PLAN | SAMPLE, None,
        "Whether to claim on the pool's own rows or on future data. The default is the pool for a "
        "sheet from `sample`, and future data with --judge.",
    )] = None

    power: Annotated[float | str, Option(
        Purpose.PLANNING, PLAN, "P", "The chance of being certified."
    )] = 0.8
    labels: Annotated[int | None, Option(
        Purpose.PLANNING, PLAN | SAMPLE, "N",
        "How many rows to label. A plan then says what so many can prove.",
    )] = None
    share: Annotated[float | str | None, Option(
        Purpose.PLANNING, PLAN, "P", "The class's share of the rows, for recall and the like."
    )] = None
    flagged: Annotated[float | str | None, Option(
        Purpose.PLANNING, PLAN, "P", "The share of rows flagged, for precision and F1."
    )] = None
    deviation: Annotated[float | None, Option(
        Purpose.PLANNING, PLAN, "X",
        "The standard deviation of a row's score, loss or paired difference.",
    )] = None
    disagreement: Annotated[float | str | None, Option(
        Purpose.PLANNING, PLAN, "P", "The share of rows that just one of two models gets right."
    )] = None
    features: Annotated[int | None, Option(
        Purpose.PLANNING, PLAN, "N", "With --learn: the number of columns to learn from."
    )] = None
    excess: Annotated[bool, Option(
        Purpose.PLANNING, PLAN, None, "With --learn: come within a margin of the class's best."
    )] = False

    candidate: Annotated[str | None, Option(
        Purpose.CANDIDATES, TABLES | PLAN, "COL", "In a long table, each row's model."
    )] = None
    best: Annotated[bool, Option(
        Purpose.CANDIDATES, RESULTS - THRESHOLD, None,
        "Make one claim, about the candidate that scored best. A comparison asks only which "
        "could be the best, and so rules out more.",
    )] = False
    baseline: Annotated[str | None, Option(
        Purpose.CANDIDATES, COMPARE | PLAN, "NAME", "Compare each candidate with this one only."
    )] = None
    within: Annotated[float | None, Option(
        Purpose.CANDIDATES, COMPARE | PLAN, "GAP",
        "Require each candidate to be no worse than the baseline by more than this, such as "
        "0.01.",
    )] = None
    tried: Annotated[int | None, Option(
        Purpose.CANDIDATES, CLAIMING, "N",
        "How many candidates or runs these rows have scored, these included.",
    )] = None

    group: Annotated[Any, Option(
        Purpose.DRAWS, CLAIMING | DIAGNOSE | MONITOR, "COL",
        "Rows that share this column's value (a user, a document) are one draw. 'none' says "
        "that the rows are independent although an id repeats.",
    )] = None
    item: Annotated[Any, Option(
        Purpose.DRAWS, CLAIMING | DIAGNOSE | MONITOR, "COL",
        "Item ids: repeats are one draw, and candidates are joined by them. An obvious column "
        "such as item_id is found without this; 'none' ignores it.",
    )] = None
    repeats: Annotated[Literal["real", "copies"] | None, Option(
        Purpose.DRAWS, CLAIMING | DIAGNOSE | MONITOR, None,
        "Equal rows are each a real draw, or are copies and count once.",
    )] = None
    strata: Annotated[Any, Option(
        Purpose.DRAWS, EVALUATING - THRESHOLD, "COL",
        "The rows were drawn stratum by stratum, such as by label, by prediction or by task. "
        "Needs --shares.",
    )] = None
    shares: Annotated[Any, Option(
        Purpose.DRAWS, EVALUATING - THRESHOLD, "A=P,B=Q",
        "Each stratum's known share of the data that the claim is about, or 'equal'. Python also "
        "takes {stratum: share}.",
    )] = None
    weight: Annotated[Any, Option(
        Purpose.DRAWS, EVALUATING | FIT | MONITOR, "COL",
        "Survey or importance weights. 'none' counts all rows alike although a column is named as "
        "weights.",
    )] = None
    max_weight: Annotated[float | None, Option(
        Purpose.DRAWS, EVALUATING - THRESHOLD | FIT | ESTIMATOR, "W",
        "The largest weight that any row could have, in this sample or another. Only a fit can do "
        "without it, by capping the weights.",
    )] = None

    model: Annotated[str, Option(
        Purpose.LEARNING, TRAINING, "NAME",
        "The family of models to choose from. 'rules' gives one readable tree, and holds no "
        "rows out.",
    )] = "auto"
    max_features: Annotated[int | str | None, Option(
        Purpose.LEARNING, FIT | ESTIMATOR, "K",
        "Use only this many columns, the most useful ones. In Python, 'best' finds how many.",
    )] = None
    test: Annotated[Any, Option(
        Purpose.LEARNING, FIT, "FILE",
        "Certify on this table, and train on all of the first.",
        is_file=True,
    )] = None
    holdout: Annotated[float | None, Option(
        Purpose.LEARNING, TRAINING, "SHARE",
        "The share of rows to certify on. By default, the one that promises the lowest bound.",
    )] = None
    split: Annotated[Literal["random", "time"] | None, Option(
        Purpose.LEARNING, TRAINING, None,
        "Certify on a random part of the rows, or train on the past and certify on the latest.",
    )] = None
    time: Annotated[str | None, Option(
        Purpose.LEARNING, TRAINING | MONITOR, "COL", "The column that orders the rows in time."
    )] = None
    seed: Annotated[int, Option(
        Purpose.LEARNING, FIT | DIAGNOSE | SAMPLE, "N",
        "Decides the split, the draw and all else that is random.",
    )] = 0

    pu: Annotated[bool, Option(
        Purpose.PU, FIT | PLAN, None, "Only positives have a label: any other row is unlabelled."
    )] = False
    unlabelled: Annotated[Any, Option(
        Purpose.PU, PU_TABLE | FIT | PLAN, "FILE",
        "A table of unlabelled rows. The first table then holds the positives.",
        is_file=True,
    )] = None
    prior: Annotated[float | str | Sequence[float | str] | None, Option(
        Purpose.PU, PU | FIT | PLAN | PU_ESTIMATOR, "SHARE",
        "The share of positives among all rows, or a range such as 0.2..0.4.",
    )] = None
    design: Annotated[Literal["single", "separate"] | None, Option(
        Purpose.PU, PU | FIT | PLAN | PU_ESTIMATOR, None,
        "One table labelled at random (the default for one table), or two samples.",
    )] = None
    positives: Annotated[int | None, Option(
        Purpose.PU, PLAN, "N", "The number of known positives at hand."
    )] = None
    unlabelled_rows: Annotated[int | None, Option(
        Purpose.PU, PLAN, "N", "The number of unlabelled rows at hand."
    )] = None
    recall: Annotated[float | str | None, Option(
        Purpose.PU, PLAN, "P", "The expected recall."
    )] = None

    missing: Annotated[Literal["error", "worst"], Option(
        Purpose.READING, EVALUATING | PU | MONITOR, None,
        "Stop at a missing label, prediction or score, or count it against each claim.",
    )] = "error"
    labelled_only: Annotated[bool, Option(
        Purpose.READING, MODEL | FIT | DIAGNOSE | MONITOR, None,
        "Leave out rows without a label, and say so in the claim.",
    )] = False
    case: Annotated[Literal["ignore", "keep"] | None, Option(
        Purpose.READING, EVALUATING | PU | FIT | DIAGNOSE | MONITOR | SAMPLE, None,
        "Whether labels or groups such as a and A, or labels 1.1 and 1.10, are the same.",
    )] = None
    multilabel: Annotated[str | None, Option(
        Purpose.READING, RESULTS - THRESHOLD - {"certify_scores"} | PLAN | MONITOR, "SEP",
        "Each cell is a set of labels, with this text between them, such as '|'; or 'lists' for "
        "cells such as [a, b]. 'none' takes each cell for one class.",
    )] = None
    unmatched: Annotated[Literal["refuse", "wrong"], Option(
        Purpose.READING, EVALUATING | MONITOR, None,
        "Stop if the predictions name the classes differently, or count them as wrong.",
    )] = "refuse"
    encoding: Annotated[str | None, Option(
        Purpose.READING, READING, "NAME",
        "Of files that are not Unicode, such as cp1251 or cp932; by default cp1252.",
    )] = None
    sheet: Annotated[str | None, Option(
        Purpose.READING, READING, "NAME", "The sheet of a workbook to read."
    )] = None
    na: Annotated[Names, Option(
        Purpose.READING, READING, "TEXT",
        "A spelling of a missing value, in place of the usual ones such as NA. With '', only "
        "empty cells are missing. Repeats.",
    )] = None

    sets: Annotated[bool, Option(
        Purpose.OUTPUT, {"predict"}, None, "Also give the classes that cannot be ruled out."
    )] = False
    out: Annotated[PathLike | None, Option(
        Purpose.OUTPUT, RESULTS | MODEL | PU | FIT | SAMPLE | {"predict"} | MONITOR, "FILE.json",
        "Write the certificate to this file.",
    )] = None
    report: Annotated[PathLike | None, Option(
        Purpose.OUTPUT, EVALUATING | PU | DIAGNOSE | {"select"} | MONITOR, "FILE",
        "Write a report: FILE.html or FILE.md.",
    )] = None
# fmt: on
