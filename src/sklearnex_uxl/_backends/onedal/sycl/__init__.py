"""oneDAL on SYCL devices. The generic backend's code moves, centres and re-ranks the data for its kernels.

No Intel GPU has been timed, so a fit or a search goes to the device that the user names at any size.
"""

from __future__ import annotations

from onedal_bindings import _device_library
from sklearnex_uxl._backends.array_api import sycl


def obstacle(name: str) -> str | None:
    """Why oneDAL cannot drive the SYCL device of that name."""
    if name not in sycl.devices():
        return sycl.absence(name)
    if "intel" not in sycl.devices()[name].vendor.lower() or ":accelerator:" in name:
        return "oneDAL's binary runs only on the GPUs and CPUs of Intel's drivers"
    return _device_library.failure()
