"""``target_offload`` on NumPy input."""

import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.svm import SVC

from sklearnex_uxl import accelerated, config_context, profile, set_config
from tests.comparison import assert_same_model, eagerly
from tests.devices.places import GPUS
from tests.samples import blobs

needs_a_gpu = pytest.mark.skipif(not GPUS, reason="there is no GPU")


@pytest.mark.parametrize("request_", ["cuda:99", "gpu:99"])
def test_a_missing_device_or_library_is_named(request_):
    with pytest.raises(
        ValueError, match=r"(there is no cuda:99|cupy is not installed).*valid values are: 'auto', 'cpu'"
    ):
        set_config(target_offload=request_)


@needs_a_gpu
@pytest.mark.parametrize("request_", ["cuda:0", "cuda", "gpu"])
def test_numpy_goes_in_and_a_stock_model_comes_out(request_):
    X, labels = blobs()
    with eagerly(target_offload=request_) as report:
        model = PCA(2).fit(X)
        SVC().fit(X, labels)
    assert_same_model(model, PCA(2).fit(X))
    assert [(call.backend, call.device) for call in report.calls] == [
        ("array_api", "cuda:0"),
        ("cuda", "cuda:0"),
    ]


@needs_a_gpu
def test_work_that_would_not_repay_the_transfer_stays_on_the_host():
    with accelerated(), config_context(target_offload="cuda:0"), profile() as report:
        PCA(2).fit(blobs(50_000)[0])
    assert (report.calls[0].backend, report.calls[0].device) == ("native", "cpu")


@needs_a_gpu
def test_the_users_lowered_precision_is_neither_used_nor_changed():
    import torch

    X = blobs(4096, 64)[0].astype("float32")
    model = PCA(32).fit(X)
    expected = torch.tensor(model.transform(X), device="cuda")
    torch.set_float32_matmul_precision("medium")
    try:
        with eagerly(), torch.autocast("cuda"):
            assert (model.transform(torch.tensor(X, device="cuda")) - expected).abs().max() < 1e-4
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")


@needs_a_gpu
@pytest.mark.parametrize("place", GPUS, ids=lambda place: place.library)
def test_kmeans_repeats_bit_for_bit(place):
    X = place.array(blobs(300_000, 8)[0])
    with eagerly("array_api") as report:
        models = [KMeans(40, random_state=0, max_iter=8).fit(X) for _ in range(3)]
    assert {call.device for call in report.calls} == {"cuda:0"}
    assert len({(model.cluster_centers_.tobytes(), model.inertia_) for model in models}) == 1
