"""Silhouettes. Stock's functions run, with their pass over the chunks of all distances replaced."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from scipy.sparse import issparse
from sklearn.metrics import silhouette_samples, silhouette_score

from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators.inputs import as_floats, validating
from sklearnex_uxl.estimators.metrics.pairwise import functions
from sklearnex_uxl.estimators.metrics.pairwise.request import check_request, result_dtype
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.scores import cluster_distances
from sklearnex_uxl.stock import metrics as stock
from sklearnex_uxl.stock import searches


def _check(
    X: Any, labels: Any, *, metric: Any, sample_size: Any = None, random_state: Any = None, **kwds: Any
) -> Task:
    kwds.pop("working_memory", None)
    found = check_request("pair_matrix", functions.pairwise_distances(X, None, metric, **kwds))
    return found._replace(operation="cluster_distances", rows=min(found.rows, sample_size or found.rows))


def _distances(
    X: Any, *, reduce_func: Any, metric: Any, working_memory: Any, Y: None, **kwds: Any
) -> Iterator[tuple[Array, Array]]:
    labels, request = (
        stock.silhouette_labels(reduce_func),
        functions.pairwise_distances(X, None, metric, **kwds),
    )
    with validating():
        several_jobs = effective_n_jobs(request.n_jobs) != 1
    if issparse(X) and request.measure.base == "manhattan" and X.indices.dtype != np.int32:
        raise Declined("stock's Manhattan distances take only 32-bit indices")
    order, X = np.argsort(labels, kind="stable"), as_floats(X)
    starts = np.concatenate([[0], np.cumsum(np.bincount(labels))])
    own, nearest = np.empty((2, len(order)))
    own[order], nearest[order] = cluster_distances(X[order], starts, request.measure)
    # Only in one chunk, and with one job, does stock see that a row of zeros meets itself.
    is_whole = not several_jobs and len(order) <= searches.queries_per_chunk(len(order), working_memory)
    if request.measure.base == "cosine" and not is_whole:
        own += np.asarray(abs(X).sum(axis=1)).ravel() == 0
    is_double = issparse(X) and request.measure.base == "manhattan" and not several_jobs
    dtype = np.float64 if is_double else result_dtype(request.measure, X.dtype, several_jobs)
    return iter([(own.astype(dtype), nearest.astype(dtype))])


_SEAMS = (Seam(searches.DISTANCE_CHUNKS, _distances),)

OVERRIDES = tuple(
    Override(subject, "__call__", _check, seams=_SEAMS, accepts=MATRICES)
    for subject in (silhouette_score, silhouette_samples)
)
