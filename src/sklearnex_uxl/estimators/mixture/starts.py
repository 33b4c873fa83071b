"""The parameters that EM starts from. The same seed draws the same numbers as in stock."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.cluster import KMeans, kmeans_plusplus

from sklearnex_uxl.data.chunks import is_chunked, reduce_rows
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.cluster.kmeans import in_chunks
from sklearnex_uxl.estimators.cluster.kmeans.exact import Rows
from sklearnex_uxl.estimators.cluster.kmeans.seeding_in_chunks import random_rows, spread_centres
from sklearnex_uxl.estimators.mixture.parameters import FORMS, Parameters, estimate, precision_factors
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.kmeans import nearest_centres
from sklearnex_uxl.operations.mixture import ComponentMoments, Form, shared_moments
from sklearnex_uxl.operations.moments import Moments, column_moments
from sklearnex_uxl.stock import mixture as stock

# Stock picks rows by shuffling all their numbers, which past this many would not keep memory flat.
MOST_SHUFFLED_ROWS = 2**22

Random = np.random.RandomState


def _kmeans_labels(X: Array, count: int, random: Random) -> Array:
    model = KMeans(count, n_init=1, random_state=random)
    if not is_chunked(X):
        with inputs.validating():
            return model.fit(X).labels_
    # A fit would bring every row's label to the caller.
    data = Rows(X, None, in_chunks.origin_of(columns := column_moments(X, None), X))
    start = spread_centres(data, count, random) - data.origin
    centres, _ = in_chunks.descend(data, start, model, model.tol * columns.scatter.mean() / len(X))
    return nearest_centres(X, centres + data.origin)


def _under_shares(X: Array, count: int, form: Form, shares_of: Callable[[slice], Array]) -> ComponentMoments:
    parts = (shared_moments(X[rows], shares_of(rows), form) for rows in row_blocks(len(X), count))
    return functools.reduce(ComponentMoments.merge, parts)


def _under_labels(X: Array, count: int, form: Form, labels: Array) -> ComponentMoments:
    return _under_shares(X, count, form, lambda rows: (np.arange(count)[:, None] == labels[rows]).T)


def _under_random_shares(X: Array, count: int, form: Form, random: Random) -> ComponentMoments:
    def draw(rows: slice) -> Array:
        shares = random.uniform(size=(rows.stop - rows.start, count))
        return shares / shares.sum(axis=1, keepdims=True)

    if not is_chunked(X):
        return _under_shares(X, count, form, draw)
    # Each chunk gets the generator as it stands at its first row. It cannot skip, so it draws here too.
    sources = {}
    for index, length in enumerate(X.lengths):
        sources[index] = (copy.deepcopy(random),)
        for rows in row_blocks(length, count):
            random.random_sample((rows.stop - rows.start) * count)
    return X.reduce(_under_random_shares, count, form, each=sources)


def _picked_rows(X: Array, count: int, at_random: bool, random: Random) -> Array:
    if is_chunked(X) and (len(X) > MOST_SHUFFLED_ROWS or not at_random):
        return (random_rows if at_random else spread_centres)(Rows(X, None, None), count, random)
    if at_random:
        return X[random.choice(len(X), size=count, replace=False)].astype(np.float64)
    with inputs.validating():
        return kmeans_plusplus(X, count, random_state=random)[0].astype(np.float64)


def first_moments(
    model: Any, X: Array, whole: Moments | None, random: Random
) -> tuple[ComponentMoments, Moments | None]:
    """The moments under the first shares, and those of the data as a tied covariance takes them."""
    count, form = int(model.n_components), FORMS[model.covariance_type]
    if model.init_params == "kmeans":
        return reduce_rows(_under_labels, X, count, form, _kmeans_labels(X, count, random)), whole
    if model.init_params == "random":
        return _under_random_shares(X, count, form, random), whole
    picked = _picked_rows(X, count, model.init_params == "random_from_data", random)
    if whole is not None:
        # Every row adds its products about zero, though only the picked ones belong to a component.
        scatter = whole.scatter + whole.weight * np.outer(whole.mean, whole.mean)
        whole = Moments(whole.weight, np.zeros(picked.shape[1]), scatter)
    return shared_moments(picked, np.eye(len(picked)), form), whole


def start(model: Any, X: Array, whole: Moments | None, random: Random) -> tuple[Parameters, Any]:
    """The start, and the dtype of stock's log densities from it."""
    kind, dtype = model.covariance_type, X.dtype if stock.KEEPS_FLOAT32 else np.dtype(np.float64)
    given = weights, means, factors = model.weights_init, model.means_init, model.precisions_init
    if factors is not None:
        with inputs.validating():
            factors = stock.initial_factors(model)
    if any(part is None for part in given):
        sizes, found_means, covariances = estimate(model, *first_moments(model, X, whole, random), dtype)
        weights = sizes / len(X) if weights is None else weights
        means = found_means if means is None else means
        factors = precision_factors(kind, covariances) if factors is None else factors
    dtypes = (dtype if part is None else part.dtype for part in given)
    return Parameters(weights, means, factors), stock.density_dtype(kind, X.dtype, *dtypes)
