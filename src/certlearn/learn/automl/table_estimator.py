"""What the certifying estimators share: X read as a table, and parameters read as options."""

from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from certlearn.errors import InputError
from certlearn.learn.automl.options import FitOptions
from certlearn.learn.data.targets import Target
from certlearn.tables import Table, Texts, read_table, texts_of
from certlearn.tables.frames import memory_columns

_MOST_DENSE_CELLS = 20_000_000


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """Reads X as a table. Only a user's own `estimator` may take other input."""

    estimator: Any = None
    random_state: int | np.random.RandomState | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.estimator is None:
            tags.input_tags.allow_nan = tags.input_tags.string = True
        else:
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """Frames stay as they are; the automatic model then finds its columns by name."""
        if not reset:
            check_is_fitted(self, "certificate_")
        if _is_frame(X):
            if not reset and self.estimator is None and hasattr(self, "feature_names_in_"):
                return X
        elif self.estimator is None or sparse.issparse(X) or not _is_documents(X):
            # A list of rows may mix text and numbers, which NumPy would turn into text throughout.
            mixed = isinstance(X, list) and np.asarray(X).dtype.kind == "U"
            X = check_array(
                X,
                accept_sparse=False if self.estimator is None else "csr",
                dtype=object if mixed else None,
                ensure_all_finite=False,
                allow_nd=self.estimator is not None,
                estimator=self,
            )
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _labelled(self, X: Any, target: Target, groups: Any) -> tuple[Any, Table, str, str | None]:
        """X as checked; its table; and the names under which the target and groups joined it."""
        X = self._checked(X, reset=True)
        check_consistent_length(
            X, target.codes if isinstance(target, Texts) else target.values, groups
        )
        table = _as_table(X)
        self._columns = list(table.columns)
        name = unused_name("target", table)
        group = None if groups is None else unused_name("group", table)
        added = {name: target} | ({} if group is None else {group: texts_of(groups)})
        table = replace(table, columns=table.columns | added)
        return X, table, name, group

    def _by_name(self, X: Any) -> Any:
        """New rows, under the column names that `fit` saw."""
        X = self._checked(X, reset=False)
        if isinstance(X, np.ndarray) or not hasattr(self, "feature_names_in_"):
            X = dict(zip(self._columns, memory_columns(X).values(), strict=True))
        return X

    def _options(self, taker: str, groups: str | None, **fixed: Any) -> FitOptions:
        """The parameters as options. `groups` is the column that holds those given to `fit`."""
        options = FitOptions.given_to(taker, self.get_params(deep=False))
        if groups and options.group is not None:
            raise InputError("Give `groups` to fit, or name a column of X as `group`, not both.")
        for role in ("group", "item", "by"):
            if not isinstance(options[role], str | None):
                raise InputError(f"In an estimator, `{role}` is the name of a column of X.")
        return replace(
            options, group=groups or options.group, case="keep", seed=self._seed(), **fixed
        )

    def _seed(self) -> int:
        seed = self.random_state
        return seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed or 0


def checked_target(y: Any, estimator: TableEstimator, dtype: type | None) -> NDArray[Any]:
    if y is None:
        raise InputError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    y = check_array(y, dtype=dtype, ensure_2d=False, input_name="y", estimator=estimator)
    return column_or_1d(y, warn=True)  # type: ignore[no-any-return]


def _is_frame(X: Any) -> bool:
    # Narwhals is slow to rule an array out.
    if isinstance(X, np.ndarray):
        return False
    return isinstance(nw.from_native(X, pass_through=True), nw.DataFrame)


def _is_documents(X: Any) -> bool:
    """One text or one record for each row, as a vectoriser takes."""
    return hasattr(X, "__len__") and len(X) > 0 and isinstance(next(iter(X)), str | dict)


def _as_table(X: Any) -> Table:
    """X as columns in which copies, ids and leaks can be looked for."""
    if sparse.issparse(X):
        if np.prod(X.shape, dtype=float) <= _MOST_DENSE_CELLS:
            return read_table(X.toarray())
        # Equal rows, and almost surely no others, have equal random sums.
        return read_table({"x": X @ np.random.default_rng(0).random(X.shape[1])})
    if _is_frame(X):
        return read_table(X)
    if _is_documents(X):
        return read_table({"x": list(map(str, X))}, as_text=["x"])
    return read_table(X.reshape(len(X), -1))


def unused_name(name: str, table: Table) -> str:
    while name in table.columns:
        name += "_"
    return name
