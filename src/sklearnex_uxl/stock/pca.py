"""PCA's private steps and attributes."""

from __future__ import annotations

from typing import Any

from sklearn.decomposition._pca import _infer_dimension as infer_dimension

__all__ = ["infer_dimension"]


def solver_for(model: Any, rows: int, columns: int) -> str:
    """The solver that stock uses on dense data of this shape, as its documentation gives it."""
    wanted = model.n_components
    if model.svd_solver != "auto":
        return model.svd_solver
    if columns <= 1000 and rows >= 10 * columns:
        return "covariance_eigh"
    few = wanted not in (None, "mle") and 1 <= wanted < 0.8 * min(rows, columns)
    return "randomized" if few and max(rows, columns) > 500 else "full"


def set_solver(model: Any, solver: str) -> None:
    model._fit_svd_solver = solver
