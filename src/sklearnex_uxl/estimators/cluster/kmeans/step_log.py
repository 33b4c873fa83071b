"""What a verbose KMeans prints, and the count of its steps."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.stock import kmeans as stock


def announce_step(steps: int, inertia: Callable[[], float]) -> None:
    model = current_call().estimator
    progress.reached(steps, model.max_iter)
    if model.verbose:
        if steps == 1:
            print("Initialization complete")
        print(f"Iteration {steps - 1}, inertia {inertia()}{'' if stock.uses_elkan(model) else '.'}")


def announce_end(steps: int, moved: int, before: Array, after: Array, tolerance: Callable[[], Any]) -> None:
    if not current_call().estimator.verbose:
        return
    if not moved:
        print(f"Converged at iteration {steps - 1}: strict convergence.")
    elif (shift := np.square(after - before).sum()) <= tolerance():
        print(f"Converged at iteration {steps - 1}: center shift {shift} within tolerance {tolerance()}.")
