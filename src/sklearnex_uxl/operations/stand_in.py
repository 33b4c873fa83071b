"""What stands in for data that is not in a NumPy array: on a device, or in a collection's chunks."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from sklearnex_uxl.operations.contract import Array, Declined


class NeedsHost(Declined):
    def __init__(self, reason: str = "a step of this call needs the data on the host") -> None:
        super().__init__(reason)


class StandIn(NDArrayOperatorsMixin):
    """It has the data's shape and dtype, and operations take it as they take an array.

    It holds no made-up values. Any use that it cannot serve from the real data raises `NeedsHost`, so
    neither an estimator nor scikit-learn can compute a wrong answer from it.
    """

    shape: Any
    dtype: Any
    device: Any = None

    @property
    def form(self) -> Any:
        """An array or frame of the same kind, columns and dtype, with no rows."""
        return np.empty((0, *self.shape[1:]), self.dtype)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        raise NeedsHost

    def __setitem__(self, key: Any, value: Any) -> None:
        raise NeedsHost

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)
