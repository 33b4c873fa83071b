"""Which calls go to the GPU, by default."""

import multiprocessing
import sys

import numpy as np
import pytest
from joblib.externals.loky import get_reusable_executor
from sklearn.base import clone
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans, estimate_bandwidth
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.manifold import TSNE
from sklearn.svm import SVC
from sklearn.utils.parallel import Parallel, delayed

from sklearnex_uxl import accelerated, config_context, explain, profile
from sklearnex_uxl.backends.cuda import card
from sklearnex_uxl.dispatch import threads
from sklearnex_uxl.operations.contract import Declined
from sklearnex_uxl.stock.histograms import SUMS_ROOT_BY_BINS
from tests.comparison import assert_same_model
from tests.cuda.running import on_gpu, table

HEAVY = [
    *[(HistGradientBoostingRegressor(), 900_000, 50)] * SUMS_ROOT_BY_BINS,
    (SVC(), 40_000, 100),
    (TSNE(), 20_000, 100),
    (HDBSCAN(), 30_000, 32),
    (DBSCAN(), 100_000, 32),
]
LIGHT = [
    (PCA(10), 1_000_000, 50),
    (LinearRegression(), 700_000, 50),
    (Lasso(), 290_000, 100),
    (EmpiricalCovariance(), 500_000, 100),
    (KMeans(20), 30_000, 784),
    (HistGradientBoostingRegressor(), 20_000, 10),
    (SVC(), 1_000, 20),
    (DBSCAN(), 100_000, 2),
    (AgglomerativeClustering(linkage="single"), 6_000, 300),
]


def _device(model, rows, columns, monkeypatch, cores=16):
    monkeypatch.setattr(threads, "budget", lambda *given, **options: cores)
    X = np.broadcast_to(np.float32(0), (rows, columns))
    with config_context(target_offload="cuda:0"):
        return explain(model, X, np.arange(rows) % 2).device


@pytest.mark.parametrize("case", HEAVY + LIGHT, ids=str)
def test_only_heavy_work_leaves_a_host_of_sixteen_threads(gpu, monkeypatch, case):
    assert _device(*case, monkeypatch) == ("cuda:0" if case in HEAVY else "cpu")


def test_a_kernel_that_serves_as_a_step_takes_no_call_of_its_own(gpu):
    with accelerated(), config_context(target_offload="cuda:0"), profile() as report:
        estimate_bandwidth(table("blobs", 500, 2)[0])
    assert [(call.backend, call.device) for call in report.calls] == [("native", "cpu")]


def test_a_smaller_host_sends_more(gpu, monkeypatch):
    assert [_device(PCA(10), 200_000, 200, monkeypatch, cores) for cores in (16, 2)] == ["cpu", "cuda:0"]


def test_a_worker_process_starts_the_gpu_only_for_seconds_of_work(gpu, monkeypatch):
    monkeypatch.setattr(multiprocessing, "parent_process", object)
    assert [_device(SVC(), rows, 100, monkeypatch) for rows in (10_000, 80_000)] == ["cpu", "cuda:0"]


def test_a_worker_with_no_work_for_the_gpu_does_not_look_for_it(gpu):
    X, y = table("blobs", 5_000, 4)

    def fit():
        SVC().fit(X, y)
        return {"torch", "cupy", "sklearnex_uxl.backends.cuda.card"} & set(sys.modules)

    get_reusable_executor().shutdown()
    with accelerated(), config_context(target_offload="gpu"), profile() as report:
        assert Parallel(2)([delayed(fit)()]) == [set()]
    assert [call.backend for call in report.calls] == ["native"]


def test_a_card_with_slow_doubles_keeps_only_the_work_in_float32(gpu, monkeypatch):
    monkeypatch.setattr(card, "named", lambda name: type("Card", (), {"double_slowdown": 64}))
    assert [_device(model, 40_000, 100, monkeypatch) for model in (SVC(), TSNE())] == ["cpu", "cuda:0"]


@pytest.mark.parametrize("error", [Declined("the card is too old"), MemoryError()], ids=repr)
@pytest.mark.parametrize("model", [SVC(), DBSCAN(5), HDBSCAN(copy=True)], ids=repr)
def test_where_the_card_cannot_be_used_the_hosts_kernels_run(gpu, monkeypatch, model, error):
    def fail(*given):
        raise error

    X, y = table("blobs", 300, 22)
    monkeypatch.setattr("sklearnex_uxl.backends.cuda.launching.GPU.__init__", fail)
    with on_gpu(backend="native"):
        found = clone(model).fit(X, y)
    assert_same_model(found, clone(model).fit(X, y))
