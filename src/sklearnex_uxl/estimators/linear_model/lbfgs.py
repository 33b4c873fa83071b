"""L-BFGS for many coefficients, where SciPy's spends more on its own vectors than on the loss.

It takes the steps of SciPy's L-BFGS-B without bounds. The two-loop recursion works on inner products alone
(Chen et al., 2014), so a step reads the history twice.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize

from sklearnex_uxl.dispatch.call import current_call, objection
from sklearnex_uxl.dispatch.override import Seam
from sklearnex_uxl.dispatch.registry import NATIVE
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.solvers import history_products, history_sum
from sklearnex_uxl.stock import solvers as stock
from sklearnex_uxl.stock.frames import uncounted

# SciPy's own settings.
_PAIRS, _MOST_EVALUATIONS, _LONGEST_STEP = 10, 15_000, 1e10
_WOLFE = {"c1": 1e-3, "c2": 0.9, "xtol": 0.1, "amin": 0.0}

Evaluate = Callable[[Array], tuple[float, Array]]


class _History:
    """The last steps s and changes of gradient y. Pair i has the rows 2i and 2i + 1."""

    def __init__(self, size: int) -> None:
        self._rows = np.empty((2 * _PAIRS, size))
        self._order: list[int] = []  # the oldest first
        self._with_gradient = np.zeros(2 * _PAIRS)  # each row's product with the gradient
        self._with_changes = np.zeros((2 * _PAIRS, _PAIRS))  # and with each y that is no older

    def advance(
        self, step: Array, length: float, before: Array, gradient: Array, curvature: float | None
    ) -> None:
        """After a move by ``length * step``. The pair is kept if it has a `curvature`, which is s'y."""
        if curvature is not None:
            new = self._order.pop(0) if len(self._order) == _PAIRS else len(self._order)
            self._order.append(new)
            np.multiply(step, length, out=self._rows[2 * new])
            change = np.subtract(gradient, before, out=self._rows[2 * new + 1])
        used = slice(2 * len(self._order))
        products = history_products(self._rows[used], gradient)
        if curvature is not None:
            self._with_changes[used, new] = products - self._with_gradient[used]
            self._with_changes[2 * new : 2 * new + 2, new] = curvature, _inner(change, change)
            self._with_changes[2 * new + 1, : len(self._order)] = self._with_changes[used, new][1::2]
        self._with_gradient[used] = products

    def direction(self, gradient: Array) -> Array:
        if not self._order:
            return -gradient
        sy, yy = self._with_changes[::2], self._with_changes[1::2]
        sg, yg = self._with_gradient[::2], self._with_gradient[1::2]
        of_s, of_y = np.zeros((2, _PAIRS))
        for i in reversed(self._order):
            of_y[i] = (sg[i] - sy[i] @ of_y) / sy[i, i]
        scale = sy[self._order[-1], self._order[-1]] / yy[self._order[-1], self._order[-1]]
        for i in self._order:
            of_s[i] = of_y[i] - (scale * (yg[i] - yy[i] @ of_y) + of_s @ sy[:, i]) / sy[i, i]
        used = slice(2 * len(self._order))
        return history_sum(self._rows[used], np.c_[-of_s, scale * of_y].ravel()[used], -scale, gradient)


def _inner(first: Array, second: Array) -> float:
    return float(history_products(first[None], second)[0])


class _Line:
    """The objective along a direction, at the last length that was asked about."""

    def __init__(self, evaluate: Evaluate, start: Array, direction: Array) -> None:
        self._evaluate, self._start, self._direction = evaluate, start, direction
        self.length, self.evaluations = 0.0, 0

    def value_at(self, length: float) -> float:
        if length != self.length:
            self.length, self.evaluations = length, self.evaluations + 1
            self.point = history_sum(self._direction[None], np.array([length], float), 1, self._start)
            self.value, self.gradient = self._evaluate(self.point)
            self.slope = _inner(self.gradient, self._direction)
        return self.value

    def slope_at(self, length: float) -> float:
        self.value_at(length)
        return self.slope


def _descend(evaluate: Evaluate, point: Array, options: dict[str, Any]) -> Any:
    """SciPy's result, or ``None`` where SciPy would have to recover from a failure, or report one."""
    value, gradient = evaluate(point)
    history, steps, evaluations, has_stalled = _History(len(point)), 0, 1, False
    while not (has_stalled or max(gradient.max(), -gradient.min()) <= options["gtol"]):
        direction = history.direction(gradient)
        unit = 1.0 if steps else min(_inner(direction, direction) ** -0.5, _LONGEST_STEP)
        direction = direction if steps else direction * unit
        line = _Line(evaluate, point, direction)
        if not (slope := _inner(gradient, direction)) < 0:
            return None
        stock.search_line(
            line.value_at, line.slope_at, value, None, slope, amax=_LONGEST_STEP / unit, **_WOLFE
        )
        steps, evaluations = steps + 1, evaluations + line.evaluations
        progress.advance("iterations")
        if (
            not 0 < line.evaluations < options["maxls"]
            or evaluations > _MOST_EVALUATIONS
            or not line.value <= value
        ):
            return None
        if steps >= options["maxiter"]:
            message = stock.iteration_limit_message()
            return optimize.OptimizeResult(x=line.point, fun=line.value, nit=steps, status=1, message=message)
        has_stalled = value - line.value <= options["ftol"] * max(abs(value), abs(line.value), 1)
        curvature = (line.slope - slope) * line.length
        is_curved = curvature > -slope * line.length * np.finfo(float).eps
        history.advance(direction, line.length, gradient, line.gradient, curvature if is_curved else None)
        point, value, gradient = line.point, line.value, line.gradient
    return optimize.OptimizeResult(x=point, fun=value, nit=steps, status=0, message="")


@uncounted
def _minimize(function: Callable[..., Any], start: Array, **settings: Any) -> Any:
    def evaluate(point: Array) -> tuple[float, Array]:
        value, gradient = function(point.astype(start.dtype, copy=False), *settings["args"])
        return float(value), np.ascontiguousarray(gradient, float)

    is_ours = settings.get("callback") is None and objection("lbfgs", start) is None
    found = _descend(evaluate, start.astype(float), settings["options"]) if is_ours else None
    if settings.get("callback") is None and progress.SHOWN.get() is not None:
        settings["callback"] = lambda point: progress.advance("iterations")
    return optimize.minimize(function, start, **settings) if found is None else found


@uncounted
def _path(path: Callable[..., Any], X: Array, *args: Any, **kwargs: Any) -> Any:
    call = current_call()
    is_ours = kwargs.get("solver") == "lbfgs" and not kwargs.get("verbose") and not call.data.is_stand_in
    if is_ours and call.route.first and call.route.first.backend == NATIVE:
        path = stock.with_minimiser(path, _minimize) or path
    return path(X, *args, **kwargs)


SEAM = Seam(stock.LOGISTIC_PATH, _path, wraps=True)
