"""Starting centres, relative to the origin. The same seed draws the same numbers as in stock."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms

from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.cluster.kmeans.exact import Rows, every_weight
from sklearnex_uxl.estimators.cluster.kmeans.like_stock import StockFit
from sklearnex_uxl.operations.contract import Array, BadInput, Declined
from sklearnex_uxl.operations.kmeans import (
    candidate_squares,
    score_rounding,
    seed_centres,
    seed_unless_tied,
    squares_from_products,
)
from sklearnex_uxl.stock import kmeans as stock

Random = np.random.RandomState


class Draws(NamedTuple):
    """The random part of k-means++."""

    first: int
    uniforms: Array  # a row for each later centre, with a number for each candidate


def draw(data: Rows, count: int, random: Random) -> Draws:
    weights = every_weight(data)
    with inputs.validating():
        first = random.choice(len(data.X), p=weights / weights.sum())
    return Draws(int(first), random.uniform(size=(count - 1, 2 + int(np.log(count)))))


def greedy_centres(data: Rows, draws: Draws) -> Array:
    """What k-means++ picks when its sums are taken in float64."""
    return data.X[seed_centres(data.X, data.weights, *draws)].astype(np.float64) - data.origin


def given_centres(model: Any, X: Array) -> Array:
    centres = check_array(model.init, dtype=X.dtype)
    stock.check_centre_shape(model, X, centres)
    return centres


def is_greedy(model: Any) -> bool:
    return isinstance(model.init, str) and model.init == "k-means++"


def start(model: Any, data: Rows, random: Random) -> Array:
    """In float64."""
    X, _, origin = data
    if is_greedy(model):
        return greedy_centres(data, draw(data, model.n_clusters, random))
    if callable(model.init):
        return stock.stock_start(model, X - origin, random, every_weight(data)).astype(np.float64)
    with inputs.validating():
        if isinstance(model.init, str):
            centres = stock.stock_start(model, X, random, every_weight(data))
        else:
            centres = given_centres(model, X)
    return centres.astype(np.float64, order="C") - origin


def _replay(
    data: Rows, draws: Draws, measure: Callable[[Array, Array, Array], None], noise: float
) -> list[int] | None:
    """k-means++ with its sums left to the NumPy functions that stock uses, whose rounding decides the picks.

    ``measure(candidates, closest, out)`` gives stock's distances. `None` if only `noise` is left to draw by.
    """
    X, weights, _ = data
    column, chosen = every_weight(data)[:, None], [draws.first]
    closest, squares = np.full(len(X), np.inf, X.dtype), np.empty((draws.uniforms.shape[1], len(X)), X.dtype)
    measure(chosen, closest, squares[:1])
    best, potential = 0, squares[:1] @ column[:, 0]
    running = np.empty(len(X), stock.running_sum_dtype(X.dtype))
    for uniforms in draws.uniforms:
        if potential[0] <= noise:
            return None
        closest[:] = squares[best]
        np.cumsum(closest if weights is None else closest * weights, dtype=running.dtype, out=running)
        candidates = np.minimum(running.searchsorted(uniforms * potential), len(X) - 1)
        measure(candidates, closest, squares)
        potentials = squares @ column
        best = int(potentials.argmin())
        potential = potentials[best]
        chosen.append(candidates[best])
    return chosen


def _replay_in_single(data: Rows, draws: Draws, noise: float) -> list[int] | None:
    """Stock rounds float64 distances to float32, which hides how it came by them."""
    X, _, origin = data

    def measure(candidates: Array, closest: Array, out: Array) -> None:
        candidate_squares(X, origin, X[candidates] - origin, closest, out)

    return _replay(data, draws, measure, noise)


def _replay_in_double(data: Rows, centred: Array, draws: Draws) -> list[int] | None:
    """With the same matrix products as stock's."""
    norms = row_norms(centred, squared=True)

    def measure(candidates: Array, closest: Array, out: Array) -> None:
        points = centred[candidates]
        np.matmul(points, centred.T, out=out)
        squares_from_products(out, np.einsum("ij,ij->i", points, points), norms, closest)

    return _replay(data, draws, measure, -np.inf)


def stocks_rows(data: Rows, draws: Draws, squared_norms: float, centred: Callable[[], Array]) -> Array | None:
    """The rows that stock's k-means++ picks, or `None` if it takes stock to tell."""
    X, weights, _ = data
    # A distance from a product is rounded in proportion to the norms of the row and of its centre.
    rate = score_rounding(X.shape[1], np.float64)
    noise = 6 * rate * squared_norms
    if X.dtype == np.float32:
        return _replay_in_single(data, draws, 2**10 * noise) if stock.SEEDS_WITH_NUMPY else None
    summing = min(len(X), 16 * len(X) ** 0.5) * float(np.finfo(np.float64).eps)
    rows = seed_unless_tied(X, weights, *draws, noise, 4 * rate + summing)
    return _replay_in_double(data, centred(), draws) if rows is None and stock.SEEDS_WITH_NUMPY else rows


def stocks_greedy_centres(fit: StockFit, random: Random) -> tuple[Array, Draws]:
    """Stock's start, in the dtype of X, and what was drawn for it."""
    data, state = fit.data, random.get_state(legacy=False)
    draws = draw(data, fit.model.n_clusters, random)
    try:
        rows = stocks_rows(data, draws, fit.squared_norms, fit.centred)
    except BadInput:
        raise
    except Declined:  # there are no compiled kernels
        rows = None
    if rows is not None:
        return data.X[rows] - data.origin, draws
    random.set_state(state)
    return stock.greedy_start(fit.model, fit.centred(), random, every_weight(data)), draws
