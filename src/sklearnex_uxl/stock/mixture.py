"""The mixtures' private steps, and the dtypes that each release gives its results."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.mixture._gaussian_mixture import _compute_precision_cholesky_from_precisions

from sklearnex_uxl.stock.version import CASTS_BY_VALUE, RELEASE

# Before 1.7 a mixture is float64 whatever the data.
KEEPS_FLOAT32 = RELEASE >= (1, 7)
# The covariance types whose log densities are written into an array of the data's dtype.
_FILLED = ("full",) if RELEASE >= (1, 10) else ("full", "tied")

# The warning's text, which users' filters match.
NOT_CONVERGED = (
    "Best performing initialization did not converge. Try different init parameters, "
    "or increase max_iter, tol, or check for degenerate data."
)


def _namespace() -> dict[str, Any]:
    if RELEASE < (1, 8):
        return {}
    from sklearn.utils._array_api import get_namespace

    return {"xp": get_namespace(np.empty(0))[0]}


def check_initial_values(model: Any, X: Any) -> None:
    """Stock's checks of the ``*_init`` parameters, which also replace them with arrays."""
    model._check_parameters(X, **_namespace())


def initial_factors(model: Any) -> Any:
    return _compute_precision_cholesky_from_precisions(
        model.precisions_init, model.covariance_type, **_namespace()
    )


def density_dtype(kind: str, data: Any, weights: Any, means: Any, factors: Any) -> Any:
    """The dtype of the log densities, and so of the weights and means that an EM step finds."""
    if not KEEPS_FLOAT32 and (kind in ("full", "tied") or not CASTS_BY_VALUE):
        return np.dtype(np.float64)
    return np.result_type(data, weights, factors, *(() if kind in _FILLED else (means,)))


def covariance_dtype(kind: str, data: Any, densities: Any) -> Any:
    return data if KEEPS_FLOAT32 and kind == "full" else densities


def spoils_integers(kind: str, dtype: Any) -> bool:
    """Whether stock's predictions truncate distances to this dtype, or may overflow it."""
    return dtype.kind in "iub" and (
        KEEPS_FLOAT32 if kind in _FILLED else kind != "tied" and dtype.itemsize < 8
    )


def set_parameters(model: Any, weights: Any, means: Any, covariances: Any, factors: Any) -> None:
    model._set_parameters((weights, means, covariances, factors))


def set_lower_bounds(model: Any, bounds: list[Any]) -> None:
    model.lower_bound_ = bounds[-1]
    if RELEASE >= (1, 7):
        model.lower_bounds_ = bounds


def announce_start(model: Any, run: int) -> None:
    model._print_verbose_msg_init_beg(run)


def announce_step(model: Any, step: int, change: Any) -> None:
    model._print_verbose_msg_iter_end(step, change)


def announce_end(model: Any, bound: Any, converged: bool) -> None:
    model._print_verbose_msg_init_end(bound, converged)


PRECISION_FACTORS = "sklearn.mixture._gaussian_mixture:_compute_precision_cholesky"


def update_posterior(model: Any, sizes: Any, means: Any, covariances: Any) -> None:
    """A Bayesian mixture's M step, from the moments of its components."""
    model._estimate_weights(sizes)
    model._estimate_means(sizes, means)
    model._estimate_precisions(sizes, means, covariances)


def expected_log_weights(model: Any) -> Any:
    return model._estimate_log_weights()


def bound_without_entropy(model: Any) -> Any:
    return model._compute_lower_bound(np.zeros(1), None)


def posterior(model: Any) -> tuple[Any, ...]:
    return model._get_parameters()


def set_posterior(model: Any, parameters: tuple[Any, ...]) -> None:
    model._set_parameters(parameters)
