"""The parameters that EM starts from. The same seed draws the same numbers as in stock."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from sklearn.cluster import KMeans, kmeans_plusplus

from sklearnex_uxl._estimators import inputs
from sklearnex_uxl._estimators.mixture.parameters import FORMS, Parameters, estimate, precision_factors
from sklearnex_uxl._operations.blocks import row_blocks
from sklearnex_uxl._operations.contract import Array
from sklearnex_uxl._operations.mixture import ComponentMoments, Form, shared_moments
from sklearnex_uxl._operations.moments import Moments
from sklearnex_uxl._stock import mixture as stock

# A function like `first_moments`.
FirstMoments: TypeAlias = Callable[..., tuple[ComponentMoments, Moments | None]]


def _kmeans_labels(X: Array, count: int, random: np.random.RandomState) -> Array:
    # On float32 only stock's own seeding is sure to pick stock's rows.
    init = X[stock.kmeans_seeds(X, count, random)] if X.dtype == np.float32 else "k-means++"
    with inputs.validating():
        return KMeans(count, init=init, n_init=1, random_state=random).fit(X).labels_


def _under_shares(X: Array, count: int, form: Form, shares_of: Callable[[slice], Array]) -> ComponentMoments:
    parts = (shared_moments(X[rows], shares_of(rows), form) for rows in row_blocks(len(X), count))
    return functools.reduce(ComponentMoments.merge, parts)


def under_labels(X: Array, count: int, form: Form, labels: Array) -> ComponentMoments:
    return _under_shares(X, count, form, lambda rows: (np.arange(count)[:, None] == labels[rows]).T)


def under_random_shares(X: Array, count: int, form: Form, random: np.random.RandomState) -> ComponentMoments:
    def draw(rows: slice) -> Array:
        shares = random.uniform(size=(rows.stop - rows.start, count))
        return shares / shares.sum(axis=1, keepdims=True)

    return _under_shares(X, count, form, draw)


def of_picked_rows(
    picked: Array, form: Form, whole: Moments | None
) -> tuple[ComponentMoments, Moments | None]:
    if whole is not None:
        # Every row adds its products about zero, though only the picked ones belong to a component.
        scatter = whole.scatter + whole.weight * np.outer(whole.mean, whole.mean)
        whole = Moments(whole.weight, np.zeros(picked.shape[1]), scatter)
    return shared_moments(picked, np.eye(len(picked)), form), whole


def first_moments(
    model: Any, X: Array, whole: Moments | None, random: np.random.RandomState
) -> tuple[ComponentMoments, Moments | None]:
    """The moments under the first shares, and those of the data as a tied covariance takes them."""
    count, form = int(model.n_components), FORMS[model.covariance_type]
    if model.init_params == "kmeans":
        return under_labels(X, count, form, _kmeans_labels(X, count, random)), whole
    if model.init_params == "random":
        return under_random_shares(X, count, form, random), whole
    if model.init_params == "random_from_data":
        picked = X[random.choice(len(X), size=count, replace=False)].astype(np.float64)
    else:
        with inputs.validating():
            picked = kmeans_plusplus(X, count, random_state=random)[0].astype(np.float64)
    return of_picked_rows(picked, form, whole)


def start(
    model: Any, X: Array, whole: Moments | None, random: np.random.RandomState, first: FirstMoments
) -> tuple[Parameters, Any]:
    """The start, and the dtype of stock's log densities from it."""
    kind, dtype = model.covariance_type, X.dtype if stock.KEEPS_FLOAT32 else np.dtype(np.float64)
    given = weights, means, factors = model.weights_init, model.means_init, model.precisions_init
    if factors is not None:
        with inputs.validating():
            factors = stock.initial_factors(model)
    if any(part is None for part in given):
        sizes, found_means, covariances = estimate(model, *first(model, X, whole, random), dtype)
        weights = sizes / len(X) if weights is None else weights
        means = found_means if means is None else means
        factors = precision_factors(kind, covariances) if factors is None else factors
    dtypes = (dtype if part is None else part.dtype for part in given)
    return Parameters(weights, means, factors), stock.density_dtype(kind, X.dtype, *dtypes)
