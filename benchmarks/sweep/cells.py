"""A cell of the sweep, and the plain scikit-learn call that it stands for."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier

from benchmarks.workload import sweeps

LAYOUTS = ("C", "F", "frame", "sparse")
_TRAINING_ROWS = 2_000  # of the model whose predictions are timed
_PROBE_ROWS = 200  # on which two fitted models are compared
_DENSITY = 0.05
_ANSWERS = ("decision_function", "predict_proba", "predict", "transform", "kneighbors")
_RESULTS = ("negative_outlier_factor_", "kl_divergence_", "covariance_", "labels_")


class Cell(NamedTuple):
    name: str
    method: str
    rows: int
    columns: int
    dtype: str
    layout: str
    threads: str  # "one" or "all"

    @property
    def megabytes(self) -> float:
        """Of X."""
        values = self.rows * self.columns * (_DENSITY if self.layout == "sparse" else 1)
        return values * np.dtype(self.dtype).itemsize / 2**20

    def __str__(self) -> str:
        size = f"{self.rows:>7} x {self.columns:<4}"
        return f"{f'{self.name}.{self.method}':46} {size} {self.dtype} {self.layout:6} {self.threads}"


@functools.lru_cache(maxsize=16)
def _clusters(rows: int, columns: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Three overlapping normal clusters."""
    centres = np.random.default_rng(0).normal(size=(3, columns)) * 2 / columns**0.5
    labels = np.arange(rows) % 3
    X = np.random.default_rng(seed).standard_normal((rows, columns))
    for label, centre in enumerate(centres):
        X[label::3] += centre
    return X, labels


def _data(model: Any, cell: Cell, rows: int, seed: int) -> tuple[Any, np.ndarray]:
    X, labels = _clusters(rows, cell.columns, seed)
    X = X.astype(cell.dtype, order="C" if cell.layout in ("C", "sparse") else "F")
    if cell.layout == "sparse":
        X *= np.random.default_rng(seed).random(X.shape, np.float32) < max(_DENSITY, 1 / cell.columns)
    y = labels if hasattr(model, "fit") and is_classifier(model) else X[:, ::2].sum(axis=1) + labels
    if cell.layout == "frame":
        return pd.DataFrame(X, columns=[f"x{index}" for index in range(cell.columns)], copy=False), y
    return sparse.csr_array(X) if cell.layout == "sparse" else X, y


def _make(name: str) -> Any:
    model = next(sweep for sweep in sweeps() if sweep.name == name).make()
    if hasattr(model, "random_state"):
        model.random_state = 0
    return model


@functools.lru_cache(maxsize=1)
def _trained(cell: Cell, training: Callable[[], AbstractContextManager[Any]]) -> Any:
    model = _make(cell.name)
    with training():
        return model.fit(*_data(model, cell, _TRAINING_ROWS, seed=1))


def is_the_peers(cell: Cell) -> bool:
    """In the peer's process: whether the peer replaced the cell's estimator or function."""
    sweep = next(sweep for sweep in sweeps() if sweep.name == cell.name)
    model = sweep.make()
    origins = type(model).__mro__ if hasattr(model, "fit") else [sweep.subject or model]
    return any(origin.__module__.startswith(("sklearnex.", "daal4py.")) for origin in origins)


def call_of(cell: Cell, training: Callable[[], AbstractContextManager[Any]]) -> Callable[[], Any]:
    """A model that only predicts is fitted here, in the context that `training` makes."""
    if cell.method == "__call__":
        function = _make(cell.name)
        return functools.partial(function, _data(function, cell, cell.rows, seed=2)[0])
    if "fit" in cell.method:
        model = _make(cell.name)
        return functools.partial(getattr(model, cell.method), *_data(model, cell, cell.rows, seed=1))
    model = _trained(cell._replace(method="", rows=0), training)
    X = _data(model, cell, cell.rows, seed=2)[0]
    return functools.partial(
        getattr(model, cell.method), model.transform(X) if cell.method == "inverse_transform" else X
    )


def answer_of(cell: Cell, result: Any) -> list[float]:
    """A sample of a call's result, or of what a fitted model answers, to compare between engines."""
    if hasattr(result, "fit"):
        if method := next((name for name in _ANSWERS if hasattr(result, name)), None):
            result = getattr(result, method)(_data(result, cell, _PROBE_ROWS, seed=2)[0])
        else:
            result = next(getattr(result, name) for name in _RESULTS if hasattr(result, name))
    if isinstance(result, tuple | list):
        result = result[0]
    values = np.ravel(result.data if sparse.issparse(result) else result)
    values = np.concatenate(values) if values.dtype == object else values
    return values[:: 1 + len(values) // 20_000].astype(float).tolist()


def attributes_of(result: Any) -> list[str]:
    """A fitted model's public attributes, properties included."""
    names = dir(result) if hasattr(result, "fit") else ()
    return [name for name in names if name.endswith("_") and not name.startswith("_")]
