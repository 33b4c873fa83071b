"""What linear models need of a SciPy sparse matrix, which is never centred, since that would fill it."""

from __future__ import annotations

from sklearnex_uxl.operations.contract import Array, operation
from sklearnex_uxl.operations.moments import Moments


@operation
def sparse_moments(X: Array, Y: Array, weights: Array | None, *, centre: bool) -> Moments:
    """As `moments`, in float64, for a CSR matrix with few columns."""
