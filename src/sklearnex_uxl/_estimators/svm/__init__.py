"""SVC, NuSVC, SVR and NuSVR. Stock's methods run, with their calls of libsvm replaced."""

from __future__ import annotations

from typing import Any

from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from sklearnex_uxl._dispatch.blank import BlindOverride
from sklearnex_uxl._dispatch.outline import shape_of, task, worth
from sklearnex_uxl._dispatch.override import Seam, declining_below
from sklearnex_uxl._estimators.svm import prediction, training
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl._stock import svm as stock

# Set by `python -m benchmarks.sweep -k SV`. A kernel value costs about as much as this many columns.
_KERNEL_COST = 100
FEWEST_FIT_ROWS = 128
FEWEST_QUERY_ROWS = 8  # fewer do not repay preparing the support vectors
SMALLEST_FIT = 5_000_000  # rows * rows * (columns + _KERNEL_COST)
SMALLEST_QUERY = 1_500_000  # rows * support vectors * (columns + _KERNEL_COST)


def _task(operation: str, model: Any, X: Any, **traits: Any) -> Task:
    if model.kernel not in ("linear", "poly", "rbf", "sigmoid"):
        raise Declined("precomputed and callable kernels are not supported")
    found = task(operation, X, kernel=model.kernel, **traits)
    return found._replace(
        dtype="float64", layout=found.layout if found.layout in ("sparse", "resident") else "C"
    )


def _check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Task:
    rows, columns = shape_of(X, sparse=True)
    worth(rows >= FEWEST_FIT_ROWS and rows * rows * (min(columns, 1000) + _KERNEL_COST) >= SMALLEST_FIT)
    if model.verbose:
        raise Declined("verbose prints libsvm's own log")
    if model.max_iter >= 2**31:
        raise BadInput("max_iter is out of libsvm's range")
    return _task("svm_dual", model, X, formulation=stock.formulation(model), step_limit=model.max_iter != -1)


@declining_below(rows=FEWEST_QUERY_ROWS)
def _check_query(model: Any, X: Any) -> Task:
    rows, columns = shape_of(X, sparse=True)
    worth(rows >= FEWEST_QUERY_ROWS)
    if not hasattr(model, "support_"):
        raise BadInput("the model is not fitted")
    worth(rows * len(model.support_) * (min(columns, 1000) + _KERNEL_COST) >= SMALLEST_QUERY)
    found = _task("kernel_expansion", model, X)
    if not stock.trained_on_sparse(model):
        return found
    if found.layout == "resident":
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
_DECIDE = _seams(stock.BASE, "decision_function", prediction.decision_values)
_ESTIMATE = _seams(stock.CLASSIFIER, "predict_proba", prediction.probabilities)

OVERRIDES = (
    *(BlindOverride(subject, "fit", _check_fit, seams=_FIT) for subject in (SVC, NuSVC, SVR, NuSVR)),
    *(
        BlindOverride(subject, "predict", _check_query, seams=_PREDICT, serves=("score",))
        for subject in (SVC, NuSVC, SVR, NuSVR)
    ),
    *(BlindOverride(subject, "decision_function", _check_query, seams=_DECIDE) for subject in (SVC, NuSVC)),
    *(
        BlindOverride(subject, "predict_proba", _check_query, seams=_ESTIMATE, serves=("predict_log_proba",))
        for subject in (SVC, NuSVC)
    ),
)
