"""A GPU that is full, or that the program uses in a mode or on a stream of its own."""

import importlib

import numpy as np
import pytest
from sklearn.decomposition import PCA

from tests.comparison import assert_same, eagerly
from tests.devices.places import GPUS, TORCH
from tests.samples import blobs

on_a_gpu = pytest.mark.parametrize("place", GPUS, ids=lambda place: place.library)
ERRORS = [
    "CUDA error: out of memory",
    "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
]


@pytest.mark.parametrize("step", ["free_bytes", "put"])
@pytest.mark.parametrize("message", ERRORS)
def test_a_full_device_falls_back_however_it_says_so(step, message, monkeypatch):
    pytest.importorskip("torch", reason="`make test-devices` installs PyTorch")
    from sklearnex_uxl.devices.torch_driver import TorchDriver

    def fail(*args):
        raise RuntimeError(message)

    monkeypatch.setattr(TorchDriver, step, fail)
    X = blobs()[0]
    with eagerly("array_api") as report:
        model = PCA(2).fit(TORCH.array(X))
    assert "ran out of memory" in report.calls[0].reason
    assert_same(np.asarray(model.components_), PCA(2).fit(X).components_)


@on_a_gpu
def test_a_large_upload_under_inference_mode(place):
    torch, X = importlib.import_module("torch"), blobs(200_000, 32)[0]
    with torch.inference_mode(), eagerly("array_api", target_offload="cuda:0") as report:
        found = PCA(2).fit(X).transform(X), PCA(2).fit(place.array(X)).explained_variance_
    assert {call.device for call in report.calls} == {"cuda:0"}
    assert_same(found[0], PCA(2).fit(X).transform(X))


@on_a_gpu
def test_work_follows_the_callers_stream(place):
    """The data is written at the end of a long queue, which any other stream would overtake."""
    library, X = importlib.import_module(place.library), blobs(200_000, 32)[0]
    source, there, square = place.array(X), place.array(0 * X), place.array(np.eye(6_000))
    library.cuda.synchronize() if place.library == "torch" else library.cuda.Device().synchronize()
    stream = (
        library.cuda.stream(library.cuda.Stream())
        if place.library == "torch"
        else library.cuda.Stream(non_blocking=True)
    )
    with stream, eagerly("array_api") as report:
        for _ in range(60):
            square @ square
        there += source
        found = PCA(2).fit(there).explained_variance_
    assert report.calls[-1].device == "cuda:0"
    assert_same(found, PCA(2).fit(X).explained_variance_)
