"""BayesianRidge's fit, on which IterativeImputer rests. Its steps need only a small root of the scatter."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.linear_model import BayesianRidge

from sklearnex_uxl.data.spec import auxiliary_task
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.factors import factor
from sklearnex_uxl.operations.contract import Array, Declined, NotFinite, Task
from sklearnex_uxl.operations.moments import project
from sklearnex_uxl.stock import bayesian_ridge as stock
from sklearnex_uxl.stock.version import CASTS_BY_VALUE

# Below this share of y's scatter, the residual's is a difference that has lost digits, and the rows are read.
_NEARLY_EXACT = 1e-5


def _check(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Task:
    if (task := auxiliary_task(X)).rows <= task.columns:
        raise Declined("X has no more rows than columns")
    return task


def _rows_and_variance(y: Array, weights: Array | None, offset: float) -> tuple[float, float]:
    if weights is None:
        return len(y), y.var()
    if stock.COUNTS_WEIGHTS:
        return float(weights.sum()), np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
    return len(y), ((y - offset) * np.sqrt(weights)).var()


def _fit(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    X, y = inputs.training_pair(model, X, y, dtype=inputs.FLOATS, y_numeric=True)
    if y.dtype.kind not in "biuf":
        raise Declined("y is not of numbers")
    weights, targets, columns = inputs.row_weights(sample_weight, X), y.astype(X.dtype), X.shape[1]
    found, find_root = factor(X, targets[:, None], weights, centre=bool(model.fit_intercept), in_double=True)
    root, reached = find_root()
    left, singular, axes = np.linalg.svd(root)
    along, values, total = left.T @ reached[:, 0], singular**2, found.scatter[-1, -1]
    unreached = total - along @ along

    def solve(alpha: float, penalty: float) -> tuple[Array, float]:
        """The coefficients, and their sum of squared errors."""
        turned = singular * along / (values + penalty / alpha)
        coefficients, errors = turned @ axes, unreached + np.square(along - singular * turned).sum()
        if errors < _NEARLY_EXACT * total:
            gaps = project(X, found.mean[:columns], coefficients[None], found.mean[columns:])[:, 0] - targets
            errors = np.square(gaps).sum() if weights is None else np.square(gaps) @ weights
        return coefficients, errors

    count, variance = _rows_and_variance(y, weights, found.mean[-1])
    alpha = 1 / (float(variance) + np.finfo(float).eps) if model.alpha_init is None else model.alpha_init
    penalty, scores, before = 1.0 if model.lambda_init is None else model.lambda_init, [], None
    with np.errstate(all="ignore"):
        alpha, penalty = np.float64(alpha), np.float64(penalty)
        has_converged = False
        for step in range(model.max_iter + 1):
            coefficients, errors = solve(alpha, penalty)
            if not (0 < alpha < np.inf and 0 < penalty < np.inf and np.isfinite(errors)):
                raise NotFinite
            is_last = step == model.max_iter or has_converged
            if model.compute_score:  # stock's last score has the coefficients of the step before
                scored = before if is_last else coefficients
                scores.append(stock.evidence(model, X.shape, count, values, alpha, penalty, scored, errors))
            if is_last:
                break
            effective = (alpha * values / (penalty + alpha * values)).sum()
            penalty = (effective + 2 * model.lambda_1) / (coefficients @ coefficients + 2 * model.lambda_2)
            alpha = (count - effective + 2 * model.alpha_1) / (errors + 2 * model.alpha_2)
            has_converged = before is not None and np.abs(before - coefficients).sum() < model.tol
            before = coefficients
    if model.verbose and has_converged:
        print(f"Convergence after  {step - 1}  iterations")
    number = X.dtype.type
    scalar = np.float64 if CASTS_BY_VALUE else number
    model.X_offset_, model.X_scale_ = found.mean[:columns].astype(number), np.ones(columns, number)
    model.scores_ = np.array(scores, scalar) if model.compute_score else []
    model.n_iter_, model.alpha_, model.lambda_ = step, scalar(alpha), scalar(penalty)
    model.coef_ = coefficients.astype(number)
    model.sigma_ = (axes.T / (alpha * values + penalty) @ axes).astype(number)
    model.intercept_ = (
        number(found.mean[-1] - found.mean[:columns] @ model.coef_) if model.fit_intercept else 0.0
    )
    return model


OVERRIDES = (Override(BayesianRidge, "fit", _check, _fit, auxiliary=True),)
