"""What a fitted model searches, and by which of stock's routines it would do so."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from sklearn.neighbors import BallTree

from sklearnex_uxl.estimators.neighbors import space
from sklearnex_uxl.operations import neighbours as operations
from sklearnex_uxl.operations.contract import Array, BadInput, Declined
from sklearnex_uxl.operations.neighbours import Metric, Tree
from sklearnex_uxl.stock import neighbours as stock
from sklearnex_uxl.stock import searches


class Index(NamedTuple):
    """A model's data, its metric, and stock's tree if it has one. The rest is for stock's brute force."""

    data: Array
    metric: Metric
    tree: Any = None
    metric_name: str = ""
    metric_options: Any = None
    strategy: str | None = None  # unless the size of the batch chooses it
    n_jobs: int | None = None

    def own_tree(self) -> Tree:
        order, bounds = np.asarray(self.tree.idx_array), np.asarray(self.tree.node_bounds)
        return Tree(order, bounds, stock.ball_radii(self.tree) if isinstance(self.tree, BallTree) else None)

    def new_kd_tree(self) -> Tree:
        return operations.build_tree(self.data, self.tree.node_bounds.shape[1].bit_length())

    def uses_reductions(self, queries: Array) -> bool:
        return self.tree is None and stock.uses_reductions(self.data, queries, self.metric_name)

    def uses_products(self, queries: Array) -> bool:
        """Whether stock takes its distances from a matrix product."""
        if self.tree is not None or self.metric.p != 2:
            return False
        return self.metric_name == searches.PRODUCT_METRIC or not self.uses_reductions(queries)

    def precision(self, queries: Array) -> Any:
        """The type that stock rounds its distances to before it compares them."""
        if not self.data.dtype == queries.dtype == np.float32:
            return np.float64
        rounds = self.uses_reductions(queries) != self.uses_products(queries)
        return np.float32 if rounds else np.float64

    def distance_dtype(self, queries: Array) -> Any:
        """That of the distances which stock returns."""
        single = self.data.dtype == queries.dtype == np.float32 and self.metric.p == 2
        return np.float32 if single and not self.uses_reductions(queries) else np.float64

    def zeroes_diagonal(self, queries: Array) -> bool:
        """Whether stock sees that the queries are the data, and writes zero for each one's own distance."""
        if queries is not self.data or not self.uses_products(queries) or self.uses_reductions(queries):
            return False
        rows = len(queries)
        return not self.metric.cosine or (
            rows <= searches.queries_per_chunk(rows) and effective_n_jobs(self.n_jobs) == 1
        )


def index_of(model: Any) -> Index:
    if not stock.is_fitted(model):
        raise BadInput("the model is not fitted")
    if (tree := stock.fitted_tree(model)) is not None:
        if (p := stock.tree_order(tree)) is None:
            raise Declined("the tree's metric is not an unweighted Minkowski distance")
        return Index(np.asarray(tree.data), Metric(p), tree)
    name, options = model.effective_metric_, model.effective_metric_params_
    metric = space.metric_of(name, None, options)
    if not isinstance(data := stock.training_rows(model), np.ndarray):
        raise Declined("the model's rows are not a NumPy array")
    return Index(data, metric, None, name, options, n_jobs=model.n_jobs)
