"""oneDAL on SYCL devices. The generic kernels move, centre and re-rank the data for its own."""

from __future__ import annotations

from sklearnex_uxl.devices import sycl


def obstacle(name: str) -> str | None:
    """Why oneDAL cannot drive the SYCL device of that name."""
    if name not in sycl.devices():
        return sycl.absence(name)
    if "intel" not in sycl.devices()[name].vendor.lower() or ":accelerator:" in name:
        return "oneDAL's binary runs only on the GPUs and CPUs of Intel's drivers"
    from onedal_bindings import _device_library

    return _device_library.failure()
