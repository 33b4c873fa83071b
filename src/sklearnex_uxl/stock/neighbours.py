"""The private attributes and steps of the neighbour estimators, and the layout of their trees."""

from __future__ import annotations

import inspect
import math
from typing import Any

import numpy as np
from sklearn.metrics import DistanceMetric
from sklearn.metrics._pairwise_distances_reduction import ArgKmin
from sklearn.neighbors import BallTree, KDTree, _partition_nodes
from sklearn.neighbors._base import NeighborsBase
from sklearn.neighbors._kd_tree import NodeData, kernel_norm

from sklearnex_uxl.stock.frames import uncounted
from sklearnex_uxl.stock.version import RELEASE

FIT = "sklearn.neighbors._base:NeighborsBase._fit"
# With brute force and uniform weights, classifiers count votes in these instead of listing neighbours.
NEAREST_VOTES = "sklearn.metrics._pairwise_distances_reduction:ArgKminClassMode.compute"
RADIUS_VOTES = "sklearn.metrics._pairwise_distances_reduction:RadiusNeighborsClassMode.compute"
# Otherwise they take the commonest label of each list with this, which costs SciPy half a millisecond.
# Since 1.10 they call SciPy directly, which leaves no seam.
MODE = ("sklearn.neighbors._classification:_mode",) if RELEASE < (1, 10) else ()

MOST_TREE_COLUMNS = 15
_ORDERS = {"euclidean": 2.0, "l2": 2.0, "manhattan": 1.0, "l1": 1.0, "cityblock": 1.0, "chebyshev": math.inf}
_SPECIAL_ORDERS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
_TREE_METRICS = {f"{name}Distance64" for name in ("Euclidean", "Manhattan", "Chebyshev", "Minkowski")}


def minkowski_order(metric: Any, p: Any, parameters: Any) -> float | None:
    """The order of a metric, or ``None`` unless it is a plain Minkowski distance."""
    if not isinstance(metric, str):
        return None
    if metric != "minkowski":
        return None if parameters else _ORDERS.get(metric)
    rest = dict(parameters or {})
    p = rest.pop("p", p)
    return float(p) if p is not None and rest.pop("w", None) is None and not rest and p >= 1 else None


def effective_metric(metric: str, p: float) -> tuple[str, dict[str, Any]]:
    """The name and options with which a neighbour estimator searches, for a metric of this order."""
    name = _SPECIAL_ORDERS.get(p, metric) if metric == "minkowski" else metric
    return name, {"p": p} if name == "minkowski" else {}


def chosen_method(algorithm: str, rows: int, columns: int, k: int | None, cosine: bool) -> str:
    """The method that `_fit` picks for dense data and a Minkowski or cosine metric."""
    if algorithm != "auto":
        return algorithm
    brute = cosine or columns > MOST_TREE_COLUMNS or (k is not None and k >= rows // 2)
    return "brute" if brute else "kd_tree"


@uncounted
def fit_as(model: Any, algorithm: str, X: Any, y: Any) -> None:
    """Run stock's `_fit` as if the model had another `algorithm`."""
    own, model.algorithm = model.algorithm, algorithm
    try:
        inspect.unwrap(NeighborsBase._fit)(model, X, y)
    finally:
        model.algorithm = own


def is_fitted(model: Any) -> bool:
    return hasattr(model, "_fit_method")


def training_rows(model: Any) -> Any:
    return model._fit_X


def fitted_tree(model: Any) -> Any:
    """The model's tree, or ``None`` if it searches by brute force."""
    return None if model._fit_method == "brute" else model._tree


def tree_order(tree: Any) -> float | None:
    """The order of a tree's own metric, or ``None`` unless it is stock's tree with a plain Minkowski one."""
    if type(tree) not in (KDTree, BallTree):
        return None
    metric = tree.__getstate__()[11]
    if (name := type(metric).__name__) not in _TREE_METRICS:
        return None
    p, weights = metric.__getstate__()[:2]
    return float(p) if p >= 1 and not (name.startswith("Minkowski") and len(weights)) else None


def is_haversine_tree(tree: Any) -> bool:
    return type(tree) is BallTree and type(tree.__getstate__()[11]).__name__ == "HaversineDistance64"


def node_starts(tree: Any) -> Any:
    return tree.get_arrays()[2]["idx_start"]


def log_kernel_constant(bandwidth: float, columns: int, kernel: str) -> float:
    """That of the factor which makes a kernel a density."""
    return kernel_norm(bandwidth, columns, kernel, return_log=True)


def ball_radii(tree: Any) -> Any:
    return tree.get_arrays()[2]["radius"]


def leaf_balls(tree: Any) -> tuple[Any, Any]:
    """The centres and radii of a ball tree's leaves."""
    _, _, nodes, bounds = tree.get_arrays()
    return bounds[0, len(nodes) // 2 :], nodes["radius"][len(nodes) // 2 :]


def node_partition() -> Any:
    """A capsule of the C function that splits a tree's node of float64 rows, by its library's nth_element."""
    return _partition_nodes.__pyx_capi__.get("__pyx_fuse_1partition_node_indices")


def tree_levels(rows: int, leaf_size: int) -> int:
    return int(np.log2(max(1, (rows - 1) / leaf_size)) + 1)


def _node_table(rows: int, bounds: Any, p: float) -> Any:
    nodes = np.zeros(bounds.shape[1], NodeData)
    starts, ends = nodes["idx_start"], nodes["idx_end"]
    ends[0], first = rows, 0
    while (left := 2 * first + 1) < len(nodes):
        parents, children = slice(first, left), slice(left, 2 * left + 1)
        starts[children][::2], ends[children][1::2] = starts[parents], ends[parents]
        starts[children][1::2] = ends[children][::2] = (starts[parents] + ends[parents]) // 2
        first = left
    nodes["is_leaf"][first:] = True
    with np.errstate(over="ignore"):
        # Stock takes a root of infinite order for Chebyshev too, which gives one.
        nodes["radius"] = 1 if p == math.inf else np.linalg.norm((bounds[1] - bounds[0]) / 2, p, axis=1)
    return nodes


def set_kd_tree(model: Any, X: Any, order: Any, bounds: Any, p: float) -> None:
    """Give the model a real `KDTree` with these arrays."""
    metric = DistanceMetric.get_metric(model.effective_metric_, **model.effective_metric_params_)
    nodes, tree = _node_table(len(X), bounds, p), KDTree.__new__(KDTree)
    sizes, counters = (model.leaf_size, len(nodes).bit_length(), len(nodes)), (0, 0, 0, 0)
    tree.__setstate__((X, order, nodes, bounds, *sizes, *counters, metric, None))
    model._fit_method, model._tree = "kd_tree", tree


def uses_reductions(X: Any, queries: Any, metric: str) -> bool:
    """Whether stock's brute force runs its compiled reductions, which it does on C-ordered copies."""
    return ArgKmin.is_usable_for(np.empty(1, queries.dtype), np.empty(1, X.dtype), metric)


def single_precision_radius(radius: float, p: float) -> float:
    """The radius that those reductions apply to float32 data, where they round it and its square."""
    with np.errstate(over="ignore"):
        rounded = np.float32(radius)
        if p == 2:
            square = float(rounded * rounded)
            root = math.sqrt(square)
            return root if root * root >= square else math.nextafter(root, math.inf)
        # They round each distance too, so anything short of halfway to the next float32 is inside.
        halfway = (float(rounded) + float(np.nextafter(rounded, np.float32(np.inf)))) / 2
    return math.nextafter(halfway, 0)
