"""Sparse data as people have it, and the ways in which SciPy may store it."""

import numpy as np
from hypothesis import strategies as st
from scipy import sparse

KINDS = ("one_hot", "mixed", "counts", "tfidf", "signed")


def sample(kind, rows=150, seed=0):
    """A CSR array, and a noisy signal of it. The first two kinds are narrow, and the others wide."""
    random = np.random.default_rng(seed)
    if kind in ("one_hot", "mixed"):
        parts = [np.eye(levels)[random.zipf(1.5, rows) % levels] for levels in (2, 3, 30)]
        numbers = [random.normal(size=(rows, 2)), random.integers(-1, 3, (rows, 1))] * (kind == "mixed")
        X = sparse.csr_array(np.hstack(numbers + parts))
    else:
        owners = np.repeat(np.arange(rows), random.integers(0, 25, rows))  # some rows are empty
        words = (random.zipf(1.2, len(owners)) * 7919 % 1_700).astype(np.int32)
        X = sparse.csr_array((np.ones(len(owners)), (owners.astype(np.int32), words)), shape=(rows, 1_700))
        X.data *= {"counts": 1, "tfidf": random.random(X.nnz), "signed": random.normal(size=X.nnz)}[kind]
    return X, X @ random.normal(size=X.shape[1]) + random.normal(size=rows) / 3 + 5


def _with(X, data, indices, starts):
    return sparse.csr_array((data, indices, starts), shape=X.shape)


def _with_zeros(X):
    return _with(X, np.where(np.arange(X.nnz) % 5, X.data, 0), X.indices.copy(), X.indptr.copy())


def _duplicated(X):
    return _with(X, np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr)


def _unsorted(X):
    order = np.lexsort((-X.indices, np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))))
    return _with(X, X.data[order], X.indices[order], X.indptr.copy())


def _long(X):
    X = X.copy()
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


# Each makes a fresh matrix, since stock may sort or merge one in place.
STORAGES = {
    "csr": lambda X: X.copy(),
    "csc": sparse.csc_array,
    "matrix": lambda X: sparse.csr_matrix(X, copy=True),
    "float32": lambda X: X.astype(np.float32),
    "explicit_zeros": _with_zeros,
    "duplicates": _duplicated,
    "unsorted": _unsorted,
    "long_indices": _long,
}

kinds, seeds = st.sampled_from(KINDS), st.integers(0, 2**16)
