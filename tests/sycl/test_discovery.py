"""Finding devices, with a stand-in for dpctl. These need no extra."""

import pickle
import sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace
from unittest import mock

import pytest

from sklearnex_uxl import config_context, get_config, set_config
from sklearnex_uxl.devices import discovery, sycl
from sklearnex_uxl.dispatch import registry, settings
from sklearnex_uxl.plugin.info import describe_installation
from tests.subprocesses import in_fresh_python

INTEL = "Intel(R) Corporation"


class StandIn:
    def __init__(self, filter_string, name, vendor=INTEL, has_double=True):
        self.filter_string, self.name, self.has_aspect_fp64 = filter_string, name, has_double
        self.sycl_platform = SimpleNamespace(vendor=vendor)
        self.global_mem_size, self.max_mem_alloc_size = 16 << 30, 4 << 30

    def get_unpartitioned_parent_device(self):
        return self


class Queue:
    def __init__(self, device):
        self.sycl_device = device

    def __reduce__(self):
        raise TypeError("a queue cannot be pickled")


DEVICES = [
    StandIn("opencl:gpu:0", "Arc", has_double=False),
    StandIn("opencl:gpu:1", "Max"),
    StandIn("level_zero:gpu:0", "Arc", has_double=False),
    StandIn("level_zero:gpu:1", "Max"),
    StandIn("hip:gpu:0", "Radeon", "AMD Corporation"),
]


@pytest.fixture
def install():
    def forget():
        for cached in (sycl._survey, registry._find, registry.serving, registry._kernel):
            cached.cache_clear()

    def put(devices, cuda=0):
        dpctl = SimpleNamespace(
            __spec__=ModuleSpec("dpctl", None), get_devices=lambda: devices, SyclQueue=Queue
        )
        dpctl.SyclDeviceCreationError = LookupError
        patch.setitem(sys.modules, "dpctl", None if devices is None else dpctl)
        patch.setitem(sys.modules, "dpnp", dpctl)
        patch.setattr(discovery, "_library", lambda: (None, cuda) if cuda else "there is no CUDA")
        forget()

    with pytest.MonkeyPatch.context() as patch:
        yield put
    forget()


def test_gpus_are_numbered_once_each(install):
    install(DEVICES)
    found = [registry.find(request) for request in ("gpu", "gpu:1", "gpu:2", "opencl:gpu:1")]
    assert found == ["level_zero:gpu:0", "level_zero:gpu:1", "hip:gpu:0", "opencl:gpu:1"]
    with pytest.raises(ValueError, match="no SYCL device for 'gpu:3'"):
        set_config(target_offload="gpu:3")


def test_cuda_devices_come_first(install):
    install(DEVICES, cuda=1)
    assert [registry.find(request) for request in ("gpu", "cuda", "gpu:1")] == [
        "cuda:0",
        "cuda:0",
        "level_zero:gpu:0",
    ]
    with pytest.raises(ValueError, match="there is no cuda:1"):
        set_config(target_offload="cuda:1")


@pytest.mark.parametrize("request_", ["gpu", "opencl:cpu", "level_zero:gpu:0"])
def test_a_missing_extra_is_named(install, request_):
    install(None)
    with pytest.raises(ValueError, match=r'dpctl is not installed.*pip install "\.\[sycl\]"'):
        set_config(target_offload=request_)


@pytest.mark.parametrize("request_", ["quantum", "gpu:one", 3, ["gpu"]])
def test_an_unknown_device_lists_the_known_ones(install, request_):
    install(DEVICES)
    with pytest.raises(ValueError, match=r"no such device.*valid values are: .*'level_zero:gpu:0'"):
        set_config(target_offload=request_)


def test_a_queue_travels_as_its_devices_name(install):
    install(DEVICES)
    with config_context(target_offload=(queue := Queue(DEVICES[3]))):
        assert get_config()["target_offload"] is queue
        arrived = pickle.loads(pickle.dumps(settings.current())).target_offload
    assert (type(arrived), arrived) == (str, "level_zero:gpu:1")


@pytest.mark.onedal
@pytest.mark.parametrize("failure", [None, "daal-gpu is missing"])
def test_info_gives_each_device_its_own_backends(install, failure):
    install(DEVICES)
    with mock.patch("onedal_bindings._device_library.failure", return_value=failure):
        text = describe_installation()
    backends = "array_api" if failure else "onedal, array_api"
    assert f"level_zero:gpu:0: {backends} (Arc, no float64, 16.0 GiB, largest allocation 4.0 GiB)" in text
    assert "hip:gpu:0: array_api (Radeon, float64, " in text
    assert ("not on level_zero:gpu:0: daal-gpu is missing" in text) == bool(failure)


@in_fresh_python()
def test_work_on_the_host_loads_nothing_of_sycl():
    from pathlib import Path

    from sklearn.decomposition import PCA

    from tests.comparison import eagerly
    from tests.samples import blobs

    with eagerly():
        PCA(2).fit(blobs()[0])
    assert not {"dpctl", "dpnp", "onedal_bindings._device"} & sys.modules.keys()
    assert "libsycl" not in Path("/proc/self/maps").read_text()
