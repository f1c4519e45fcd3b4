"""A fitted model with its certificate."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certlearn.certificate import Certificate
from certlearn.errors import InputError
from certlearn.metrics.sets import is_of_sets
from certlearn.models.encoding import CategoryColumn, encode, read_for
from certlearn.models.outputs import Classes, Quantity, set_members, typed_labels
from certlearn.models.storage import StoredModel
from certlearn.models.summary import Summary
from certlearn.tables import Table, Texts


@dataclass(frozen=True, eq=False)
class Predictions:
    """Row for row with the table. A classifier has `probabilities`, a regression `intervals`.

    Attributes
    ----------
    values : ndarray
        The predicted class or number of each row.
    probabilities : dict[str, ndarray]
        For each class, each row's probability.
    intervals : ndarray
        For a regression, each row's lower and upper end.
    sets : dict[str, ndarray]
        On request, for each class, whether it cannot be ruled out.
    notes : tuple[str, ...]
        What a reader should know about these rows.

    Examples
    --------
    >>> import numpy as np
    >>> import certlearn
    >>> rng = np.random.default_rng(0)
    >>> x, noise = rng.normal(size=(2, 300))
    >>> table = {"x": x, "y": x > noise / 2}
    >>> run = certlearn.fit(table, "y", "run", model="linear")
    >>> list(certlearn.predict("run", {"x": [2.0]}).probabilities)
    ['False', 'True']
    """

    values: NDArray[Any]
    probabilities: dict[str, NDArray[np.float64]]
    intervals: NDArray[np.float64] | None
    notes: tuple[str, ...]
    # Each row's class as the training table spelled it, where `values` has the target's type.
    labels: NDArray[np.object_] | None = None
    # On request, for each class, whether it cannot be ruled out.
    sets: dict[str, NDArray[np.bool_]] | None = None

    def columns(self) -> dict[str, NDArray[Any]]:
        columns = {"prediction": self.values if self.labels is None else self.labels}
        columns |= {f"probability_{label}": p for label, p in self.probabilities.items()}
        if self.intervals is not None:
            columns["lower"], columns["upper"] = self.intervals.T
        if self.sets is not None:
            names = np.array([label.replace("|", "\\|") for label in self.sets], object)
            columns["set"] = np.array(["|".join(one) for one in self.members(names)], object)
            columns["set_size"] = np.sum(list(self.sets.values()), axis=0)
        return columns

    def members(self, classes: NDArray[Any]) -> list[tuple[Any, ...]]:
        """Each row's set, likeliest first. `classes` stand for the keys of `sets`, in order."""
        assert self.sets is not None
        probabilities = np.column_stack(list(self.probabilities.values()))
        return set_members(np.column_stack(list(self.sets.values())), probabilities, classes)


@dataclass(frozen=True, eq=False)
class Run:
    """How the model was found, and which columns matter.

    Attributes
    ----------
    certificate : Certificate
        The claims about the model.

    Examples
    --------
    >>> import numpy as np
    >>> import certlearn
    >>> rng = np.random.default_rng(0)
    >>> x, noise = rng.normal(size=(2, 300))
    >>> table = {"x": x, "y": x > noise / 2}
    >>> run = certlearn.fit(table, "y", model="linear")
    >>> run.summary.target, run.certificate.claims[0].metric
    ('y', 'error')
    """

    certificate: Certificate
    summary: Summary = field(repr=False)
    stored: StoredModel = field(repr=False)
    # The model's files, as they were hashed.
    files: dict[str, bytes] = field(repr=False)

    def predict(self, table: Any) -> NDArray[Any]:
        """Each row's class, of the type that the target had, or its number."""
        return self.predictions(table).values

    def predict_sets(self, table: Any) -> list[tuple[Any, ...]]:
        """For each row, the classes that cannot be ruled out, likeliest first."""
        found = self.predictions(table, sets=True)
        label_type = self.stored.provenance.label_type
        return found.members(typed_labels(tuple(found.probabilities), label_type))

    def predictions(self, table: Any, *, sets: bool = False) -> Predictions:
        """Each row's prediction with its interval, or its probabilities and perhaps its set."""
        model = self.stored.model
        if sets:
            _require_sets(model.output)
        with self.certificate.reading():
            rows = read_for(model.columns, table)
        # A row of empty cells keeps its place, or every later prediction would be out of line.
        raw = np.insert(encode(model.columns, rows), np.array(rows.empty_rows, int), np.nan, axis=0)
        outputs, output = model.outputs_of(raw), model.output
        notes = (*rows.notes, *self._unknown_categories(rows), *self._lacking_values(rows))
        if rows.empty_rows:
            notes += ("Empty rows amid the data are predicted all the same, to keep the order.",)
        if isinstance(output, Classes):
            places = output.decide(outputs)
            typed = typed_labels(output.labels, self.stored.provenance.label_type)[places]
            labels = np.array(output.labels, object)[places]
            probabilities = dict(zip(output.labels, output.probabilities(outputs).T, strict=True))
            found = Predictions(typed, probabilities, None, notes, labels)
            if not sets or (members := output.sets(outputs)) is None:
                return found
            by_class = dict(zip(output.labels, members.T, strict=True))
            return replace(found, sets=by_class, notes=(*notes, *self._uncertified_sets()))
        return Predictions(output.decide(outputs), {}, output.intervals(outputs), notes)

    def _uncertified_sets(self) -> list[str]:
        if any(map(is_of_sets, self.certificate.request.sides())):
            return []
        return [
            "The certificate does not say how often these sets hold the truth. For that claim, add "
            "--metric set_coverage to `fit`, or to `certify --model` on new rows."
        ]

    def _unknown_categories(self, table: Table) -> list[str]:
        counts = {
            column.name: column.count_unknown(table)
            for column in self.stored.model.columns
            if isinstance(column, CategoryColumn)
        }
        listed = ", ".join(f"{name!r} ({count:,})" for name, count in counts.items() if count)
        if not listed:
            return []
        return [f"Categories that the model does not know count as missing: {listed}."]

    def _lacking_values(self, table: Table) -> Iterator[str]:
        """An export that went wrong gives predictions too, but not those that were certified."""
        blank, infinite = [], []
        for column in self.stored.model.columns:
            cells = column.cells(table)
            if (cells.codes < 0 if isinstance(cells, Texts) else np.isnan(cells.values)).all():
                blank.append(repr(column.name))
            elif not isinstance(cells, Texts) and (count := np.isinf(cells.values).sum()):
                infinite.append(f"{column.name!r} ({count:,})")
        if blank and table.n_rows:
            yield (
                f"No row has a value for {', '.join(blank)}. The certificate covers these "
                "predictions only if values were as often missing in its own rows."
            )
        if infinite:
            yield f"Infinite numbers count as missing: {', '.join(infinite)}."

    def _repr_html_(self) -> str:
        return self.certificate._repr_html_()


def _require_sets(output: Classes | Quantity) -> None:
    if isinstance(output, Quantity):
        raise InputError(
            "Sets are of classes. A regression's predictions come with intervals: leave out --sets."
        )
    if output.set_thresholds is None:
        raise InputError(
            "This model has no prediction sets: it is made of rules, learned from unlabelled rows "
            "or fitted by an earlier release. Fit one with `--model auto`."
        )
