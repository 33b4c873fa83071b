"""The losses of histogram boosting, and their derivatives. A loss object of the user's runs as it is."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Seam
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.histograms import Loss, loss_derivatives, row_losses
from sklearnex_uxl.stock import histograms as stock

# With fewer values for each thread, OpenMP's spinning after a loss costs the tree more than it saves.
_FEWEST_VALUES_PER_THREAD = 500_000


def _known(loss: Any) -> Loss | None:
    found = stock.loss_of(current_call().estimator, loss)
    return found and Loss(*found)


def _as_stock(step: Callable[..., Any], loss: Any, y: Array, raw: Array, options: dict[str, Any]) -> Any:
    threads = min(options["n_threads"], 1 + raw.size // _FEWEST_VALUES_PER_THREAD)
    return step(loss, y, raw, **{**options, "n_threads": threads})


def _row_losses(step: Callable[..., Array], loss: Any, y: Array, raw: Array, **options: Any) -> Array:
    known = _known(loss)
    if known is None or options["sample_weight"] is not None or options["loss_out"] is not None:
        return _as_stock(step, loss, y, raw, options)
    return row_losses(raw.reshape(len(y), -1), y, known)


def _derivatives(step: Callable[..., Any], loss: Any, y: Array, raw: Array, **options: Any) -> Any:
    known, gradients, hessians = _known(loss), options["gradient_out"], options.get("hessian_out")
    if known is None or gradients is None:
        return _as_stock(step, loss, y, raw, options)
    outputs = gradients.reshape(raw.shape), None if hessians is None else hessians.reshape(raw.shape)
    loss_derivatives(raw, y, options["sample_weight"], known, *outputs)
    return gradients if hessians is None else (gradients, hessians)


SEAMS = (
    Seam(stock.LOSS, _row_losses, wraps=True),
    Seam(stock.GRADIENT, _derivatives, wraps=True),
    Seam(stock.GRADIENT_AND_HESSIAN, _derivatives, wraps=True),
)
