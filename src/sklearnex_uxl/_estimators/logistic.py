"""LogisticRegression and LogisticRegressionCV. Stock's fit and solvers run, on our objective."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

from sklearnex_uxl._dispatch.blank import BlindOverride
from sklearnex_uxl._dispatch.call import current_call
from sklearnex_uxl._dispatch.outline import shape_of, task, worth
from sklearnex_uxl._dispatch.override import Override, Seam, declining
from sklearnex_uxl._dispatch.threads import blas_at_most
from sklearnex_uxl._estimators import queries
from sklearnex_uxl._estimators.inputs import outline
from sklearnex_uxl._estimators.least_squares import (
    check_class_scores,
    class_scores,
    count_outputs,
    linear_map,
)
from sklearnex_uxl._operations.contract import Array, Declined, Task
from sklearnex_uxl._operations.logistic import (
    LossSums,
    best_classes,
    class_probabilities,
    logistic_curvature,
    logistic_loss,
)
from sklearnex_uxl._operations.resident import Resident
from sklearnex_uxl._stock import logistic as stock

# Set by `python -m benchmarks.sweep -k Logistic`.
FEWEST_ROWS = 100  # twice as many, if there are more columns than rows
SMALLEST_FIT = 400  # values of X
ENTRIES_PER_COLUMN = 2  # of a sparse X
SMALLEST_THREADED = 20_000  # values of X


def check_solver(model: Any) -> None:
    if (solver := stock.solver_of(model)) not in ("lbfgs", "newton-cg"):
        raise Declined(f"the {solver} solver is not supported")


def _check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Task:
    rows, columns = shape_of(X, sparse=True)
    worth(rows >= FEWEST_ROWS * (2 if columns > rows else 1) and rows * columns >= SMALLEST_FIT)
    if issparse(X):
        worth(X.nnz >= ENTRIES_PER_COLUMN * columns, "with so few entries, the solver is most of the work")
    check_solver(model)
    found = task("logistic_loss", X, weighted=sample_weight is not None or model.class_weight is not None)
    return found if found.layout in ("sparse", "resident") else found._replace(layout="C")


class _Problem:
    """One training set. It keeps its last sums, since Newton's method asks thrice about each point."""

    def __init__(self, objective: Any, X: Array, y: Array, weights: Array | None) -> None:
        outputs = stock.outputs(objective)
        if outputs is None or not (isinstance(X, np.ndarray | Resident) or issparse(X)):
            raise Declined("the objective is not the logistic loss of a host array")
        # A fold's copy of the data must be free to go before the next is made.
        self.objective, self.X, self.y, self.weights = objective, weakref.ref(X), y, weights
        self.columns, self.outputs, self.dtype = X.shape[1], outputs, X.dtype
        self.total_weight = X.shape[0] if weights is None else float(weights.sum())
        if not 0 < self.total_weight < np.inf:
            raise Declined("the weights do not have a positive, finite sum")
        self.last: tuple[Array, LossSums] | None = None

    def model(self, coef: Array) -> Array:
        """A solver's vector as the operations' matrix, in memory of its own."""
        model = np.zeros((self.columns + 1, self.outputs))
        model.ravel()[: coef.size] = coef
        return model

    def sums(self, coef: Array) -> LossSums:
        model = self.model(coef)
        if self.last is None or not np.array_equal(self.last[0], model):
            self.last = model, logistic_loss(self.X(), self.y, self.weights, model)
        return self.last[1]

    def penalised(self, summed: Array, coef: Array, strength: float) -> Array:
        """The mean of a derivative that is `summed` over rows, with the penalty's, as a solver's vector."""
        result, slopes = summed.ravel()[: coef.size] / self.total_weight, slice(self.columns * self.outputs)
        result[slopes] += strength * coef[slopes]
        return result.astype(coef.dtype, copy=False)

    def value(self, sums: LossSums, coef: Array, strength: float) -> float:
        # Rounded as stock's is: L-BFGS takes a loss that no longer changes for convergence.
        mean = float(self.dtype.type(sums.value / self.total_weight))
        slopes = coef[: self.columns * self.outputs]
        return mean + float(0.5 * strength * np.einsum("i,i", slopes, slopes))


def _problem(objective: Any, X: Array, y: Array, weights: Array | None, l1_strength: float) -> _Problem:
    if l1_strength:
        raise Declined("the objective has an L1 penalty")
    call = current_call()
    known = call.state.get("problem")
    if known is None and outline(X).size >= SMALLEST_THREADED and call.threads > 1:
        # L-BFGS wakes BLAS's threads, which then spin on the cores that the loss needs.
        call.cleanup.enter_context(blas_at_most(1))
    if not (known and known.objective is objective and known.X() is X and known.y is y):
        known = call.state["problem"] = _Problem(objective, X, y, weights)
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
    problem = _problem(objective, X, y, sample_weight, l1_reg_strength)
    sums = problem.sums(coef)
    return problem.value(sums, coef, l2_reg_strength), problem.penalised(sums.gradient, coef, l2_reg_strength)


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
    problem = _problem(objective, X, y, sample_weight, l1_reg_strength)
    model = problem.model(coef)

    def times(direction: Array) -> Array:
        product = logistic_curvature(X, sample_weight, model, problem.model(direction))
        return problem.penalised(product, direction, l2_reg_strength)

    return problem.penalised(problem.sums(coef).gradient, coef, l2_reg_strength), times


def _predict(model: Any, X: Any) -> Array:
    scores = class_scores(model, X)
    return np.take(
        model.classes_, (scores > 0).astype(np.intp) if scores.ndim == 1 else best_classes(scores), axis=0
    )


@declining(queries.is_small_or_sparse)
def _check_probabilities(model: Any, X: Any) -> Task:
    rows, columns = queries.shape_worth_a_query(X)
    found = task("project", X, outputs=count_outputs(model, columns))
    queries.worth_preparing(rows, columns * found.traits["outputs"])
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
_SEAMS = tuple(Seam(f"{stock.OBJECTIVE}.{name}", stock.as_called(step)) for name, step in _STEPS.items())

OVERRIDES = (
    BlindOverride(LogisticRegression, "fit", _check_fit, seams=_SEAMS),
    Override(LogisticRegressionCV, "fit", _check_fit, seams=_SEAMS),
    *(
        override
        for subject in (LogisticRegression, LogisticRegressionCV)
        for override in (
            Override(subject, "decision_function", check_class_scores, class_scores),
            Override(
                subject,
                "predict",
                check_class_scores,
                _predict,
                skips=("decision_function",),
                serves=("score",),
            ),
            Override(
                subject,
                "predict_proba",
                _check_probabilities,
                _probabilities,
                skips=("decision_function",),
                serves=("predict_log_proba",),
            ),
        )
    ),
)
