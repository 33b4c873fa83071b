"""Seeded data, and the forms in which users pass it."""

import tempfile

import numpy as np
import pandas as pd

from tests.system import polars


def blobs(rows=300, columns=6, classes=3, seed=0, spread=3.0):
    """Overlapping classes, in columns of unequal scale."""
    random = np.random.default_rng(seed)
    labels = random.permutation(rows) % classes
    X = random.normal(size=(rows, columns)) + spread * random.normal(size=(classes, columns))[labels]
    return X * np.linspace(1, 2, columns), labels


def targets(X, count=None, seed=0):
    """A noisy linear function of X: a vector, or `count` columns."""
    random = np.random.default_rng(seed + 1)
    shape = () if count is None else (count,)
    return X @ random.normal(size=(X.shape[1], *shape)) + random.normal(size=(len(X), *shape)) + 3


def weights(rows, seed=0, zeros=False):
    random = np.random.default_rng(seed + 2)
    return random.uniform(0.2, 3, rows) * (random.random(rows) > 0.2 if zeros else 1)


def _read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def _memory_mapped(X):
    with tempfile.TemporaryFile() as file:
        file.write(X.tobytes())
        file.flush()
        return np.memmap(file, X.dtype, "r", shape=X.shape)


def _unaligned(X):
    moved = np.empty(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    moved[...] = X
    return moved


def _names(X):
    return [f"c{column}" for column in range(X.shape[1])]


def _polars(X):
    return polars().DataFrame(X, schema=_names(X), orient="row")


FORMS = {
    "float64": np.copy,
    "float32": lambda X: X.astype(np.float32),
    "integers": lambda X: (X * 1000).astype(np.int64),
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read_only": _read_only,
    "memory_mapped": _memory_mapped,
    "unaligned": _unaligned,
    "byte_swapped": lambda X: X.astype(X.dtype.newbyteorder()),
    "pandas": lambda X: pd.DataFrame(X, columns=_names(X)),
    "polars": _polars,
    "lists": np.ndarray.tolist,
}
