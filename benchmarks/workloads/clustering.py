"""Clusterers other than KMeans and DBSCAN, and the scores of clusterings and embeddings."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.cluster import (
    HDBSCAN,
    OPTICS,
    AgglomerativeClustering,
    MeanShift,
    MiniBatchKMeans,
    SpectralClustering,
    estimate_bandwidth,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.manifold import Isomap, SpectralEmbedding, trustworthiness
from sklearn.metrics import silhouette_samples, silhouette_score

from benchmarks.datasets import embeddings, fashion, flights, fortunes, one_hot_flights, photo, places
from benchmarks.workload import Growth, Sweep, Workload, fit_of


def _tfidf(rows: int) -> Any:
    return TfidfVectorizer(min_df=2).fit_transform(fortunes(1 + rows // 9_000)[0][:rows])


DATA: dict[str, Callable[[int], Any]] = {
    "flights": lambda rows: flights(rows, True)[0],
    "dummies": lambda rows: one_hot_flights(rows)[0][:, 6:25].toarray(),
    "embeddings": lambda rows: embeddings(rows, 50)[0],
    "wide": lambda rows: embeddings(rows, 384)[0],
    "pixels": lambda rows: fashion(rows)[0],
    "photo": lambda rows: photo()[:: 273_280 // rows][:rows],
    "places": places,
    "tfidf": _tfidf,
}


def _fit(model: Any, data: str, rows: int) -> Workload:
    X = DATA[data](rows)
    return Workload(
        {"fit": lambda: model.fit(X)},
        lambda _: model.labels_.mean() if hasattr(model, "labels_") else np.abs(model.embedding_).sum(),
    )


def _silhouette(data: str, metric: str, rows: int = 10_000) -> Workload:
    X = DATA[data](rows)
    labels = np.asarray(X @ np.random.default_rng(0).normal(size=(X.shape[1], 8))).argmax(axis=1)
    return Workload({"score": partial(silhouette_score, X, labels, metric=metric)}, float)


def _trustworthiness(data: str, rows: int = 6_000) -> Workload:
    X = DATA[data](rows)
    picture = X @ np.random.default_rng(0).normal(size=(X.shape[1], 2))
    return Workload({"score": partial(trustworthiness, X, picture)}, float)


_GRAPH = {"affinity": "nearest_neighbors", "random_state": 0}
# Each model, its rows, and its data.
_FITS: dict[str, tuple[Any, int, str]] = {
    "ward": (AgglomerativeClustering(8), 10_000, "flights dummies embeddings photo wide"),
    **{
        f"{linkage}_linkage": (AgglomerativeClustering(8, linkage=linkage), 10_000, "flights embeddings")
        for linkage in ("average", "complete", "single")
    },
    "average_linkage_cosine": (AgglomerativeClustering(8, linkage="average", metric="cosine"), 6_000, "wide"),
    "spectral_graph": (SpectralClustering(5, **_GRAPH), 10_000, "flights embeddings"),
    "spectral_rbf": (SpectralClustering(5, gamma=0.3, random_state=0), 4_000, "flights photo"),
    "spectral_embedding_graph": (SpectralEmbedding(n_neighbors=15, **_GRAPH), 10_000, "flights embeddings"),
    "spectral_embedding_rbf": (SpectralEmbedding(affinity="rbf", random_state=0), 4_000, "flights"),
    "isomap": (Isomap(n_neighbors=15), 3_000, "flights embeddings"),
    "minibatch": (MiniBatchKMeans(32, random_state=0), 60_000, "flights pixels tfidf"),
    "minibatch_colours": (MiniBatchKMeans(64, random_state=0), 273_280, "photo"),
    "mean_shift": (MeanShift(), 1_500, "flights photo"),
    "mean_shift_binned": (MeanShift(bandwidth=0.1, bin_seeding=True), 50_000, "photo"),
    "optics": (OPTICS(min_samples=10), 4_000, "flights dummies embeddings"),
    "optics_cosine": (OPTICS(min_samples=10, metric="cosine"), 4_000, "embeddings"),
    "hdbscan_cosine": (HDBSCAN(25, metric="cosine", copy=True), 10_000, "wide"),
    "hdbscan_euclidean": (HDBSCAN(25, copy=True), 4_000, "wide"),
}

TITLE = "Clustering and its scores"
WORKLOADS: dict[str, Callable[[], Workload]] = {
    **{
        f"{name}_{data}": partial(_fit, model, data, rows)
        for name, (model, rows, forms) in _FITS.items()
        for data in forms.split()
    },
    **{
        f"silhouette_{metric}_{data}": partial(_silhouette, data, metric)
        for metric, forms in {
            "euclidean": "flights embeddings wide tfidf",
            "manhattan": "flights",
            "cosine": "wide tfidf",
        }.items()
        for data in forms.split()
    },
    **{
        f"trustworthiness_{data}": partial(_trustworthiness, data)
        for data in ("flights", "dummies", "embeddings", "pixels")
    },
}


def _labelled(score: Callable[..., Any]) -> Callable[[], Callable[[Any], Any]]:
    return lambda: lambda X: score(X, np.arange(X.shape[0]) % 3)


SWEEPS = [
    Sweep("AgglomerativeClustering", AgglomerativeClustering, ("fit",)),
    Sweep("AgglomerativeClustering(average)", partial(AgglomerativeClustering, linkage="average"), ("fit",)),
    Sweep("AgglomerativeClustering(single)", partial(AgglomerativeClustering, linkage="single"), ("fit",)),
    Sweep("SpectralClustering", partial(SpectralClustering, 3, **_GRAPH), ("fit",)),
    Sweep("SpectralEmbedding", partial(SpectralEmbedding, affinity="rbf", random_state=0), ("fit",)),
    Sweep("MiniBatchKMeans", partial(MiniBatchKMeans, random_state=0), ("fit", "predict")),
    Sweep("Isomap", partial(Isomap, n_neighbors=15), ("fit",)),
    Sweep("MeanShift", MeanShift, ("fit",)),
    Sweep("OPTICS", OPTICS, ("fit",)),
    Sweep("estimate_bandwidth", lambda: estimate_bandwidth, ("__call__",), estimate_bandwidth),
    *(
        Sweep(each.__name__, _labelled(each), ("__call__",), each)
        for each in (silhouette_score, silhouette_samples)
    ),
    Sweep(
        "trustworthiness",
        lambda: lambda X: trustworthiness(X, X[:, :2], n_neighbors=3),
        ("__call__",),
        trustworthiness,
    ),
]


def _on_flights(action: Callable[[Any], Any]) -> Callable[[int], Callable[[], Any]]:
    return lambda rows: partial(action, flights(rows, True)[0])


GROWTH = [
    Growth("silhouette", _on_flights(_labelled(silhouette_score)()), 6_000, 2.0, stock=False),
    Growth("trustworthiness", _on_flights(lambda X: trustworthiness(X, X[:, :2])), 4_000, 2.0, stock=False),
    Growth("ward", _on_flights(AgglomerativeClustering().fit), 10_000, 2.0, stock=False),
    Growth(
        "single_linkage", _on_flights(AgglomerativeClustering(linkage="single").fit), 10_000, 2.0, stock=False
    ),
    Growth("spectral", _on_flights(SpectralClustering(5, **_GRAPH).fit), 10_000, 1.4, stock=False),
    Growth("optics", _on_flights(OPTICS().fit), 6_000, 2.0, stock=False),
    Growth("mean_shift", _on_flights(MeanShift().fit), 1_000, 2.1, stock=False),
    Growth("minibatch", fit_of(MiniBatchKMeans(random_state=0), 8), 100_000),
    Growth("hdbscan_wide", fit_of(HDBSCAN(25, metric="cosine", copy=True), 128), 4_000, 2.0, stock=False),
]
