"""The steps of stock's that would bring a whole Dask collection into memory."""

from __future__ import annotations

from typing import Any

# Each is a module and a function. The first makes NumPy arrays of input, and the second frames of output.
CONVERTS_INPUT = ("sklearn.utils.validation", "check_array")
WRAPS_OUTPUT = ("sklearn.utils._set_output", "_wrap_data_with_container")


def has_callbacks(model: Any) -> bool:
    return bool(getattr(model, "_skl_callbacks", None))


def known_row(model: Any) -> Any:
    """A row that a neighbours model was fitted on, and so has a neighbour within any radius, or ``None``."""
    fitted = getattr(model, "_fit_X", None)
    if fitted is None or model.metric == "precomputed":
        return None
    return fitted[:1].toarray() if hasattr(fitted, "toarray") else fitted[:1]


def count_parameters(mixture: Any) -> int:
    return mixture._n_parameters()
