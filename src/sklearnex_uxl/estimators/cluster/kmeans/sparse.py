"""KMeans on sparse X. Stock's methods run, with our Lloyd step and seeding distances, which round alike."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.extmath import row_norms

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Seam
from sklearnex_uxl.estimators.sparse_pairs import Comparer
from sklearnex_uxl.operations.contract import Array, BadInput, Task
from sklearnex_uxl.operations.kmeans import Update, sparse_lloyd
from sklearnex_uxl.operations.pairwise import Measure
from sklearnex_uxl.stock import kmeans as stock


def step_task(X: Any, clusters: int) -> Task:
    return task("sparse_lloyd", X, clusters=clusters)


def _prepared(name: str, X: Any, prepare: Callable[[], Any]) -> Any:
    state = current_call().state
    if state.get(name, (None,))[0] is not X:
        state[name] = X, prepare()
    return state[name][1]


def _step(
    step: Callable[..., None], X: Any, weights: Array, centres: Array, *rest: Any, **named: Any
) -> None:
    given = dict(zip(stock.STEP_OUTPUTS, rest, strict=False), **named)
    means, sizes, labels, shifts, threads = (given[name] for name in stock.STEP_OUTPUTS)
    is_plain = all(type(each) is np.ndarray and each.flags.carray for each in (weights, centres))
    if not (is_plain and X.dtype == weights.dtype == centres.dtype and centres.shape[1:] == X.shape[1:]):
        raise BadInput("the centres or the weights do not match X")
    run = _prepared(
        "steps", X, lambda: sparse_lloyd(X, len(centres), stock.thread_ranges(X.shape[0], threads))
    )
    update = Update(means, sizes, shifts) if given.get("update_centers", True) else None
    if not run.step(weights, centres, row_norms(centres, squared=True), labels, update):
        step(X, weights, centres, *rest, **named)  # which gives the empty clusters new rows


def _seeding_distances(step: Callable[..., Array], candidates: Any, X: Any, **options: Any) -> Array:
    """Stock would transpose X for every centre."""
    if not (issparse(candidates) and issparse(X) and options["squared"]):
        return step(candidates, X, **options)
    comparer = _prepared("seeding", X, lambda: Comparer(X, Measure("expansion"), X.shape[0]))
    return comparer.matrix(comparer.rows(candidates), None)


STEP = Seam(stock.SPARSE_STEP, _step, wraps=True)
SEEDING = Seam(stock.SEEDING_DISTANCES, _seeding_distances, wraps=True)
