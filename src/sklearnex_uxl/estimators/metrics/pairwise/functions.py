"""The distances and kernels of ``sklearn.metrics.pairwise``.

Each function here has the parameters of one of stock's, and only says what the call asks for.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

from sklearn.metrics import pairwise

from sklearnex_uxl.data.spec import shape_of
from sklearnex_uxl.estimators.metrics.pairwise.closest import closest
from sklearnex_uxl.estimators.metrics.pairwise.request import Request, matrix, override
from sklearnex_uxl.operations.contract import BadInput, Declined
from sklearnex_uxl.operations.pairwise import Measure

_COSINE_DISTANCE = Measure("cosine", "clip", -1.0, 1.0)
_SCIPY_METRICS = {
    "sqeuclidean": Measure("squares"),
    "chebyshev": Measure("chebyshev"),
    "correlation": Measure("correlation", "clip", -1.0, 1.0),
}
_MINKOWSKI = {1: Measure("manhattan"), 2: Measure("squares", "root"), math.inf: Measure("chebyshev")}


def _gamma(X: Any, gamma: Any) -> float:
    """`gamma`, which defaults to the inverse of the number of columns."""
    if gamma is None:
        return 1 / shape_of(X)[1]
    if not (isinstance(gamma, Real) and 1e-30 < float(gamma) < 1e30):
        raise Declined("gamma is not a positive number of ordinary size")
    return float(gamma)


def _constant(coef0: Any) -> float:
    if not (isinstance(coef0, Real) and abs(float(coef0)) < 1e30):
        raise Declined("coef0 is not a number of ordinary size")
    return float(coef0)


def euclidean_distances(
    X: Any, Y: Any = None, *, Y_norm_squared: Any = None, squared: bool = False, X_norm_squared: Any = None
) -> Request:
    if X_norm_squared is not None or Y_norm_squared is not None:
        raise Declined("norms that the caller gives are not supported")
    return Request(X, Y, Measure("expansion", "none" if squared else "root"))


def manhattan_distances(X: Any, Y: Any = None) -> Request:
    return Request(X, Y, Measure("manhattan"))


def cosine_distances(X: Any, Y: Any = None) -> Request:
    return Request(X, None if Y is X else Y, _COSINE_DISTANCE)


def cosine_similarity(X: Any, Y: Any = None, dense_output: bool = True) -> Request:
    return Request(X, Y, Measure("cosine"), dense_output=dense_output)


def linear_kernel(X: Any, Y: Any = None, dense_output: bool = True) -> Request:
    return Request(X, Y, Measure("product"), dense_output=dense_output)


def polynomial_kernel(X: Any, Y: Any = None, degree: Any = 3, gamma: Any = None, coef0: Any = 1) -> Request:
    if not (isinstance(degree, Real) and degree in range(1, 65)):
        raise Declined("the degree is not a whole number from 1 to 64")
    return Request(X, Y, Measure("product", "power", _gamma(X, gamma), _constant(coef0), int(float(degree))))


def sigmoid_kernel(X: Any, Y: Any = None, gamma: Any = None, coef0: Any = 1) -> Request:
    return Request(X, Y, Measure("product", "tanh", _gamma(X, gamma), _constant(coef0)))


def rbf_kernel(X: Any, Y: Any = None, gamma: Any = None) -> Request:
    return Request(X, Y, Measure("expansion", "exp", -_gamma(X, gamma)))


def laplacian_kernel(X: Any, Y: Any = None, gamma: Any = None) -> Request:
    return Request(X, Y, Measure("manhattan", "exp", -_gamma(X, gamma)))


_NAMED: dict[str, Callable[..., Request]] = {
    function.__name__: function
    for function in (
        *(euclidean_distances, manhattan_distances, cosine_distances, cosine_similarity),
        *(linear_kernel, polynomial_kernel, sigmoid_kernel, rbf_kernel, laplacian_kernel),
    )
}


def _by_metric(table: dict[str, Any], metric: Any, X: Any, Y: Any, options: dict[str, Any]) -> Request:
    """The request of the function that one of stock's tables holds for `metric`."""
    function = table.get(metric) if isinstance(metric, str) else None
    name = getattr(function, "__name__", "")
    if name not in _NAMED or function is not getattr(pairwise, name):
        raise Declined(
            f"{f'the metric {metric!r}' if isinstance(metric, str) else 'a callable'} is not supported"
        )
    return _NAMED[name](X, Y, **options)._replace(Y=Y)


def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: Any = "euclidean",
    *,
    n_jobs: int | None = None,
    force_all_finite: Any = "deprecated",  # until scikit-learn 1.8
    ensure_all_finite: Any = True,
    **kwds: Any,
) -> Request:
    if force_all_finite != "deprecated":
        raise Declined("force_all_finite is deprecated")
    if metric == "minkowski":
        measure = _MINKOWSKI.get(kwds.pop("p", 2))
    elif isinstance(metric, str) and metric in _SCIPY_METRICS:
        measure = _SCIPY_METRICS[metric]
    else:
        return _by_metric(pairwise.distance_metrics(), metric, X, Y, kwds)._replace(n_jobs=n_jobs)
    if measure is None or kwds:
        raise Declined(f"these options of {metric!r} are not supported")
    return Request(X, Y, measure, n_jobs)


def pairwise_kernels(
    X: Any,
    Y: Any = None,
    metric: Any = "linear",
    *,
    filter_params: bool = False,
    n_jobs: int | None = None,
    **kwds: Any,
) -> Request:
    if filter_params and isinstance(metric, str):
        kwds = {name: kwds[name] for name in pairwise.KERNEL_PARAMS.get(metric, ()) if name in kwds}
    return _by_metric(pairwise.kernel_metrics(), metric, X, Y, kwds)._replace(n_jobs=n_jobs)


def _argmin(
    X: Any, Y: Any, *, axis: int = 1, metric: Any = "euclidean", metric_kwargs: Any = None
) -> Request:
    if metric == "correlation":
        raise Declined("the metric 'correlation' is not supported")
    if metric_kwargs and (metric, *metric_kwargs) not in (("euclidean", "squared"), ("minkowski", "p")):
        raise Declined("these metric_kwargs are not supported")
    if Y is None:
        raise BadInput("Y is missing")
    request = pairwise_distances(*((Y, X) if axis == 0 else (X, Y)), metric, **(metric_kwargs or {}))
    request = request._replace(keywords={"metric": metric, "metric_kwargs": metric_kwargs})
    # Here stock takes this from norms and a product too.
    return request._replace(measure=Measure("expansion")) if metric == "sqeuclidean" else request


_MATRICES = (*_NAMED.values(), pairwise_distances, pairwise_kernels)

OVERRIDES = (
    *(override(getattr(pairwise, ask.__name__), ask, "pair_matrix", matrix) for ask in _MATRICES),
    override(
        pairwise.pairwise_distances_argmin, _argmin, "closest_rows", lambda request: closest(request)[0]
    ),
    override(pairwise.pairwise_distances_argmin_min, _argmin, "closest_rows", closest),
)
