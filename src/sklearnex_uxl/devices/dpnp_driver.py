"""dpnp's devices, of any vendor."""

from __future__ import annotations

import os

import dpctl
import dpnp
from dpctl.utils import intel_device_info

from sklearnex_uxl.devices import sycl
from sklearnex_uxl.devices.device import Device
from sklearnex_uxl.devices.driver import Driver


class DpnpDriver(Driver):
    needs_double = False

    @classmethod
    def named(cls, name: str) -> Driver:
        """On the user's queue if the name has one, and otherwise on dpnp's own for the device."""
        return cls(Device(dpnp, dpnp.tensor.Device.create_device(getattr(name, "queue", name)), name))

    def free_bytes(self) -> int:
        """Half of the memory, unless the driver knows. A workspace gives one array a quarter at most."""
        able = sycl.devices()[self.device.name]
        free = intel_device_info(self.device.handle.sycl_device).get("free_memory", able.memory // 2)
        return min(free, 4 * able.largest_allocation)

    def is_out_of_memory(self, error: Exception) -> bool:
        if isinstance(error, MemoryError | dpctl.memory.USMAllocationError):
            return True
        # A driver that allocates late fails in the kernel that first uses the memory.
        return any(f"OUT_OF_{what}" in str(error) for what in ("DEVICE_MEMORY", "HOST_MEMORY", "RESOURCES"))

    def has_double(self) -> bool:
        return sycl.devices()[self.device.name].has_double

    def _rounds_single_products(self) -> bool:
        return "FLOAT_TO" in os.environ.get("MKL_BLAS_COMPUTE_MODE", "").upper()
