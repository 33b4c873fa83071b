"""IsotonicRegression's fit, which is mostly a stable sort by two keys. A quick sort by one does as well
where no sum hangs on the order of ties, as with the labels that calibration gives it."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.isotonic import IsotonicRegression, isotonic_regression

from sklearnex_uxl.data.spec import ANY_KIND, auxiliary_task
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.stock import isotonic as stock


def _check(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Task:
    if sample_weight is not None or isinstance(model.increasing, str):
        raise Declined('weights and increasing="auto" are not supported')
    return auxiliary_task(X)


def _fit_points(
    model: Any, X: Array, y: Array, sample_weight: None, trim_duplicates: bool
) -> tuple[Array, Array]:
    if X.size != len(X) or y.ndim != 1 or not trim_duplicates:
        raise BadInput("X or y has several columns")
    order = (points := X.reshape(-1)).argsort()
    if stock.SORTS_TIES_BY_TARGET:
        adds_exactly = (y == np.trunc(y)).all() and np.abs(y).sum(dtype=float) * np.finfo(y.dtype).eps < 1
        if not adds_exactly and not np.diff(points[order]).all():
            order = np.lexsort((y, points))
    points, means, counts = stock.merge_equal_points(points[order], y[order], np.ones_like(y))
    fitted = isotonic_regression(
        means, sample_weight=counts, y_min=model.y_min, y_max=model.y_max, increasing=model.increasing
    )
    model.increasing_, model.X_min_, model.X_max_ = model.increasing, points[0], points[-1]
    # A point is needed where a level begins or ends.
    steps = np.concatenate([[True], fitted[1:] != fitted[:-1], [True]])
    is_needed = steps[1:] | steps[:-1]
    return points[is_needed], fitted[is_needed]


OVERRIDES = (
    Override(
        IsotonicRegression,
        "fit",
        _check,
        seams=(Seam(stock.FIT_POINTS, _fit_points),),
        accepts=ANY_KIND,
        auxiliary=True,
    ),
)
