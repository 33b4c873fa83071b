"""Awkward values and containers, each made from ordinary data, and the check that stock's outcome is kept."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_matrix

from tests import samples
from tests.comparison import assert_same, eagerly, outcome
from tests.spoiling import LAYOUTS


def changed(array, value, where=(7, 1)):
    array = array.copy()
    array[where] = value
    return array


def _thinned(X):
    return csr_matrix(np.where(np.abs(X) > 0.5, X, 0))


def _unsorted(X):
    mirrored = _thinned(X[:, ::-1])
    return csr_matrix((mirrored.data, X.shape[1] - 1 - mirrored.indices, mirrored.indptr), X.shape)


def _duplicated(X):
    M = _thinned(X)
    return csr_matrix((np.repeat(M.data / 2, 2), np.repeat(M.indices, 2), M.indptr * 2), X.shape)


def _long_indices(X):
    M = _thinned(X)
    M.indices, M.indptr = M.indices.astype(np.int64), M.indptr.astype(np.int64)
    return M


_frame = samples.FORMS["pandas"]

# Data that has one right model.
CONTAINERS = {
    "denormal_value": lambda X: changed(X, 5e-324),
    "float16": lambda X: X.astype(np.float16),
    "long_double": lambda X: X.astype(np.longdouble),
    "objects": lambda X: X.astype(object),
    "object_none": lambda X: changed(X.astype(object), None),
    "masked": lambda X: np.ma.masked_greater(X, 4),
    "matrix": lambda X: X.view(np.matrix),
    "nullable": lambda X: _frame(X).astype("Float64"),
    "nullable_missing": lambda X: _frame(changed(X, np.nan)).astype("Float64"),
    "categorical": lambda X: _frame(X).astype({"c1": "category"}),
    "arrow": lambda X: _frame(X).astype("float64[pyarrow]"),
    "mixed_columns": lambda X: _frame(X).astype({"c0": np.float32, "c1": bool, "c2": "Float64"}),
    "mixed_names": lambda X: _frame(X).rename(columns={"c0": 0}),
    "unsorted_sparse": _unsorted,
    "duplicated_sparse": _duplicated,
    "long_sparse": _long_indices,
    "coo_sparse": lambda X: coo_array(_duplicated(X)),
}

# Data on which ties or rounding choose among several right models.
DEGENERATE = {
    "one_row": lambda X: X[:1],
    "two_rows": lambda X: X[:2],
    "constant_column": lambda X: changed(X, 0.25, np.s_[:, 1]),
    "duplicate_column": lambda X: changed(X, X[:, 0], np.s_[:, 1]),
    "bool": lambda X: X > 0,
    "int8": lambda X: (X * 5).astype(np.int8),
    "uint8": lambda X: np.abs(X * 9).astype(np.uint8),
}

EXTREME = {
    "constant": lambda X: np.full_like(X, 3),
    "huge_value": lambda X: changed(X, 1e300),
    "huge": lambda X: X * 1e300,
    "denormal": lambda X: X * 1e-310,
}

WEIGHTS = {
    "scalar": lambda w: 2.5,
    "zero": np.zeros_like,
    "negative": lambda w: changed(w, -0.1, 3),
    "nan": lambda w: changed(w, np.nan, 3),
    "infinite": lambda w: changed(w, np.inf, 3),
    "bool": lambda w: w > 1,
    "column": lambda w: w[:, None],
    "short": lambda w: w[1:],
    "strided": lambda w: np.repeat(w, 2)[::2],
    "nullable": lambda w: pd.Series(w, dtype="Float64"),
}

EDITS = {
    "shorter": lambda a: a[:-1],
    "narrower": lambda a: a[..., :-1],
    "longer": lambda a: np.concatenate([a, a[:1]]),
    "empty": lambda a: a[:0],
    "another_axis": lambda a: a[None],
    "integers": lambda a: a.astype(np.int16),
    "float32": lambda a: a.astype(np.float32),
    "objects": lambda a: a.astype(object),
    "complex": lambda a: a + 0j,
    "list": np.ndarray.tolist,
    "nan": lambda a: a * np.nan,
    "column_major": np.asfortranarray,
    "negative_strides": LAYOUTS["negative strides"],
    "unaligned": LAYOUTS["unaligned"],
    "byte_swapped": LAYOUTS["byte_swapped"],
}


def _observed(action, case):
    results = []
    error, warned = outcome(lambda: results.append(action(*case)))
    # Later sentences quote figures, which rounding changes.
    return error, {(kind, message.partition(". ")[0], file) for kind, message, file in warned}, results


def assert_as_stock(action, cases, compare=assert_same, backend="auto"):
    """`action(*case)` raises and warns as in stock, and `compare` accepts its result beside stock's.

    NumPy's warnings about stock's own arithmetic may be missing, since a kernel does other arithmetic.
    """
    expected = {case: _observed(action, case) for case in cases}
    with eagerly(backend):
        found = {case: _observed(action, case) for case in expected}
    for case, (error, warned, results) in expected.items():
        our_error, our_warned, ours = found[case]
        try:
            assert our_error == error
            assert our_warned <= warned
            assert all(" encountered in " in message for _, message, _ in warned - our_warned)
            if results:
                compare(ours[0], results[0])
        except AssertionError as failure:
            failure.add_note(f"in the case {case}")
            raise
