"""The common transformers, applied straight to a frame's arrays. Any of them may raise `Declined`.

Each reads the fitted attributes on every call, and gives stock's values, dtype and layout.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)

from sklearnex_uxl.data import columns
from sklearnex_uxl.estimators.impute import simple
from sklearnex_uxl.estimators.preprocessing import categories, encoders
from sklearnex_uxl.operations.contract import Array, Declined, NotFinite
from sklearnex_uxl.stock.encoders import wraps_output

_UNUSUAL = "a step or its input is unusual"
_NUMBERS = frozenset(map(np.dtype, "fd" + np.typecodes["AllInteger"]))


class Selection(NamedTuple):
    """Some columns of a frame, as `columns.column` gives them."""

    names: list[str]
    parts: list[Any]


def _numbers(part: Any) -> Array:
    if hasattr(part, "to_physical") and str(part.dtype) in ("Float64", "Int64"):
        return part.to_numpy()
    if type(part) is not np.ndarray or part.dtype not in _NUMBERS:
        raise Declined(_UNUSUAL)
    return part


def _matrix(X: Selection | Array) -> Array:
    if not isinstance(X, Selection):
        return _numbers(X)
    parts = list(map(_numbers, X.parts))
    if len(parts) > 1 and not all(part.flags.contiguous for part in parts):  # stock may keep their layout
        raise Declined(_UNUSUAL)
    return np.array(parts, np.result_type(*{part.dtype for part in parts})).T


def _floats(X: Selection | Array) -> Array:
    """A copy, for a step that computes in float64."""
    if (values := _matrix(X)).dtype == np.float32:
        raise Declined(_UNUSUAL)
    if np.count_nonzero(np.isinf(values)):
        raise NotFinite
    return values.astype(np.float64)


def _parts(X: Selection | Array) -> list[Any]:
    return X.parts if isinstance(X, Selection) else [*X.T]


def _centre_and_scale(X: Selection | Array, centre: Any, scale: Any) -> Array:
    values = _floats(X)
    if centre is not False:
        values -= centre
    if scale is not False:
        values /= scale
    return values


def _standard(model: Any, X: Selection | Array) -> Array:
    return _centre_and_scale(X, bool(model.with_mean) and model.mean_, bool(model.with_std) and model.scale_)


def _robust(model: Any, X: Selection | Array) -> Array:
    return _centre_and_scale(
        X, bool(model.with_centering) and model.center_, bool(model.with_scaling) and model.scale_
    )


def _max_abs(model: Any, X: Selection | Array) -> Array:
    values = _centre_and_scale(X, False, model.scale_)
    return values.clip(-1, 1, out=values) if getattr(model, "clip", False) else values


def _min_max(model: Any, X: Selection | Array) -> Array:
    values = _floats(X)
    values *= model.scale_
    values += model.min_
    return values.clip(*model.feature_range, out=values) if model.clip else values


def _impute(model: Any, X: Selection | Array) -> Array:
    if model.add_indicator:
        raise Declined(_UNUSUAL)
    if isinstance(X, Selection) and (table := simple.coded_text(model, X.parts)):
        coded = simple.filled_text(model, table)
        return categories.spread([column.distinct for column in coded], coded, "F")
    if (values := _matrix(X)).dtype.kind != "f":
        if model.strategy not in ("mean", "median"):
            raise Declined(_UNUSUAL)
        values = values.astype(np.float64)
    return simple.filled_numbers(model, values)[0]


def _encode(model: Any, X: Selection | Array, **options: Any) -> Any:
    parts = _parts(X)
    if hasattr(parts[0], "to_physical") and not all(map(columns.is_polars_text, parts)):
        raise Declined(_UNUSUAL)
    places = encoders.look_up(model, table := categories.coded_columns(parts))
    if encoders.warns_of_unknown(model) and min(map(np.min, places)) < 0:
        raise Declined(_UNUSUAL)
    return encoders.ENCODINGS[type(model)](model, table, places, **options)


def _pass_through(model: Any, X: Selection | Array) -> Array:
    if model.func is not None or model.validate or model.feature_names_out != "one-to-one":
        raise Declined(_UNUSUAL)
    return _matrix(X)


_STEPS: dict[type, Callable[..., Any]] = {
    StandardScaler: _standard,
    RobustScaler: _robust,
    MaxAbsScaler: _max_abs,
    MinMaxScaler: _min_max,
    SimpleImputer: _impute,
    FunctionTransformer: _pass_through,
    **dict.fromkeys(encoders.ENCODINGS, _encode),
}
TRANSFORMERS = (*_STEPS, Pipeline)
_MEMBERS = {cls: frozenset(dir(cls)) for cls in TRANSFORMERS}


def _has_fitted_columns(model: Any, X: Selection | Array) -> bool:
    names = getattr(model, "feature_names_in_", None)
    if isinstance(X, Selection):
        return names is not None and names.tolist() == X.names and model.n_features_in_ == len(X.names)
    return type(X) is np.ndarray and names is None and model.n_features_in_ == X.shape[1]


def transform(model: Any, X: Selection | Array, *, dense: bool) -> Any:
    """With `dense`, a last step that is one-hot gives an array, whatever its ``sparse_output``."""
    cls = type(model)
    if cls not in _MEMBERS or not _MEMBERS[cls].isdisjoint(vars(model)):
        raise Declined(_UNUSUAL)
    if cls is Pipeline:
        for place, (_, step) in enumerate(model.steps, 1):
            X = transform(step, X, dense=dense and place == len(model.steps))
        return X if model.steps else _matrix(X)
    if wraps_output(model) or not _has_fitted_columns(model, X) or not getattr(model, "copy", True):
        raise Declined(_UNUSUAL)
    return _encode(model, X, dense=dense) if cls is OneHotEncoder else _STEPS[cls](model, X)
