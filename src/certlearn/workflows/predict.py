"""A stored model's predictions for new rows."""

from typing import Any

from certlearn.models.run import Predictions
from certlearn.tables import write_csv
from certlearn.tables.paths import PathLike
from certlearn.workflows.folders import check_outside, load
from certlearn.workflows.outputs import check_outputs


def predict(folder: PathLike, table: Any, out: PathLike | None = None) -> Predictions:
    """Predict each row of a file or data frame with the model in `folder`; `out` gets CSV."""
    check_outputs(table, out)
    check_outside(out, folder)
    predictions = load(folder).predictions(table)
    if out is not None:
        write_csv(predictions.columns(), out)
    return predictions
