"""Products of a SciPy CSR or CSC matrix with a dense one that has few columns."""

from __future__ import annotations

from sklearnex_uxl.operations.contract import Array, operation


@operation
def sparse_product(X: Array, B: Array) -> Array:
    """``X @ B``, in the wider of their dtypes."""


@operation
def sparse_gram_product(X: Array, B: Array) -> Array:
    """``X.T @ (X @ B)`` in float64. The results for chunks of the rows of X add up."""
