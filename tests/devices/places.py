"""The array libraries and devices that are here to test on. A GPU joins in where there is one."""

import importlib
import importlib.util
from typing import NamedTuple

import numpy as np
import pytest

from tests.sycl import rig


class Place(NamedTuple):
    library: str
    device: str  # as the profile names it

    def array(self, values):
        if values is None or np.asarray(values).dtype.kind not in "fiub":
            return values
        module = importlib.import_module(self.library)
        if self.library == "array_api_strict":
            return module.asarray(values, device=module.Device("device1"))
        if self.library == "dpnp":
            return module.asarray(values, device=self.device)
        return module.tensor(values, device=self.device) if self.library == "torch" else module.array(values)

    def holds(self, array):
        return type(array) is type(self.array([1.0])) and array.device == self.array([1.0]).device

    def numpy(self, array):
        assert self.holds(array), type(array)
        if self.library == "array_api_strict":
            return np.asarray(array.to_device(importlib.import_module(self.library).Device("CPU_DEVICE")))
        if self.library == "dpnp":
            return array.asnumpy()
        return array.cpu().numpy() if self.library == "torch" else array.get()


# Its second device refuses conversion to NumPy, as a GPU does.
STRICT = Place("array_api_strict", "array_api_strict.Device('device1')")
TORCH = Place("torch", "cpu")
# CuPy is installed only where there is a GPU, and PyTorch is slow to import.
GPUS = [Place("cupy", "cuda:0"), Place("torch", "cuda:0")] if importlib.util.find_spec("cupy") else []
DPNP = [Place("dpnp", rig.NAME)] if rig.MODE == "cpu" else []


def _case(place):
    missing = importlib.util.find_spec(place.library) is None
    marks = [pytest.mark.skipif(missing, reason="`make test-devices` installs PyTorch")] * (
        place.library == "torch"
    )
    return pytest.param(place, id=f"{place.library}-{place.device[:6]}", marks=marks)


every_place = pytest.mark.parametrize("place", [_case(place) for place in (STRICT, TORCH, *GPUS, *DPNP)])
