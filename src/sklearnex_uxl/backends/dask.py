"""Dask's place among the backends. It has no kernels: each chunk's task runs on its worker's."""

from __future__ import annotations

from importlib.util import find_spec

from sklearnex_uxl.operations.contract import Backend

NAME = "dask"
# The main operations of the fits that take many passes.
ITERATIVE = frozenset({"lloyd", "logistic_loss", "mixture_moments"})
# Up to these bytes, a fit in memory is taken to beat one pass over chunks, or many. They are estimates.
SMALL_FOR_ONE_PASS, SMALL_FOR_MANY_PASSES = 2**25, 2**28


class DaskBackend(Backend):
    devices = ()

    def _start(self) -> None:
        if find_spec("dask") is None:
            raise ImportError("Dask is not installed; the extra 'dask' brings it")

    def describe(self) -> str:
        from importlib.metadata import version

        return f"Dask {version('dask')}, for its arrays and data frames"
