"""The steps of stock's that would bring a whole Dask collection into memory."""

from __future__ import annotations

from typing import Any

from sklearnex_uxl.stock.decorators import function_at

# By package, as ``module:function`` or ``module:Class.method``.
CONVERTS_INPUT = {"sklearn": ["utils.validation:check_array"]}
COUNTS_ROWS = {"sklearn": ["utils.validation:_num_samples"]}
WRAPS_OUTPUT = {"sklearn": ["utils._set_output:_wrap_data_with_container"]}
STACKS_COLUMNS = {
    "sklearn.pipeline": ["pipeline:FeatureUnion._hstack"],
    "sklearn.compose": ["compose:ColumnTransformer._hstack"],
}
# Meta-estimators that work on their members' predictions with NumPy, and so need them in memory.
COMBINES_PREDICTIONS = {
    "sklearn.multiclass": [
        f"multiclass:OneVsRestClassifier.{method}"
        for method in ("predict", "predict_proba", "decision_function")
    ],
    "sklearn.calibration": ["calibration:CalibratedClassifierCV.predict_proba"],
    "sklearn.ensemble": ["ensemble._stacking:_BaseStacking._transform"],
    "sklearn.compose": ["compose:TransformedTargetRegressor.predict"],
}


def has_callbacks(model: Any) -> bool:
    return bool(getattr(model, "_skl_callbacks", None))


def wrap_output(values: Any, X: Any, model: Any) -> Any:
    """A transform's result for X, in the container that `set_output` asks for."""
    wrap = function_at(WRAPS_OUTPUT["sklearn"][0])
    return values if wrap is None else wrap("transform", values, X, model)


def known_row(model: Any) -> Any:
    """A row that a neighbours model was fitted on, and so has a neighbour within any radius, or ``None``."""
    fitted = getattr(model, "_fit_X", None)
    if fitted is None or model.metric == "precomputed":
        return None
    return fitted[:1].toarray() if hasattr(fitted, "toarray") else fitted[:1]


def count_parameters(mixture: Any) -> int:
    return mixture._n_parameters()
