"""The running mean and variance of each column, as the estimators that learn in batches keep them."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.estimators.inputs import prefer_stock
from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.operations.moments import ColumnMoments
from sklearnex_uxl.stock.scalers import count_dtype


def updated(
    X: Array, mean: Array, variance: Array | None, count: Array, batch: ColumnMoments, weighted: bool
) -> tuple[Array, Array | None, Array]:
    """The means, variances and counts after one more `batch`, that of X. A variance of ``None`` is not kept.

    As in stock, a column that has had no value has NaN for both. Stock has warnings for that.
    """
    for part in map(np.asarray, (mean, count, 0 if variance is None else variance)):
        if part.dtype.kind not in "fiu" or part.shape not in ((), batch.mean.shape):
            raise Declined("the statistics so far are not a real number for each column")
    with np.errstate(all="ignore"):
        scatter = (0 if variance is None else variance) * count
        before = ColumnMoments(
            count, 0, mean + np.zeros(len(batch.mean)), scatter, batch.lowest, batch.highest
        )
        after = before.merge(batch)
        counts = count + batch.weight.astype(count_dtype(weighted))
        variances = None if variance is None else after.scatter / counts
    found = np.where(after.weight > 0, after.mean, np.nan), variances, counts
    if not (batch.weight > 0).all():
        prefer_stock(X, "a column has no value with weight")
    if not all(part is None or np.isfinite(part).all() for part in found):
        prefer_stock(X, "the statistics so far are not finite")
    return found
