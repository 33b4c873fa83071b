"""LogisticRegression and LogisticRegressionCV. Stock's fit runs, on our objective or with our solver."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

from sklearnex_uxl.data.spec import MATRICES, task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.dispatch.threads import blas_at_most
from sklearnex_uxl.estimators import inputs, liblinear
from sklearnex_uxl.estimators.linear_model import lbfgs, saga
from sklearnex_uxl.estimators.linear_model.least_squares import (
    check_linear_map,
    class_labels,
    class_scores,
    linear_map,
    linear_query,
)
from sklearnex_uxl.estimators.linear_model.logistic_in_chunks import fit_in_chunks
from sklearnex_uxl.estimators.linear_model.logistic_objective import Objective
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.logistic import class_probabilities
from sklearnex_uxl.operations.stand_in import NeedsHost, StandIn
from sklearnex_uxl.stock import logistic as stock


def _check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Task:
    if (solver := stock.solver_of(model)) in ("liblinear", "sag", "saga"):
        inputs.require_whole(X, f"the {solver} solver needs all the rows at once")
        return liblinear.check(model, X, y) if solver == "liblinear" else saga.check(model, X)
    if solver not in ("lbfgs", "newton-cg"):
        raise Declined(f"the {solver} solver is not supported")
    if isinstance(model, LogisticRegressionCV) and isinstance(X, StandIn):
        raise NeedsHost("its folds are copies of rows that it picks by their places")
    if params or stock.balances_each_class_apart(model):
        inputs.require_whole(X, "metadata, and balanced weights with multi_class='ovr', are not supported")
    found = task("logistic_loss", X, weighted=sample_weight is not None or model.class_weight is not None)
    return found if issparse(X) else found._replace(layout="C")


def _objective(loss: Any, X: Array, y: Array, weights: Array | None, l1_strength: float) -> Objective:
    """Ours for stock's `loss`. It lasts while the solver asks about the same data."""
    if l1_strength:
        raise Declined("the objective has an L1 penalty")
    call = current_call()
    last_loss, known = call.state.get("objective", (None, None))
    if last_loss is loss and known.X() is X and known.y is y:
        return known
    if (outputs := stock.outputs(loss)) is None or not (isinstance(X, np.ndarray | StandIn) or issparse(X)):
        raise Declined("the objective is not the logistic loss of a host array")
    if known is None and call.threads > 1:
        # L-BFGS wakes BLAS's threads, which then spin on the cores that the loss needs.
        call.cleanup.enter_context(blas_at_most(1))
    known = Objective(X, y, weights, outputs, X.shape[0] if weights is None else float(weights.sum()))
    call.state["objective"] = loss, known
    return known


def _loss_gradient(
    objective: Any,
    coef: Array,
    X: Array,
    y: Array,
    sample_weight: Array | None = None,
    l1_reg_strength: float = 0.0,
    l2_reg_strength: float = 0.0,
    n_threads: int = 1,
    raw_prediction: Array | None = None,
) -> tuple[float, Array]:
    return _objective(objective, X, y, sample_weight, l1_reg_strength).loss_gradient(coef, l2_reg_strength)


def _part_of_loss_gradient(index: int) -> Callable[..., Any]:
    @functools.wraps(_loss_gradient)
    def part(*args: Any, **kwargs: Any) -> Any:
        return _loss_gradient(*args, **kwargs)[index]

    return part


def _gradient_hessian_product(
    objective: Any,
    coef: Array,
    X: Array,
    y: Array,
    sample_weight: Array | None = None,
    l1_reg_strength: float = 0.0,
    l2_reg_strength: float = 0.0,
    n_threads: int = 1,
) -> tuple[Array, Callable[[Array], Array]]:
    ours = _objective(objective, X, y, sample_weight, l1_reg_strength)
    return ours.gradient_hessian_product(coef, l2_reg_strength)


def _check_probabilities(model: Any, X: Any) -> Task:
    found = check_linear_map(model, X)
    classes = model.classes_.shape[0]
    if not stock.has_default_link(model) or found.traits["outputs"] != (classes if classes > 2 else 1):
        raise Declined("the probabilities are neither one sigmoid nor a softmax over the classes")
    return found


def _probabilities(model: Any, X: Any) -> Array:
    scores = linear_map(model, X)
    return class_probabilities(scores.reshape(len(scores), -1))


_STEPS: dict[str, Callable[..., Any]] = {
    "loss_gradient": _loss_gradient,
    "loss": _part_of_loss_gradient(0),
    "gradient": _part_of_loss_gradient(1),
    "gradient_hessian_product": _gradient_hessian_product,
}
_SEAMS = (
    *(Seam(f"{stock.OBJECTIVE}.{name}", stock.as_called(step)) for name, step in _STEPS.items()),
    lbfgs.SEAM,
    *liblinear.SEAMS,
    *saga.SEAMS,
)

OVERRIDES = (
    Override(
        LogisticRegression, "fit", _check_fit, seams=_SEAMS, accepts=MATRICES, run_in_chunks=fit_in_chunks
    ),
    Override(LogisticRegressionCV, "fit", _check_fit, seams=_SEAMS, accepts=MATRICES),
    *(
        override
        for subject in (LogisticRegression, LogisticRegressionCV)
        for override in (
            linear_query(subject, "decision_function", class_scores),
            linear_query(subject, "predict", class_labels, "score"),
            linear_query(
                subject, "predict_proba", _probabilities, "predict_log_proba", check=_check_probabilities
            ),
        )
    ),
)
