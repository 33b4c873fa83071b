"""The private steps of KernelRidge and Nystroem."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.linalg

from sklearnex_uxl.stock.version import RELEASE

PAIRWISE = "sklearn.metrics.pairwise:_parallel_pairwise"
DUAL_SOLVE = "sklearn.linear_model._ridge:_solve_cholesky_kernel"
# NumPy's works in double precision whatever it is given.
svd = np.linalg.svd if RELEASE >= (1, 9) else scipy.linalg.svd
# Of Nystroem's indices. NumPy draws them as C's long, which has 32 bits on Windows.
INDEX_TYPE = np.dtype(np.int64 if RELEASE >= (1, 9) else "long")


def nystroem_options(model: Any) -> dict[str, Any]:
    return model._get_kernel_params()


def set_output_width(model: Any, width: int) -> None:
    model._n_features_out = width
