"""What the encoders share: a table as coded columns, its categories, and a code for each distinct value."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sklearnex_uxl.data import columns
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Seam
from sklearnex_uxl.estimators import distinct, inputs
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, NotFinite
from sklearnex_uxl.operations.tables import Coded
from sklearnex_uxl.stock import encoders as stock
from sklearnex_uxl.stock.frames import uncounted


def own_columns(X: Any) -> list[Any] | None:
    """Stock reads a polars frame as one array, whose dtype a column of numbers would change."""
    if not (columns.is_pandas(X) or columns.is_polars(X)):
        return None
    own = [columns.column(X, place) for place in range(X.shape[1])]
    return own if columns.is_pandas(X) or all(map(columns.is_polars_text, own)) else None


def coded_columns(parts: list[Any]) -> list[Coded]:
    found = list(map(distinct.coded, parts))
    if any(values.dtype.kind == "f" and np.isinf(values).any() for values, _ in found):
        raise NotFinite
    return found


def coded_table(X: Any, split: Callable[[Any], list[Any]]) -> list[Coded]:
    """`split` is stock's way to the columns."""
    with inputs.validating():
        return coded_columns(own_columns(X) or split(X))


def look_up(model: Any, table: list[Coded], handle_unknown: str) -> list[Array]:
    """For each column, the place of each distinct value among the model's categories, or -1."""
    if len(table) != len(model.categories_):
        raise BadInput("X has the wrong number of columns")
    found = [
        distinct.places(own.distinct, known) for own, known in zip(table, model.categories_, strict=True)
    ]
    if handle_unknown == "error" and min(map(np.min, found)) < 0:
        raise BadInput("X holds an unknown category")
    return found


def codes_of(
    model: Any, places: list[Array], ignored: dict[int, int] | None = None
) -> list[tuple[Array, Array]]:
    """For each column, its distinct values' codes with the infrequent ones grouped, and which are known."""
    if not stock.groups_infrequent(model):
        return [(np.maximum(own, stock.UNKNOWN), own >= 0) for own in places]
    codes = np.zeros((len(places), max(map(len, places))), np.intp)
    for line, own in zip(codes, places, strict=True):
        line[: len(own)] = own
    is_known = codes >= 0
    stock.group_infrequent(model, np.maximum(codes, stock.UNKNOWN, out=codes).T, is_known.T, ignored)
    return [(codes[at, : len(own)], is_known[at, : len(own)]) for at, own in enumerate(places)]


def spread(values: list[Array], table: list[Coded], order: Any) -> Array:
    """A matrix with each column's `values` at its codes."""
    out = np.empty((len(table[0].codes), len(table)), values[0].dtype, order)
    for place, (own, column) in enumerate(zip(values, table, strict=True)):
        own.take(column.codes, out=out[:, place], mode="clip")
    return out


def _sample(column: Coded) -> Array:
    """Which of the two zeros names a category hangs on stock's sort of all the rows."""
    values, codes = column
    return values[codes] if values.dtype.kind == "f" and np.count_nonzero(values == 0) > 1 else values


def _distinct_columns(
    step: Callable[..., Any], model: Any, X: Any, **options: Any
) -> tuple[list[Array], int, int]:
    """Stock then finds the categories among the distinct values, as it would among all."""
    if options["ensure_all_finite"] != "allow-nan":
        raise Declined("the encoder's columns are checked in another way")
    table = coded_table(X, lambda X: step(model, X, **options)[0])
    current_call().state.update(X=X, table=table)
    return [*map(_sample, table)], len(table[0].codes), len(table)


def _find_infrequent(
    step: Callable[..., None], model: Any, rows: int, counts: list[Array], missing: Any
) -> None:
    """Stock has counted each distinct value once."""
    table = current_call().state["table"]
    counts = [
        np.bincount(places, distinct.counts(column), len(own)).astype(own.dtype)
        for places, column, own in zip(look_up(model, table, "error"), table, counts, strict=True)
    ]
    step(model, rows, counts, missing)


def _encode(model: Any, X: Any, **options: Any) -> tuple[Array, Array]:
    if (state := current_call().state).get("X") is not X:
        raise Declined("other rows are encoded than were fitted")
    table = state["table"]
    codes, is_known = zip(*codes_of(model, look_up(model, table, options["handle_unknown"])), strict=True)
    codes_of_rows = spread([*codes], table, stock.ORDER)
    is_all_known = all(map(np.all, is_known))
    return codes_of_rows, np.ones_like(codes_of_rows, bool) if is_all_known else spread(
        [*is_known], table, stock.ORDER
    )


@uncounted
def fit(model: Any, X: Any, y: Any = None, **others: Any) -> Any:
    """Stock's method. Were a step declined after the first, stock would go on with the distinct values."""
    result = (call := current_call()).as_stock()
    if call.refusal is not None and "table" in call.state and stock.groups_infrequent(model):
        raise call.refusal
    return result


FIT_SEAMS = (
    Seam(stock.SPLIT_COLUMNS, _distinct_columns, wraps=True),
    Seam(stock.FIND_INFREQUENT, _find_infrequent, wraps=True),
    Seam(stock.ENCODE, _encode),
)
