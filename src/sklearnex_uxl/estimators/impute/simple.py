"""SimpleImputer on dense X: numbers without masked arrays, and text by its distinct values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer

from sklearnex_uxl.data import columns
from sklearnex_uxl.data.spec import auxiliary_task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import distinct, inputs, percentiles, row_access, validators
from sklearnex_uxl.estimators.preprocessing.categories import spread
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, NotFinite, Task
from sklearnex_uxl.operations.tables import Coded
from sklearnex_uxl.stock import imputers as stock
from sklearnex_uxl.stock.encoders import is_scalar_nan
from sklearnex_uxl.stock.frames import uncounted

_OF_NUMBERS, _OF_ANY = ("mean", "median"), ("most_frequent", "constant")


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    if model.strategy not in _OF_NUMBERS + _OF_ANY:
        raise Declined("a callable strategy is not supported")
    return auxiliary_task(X)


def _check_transform(model: Any, X: Any) -> Task:
    if not model.copy:
        raise Declined("copy=False is not supported")
    stock.fit_dtype(model)
    return _check_fit(model, X)


def _may_be_text(column: Any) -> bool:
    return columns.is_polars_text(column) or getattr(column.dtype, "kind", "") in ("O", "U")


def coded_text(model: Any, parts: list[Any]) -> list[tuple[Coded, Array]] | None:
    """Each column, and which of its values are missing. ``None`` unless the rest are all strings."""
    if model.strategy not in _OF_ANY or not all(map(_may_be_text, parts)):
        return None
    found = []
    for column in map(distinct.coded, parts):
        with inputs.validating():
            is_missing = stock.missing_mask(column.distinct, model.missing_values)
        if column.distinct.dtype != object or set(map(type, column.distinct[~is_missing])) - {str}:
            return None
        found.append((column, is_missing))
    return found


def _text_table(model: Any, X: Any) -> list[tuple[Coded, Array]] | None:
    if type(X) is np.ndarray:
        return coded_text(model, [*X.T]) if X.dtype == object else None
    is_frame = columns.is_pandas(X) or columns.is_polars(X)
    return coded_text(model, [columns.column(X, place) for place in range(X.shape[1])]) if is_frame else None


def _validate(step: Callable[..., Any], model: Any, X: Any, in_fit: bool) -> Any:
    """Of text, stock needs only a row with a value and one without, for each column."""
    if (table := _text_table(model, X)) is None:
        return step(model, X, in_fit)
    current_call().state["table"] = table
    rows = {
        (column.codes == pick(is_missing)).argmax()
        for column, is_missing in table
        for pick in (np.argmin, np.argmax)
    }
    return step(model, row_access.some_rows(X, sorted(rows)), in_fit)


def _mode(values: Array) -> Any:
    """The least of the most frequent among sorted values."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    return values[starts[np.diff(starts, append=len(values)).argmax()]]


def _numeric_statistics(X: Array, is_missing: Array, strategy: str) -> Array:
    """NaN for a column without values."""
    has_gaps = np.count_nonzero(is_missing) > 0
    counts = np.full(X.shape[1], len(X)) - (is_missing.sum(axis=0) if has_gaps else 0)
    if strategy == "mean" or not counts.all():
        return (
            (np.where(is_missing, X.dtype.type(0), X) if has_gaps or not X.flags.forc else X).sum(axis=0)
            * 1.0
            / counts
        )
    present = (np.sort(column[~mask]) for column, mask in zip(X.T, is_missing.T, strict=True))
    return (
        np.array([*map(percentiles.median, present)])
        if strategy == "median"
        else np.array([*map(_mode, present)], float)
    )


@uncounted
def _fit_dense(
    step: Callable[..., Array], model: Any, X: Array, strategy: str, missing: Any, fill: Any
) -> Array:
    if table := current_call().state.get("table"):
        statistics = step(model, X, strategy, missing, fill)
        for place, (column, is_missing) in enumerate(table):
            if strategy == "most_frequent" and not is_missing.all():
                counts = distinct.counts(column) * ~is_missing
                statistics[place] = min(column.distinct[counts == counts.max()])
        return statistics
    if strategy == "constant" or X.dtype not in inputs.FLOATS:
        return step(model, X, strategy, missing, fill)
    is_missing = stock.missing_mask(X, missing)
    with np.errstate(over="ignore", invalid="ignore"):
        statistics = _numeric_statistics(X, is_missing, strategy)
    if not np.isfinite(statistics).all():
        return step(model, X, strategy, missing, fill)
    stock.fit_indicator(model, is_missing)
    return statistics


def _fill_values(model: Any, count: int) -> Array:
    if model.statistics_.shape != (count,) or model.statistics_.dtype.kind == "c":
        raise BadInput("X does not match statistics_")
    if np.count_nonzero(model.statistics_ != model.statistics_):
        raise Declined("a column had no values in the fit")
    return stock.fill_values(model)


def filled_text(model: Any, table: list[tuple[Coded, Array]]) -> list[Coded]:
    if stock.fit_dtype(model).kind != "O" or model.statistics_.dtype != object:
        raise Declined("the model was fitted on numbers")
    filled = []
    for (column, is_missing), value in zip(table, _fill_values(model, len(table)), strict=True):
        if not is_scalar_nan(model.missing_values) and any(map(is_scalar_nan, column.distinct)):
            raise Declined("NaN is not the missing value")
        (values := column.distinct.copy())[is_missing] = [value]
        filled.append(Coded(values, column.codes))
    return filled


def filled_numbers(model: Any, X: Array) -> tuple[Array, Array]:
    """For a matrix of floats. Also returns its missing cells."""
    if stock.fit_dtype(model).kind != "f" or not is_scalar_nan(model.missing_values):
        raise Declined("only NaN among floats, and missing text, are filled")
    if np.count_nonzero(np.isinf(X)):
        raise NotFinite
    values, out = _fill_values(model, X.shape[1]).astype(X.dtype, copy=False), X.copy("K")
    np.copyto(out, values, where=(is_missing := np.isnan(X)))
    return out, is_missing


def _transform(model: Any, X: Any) -> Array:
    with inputs.editable():
        if table := _text_table(model, X):
            order = "C" if type(X) is np.ndarray and abs(X.strides[0]) >= abs(X.strides[1]) else "F"
            coded = filled_text(model, table)
            out = spread([column.distinct for column in coded], coded, order)
            is_missing = model.add_indicator and spread(
                [mask for _, mask in table], coded, stock.mask_order(model, order)
            )
        else:
            values = validators.matrix(
                X, (np.float64, np.float32, np.float16) if model.strategy in _OF_NUMBERS else None
            )
            if values.dtype not in inputs.FLOATS or isinstance(X, list):
                raise Declined("only NaN among floats, and missing text, are filled")
            out, is_missing = filled_numbers(model, values)
    inputs.check_columns(model, X)
    return stock.with_indicator(model, out, is_missing)


@uncounted
def _fit(model: Any, X: Any, y: Any = None) -> Any:
    """With a `run`, a subclass whose own steps would meet only some of the rows is declined."""
    return current_call().as_stock()


_SEAMS = Seam(stock.VALIDATE, _validate, wraps=True), Seam(stock.FIT_DENSE, _fit_dense, wraps=True)

OVERRIDES = (
    Override(SimpleImputer, "fit", _check_fit, _fit, _SEAMS, auxiliary=True),
    Override(SimpleImputer, "transform", _check_transform, _transform, auxiliary=True),
)
