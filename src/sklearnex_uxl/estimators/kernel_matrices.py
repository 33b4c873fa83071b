"""Our kernel matrices, for the estimators that ask `pairwise_kernels` for theirs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sklearn.metrics.pairwise import kernel_metrics

from sklearnex_uxl.dispatch.override import Seam
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.metrics.pairwise import functions
from sklearnex_uxl.estimators.metrics.pairwise.request import check_request, matrix
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.stock import kernel_methods as stock


def kernel_task(X: Any, Y: Any, kernel: Any, options: dict[str, Any]) -> Task:
    request = functions.pairwise_kernels(X, Y, kernel, filter_params=True, **options)
    return inputs.on_host(check_request("pair_matrix", request))


def _matrix(step: Callable[..., Array], X: Any, Y: Any, function: Any, n_jobs: Any, **options: Any) -> Array:
    """What our kernels lack is stock's, and the call goes on."""
    name = next((name for name, each in kernel_metrics().items() if each is function), None)
    try:
        check_request("pair_matrix", request := functions.pairwise_kernels(X, Y, name, **options))
    except (Declined, TypeError):
        return step(X, Y, function, n_jobs, **options)
    return matrix(request)


SEAM = Seam(stock.PAIRWISE, _matrix, wraps=True)
