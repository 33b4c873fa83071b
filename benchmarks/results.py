"""The results of the races, as a row for each step, and as Markdown."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from benchmarks.machine import Peaks
from benchmarks.needs import Needs

# The steps on the chart. They lean to the estimators that the peer accelerates too.
CORE = frozenset(
    """
    kmeans_photo.fit kmeans_fashion.fit dbscan_flights.fit dbscan_2d.fit pca_fashion.fit pca_tall.fit
    linear_tall.fit linear_tall.predict ridge_fashion.fit lasso_tall.fit logistic_fashion.fit
    logistic_tall.fit knn_fashion.fit_predict knn_flights.fit_predict svc_fashion.fit svc_fashion.predict
    svr_flights.fit svr_flights.predict svm_sparse.fit svm_sparse.predict forest_continuous.fit
    forest_flights.fit forest_flights.predict forest_fashion.fit forest_fashion.predict
    extratrees_flights.fit extratrees_flights.predict forest_one_row.predict tsne_digits.fit
    hdbscan_flights.fit lof_flights.fit covariance_tall.fit mixture_flights.fit boosting_flights.predict
    cosine_distances.call correlation_distances.call grid_search.fit tiny_fits.fit
    """.split()  # noqa: SIM905
)

HEADER = (
    "| Step | Stock, s | Peer | Ours | Backend | On oneDAL | Limit | Quality: stock, peer, ours | Peak MB |\n"
    "|---|---:|---:|---:|---|---:|---:|---|---|"
)


class Row(NamedTuple):
    step: str
    stock_seconds: float
    speedups: dict[str, float]  # times stock: "ours", and where known "peer", "onedal" and "limit"
    backend: str
    quality: str
    peak_mb: str

    def markdown(self) -> str:
        peer, ours, onedal, limit = (
            f"{self.speedups[key]:.1f}" if key in self.speedups else ""
            for key in ("peer", "ours", "onedal", "limit")
        )
        seconds = f"{self.stock_seconds:.3f}"
        cells = [self.step, seconds, peer, ours, self.backend, onedal, limit, self.quality, self.peak_mb]
        return f"| {' | '.join(cells)} |"


def rows_of(name: str, results: dict[str, Any], peaks: Peaks) -> Iterator[Row]:
    """One race's rows. The first carries the workload's quality and memory."""
    rivals = [results[engine] for engine in ("stock", "peer", "ours") if engine in results]
    quality, peak_mb = (
        ", ".join(format(each[key], form) for each in rivals)
        for key, form in (("quality", ".6g"), ("peak_mb", ".0f"))
    )
    for step, seconds in results["stock"]["seconds"].items():
        times = {engine: each["seconds"][step] for engine, each in results.items()}
        if "onedal" in results and "onedal" not in results["onedal"]["backends"][step]:
            del times["onedal"]
        if needs := results["stock"]["needs"][step]:
            times["limit"] = Needs(*needs).seconds(peaks)
        speedups = {engine: seconds / each for engine, each in times.items()}
        backend = ", ".join(results["ours"]["backends"][step])
        yield Row(f"{name}.{step}", seconds, speedups, backend, quality, peak_mb)
        quality = peak_mb = ""


def mean(rows: Iterable[Row], engine: str) -> float:
    return statistics.geometric_mean(row.speedups[engine] for row in rows)


def means_markdown(rows: list[Row]) -> str:
    peer = f"{mean(rows, 'peer'):.1f}" if "peer" in rows[0].speedups else ""
    return f"| geometric mean | | {peer} | {mean(rows, 'ours'):.1f} | | | | | |"
