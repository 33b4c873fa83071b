"""Typed access to oneDAL's kernels, on NumPy arrays of float32 or float64.

Contiguous input, in either order, is used where it lies. Every function releases the GIL, checks its
input first, and raises ``TypeError``, ``ValueError``, ``MemoryError`` or :class:`OneDALError`. The
package imports without oneDAL; its functions then raise :class:`OneDALUnavailable`, with the reason.

These are oneDAL's own numerics: data far from the origin must be centred first.
"""

from onedal_bindings._distances import correlation_distances, cosine_distances
from onedal_bindings._errors import OneDALError, OneDALUnavailable
from onedal_bindings._kmeans import kmeans_assign
from onedal_bindings._library import instruction_set, may_use_bfloat16, series, version
from onedal_bindings._linear import linear_predict, normal_equations
from onedal_bindings._logistic import cross_entropy
from onedal_bindings._mixture import mixture_step
from onedal_bindings._neighbours import MOST_NEIGHBOURS, nearest_neighbours
from onedal_bindings._statistics import column_statistics, covariance
from onedal_bindings._svm import kernel_matrix, svc_train, svm_decide, svr_train

__all__ = [
    "MOST_NEIGHBOURS",
    "OneDALError",
    "OneDALUnavailable",
    "column_statistics",
    "correlation_distances",
    "cosine_distances",
    "covariance",
    "cross_entropy",
    "instruction_set",
    "kernel_matrix",
    "kmeans_assign",
    "linear_predict",
    "may_use_bfloat16",
    "mixture_step",
    "nearest_neighbours",
    "normal_equations",
    "series",
    "svc_train",
    "svm_decide",
    "svr_train",
    "version",
]
