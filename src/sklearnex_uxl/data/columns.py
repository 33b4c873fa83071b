"""A frame's own arrays, reached without building a Series, which takes longer than most small calls."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from sklearnex_uxl.operations.contract import Array


def _is(value: Any, library: str, name: str) -> bool:
    return type(value) is getattr(sys.modules.get(library), name, None)


def is_pandas(X: Any) -> bool:
    """Of that very class, with distinct labels. The two private names are in every pandas since 1.3."""
    return (
        _is(X, "pandas", "DataFrame")
        and hasattr(X, "_get_column_array")
        and hasattr(X._mgr, "blocks")
        and X.columns.is_unique
    )


def is_polars(X: Any) -> bool:
    return _is(X, "polars", "DataFrame")


def is_series(y: Any) -> bool:
    return _is(y, "pandas", "Series")


def names(X: Any) -> list[str] | None:
    """A plain frame's labels, if all are strings."""
    labels = X.columns.tolist() if is_pandas(X) else X.columns if is_polars(X) else []
    return labels if set(map(type, labels)) == {str} else None


def blocks(X: Any) -> list[Array]:
    """The arrays in which a pandas frame keeps its columns."""
    return [block.values for block in X._mgr.blocks]


def dtypes(X: Any) -> list[Any]:
    """Those that occur in a frame, perhaps more than once."""
    return [block.dtype for block in blocks(X)] if is_pandas(X) else list(X.dtypes)


def column(X: Any, place: int) -> Any:
    """A NumPy or extension array of a pandas frame, or a polars Series. It must not be written to."""
    return X.to_series(place) if is_polars(X) else X._get_column_array(place)


def is_polars_text(values: Any) -> bool:
    if not _is(values, "polars", "Series"):
        return False
    polars = sys.modules["polars"]
    return values.dtype in (polars.String, polars.Categorical, polars.Enum)


def vector(y: Any) -> Any:
    """The values of a vector, as `column` gives them, or ``None`` for anything else."""
    if is_series(y):
        y = y.to_numpy() if isinstance(y.dtype, np.dtype) else y.array
    elif type(y) in (list, tuple) or (_is(y, "polars", "Series") and not is_polars_text(y)):
        y = np.asarray(y)
    if type(y) is np.ndarray:
        return y if y.ndim == 1 and y.dtype.isnative else None
    extension = getattr(sys.modules.get("pandas.api.extensions"), "ExtensionArray", ())
    return y if isinstance(y, extension) or is_polars_text(y) else None
