"""GaussianMixture, at a pass for each EM step."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from sklearnex_uxl._estimators import mixture
from sklearnex_uxl._estimators.chunked import kmeans, seeding
from sklearnex_uxl._estimators.chunked.data import Chunk, Data
from sklearnex_uxl._estimators.chunked.queries import lazily
from sklearnex_uxl._estimators.mixture import starts
from sklearnex_uxl._estimators.mixture.parameters import FORMS
from sklearnex_uxl._operations.blocks import row_blocks
from sklearnex_uxl._operations.contract import Array, BadInput, Declined
from sklearnex_uxl._operations.kmeans import nearest_centres
from sklearnex_uxl._operations.mixture import ComponentMoments, Form, mixture_moments
from sklearnex_uxl._operations.moments import ColumnMoments, Moments, moments
from sklearnex_uxl._stock import mixture as stock

# Stock picks rows by shuffling all their numbers, which past this many would not keep memory flat.
MOST_SHUFFLED_ROWS = 2**22

Random = np.random.RandomState


def _on_rows(operation: Callable[..., Any], args: Any, kwargs: Any, chunk: Chunk) -> Any:
    return operation(chunk.X, *args, **kwargs)


def _over_chunks(operation: Callable[..., Any], data: Data, /, *args: Any, **kwargs: Any) -> Any:
    return data.reduce(functools.partial(_on_rows, operation, args, kwargs))


def _by_nearest(centres: Array, form: Form, chunk: Chunk) -> ComponentMoments:
    return starts.under_labels(chunk.X, len(centres), form, nearest_centres(chunk.X, centres))


def _by_chance(count: int, form: Form, chunk: Chunk, random: Random) -> ComponentMoments:
    return starts.under_random_shares(chunk.X, count, form, random)


def _sources(data: Data, count: int, random: Random) -> dict[int, tuple[Random]]:
    """The generator as it stands at each chunk's first row. It cannot skip, so the numbers are drawn here."""
    sources = {}
    for index, length in enumerate(data.lengths):
        sources[index] = (copy.deepcopy(random),)
        for rows in row_blocks(length, count):
            random.random_sample((rows.stop - rows.start) * count)
    return sources


def _take(chunk: Chunk, places: Array) -> Array:
    return chunk.X[places].astype(np.float64)


def _any_rows(data: Data, count: int, random: Random) -> Array:
    if len(data) > MOST_SHUFFLED_ROWS:
        return seeding.random_rows(data, count, random)
    picks, edges = random.choice(len(data), count, replace=False), np.array([0, *accumulate(data.lengths)])
    chunks, rows = np.searchsorted(edges, picks, side="right") - 1, np.empty((count, data.columns))
    each = {index: (picks[chunks == index] - edges[index],) for index in set(chunks.tolist())}
    for index, found in data.collect(_take, each).items():
        rows[chunks == index] = found
    return rows


def _first_moments(
    columns: ColumnMoments, model: Any, data: Data, whole: Moments | None, random: Random
) -> tuple[ComponentMoments, Moments | None]:
    count, form = int(model.n_components), FORMS[model.covariance_type]
    if model.init_params == "random":
        return data.reduce(functools.partial(_by_chance, count, form), _sources(data, count, random)), whole
    rows = (_any_rows if model.init_params == "random_from_data" else seeding.spread_centres)(
        data, count, random
    )
    if model.init_params != "kmeans":
        return starts.of_picked_rows(rows, form, whole)
    origin, defaults = columns.mean.astype(data.dtype), KMeans()
    tolerance = defaults.tol * columns.scatter.mean() / len(data)
    centres = kmeans.descend(data, origin, rows - origin, defaults, tolerance)[0] + origin
    return data.reduce(functools.partial(_by_nearest, centres, form)), whole


def _fit(model: Any, X: Any, y: Any = None) -> Any:
    data = Data.for_fit(model, X)
    columns = data.reduce(kmeans.survey)
    if len(data) < max(model.n_components, 2):
        raise BadInput("there are too few rows")
    stock.check_initial_values(model, data.outline())
    for operation in (moments, mixture_moments):
        data.call.substitutes[operation.__name__] = functools.partial(_over_chunks, operation)
    return mixture.adopt(model, mixture.learn(model, data, functools.partial(_first_moments, columns)))


def _fit_predict(model: Any, X: Any, y: Any = None) -> Any:
    return lazily(GaussianMixture, "predict", _fit(model, X), X)


def plan(subject: type, model: Any, method: str) -> Callable[..., Any]:
    if not model.max_iter:
        raise Declined("max_iter=0 takes no EM step")
    if method == "fit" and type(model).fit_predict is not GaussianMixture.fit_predict:
        raise Declined(f"{type(model).__name__} overrides fit_predict")
    return _fit if method == "fit" else _fit_predict
