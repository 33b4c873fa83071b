"""A cluster of worker processes whose every server listens on loopback only."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Client, LocalCluster

_LOOPBACK = "127.0.0.1"


@contextmanager
def on_loopback(workers: int, **options: Any) -> Iterator[Any]:
    """Yields a client that is not the default one. Each worker runs one task at a time."""
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",
            worker_dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.ERROR,
            **options,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
