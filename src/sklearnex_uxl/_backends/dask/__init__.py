"""Data that outgrows one machine: work on chunks as Dask tasks, and a tree that merges their results.

It has no kernels. A task runs the usual operations, on whichever backend its worker's registry chooses.
"""

from __future__ import annotations

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from sklearnex_uxl._operations.contract import Backend

if TYPE_CHECKING:
    from sklearnex_uxl._backends.dask.crowd import Crowd
    from sklearnex_uxl._operations.chunks import Table, Work


class DaskBackend(Backend):
    """Every program loads the backends, so Dask is imported only by the methods that are given its data."""

    devices = ()

    def __init__(self) -> None:
        if find_spec("dask") is None:
            raise ImportError("Dask is not installed; the extra 'dask' brings it")

    def describe(self) -> str:
        from importlib.metadata import version

        return f"Dask {version('dask')}, for its arrays and data frames"

    def table(self, parts: Sequence[Any]) -> Table:
        from sklearnex_uxl._backends.dask.table import DaskTable

        return DaskTable(parts)

    def sample(self, part: Any) -> Any:
        from sklearnex_uxl._backends.dask.blocks import sample

        return sample(part)

    def mapped(self, X: Any, work: Work, like: Any, label: str) -> Any:
        from sklearnex_uxl._backends.dask.lazy import mapped

        return mapped(X, work, like, label)

    def crowd(self, X: Any) -> Crowd:
        from sklearnex_uxl._backends.dask.crowd import Crowd

        return Crowd.around(X)
