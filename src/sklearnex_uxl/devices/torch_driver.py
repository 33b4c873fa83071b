"""PyTorch's devices."""

from __future__ import annotations

import contextlib
from typing import Any

import torch
from array_api_compat import torch as xp

from sklearnex_uxl.devices.device import Device
from sklearnex_uxl.devices.driver import Driver, GPUDriver
from sklearnex_uxl.operations.contract import Array


class TorchDriver(GPUDriver):
    @classmethod
    def count(cls) -> int:
        return torch.cuda.device_count() if torch.cuda.is_available() else 0

    @classmethod
    def numbered(cls, number: int) -> Driver:
        return cls(Device(xp, torch.device("cuda", number), f"cuda:{number}"))

    @property
    def _is_cuda(self) -> bool:
        return self.device.handle.type == "cuda"

    def describe(self) -> str:
        card = torch.cuda.get_device_properties(self.device.handle)
        return f"{card.name}, {card.total_memory >> 30} GiB, through PyTorch {torch.__version__}"

    @contextlib.contextmanager
    def selected(self) -> Any:
        chosen = torch.cuda.device(self.device.handle) if self._is_cuda else contextlib.nullcontext()
        # Autocast would lower the precision of every product.
        with chosen, torch.no_grad(), torch.autocast(self.device.handle.type, enabled=False):
            yield

    def free_bytes(self) -> int:
        if not self._is_cuda:
            return super().free_bytes()
        return torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated()

    def is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, torch.cuda.OutOfMemoryError) or super().is_out_of_memory(error)

    def has_double(self) -> bool:
        """The general answer tries an allocation, and so says no on a full device."""
        return self._is_cuda or super().has_double()

    def has_matrix_units(self) -> bool:
        sums_in_half = getattr(torch.backends.cuda.matmul, "allow_fp16_accumulation", False)
        return self._is_cuda and torch.cuda.get_device_capability()[0] >= 7 and not sums_in_half

    def _rounds_single_products(self) -> bool:
        library = torch.backends.cuda if self._is_cuda else torch.backends.mkldnn
        if (precision := getattr(getattr(library, "matmul", None), "fp32_precision", None)) is not None:
            return precision not in ("ieee", "none")
        return torch.get_float32_matmul_precision() != "highest"

    def two_smallest(self, scores: Array) -> tuple[Array, Array, Array]:
        least, places = scores.min(dim=1)
        return places, least, scores.scatter_(1, places[:, None], torch.inf).amin(dim=1)

    def address(self, array: Array) -> int:
        return array.data_ptr()

    def strides(self, array: Array) -> tuple[int, ...]:
        return array.stride()

    def stream(self) -> int:
        return torch.cuda.current_stream().cuda_stream

    def _is_staged(self, array: Array) -> bool:
        return self._is_cuda and super()._is_staged(array)

    def synchronise(self) -> None:
        if self._is_cuda:
            torch.cuda.current_stream().synchronize()

    def _page_locked(self, size: int) -> Array:
        return torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True).numpy()

    def _copy(self, buffer: Array, there: Array, *, inward: bool) -> None:
        here = torch.from_numpy(buffer)
        # The mode is the thread's own, and only in it may a tensor that was made in it be written.
        with torch.inference_mode(there.is_inference()):
            (there if inward else here).copy_(here if inward else there)


DRIVER = TorchDriver
