"""The device module: how it loads, and what it refuses."""

import shutil
import threading
from importlib.util import find_spec

import numpy as np
import pytest

import onedal_bindings
from onedal_bindings import _sycl
from tests.subprocesses import in_fresh_python, python
from tests.sycl.cases import X
from tests.sycl.rig import NAME, needs, there

pytestmark = needs("cpu")
EXPECTED = X.T @ X / len(X)


def on_the_host(threads):
    np.testing.assert_allclose(
        onedal_bindings.covariance(X, assume_centered=True, threads=threads).matrix, EXPECTED
    )


def on_the_device(threads):
    np.testing.assert_allclose(_sycl.covariance(there(X), threads=threads), EXPECTED)


@pytest.mark.parametrize("host_first", [True, False])
@in_fresh_python()
def test_both_modules_work_in_one_process(host_first):
    steps = [on_the_host, on_the_device][:: 1 if host_first else -1]
    for step in steps:
        step(2)
    # They share oneDAL's thread count, which must not change under a running call.
    done = []
    threads = [
        threading.Thread(target=lambda step=step, count=count: done.extend(step(count) for _ in range(50)))
        for count, step in enumerate(steps, 1)
    ]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    assert len(done) == 100


def _from_a_copy(folder, before):
    """Run code with the device module under another prefix than the wheels."""
    copy = folder / "far" / "from" / "any" / "lib"
    copy.mkdir(parents=True)
    module = shutil.copy(find_spec("onedal_bindings._device").origin, copy)
    code = f"""
import importlib.machinery, importlib.util, sys
class Finder:
    def find_spec(self, name, path, target=None):
        if name == "onedal_bindings._device":
            return importlib.util.spec_from_file_location(name, {module!r})
sys.meta_path.insert(0, Finder())
{before}
from tests.sycl.test_bindings import on_the_device, on_the_host
on_the_device(1), on_the_host(1), on_the_device(2)
assert sys.modules["onedal_bindings._device"].__file__ == {module!r}
"""
    return python("-c", code, status=None)


def test_the_libraries_are_found_under_another_prefix(tmp_path):
    done = _from_a_copy(tmp_path, "")
    assert not done.returncode, done.stderr


def test_a_missing_daal_gpu_is_named(tmp_path):
    hide = "import importlib.metadata as m; m.files = lambda n, f=m.files: f(n.replace('-gpu', '-absent'))"
    assert "the daal-gpu package, of the sycl extra, is not installed" in _from_a_copy(tmp_path, hide).stderr


def test_arguments_are_checked_before_a_kernel_sees_them():
    import dpctl

    D, signs = there(X), np.where(np.arange(len(X)) % 2, 1.0, -1.0)
    solver = {"gamma": 1.0, "tolerance": 1e-3, "cache_megabytes": 1, "threads": 1}
    for error, words, action in [
        (TypeError, "dpnp array", lambda: _sycl.covariance(X, threads=1)),
        (TypeError, "float32 or float64", lambda: _sycl.covariance(there(X.astype(int)), threads=1)),
        (ValueError, "two axes", lambda: _sycl.covariance(D[:0], threads=1)),
        (ValueError, "columns", lambda: _sycl.kmeans_assign(D, D[:3, :2], threads=1)),
        (
            ValueError,
            "queues",
            lambda: _sycl.products(D, there(X, sycl_queue=dpctl.SyclQueue(NAME)), threads=1),
        ),
        (ValueError, "k must", lambda: _sycl.nearest_neighbours(D[:4], D, 5, threads=1)),
        (ValueError, "shape", lambda: _sycl.log_loss_gradient(D, D[:5, 0], D[:8, 0], threads=1)),
        (ValueError, "radius", lambda: _sycl.connected_rows(D, np.nan, threads=1)),
        (ValueError, "labels", lambda: _sycl.svc_train(D, signs + 1, 1.0, **solver)),
        (ValueError, "at least", lambda: _sycl.svc_train(D[:8], signs[:8], 1.0, **solver)),
    ]:
        with pytest.raises(error, match=words):
            action()
