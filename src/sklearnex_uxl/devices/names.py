"""The names of CUDA devices."""

from __future__ import annotations


class FoundName(str):
    """That of a GPU which this machine is known to have. A worker takes it without starting a library."""


def is_cuda(name: str) -> bool:
    """Not SYCL's names for NVIDIA's GPUs, such as ``cuda:gpu:0``."""
    return name.startswith("cuda:") and name[5:].isdigit()
