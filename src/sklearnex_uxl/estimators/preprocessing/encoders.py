"""OneHotEncoder, OrdinalEncoder and TargetEncoder. Each distinct value is looked up once."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

from sklearnex_uxl.data.spec import auxiliary_task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import inputs, row_access
from sklearnex_uxl.estimators.preprocessing import categories
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.tables import Coded
from sklearnex_uxl.stock import encoders as stock
from sklearnex_uxl.stock.frames import uncounted

_MOST_ENTRIES = 2**31 - 1


def _check_fit(model: Any, X: Any, y: Any = None, **others: Any) -> Task:
    has_limit = getattr(model, "min_frequency", None) or getattr(model, "max_categories", None)
    if has_limit and not isinstance(model.categories, str):
        raise Declined("infrequent categories are not supported among given ones")
    return auxiliary_task(X)


def _check_transform(model: Any, X: Any) -> Task:
    if not hasattr(model, "categories_"):
        raise BadInput("the model is not fitted")
    if getattr(model, "sparse_output", False) and stock.wraps_output(model):
        raise BadInput("a frame cannot hold sparse output")
    return auxiliary_task(X)


def warns_of_unknown(model: Any) -> bool:
    rule = getattr(model, "handle_unknown", None)
    return rule == "warn" or (rule != "error" and getattr(model, "drop", None) is not None)


def look_up(model: Any, table: list[Coded]) -> list[Array]:
    return categories.look_up(model, table, getattr(model, "handle_unknown", "ignore"))


def one_hot(model: Any, table: list[Coded], places: list[Array], *, dense: bool = False) -> Any:
    (widths, dropped), first, ones = stock.one_hot_layout(model), 0, []
    rows, width = len(table[0].codes), sum(widths)
    if max(rows * len(table), width) > _MOST_ENTRIES:
        raise Declined("the result has over two billion entries")
    for (codes, is_kept), own, drop in zip(categories.codes_of(model, places), widths, dropped, strict=True):
        if drop is not None:
            codes, is_kept = codes - (codes > drop), is_kept & (codes != drop)
        if codes.max() >= own and (codes[is_kept] >= own).any():
            raise BadInput("categories_ has more entries than the model has columns for")
        ones.append(np.where(is_kept, codes + first, -1).astype(np.int32))
        first += own
    dtype = np.dtype(model.dtype)
    if dtype.kind not in "biuf" or dtype == np.float16 or not dtype.isnative or not width:
        raise Declined("the result has no columns, or a dtype that SciPy lacks")
    indices = categories.spread(ones, table, "C")
    if min(map(np.min, ones)) < 0:
        is_stored = indices >= 0
        starts = np.zeros(rows + 1, np.int32)
        np.cumsum(
            functools.reduce(np.add, is_stored.T.view(np.int8), np.int32(0) + starts[1:]), out=starts[1:]
        )
        indices = indices[is_stored]
    else:
        starts, indices = np.arange(0, indices.size + 1, len(table), dtype=np.int32), indices.ravel()
    if model.sparse_output and not dense:
        return stock.csr_type()((np.ones(len(indices), dtype), indices, starts), shape=(rows, width))
    out = np.zeros((rows, width), dtype)
    out.put(np.arange(0, out.size, width).repeat(starts[1:] - starts[:-1]) + indices, 1)
    return out


def ordinal(model: Any, table: list[Coded], places: list[Array]) -> Array:
    missing, values = stock.missing_codes(model), []
    for place, (codes, is_known) in enumerate(categories.codes_of(model, places, missing)):
        values.append(own := codes.astype(model.dtype))
        if place in missing:
            own[codes == missing[place]] = model.encoded_missing_value
        if model.handle_unknown == "use_encoded_value":
            own[~is_known] = model.unknown_value
    return categories.spread(values, table, stock.ORDER)


def target_means(model: Any, table: list[Coded], places: list[Array]) -> Array:
    means = np.atleast_1d(model.target_mean_)
    if len(model.encodings_) != len(means) * len(table):
        raise BadInput("encodings_ does not match the columns")
    values = []
    for at, encoding in enumerate(model.encodings_):
        feature, label = divmod(at, len(means))
        values.append(
            np.where(places[feature] < 0, means[label], encoding[places[feature]]).astype(np.float64)
        )
    return categories.spread(values, [column for column in table for _ in means], stock.ORDER)


ENCODINGS: dict[type, Callable[..., Any]] = {
    OneHotEncoder: one_hot,
    OrdinalEncoder: ordinal,
    TargetEncoder: target_means,
}


@uncounted
def _transform(encode: Callable[..., Any], model: Any, X: Any) -> Any:
    table = categories.coded_table(X, functools.partial(stock.split_columns, model))
    with inputs.editable():
        result = encode(model, table, places := look_up(model, table))
    pairs = zip(places, table, strict=True) if warns_of_unknown(model) else ()
    if rows := [(column.codes == own.argmin()).argmax() for own, column in pairs if own.min() < 0]:
        if type(X) is not np.ndarray and categories.own_columns(X) is None:
            raise Declined("some rows of a list or a mixed polars frame may be read in another way than all")
        current_call().original(model, row_access.some_rows(X, rows))  # for the words of its warning
    else:
        inputs.check_columns(model, X)
    return result


def _place_means(
    step: Callable[..., None],
    model: Any,
    out: Array,
    codes: Array,
    is_unknown: Array,
    rows: Any,
    encodings: list[Array],
    mean: Any,
) -> None:
    """For a fold of TargetEncoder. Stock would look for unknown values in all rows, for each column."""
    if type(rows) is not np.ndarray or rows.dtype.kind != "i" or is_unknown.any():
        return step(model, out, codes, is_unknown, rows, encodings, mean)
    own = codes.take(rows, axis=0).T.repeat(len(encodings) // codes.shape[1], axis=0)
    out[rows] = np.array([*map(np.take, encodings, own)]).T
    return None


def _fit(subject: type, method: str, *seams: Seam) -> Override:
    return Override(subject, method, _check_fit, categories.fit, categories.FIT_SEAMS + seams, auxiliary=True)


OVERRIDES = (
    *(_fit(subject, "fit") for subject in ENCODINGS),
    _fit(TargetEncoder, "fit_transform", Seam(stock.PLACE_MEANS, _place_means, wraps=True)),
    *(
        Override(
            subject, "transform", _check_transform, functools.partial(_transform, encode), auxiliary=True
        )
        for subject, encode in ENCODINGS.items()
    ),
)
