"""LatentDirichletAllocation. Stock's methods run, with the two steps of EM and the bound replaced."""

from __future__ import annotations

import copy
from typing import Any

import joblib
import numpy as np
from scipy.special import gammaln
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.utils import gen_even_slices

from sklearnex_uxl.data.spec import MATRICES, task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.job_log import job_log
from sklearnex_uxl.estimators.sparsity import as_csr
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.topics import Evidence, Inference, document_topics, update_topics, word_bound
from sklearnex_uxl.stock import topics as stock


def _check(model: Any, X: Any, *args: Any, **kwargs: Any) -> Task:
    return task("document_topics", X)


def _counts(model: Any, X: Array) -> Array:
    """X as CSR. A dense one is converted once for all the steps."""
    topics = inputs.fitted_array(model, "components_", None, X.shape[1])
    means = inputs.fitted_array(model, "exp_dirichlet_component_", *topics.shape)
    if not X.dtype == topics.dtype == means.dtype:
        raise Declined("X and the topics differ in dtype")
    state = current_call().state
    if state.get("counts", (None,))[0] is not X:
        state["counts"] = X, as_csr(X)
    return state["counts"][1]


def _random_start(model: Any, rows: int) -> Array:
    source, topics = model.random_state_, len(model.components_)
    jobs = joblib.effective_n_jobs(model.n_jobs)
    if jobs == 1 or getattr(joblib.parallel.get_active_backend()[0], "supports_sharedmem", False):
        return source.gamma(*stock.RANDOM_START, (rows, topics))
    # Each of stock's workers draws from a copy of the generator.
    sizes = [part.stop - part.start for part in gen_even_slices(rows, jobs)]
    drawn = copy.deepcopy(source).gamma(*stock.RANDOM_START, (max(sizes), topics))
    return np.vstack([drawn[:size] for size in sizes])


def _inferred(model: Any, X: Array, *, learns: bool) -> tuple[Array, Evidence]:
    with inputs.editable():
        limits = min(int(model.max_doc_update_iter), 2**62), float(model.mean_change_tol)
        inference = Inference(float(model.doc_topic_prior_), float(np.finfo(X.dtype).eps), *limits)
        shape = X.shape[0], len(model.components_)
        start = _random_start(model, shape[0]).astype(X.dtype, copy=False) if learns else np.ones(shape)
    with job_log(int(model.verbose) - 1, model.n_jobs, 1):
        return document_topics(X, model.exp_dirichlet_component_, start, inference, gathers=learns)


def _infer(
    model: Any, X: Array, cal_sstats: bool, random_init: bool, parallel: Any = None
) -> tuple[Array, None]:
    if cal_sstats or random_init:
        raise Declined("the step is asked for outside a fit")
    return _inferred(model, _counts(model, X), learns=False)[0].astype(X.dtype, copy=False), None


def _learn(model: Any, X: Array, total_samples: float, batch_update: bool, parallel: Any = None) -> None:
    progress.reached(model.n_iter_, model.max_iter)
    X = _counts(model, X)
    with inputs.editable():
        rate = (
            1.0
            if batch_update
            else float(model.learning_offset + model.n_batch_iter_) ** -float(model.learning_decay)
        )
        offset, gain = rate * float(model.topic_word_prior_), rate * float(total_samples) / X.shape[0]
    if not (batch_update or model.components_.flags.writeable):
        raise Declined("components_ is read-only")
    evidence = _inferred(model, X, learns=True)[1]
    topics, means = update_topics(
        X, evidence, model.components_, model.exp_dirichlet_component_, 1 - rate, offset, gain
    )
    if batch_update:
        model.components_ = topics.astype(
            np.result_type(model.topic_word_prior_, model.components_), copy=False
        )
    else:
        model.components_[...] = topics
    model.exp_dirichlet_component_ = means.astype(model.components_.dtype, copy=False)
    model.n_batch_iter_ += 1


def _prior_bound(prior: float, posterior: Array, logs: Array) -> Any:
    """Minus the Kullback-Leibler divergences of the rows' Dirichlet posteriors from their symmetric prior."""
    normalisers = gammaln(prior * posterior.shape[1]) - gammaln(posterior.sum(axis=1))
    return (
        ((prior - posterior) * logs).sum() + (gammaln(posterior) - gammaln(prior)).sum() + normalisers.sum()
    )


def _bound(model: Any, X: Array, doc_topic_distr: Array, sub_sampling: bool) -> Any:
    X, shares, topics = _counts(model, X), doc_topic_distr, model.components_
    document_logs, topic_logs = stock.expected_logs(shares), stock.expected_logs(topics)
    if model.n_components != len(topics) or not np.isfinite(document_logs.sum() + topic_logs.sum()):
        raise Declined("a topic or a document has a share of zero")
    # Stock's sum starts from a Python zero, which before NumPy 2 makes it float64.
    bound = 0 + X.dtype.type(word_bound(X, document_logs, topic_logs))
    bound += _prior_bound(model.doc_topic_prior_, shares, document_logs)
    if sub_sampling:
        bound *= float(model.total_samples) / X.shape[0]
    return bound + _prior_bound(model.topic_word_prior_, topics, topic_logs)


_INFER, _LEARN, _BOUND = Seam(stock.INFER, _infer), Seam(stock.LEARN, _learn), Seam(stock.BOUND, _bound)
_SEAMS = {
    "fit": (_INFER, _LEARN, _BOUND),
    "partial_fit": (_LEARN,),
    "transform": (_INFER,),
    "score": (_INFER, _BOUND),
    "perplexity": (_INFER, _BOUND),
}

OVERRIDES = tuple(
    Override(
        LatentDirichletAllocation,
        method,
        _check,
        seams=seams,
        accepts=MATRICES,
        needs_all_rows=_BOUND in seams,
    )
    for method, seams in _SEAMS.items()
)
