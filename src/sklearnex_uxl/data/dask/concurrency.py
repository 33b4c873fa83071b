"""How many tasks run at once where a task lands, and so how many threads are its fair share."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from sklearnex_uxl import system


def _worker() -> Any:
    try:
        return sys.modules["distributed"].get_worker()
    except (KeyError, ValueError):
        return None


def _host(address: str) -> str:
    return address.rpartition(":")[0]


class WorkerConcurrency(NamedTuple):
    """The tasks at once on the local scheduler, and on each of a cluster's machines."""

    local: int
    by_host: Mapping[str, int]

    @classmethod
    def of_cluster(cls, client: Any) -> WorkerConcurrency:
        by_host: Counter[str] = Counter()
        for address, threads in client.nthreads().items():
            by_host[_host(address)] += threads
        return cls(1, dict(by_host))

    @classmethod
    def around(cls, collection: Any) -> WorkerConcurrency:
        """For the scheduler that would compute the collection now."""
        import dask
        from dask.base import get_scheduler
        from dask.system import CPU_COUNT

        scheduler = get_scheduler(collections=[collection])
        if hasattr(client := getattr(scheduler, "__self__", None), "nthreads"):
            return cls.of_cluster(client)
        workers = 1 if scheduler is dask.get else dask.config.get("num_workers", None) or CPU_COUNT
        return cls(min(workers, collection.npartitions), {})

    def share(self, own_budget: int, callers_budget: int) -> int:
        """The threads for the task that is running. A worker's machine is not the caller's to limit."""
        if (worker := _worker()) is None:
            return max(1, callers_budget // self.local)
        neighbours = self.by_host.get(_host(worker.address), 1)
        return max(1, min(own_budget // worker.state.nthreads, system.usable_cpus() // neighbours))
