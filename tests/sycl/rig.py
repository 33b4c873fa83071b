"""The device under test, and ways to watch it. Under `make test-sycl`, a missing device is a failure."""

import ctypes
import os
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

from tests.comparison import eagerly

# "cpu" is the OpenCL CPU device, "gpu" is that under as_gpu.c, and "single" also hides float64.
MODE = os.environ.get("TEST_SYCL")
NAME = "opencl:cpu:0"


def needs(*modes):
    return pytest.mark.skipif(MODE not in modes, reason=f"`make test-sycl` runs it, on {' and '.join(modes)}")


def there(values, **where):
    import dpnp

    return None if values is None else dpnp.asarray(values, **(where or {"device": NAME}))


def here(result, like):
    """A result as NumPy, once its arrays are seen to be on the queue of `like`."""
    if isinstance(result, tuple):
        return tuple(here(each, like) for each in result)
    if np.isscalar(result):
        return result
    assert result.sycl_queue == like.sycl_queue
    return result.asnumpy()


@contextmanager
def on_onedal(launching=None, **settings):
    """Assert that oneDAL took the block's calls on the device, and, under the shim, which kernel it launched.

    An algorithm that is one call of oneMKL launches no kernel of its own, and is seen as "branch".
    """
    events = []
    listener = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(events.append)
    slot = ctypes.c_void_p() if MODE == "cpu" else ctypes.c_void_p.in_dll(ctypes.CDLL(None), "shim_listener")
    slot.value = ctypes.cast(listener, ctypes.c_void_p).value
    try:
        with eagerly(allow_fallback_to_host=False, **settings) as report:
            yield report
    finally:
        slot.value = None
    assert {(call.backend, call.device) for call in report.calls} == {("onedal", NAME)}, report
    if MODE != "cpu":
        assert any((launching or "branch").encode() in event for event in events), set(events)


@contextmanager
def rows_read(columns):
    """Yield a list of the lengths of the matrices of that width that come to the host."""
    import dpnp

    lengths, asnumpy = [], dpnp.asnumpy

    def watched(array, *args, **kwargs):
        if array.shape[1:] == (columns,):
            lengths.append(array.shape[0])
        return asnumpy(array, *args, **kwargs)

    with mock.patch.object(dpnp, "asnumpy", watched):
        yield lengths


@contextmanager
def pretending(**capabilities):
    """The device reports other `capabilities`, and the backends are ranked for it afresh."""
    from sklearnex_uxl.devices import sycl
    from sklearnex_uxl.dispatch import registry

    def forget():
        registry.serving.cache_clear()
        registry._kernel.cache_clear()

    forget()
    try:
        with mock.patch.dict(sycl.devices(), {NAME: sycl.devices()[NAME]._replace(**capabilities)}):
            yield
    finally:
        forget()
