"""Stock's coordinate descent and grid of penalties, driven from a Gram matrix."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import _fit_context
from sklearn.linear_model import ElasticNet, Lasso, enet_path
from sklearn.linear_model._coordinate_descent import _alpha_grid

from sklearnex_uxl.stock.version import RELEASE

# Before 1.9 the solver for a Gram matrix has warnings of its own where the L1 penalty is zero.
SOLVES_WITHOUT_L1 = RELEASE >= (1, 9)
# How the descent on X itself checks its dual gap.
SCREENS, CHECKS_LAST_COLUMN = RELEASE >= (1, 8), RELEASE >= (1, 10)
DENSE_DESCENT = "sklearn.linear_model._cd_fast:enet_coordinate_descent"

# The searches' own `fit` only calls their base class's, which is the one that validates parameters.
validating_parameters: Callable[[Callable[..., Any]], Callable[..., Any]] = _fit_context(
    prefer_skip_nested_validation=True
)


class DenseDescent(NamedTuple):
    """The arguments of that step. The last four came with 1.8 and 1.10."""

    w: Any
    alpha: float
    beta: float
    X: Any
    y: Any
    max_iter: int
    tol: float
    rng: Any
    random: bool = False
    positive: bool = False
    do_screening: bool = True
    early_stopping: bool = True
    R: Any = None  # the residuals, which it keeps up to date
    norm2_cols_X: Any = None


def descend(
    gram: Any, products: Any, squares: float, rows: int, **options: Any
) -> tuple[Any, Any, list[int]]:
    """The coefficients, dual gaps and steps of `enet_path`, given X'X, X'y and y'y."""
    # Beside a Gram matrix, it reads only the shape of X and the norm of y.
    X, y = np.broadcast_to(gram[0, 0], (rows, len(gram))), np.sqrt([squares]).astype(gram.dtype)
    products = products.astype(gram.dtype)
    return enet_path(X, y, precompute=gram, Xy=products, check_input=False, return_n_iter=True, **options)[1:]


def not_converged(gap: float, enough: float, *, is_sparse: bool) -> str:
    """The warning of the descent on X itself, whose text users' filters match."""
    advice = "Objective did not converge. You might want to increase the number of iterations"
    if RELEASE < (1, 7) and is_sparse:
        return f"{advice}. Duality gap: {gap}, tolerance: {enough}"
    advice += ", check the scale of the features or consider increasing regularisation."
    digits = 6 if RELEASE >= (1, 9) else 3
    return f"{advice} Duality gap: {gap:.{digits}e}, tolerance: {enough:.3e}"


def refits_plainly(model: Any) -> bool:
    """Whether a search's last fit is that of an unchanged Lasso or ElasticNet."""
    return type(model._get_estimator()) in (Lasso, ElasticNet)


def wanted_alphas(model: Any) -> Any:
    """A search's penalties or their number, or ``None`` if it spells them in a way that stock warns of."""
    # All but the last line can go when 1.9 is the oldest release that is supported.
    if RELEASE < (1, 7):
        return model.n_alphas if model.alphas is None else model.alphas
    if RELEASE < (1, 9):
        if model.n_alphas != "deprecated":
            return None
        return 100 if isinstance(model.alphas, str) else model.alphas
    return model.alphas


def record_alphas(model: Any) -> None:
    """Set the private attribute that two releases leave on a fitted search."""
    if (1, 7) <= RELEASE < (1, 9):
        model._alphas = wanted_alphas(model)


def alpha_grid(model: Any, X: Any, y: Any, weights: Any, products: Any, l1_ratio: float) -> Any:
    """A search's penalties for one ratio, largest first, given the centred and weighted X'y."""
    wanted = wanted_alphas(model)
    if not isinstance(wanted, Integral):
        return np.sort(wanted)[::-1]
    options = {"positive": model.positive} if RELEASE >= (1, 9) else {}
    products = products.astype(np.result_type(X, y) if RELEASE >= (1, 8) else X.dtype)
    return _alpha_grid(
        X, y, Xy=products, l1_ratio=l1_ratio, eps=model.eps, n_alphas=wanted, sample_weight=weights, **options
    )
