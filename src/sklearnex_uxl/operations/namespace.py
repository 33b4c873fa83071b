"""The library of a partial result's arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from sklearnex_uxl.operations.contract import Array


def namespace_of(array: Array) -> Any:
    # Before NumPy 2, its arrays cannot say.
    return np if isinstance(array, np.ndarray) else array.__array_namespace__()
