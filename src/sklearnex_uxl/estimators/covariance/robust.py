"""MinCovDet and EllipticEnvelope. Stock's method runs, with our search among its own random subsets.

Stock itself runs the trials that rounding could sway, and the winner once more, which settles the support.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.covariance import EllipticEnvelope, MinCovDet, empirical_covariance

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators.inputs import as_floats
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.robust import concentrate
from sklearnex_uxl.stock import covariance as stock


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    if (found := task("concentrate", X)).columns == 1:
        raise Declined("one column needs only a sort")
    return found


def _candidates(
    X: Array,
    size: int,
    trials: Any,
    *,
    select: int,
    n_iter: int,
    cov_computation_method: Any,
    random_state: Any,
    verbose: bool,
) -> tuple[Any, ...]:
    """Only the last stage, which selects one, reads the supports and the distances."""
    if cov_computation_method is not empirical_covariance:
        raise Declined("a subclass has its own estimate of the covariance")
    if not X.shape[1] < size <= len(X):
        raise Declined("the support has too few rows for a covariance of full rank")
    floats, is_drawn = as_floats(X), not isinstance(trials, tuple)
    starts = (
        np.array([random_state.permutation(len(X))[:size] for _ in range(trials)]) if is_drawn else trials
    )
    means, covariances, determinants = concentrate(floats, size, starts, n_iter)

    def as_stock(trial: int) -> tuple[Any, ...]:
        start = starts[trial] if is_drawn else (starts[0][trial], starts[1][trial])
        return stock.concentration_steps(X, size, start, n_iter)

    last = {}
    for trial in np.flatnonzero(np.isnan(determinants)).tolist():
        found = as_stock(trial)
        means[trial], covariances[trial], determinants[trial] = found[:3]
        last.update({trial: found} if select == 1 else {})
    best = np.argsort(determinants)[:select]
    if select > 1:
        return means[best].astype(floats.dtype), covariances[best], None, None
    mean, covariance, _, support, distances = last.get(best[0]) or as_stock(best[0])
    return mean[None], covariance[None], support[None], distances[None]


_SEAMS = (Seam(stock.CANDIDATES, _candidates),)

OVERRIDES = (
    Override(MinCovDet, "fit", _check_fit, seams=_SEAMS),
    Override(EllipticEnvelope, "fit", _check_fit, seams=_SEAMS, entry_methods=("fit_predict",)),
)
