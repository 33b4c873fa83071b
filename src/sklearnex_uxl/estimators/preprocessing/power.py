"""PowerTransformer's fit. The likelihood is summed over distinct values, whose logarithms are taken once.

It is concave, so the power that is found is stock's, as nearly as rounding lets either find it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize
from sklearn.preprocessing import PowerTransformer

from sklearnex_uxl.data.spec import auxiliary_task, spec_of
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import percentiles
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.stock import transformers as stock

# Beyond these, stock's bounds on the power or its rounding may decide its answer, so it takes the column.
_LARGEST_EXPONENT, _LEAST_SPREAD = 12.0, 1e-3
_ROUGHLY, _STRIDE = 1e-6, 3e-4


def _check(model: Any, X: Any, y: Any = None) -> Task:
    if (dtype := spec_of(X).dtype).kind == "f" and dtype != np.float64:
        raise Declined("in single precision, stock's power depends on its own rounding")
    return auxiliary_task(X)


def _raised(logarithms: Array, power: float) -> Array:
    return np.expm1(power * logarithms) / power if power else logarithms


def _best_power(negatives: Array, others: Array, shares: Array) -> float | None:
    """Takes the logarithms of the two sides' magnitudes, and each value's share of the rows."""
    slope = np.einsum("i,i", shares, np.concatenate([-negatives, others]))

    def moments(power: float) -> tuple[float, float]:
        values = np.concatenate([-_raised(negatives, 2 - power), _raised(others, power)])
        values -= (mean := np.einsum("i,i", shares, values))
        return mean, np.einsum("i,i,i", shares, values, values)

    def loss(power: float) -> float:
        return np.log(moments(power)[1]) / 2 - (power - 1) * slope

    with np.errstate(all="ignore"):
        found = optimize.minimize_scalar(loss, (0, 1), tol=_ROUGHLY)
        # Close to the optimum, rounding hides the differences. A parabola through wider points finds it.
        step = _STRIDE / np.ptp(np.concatenate([-negatives, others]))
        below, above = loss(found.x - step), loss(found.x + step)
        power = found.x + step * (below - above) / (2 * (below + above - 2 * found.fun))
        mean, variance = moments(power)
    exponent = max(abs(2 - power) * negatives.max(initial=0), abs(power) * np.abs(others).max(initial=0))
    is_clear = exponent < _LARGEST_EXPONENT and variance > _LEAST_SPREAD**2 * max(mean**2, _LEAST_SPREAD**2)
    return power if found.success and is_clear and abs(power - found.x) < step else None


def _seam(target: str, logarithm: np.ufunc) -> Seam:
    def power_of(step: Callable[..., float], model: Any, column: Array) -> float:
        values = percentiles.sorted_values(column)
        starts = np.flatnonzero(np.diff(values, prepend=-np.inf))
        if len(starts) > 1:
            negatives, others = np.split(values[starts], [values[starts].searchsorted(0)])
            shares = np.diff(starts, append=len(values)) / len(values)
            if (power := _best_power(logarithm(-negatives), logarithm(others), shares)) is not None:
                return power
        return step(model, column)

    return Seam(target, power_of, wraps=True)


_SEAMS = _seam(stock.BOX_COX_POWER, np.log), _seam(stock.YEO_JOHNSON_POWER, np.log1p)

OVERRIDES = tuple(
    Override(PowerTransformer, method, _check, seams=_SEAMS, auxiliary=True)
    for method in ("fit", "fit_transform")
)
