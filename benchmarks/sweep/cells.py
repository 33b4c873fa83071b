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
from sklearn.utils import get_tags

from benchmarks.sweep.axes import OWN, parameters_for
from benchmarks.sweep.data import LEVELS, SENTINEL, labelled_rows
from benchmarks.workload import sweeps

LAYOUTS = ("C", "F", "frame", "sparse")
_TRAINING_ROWS = 2_000  # of the model whose predictions are timed
_PROBE_ROWS = 200  # on which two fitted models are compared
_DENSITY = 0.05
_CLASSES = 3
_ANSWERS = ("decision_function", "predict_proba", "predict", "transform", "kneighbors")
_RESULTS = ("negative_outlier_factor_", "kl_divergence_", "covariance_", "labels_", "embedding_")


class Cell(NamedTuple):
    name: str
    method: str
    rows: int
    columns: int
    dtype: str
    layout: str
    threads: int
    data: str = "normal"
    classes: int = OWN
    targets: int = OWN
    neighbours: int = OWN

    @property
    def megabytes(self) -> float:
        """Of X."""
        density = 1 / LEVELS if self.data == "dummies" else _DENSITY
        values = self.rows * self.columns * (density if self.layout == "sparse" else 1)
        return values * np.dtype(self.dtype).itemsize / 2**20

    def __str__(self) -> str:
        size = f"{self.rows:>7} x {self.columns:<4}"
        counts = {"classes": self.classes, "targets": self.targets, "neighbours": self.neighbours}
        problem = " ".join([self.data, *(f"{axis}={count}" for axis, count in counts.items() if count)])
        variant = f"{self.dtype} {self.layout:6} threads={self.threads} {problem:37}"
        return f"{f'{self.name}.{self.method}':46} {size} {variant}"


def _targets(X: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Sums of the columns, in which a sentinel stands for a missing value."""
    known = np.where(X[:, ::2] == SENTINEL, 0, X[:, ::2])
    if count == OWN:
        return known.sum(axis=1) + labels
    return known @ np.random.default_rng(0).normal(size=(known.shape[1], count)) + labels[:, None]


def _data(model: Any, cell: Cell, rows: int, seed: int) -> tuple[Any, np.ndarray]:
    X, labels = labelled_rows(cell.data, rows, cell.columns, cell.classes or _CLASSES, seed)
    X = X.astype(cell.dtype, order="C" if cell.layout in ("C", "sparse") else "F")
    if cell.layout == "sparse" and cell.data != "dummies":
        # A row's own values choose those that stay, so that duplicates remain duplicates.
        X *= np.abs(X) * 1_000 % 1 < max(_DENSITY, 1 / cell.columns)
    y = labels if hasattr(model, "fit") and is_classifier(model) else _targets(X, labels, cell.targets)
    if hasattr(model, "fit") and get_tags(model).input_tags.positive_only:
        np.abs(X, out=X)
    if cell.layout == "frame":
        return pd.DataFrame(X, columns=[f"x{index}" for index in range(cell.columns)], copy=False), y
    return sparse.csr_array(X) if cell.layout == "sparse" else X, y


def _make(cell: Cell) -> Any:
    model = next(sweep for sweep in sweeps() if sweep.name == cell.name).make()
    for axis, count in (("classes", cell.classes), ("neighbours", cell.neighbours)):
        if count != OWN:
            model.set_params(**parameters_for(model, axis, count))
    if hasattr(model, "random_state"):
        model.random_state = 0
    return model


@functools.lru_cache(maxsize=1)
def _trained(cell: Cell, training: Callable[[], AbstractContextManager[Any]]) -> Any:
    model = _make(cell)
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
        function = _make(cell)
        return functools.partial(function, _data(function, cell, cell.rows, seed=2)[0])
    if "fit" in cell.method:
        model = _make(cell)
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
