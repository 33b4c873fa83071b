"""The columns' extremes, from oneDAL's column statistics."""

from __future__ import annotations

import numpy as np

import onedal_bindings as dal
from sklearnex_uxl.backends.onedal.calling import call
from sklearnex_uxl.operations.contract import Array, Declined, Kernel
from sklearnex_uxl.operations.scaling import Extremes


def column_extremes(X: Array) -> Extremes:
    found = call(dal.column_statistics, X)
    if not np.isfinite(found.means).all():
        raise Declined("oneDAL's column statistics need finite values")
    return Extremes(found.lowest, found.highest)


KERNELS = {"column_extremes": Kernel(column_extremes)}
