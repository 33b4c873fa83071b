"""When stock's rounding spoils its answer.

Stock ranks centres by ``|c|**2 - 2 x.c``, which is rounded in proportion to the centres' squared norms. What
decides a label is in proportion to the squared distances between them. The ratio is the condition number.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from scipy.spatial.distance import cdist

from sklearnex_uxl.estimators.model_cache import remembered
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.kmeans import score_rounding

_PROBES = 16
# Labels are spoiled where the bound on rounding is this share of the squared distance between two centres,
_NEIGHBOURS_NOISE = 5e-3
# or one epsilon is this share of the centres' variance, as it is for float32 at 30 deviations from zero.
_OFFSET_NOISE = 1e-4
# Rounding grows with the columns more slowly than its bound does.
_MOST_COLUMNS = 64
# Distances, which stock takes in float64, are spoiled at this relative error.
_DISTANCE_NOISE = 1e-10
# Beyond this, the bound leaves so many rows in doubt that stock would label them all again.
_MOST_SCREENED_NOISE = 1e-2


class Conditioning(NamedTuple):
    spoils_labels: bool
    spoils_distances: bool
    can_be_screened: bool


def _against_neighbours(points: Array) -> tuple[Array, Array]:
    """A few of the centres, and for each its squared norm over its squared distance from every centre."""
    norms = np.einsum("ij,ij->i", points, points)
    probes = np.argsort(norms)[:: -len(points) // _PROBES]
    squares = cdist(points[probes], points, "sqeuclidean")
    return probes, norms[probes, None] / np.where(squares > 0, squares, np.inf)


def _are_copies(points: Array, probes: Array, dtype: Any) -> Array:
    """With more clusters than distinct rows, some centres differ only by the rounding of their sums."""
    eps = float(np.finfo(dtype).eps)
    scaled = points / (2**13 * eps * np.ptp(points, axis=0) + 4 * eps * np.abs(points).max(axis=0) + 1e-300)
    return cdist(scaled[probes], scaled, "chebyshev") <= 1


def _noise(centres: Array, condition: float) -> float:
    """The labels are spoiled where this exceeds one."""
    return condition * score_rounding(min(centres.shape[1], _MOST_COLUMNS), centres.dtype) / _NEIGHBOURS_NOISE


def noise_in_fit(start: Array) -> float:
    """From the starting centres as stock has them, centred. Above one, its rounding spoils the labels.

    A centre is set against its second neighbour, since two may be close by mere chance.
    """
    with np.errstate(all="ignore"):
        ratios = _against_neighbours(start.astype(np.float64, copy=False))[1]
    return _noise(start, float(np.sort(ratios, axis=1)[:, -2].max())) if len(start) > 2 else 0


@remembered
def of_model(centres: Array) -> Conditioning:
    points = np.asarray(centres, np.float64)
    with np.errstate(all="ignore"):
        (probes, ratios), mean = _against_neighbours(points), points.mean(axis=0)
        offset = float(mean @ mean * len(points) / np.square(points - mean).sum())
        closest = condition = float(ratios.max())
        if _noise(centres, closest) > 1:
            condition = float(np.where(_are_copies(points, probes, centres.dtype), 0, ratios).max())
    return Conditioning(
        _noise(centres, condition) > 1 or offset * float(np.finfo(centres.dtype).eps) > _OFFSET_NOISE,
        max(condition, offset) * float(np.finfo(np.float64).eps) > _DISTANCE_NOISE,
        closest * score_rounding(centres.shape[1], centres.dtype) <= _MOST_SCREENED_NOISE,
    )


def _spoils(field: int) -> Callable[[Any, Any], bool]:
    def spoils(model: Any, X: Any) -> bool:
        try:
            return not issparse(X) and bool(of_model(model.cluster_centers_)[field])
        except (AttributeError, LookupError, TypeError, ValueError):  # a damaged model is stock's to refuse
            return False

    return spoils


spoils_labels, spoils_distances = _spoils(0), _spoils(1)
