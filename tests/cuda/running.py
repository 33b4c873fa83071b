"""Running a call on the CUDA backend, and tables as people have them."""

import os
from contextlib import contextmanager

import numpy as np
import pytest

from tests.comparison import eagerly
from tests.devices.places import GPUS

# A real card takes sizes at which many blocks work together.
SCALE = int(os.environ.get("TEST_SCALE", 8 if GPUS else 1))
KINDS = ("blobs", "dummies", "counts", "duplicates", "sorted", "sentinels", "far")
every_kind = pytest.mark.parametrize("kind", KINDS)
both_dtypes = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@contextmanager
def on_gpu(only=None, backend="cuda", **settings):
    """Asserts that `backend` took the last call, or every call of the estimator or function `only`."""
    with eagerly(**{"target_offload": "cuda:0", **settings}) as report:
        yield report
    calls = [call for call in report.calls if call.estimator == only] if only else report.calls[-1:]
    assert {(call.backend, call.device) for call in calls} == {
        (backend, "cuda:0" if backend in ("cuda", "array_api") else "cpu")
    }, report


def table(kind, rows, columns, dtype=np.float64, classes=3, seed=0):
    """X, and classes that overlap."""
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=rows)
    X = random.normal(size=(rows, columns)) + 1.5 * random.normal(size=(classes, columns))[labels]
    if kind == "dummies":
        X = X > 0.5
    elif kind == "counts":
        X = np.rint(np.exp(X / 2))
    elif kind == "duplicates":
        copied = random.integers(rows // 4, size=rows)
        X, labels = X[copied], np.where(random.random(rows) < 0.9, labels[copied], labels)
    elif kind == "sorted":
        X, labels = X[order := np.lexsort((X[:, 0], labels))], labels[order]
    elif kind == "sentinels":
        X[random.random(rows) < 0.1, 0] = -9999
    elif kind == "far":
        X += 100
    return X.astype(dtype), labels
