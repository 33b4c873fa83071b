"""dpnp's devices, of any vendor."""

from __future__ import annotations

import os

import dpctl
import dpnp
from dpctl.utils import intel_device_info

from sklearnex_uxl._backends.array_api import sycl
from sklearnex_uxl._backends.array_api.device import Device
from sklearnex_uxl._operations.resident import Home


class DpnpDevice(Device):
    needs_double = False

    @classmethod
    def named(cls, name: str) -> Device:
        """On the user's queue if the name has one, and otherwise on dpnp's own for the device."""
        return cls(Home(dpnp, dpnp.tensor.Device.create_device(getattr(name, "queue", name)), name))

    def free_bytes(self) -> int:
        """Half of the memory, unless the driver knows. A workspace gives one array a quarter at most."""
        device = sycl.devices()[self.home.name]
        free = intel_device_info(self.home.handle.sycl_device).get("free_memory", device.memory // 2)
        return min(free, 4 * device.largest_allocation)

    def is_out_of_memory(self, error: Exception) -> bool:
        if isinstance(error, MemoryError | dpctl.memory.USMAllocationError):
            return True
        # A driver that allocates late fails in the kernel that first uses the memory.
        return any(f"OUT_OF_{what}" in str(error) for what in ("DEVICE_MEMORY", "HOST_MEMORY", "RESOURCES"))

    def has_double(self) -> bool:
        return sycl.devices()[self.home.name].has_double

    def _rounds_single_products(self) -> bool:
        return "FLOAT_TO" in os.environ.get("MKL_BLAS_COMPUTE_MODE", "").upper()
