"""TSNE. Stock's method runs, with its search for each row's bandwidth and its descent replaced."""

from __future__ import annotations

import functools
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.manifold import TSNE

from sklearnex_uxl.data.spec import MATRICES, task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.tsne import neighbour_shares, tsne_descent
from sklearnex_uxl.stock import tsne as stock


def _check(model: Any, X: Any, y: Any = None) -> Task:
    if model.method != "barnes_hut":
        raise Declined("the exact method is not supported")
    if model.n_components > 3:
        raise BadInput("Barnes-Hut needs three components or fewer")
    return task("tsne_descent", X)._replace(dtype="float32")


def _search(sqdistances: Array, desired_perplexity: float, verbose: int) -> Array:
    # In stock too, `n_jobs` governs only the search for neighbours.
    current_call().n_jobs = None
    # Stock's search reports its progress, and takes a square matrix to hold each row's own distance.
    if verbose or sqdistances.shape[1] >= len(sqdistances):
        return stock.search_perplexity(sqdistances, desired_perplexity, verbose)
    return neighbour_shares(sqdistances, desired_perplexity)


def _start(flat: Array, rows: int, components: int) -> Array:
    if flat.dtype not in (np.float32, np.float64) or flat.size != rows * components:
        raise BadInput("init does not hold a float for each row and component")
    if np.isfinite(flat).all():
        return flat.reshape(rows, components)
    # From here on, stock would crash the process.
    if not isinstance(current_call().estimator.init, str):
        raise ValueError("init contains NaN or infinity.")
    # The principal components of identical rows have been divided by their spread of zero.
    return np.zeros((rows, components), flat.dtype)


def _descend(
    objective: Any,
    p0: Array,
    it: int,
    max_iter: int,
    n_iter_check: int = 1,
    n_iter_without_progress: int = 300,
    momentum: float = 0.8,
    learning_rate: float = 200.0,
    min_gain: float = 0.01,
    min_grad_norm: float = 1e-7,
    verbose: int = 0,
    args: Any = None,
    kwargs: Any = None,
) -> tuple[Array, float, int]:
    """Returns the flat embedding, its divergence, and the number of the last step."""
    if not stock.is_barnes_hut(objective) or kwargs.get("skip_num_points"):
        raise Declined("a subclass has changed the objective")
    affinities, freedom, rows, components = args
    if freedom != max(components - 1, 1):
        raise Declined("a subclass has changed the degrees of freedom")
    if affinities.nnz >= 2**31:
        raise Declined("there are too many pairs of neighbours")
    it, max_iter = int(it), int(max_iter)
    if it >= max_iter:
        return p0.flatten(), np.finfo(float).max, it
    descent = tsne_descent(
        _start(p0, rows, int(components)),
        affinities,
        angle=kwargs["angle"],
        learning_rate=learning_rate,
        momentum=momentum,
        least_gain=min_gain,
    )
    done, lowest, lowest_at, verdict = it, np.inf, it + 1, None
    while done < max_iter and not verdict:
        started, steps = perf_counter(), min(n_iter_check - done % n_iter_check, max_iter - done)
        embedding, divergence, norm = descent.advance(steps)
        progress.reached(done := done + steps, current_call().estimator.max_iter)
        if done % n_iter_check:
            break
        # Progress is judged on the divergence as stock holds it, in float32.
        if np.float32(divergence) < lowest:
            lowest, lowest_at = float(np.float32(divergence)), done
        elif done - lowest_at > n_iter_without_progress:
            verdict = stock.STALLED.format(done, n_iter_without_progress)
        if not verdict and norm <= min_grad_norm:
            verdict = stock.CONVERGED.format(done, norm)
        if verbose >= 2:
            print(stock.CHECKED.format(done, divergence, norm, n_iter_check, perf_counter() - started))
    if verdict and verbose >= 2:
        print(verdict)
    return embedding.astype(p0.dtype).ravel(), float(np.float32(divergence)), int(done - 1)


@functools.wraps(_descend)
def _descend_anywhere(*args: Any, **kwargs: Any) -> tuple[Array, float, int]:
    """A GPU may run out of memory at any step."""
    try:
        return _descend(*args, **kwargs)
    except Declined as refusal:
        current_call().leave_gpu(refusal)
    return _descend(*args, **kwargs)


_SEAMS = (Seam(stock.SEARCH, _search), Seam(stock.DESCENT, _descend_anywhere))

OVERRIDES = tuple(
    Override(TSNE, method, _check, seams=_SEAMS, accepts=MATRICES) for method in ("fit", "fit_transform")
)
