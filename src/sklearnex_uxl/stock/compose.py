"""ColumnTransformer's private steps and attributes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from sklearnex_uxl.stock.version import RELEASE


def takes_for_a_frame(X: Any) -> bool:
    """Earlier releases know polars by a protocol that it has since dropped."""
    return RELEASE >= (1, 9) or hasattr(X, "__dataframe__")


def fitted_parts(model: Any) -> Iterator[tuple[Any, list[int], bool, Any]]:
    """Each transformer that runs, the places of its columns, whether it takes a vector, and its weight."""
    for name, transformer, selection in model.transformers_:
        places = model._transformer_to_input_indices[name]
        is_dropped = isinstance(transformer, str) and transformer == "drop"
        if not is_dropped and (len(places) or not hasattr(selection, "__len__")):
            yield transformer, places, np.isscalar(selection), (model.transformer_weights or {}).get(name)


def stack(model: Any, parts: list[Any], rows: int) -> Any:
    model._validate_output(parts)
    return model._hstack(parts, n_samples=rows)
