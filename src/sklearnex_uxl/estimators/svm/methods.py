"""The kernel SVMs. Stock's methods run, with their calls of libsvm replaced."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

from sklearnex_uxl.data.spec import MATRICES, task
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators.svm import prediction, training
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.stock import svm as stock


def _task(operation: str, model: Any, X: Any, **traits: Any) -> Task:
    if model.kernel not in ("linear", "poly", "rbf", "sigmoid"):
        raise Declined("precomputed and callable kernels are not supported")
    found = task(operation, X, kernel=model.kernel, **traits)
    return found._replace(dtype="float64", layout="sparse" if found.layout == "sparse" else "C")


def _classes_seen(y: Any) -> int:
    """Among some rows from all over."""
    labels = np.ravel(y)
    return len(set(labels[:: len(labels) // 2_000 | 1].tolist())) or 1


def _check_fit(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Task:
    if model.max_iter >= 2**31:
        raise BadInput("max_iter is out of libsvm's range")
    traits = {"formulation": stock.formulation(model), "step_limit": model.max_iter != -1, "C": model.C or 1}
    if not stock.formulation(model).endswith("svc"):
        return _task("svm_dual", model, X, probability=False, **traits)
    classes = functools.partial(_classes_seen, y)
    return _task("svc_pairs", model, X, probability=model.probability is True, classes=classes, **traits)


def _check_query(model: Any, X: Any) -> Task:
    if not hasattr(model, "support_"):
        raise BadInput("the model is not fitted")
    vectors, pairs = len(model.support_), len(stock.read(model).intercepts)
    found = _task("kernel_expansion", model, X, pairs=pairs, vectors=vectors)
    if not stock.trained_on_sparse(model):
        return found
    if found.layout == "device":
        raise Declined("the model was fitted on sparse data")
    return found._replace(layout="sparse")


def _fit(
    model: Any, X: Array, y: Array, sample_weight: Array, solver_type: int, kernel: str, random_seed: int
) -> None:
    training.train(model, X, y, sample_weight, random_seed)


def _seams(owner: str, step: str, replacement: Any) -> tuple[Seam, ...]:
    return tuple(Seam(f"{owner}._{storage}_{step}", replacement) for storage in ("dense", "sparse"))


_FIT = _seams(stock.BASE, "fit", _fit)
_PREDICT = _seams(stock.BASE, "predict", prediction.predict)
_DECIDE = (
    *_seams(stock.BASE, "decision_function", prediction.decision_values),
    Seam(stock.ONE_VS_REST, prediction.one_vs_rest),
)
_ESTIMATE = _seams(stock.CLASSIFIER, "predict_proba", prediction.probabilities)

_override = functools.partial(Override, accepts=MATRICES)

OVERRIDES = (
    *(_override(subject, "fit", _check_fit, seams=_FIT) for subject in (SVC, NuSVC, SVR, NuSVR)),
    _override(OneClassSVM, "fit", _check_fit, seams=_FIT, entry_methods=("fit_predict",)),
    _override(OneClassSVM, "predict", _check_query, seams=_PREDICT),
    _override(
        OneClassSVM, "decision_function", _check_query, seams=_DECIDE, entry_methods=("score_samples",)
    ),
    *(
        _override(subject, "predict", _check_query, seams=_PREDICT, entry_methods=("score",))
        for subject in (SVC, NuSVC, SVR, NuSVR)
    ),
    *(_override(subject, "decision_function", _check_query, seams=_DECIDE) for subject in (SVC, NuSVC)),
    *(
        _override(
            subject, "predict_proba", _check_query, seams=_ESTIMATE, entry_methods=("predict_log_proba",)
        )
        for subject in (SVC, NuSVC)
    ),
)
