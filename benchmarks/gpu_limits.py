"""Where a GPU starts to beat the host, for the array_api backend's tuning table. It needs PyTorch and CUDA.

Each cell is the host's time over the GPU's, so the GPU wins above 1. For data on the device, the host's time
includes the copies that a fallback makes. A star marks the calls that the table sends to the GPU.
"""

from __future__ import annotations

import timeit
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.metrics import pairwise
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from sklearnex_uxl import config_context, patch_sklearn, profile

_ON_DEVICE = ((100, 32), (1_000, 32), (10_000, 32), (100_000, 32), (400_000, 32))
_ON_HOST = ((4_000, 1_200), (30_000, 1_200), (10_000, 3_000))


def _calls(X: Any, y: Any) -> dict[str, Callable[[], Callable[[Any], Any]]]:
    few = X[:2_000]
    return {
        "Ridge.fit": lambda: lambda data: Ridge().fit(data, y),
        "Lasso.fit": lambda: lambda data: Lasso(0.01).fit(data, y),
        "PCA.fit": lambda: PCA(10, random_state=0).fit,
        "KMeans.fit": lambda: KMeans(8, random_state=0, max_iter=10).fit,
        "LogisticRegression.fit": lambda: lambda data: LogisticRegression(max_iter=20).fit(data, y > 0),
        "GaussianMixture.fit": lambda: (
            GaussianMixture(4, covariance_type="diag", max_iter=5, random_state=0).fit
        ),
        "StandardScaler.fit": lambda: StandardScaler().fit,
        "StandardScaler.transform": lambda: StandardScaler().fit(X).transform,
        "Ridge.predict": lambda: Ridge().fit(X, y).predict,
        "KMeans.predict": lambda: KMeans(8, random_state=0).fit(few).predict,
        "kneighbors": lambda: NearestNeighbors().fit(few).kneighbors,
        "kneighbors, 500": lambda: (
            lambda data: NearestNeighbors(n_neighbors=min(500, len(few))).fit(few).kneighbors(data[:10_000])
        ),
        "linear_kernel": lambda: lambda data: pairwise.linear_kernel(data[:20_000], few),
    }


def _cell(call: Callable[[Any], Any], data: Any) -> str:
    def finish() -> None:
        call(data)
        torch.cuda.synchronize()

    def seconds(**settings: Any) -> float:
        with config_context(**settings):
            return min(timeit.repeat(finish, number=1, repeat=3))

    with config_context(target_offload="cuda:0"), profile() as report:
        call(data)
    ratio = seconds(target_offload="cpu") / seconds(target_offload="cuda:0", policy="always")
    return f"{ratio:.2f}{'*' * (report.calls[-1].device != 'cpu')}"


def main() -> None:
    patch_sklearn(verbose=False)
    warnings.simplefilter("ignore")
    columns: dict[str, dict[str, str]] = {}
    for shape in (*_ON_DEVICE, *_ON_HOST):
        X = np.random.default_rng(0).normal(size=shape).astype(np.float32)
        X += 3 * (np.arange(len(X)) % 4)[:, None] * (np.arange(shape[1]) < 4)
        data = torch.tensor(X, device="cuda") if shape in _ON_DEVICE else X
        title = f"{shape[0]:,} x {shape[1]:,}{' on the device' * (shape in _ON_DEVICE)}"
        columns[title] = {name: _cell(make(), data) for name, make in _calls(X, X[:, 5] + X[:, 6]).items()}
    print(f"| Call | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for name in columns[title]:
        print(f"| {name} | {' | '.join(cells[name] for cells in columns.values())} |")


if __name__ == "__main__":
    main()
