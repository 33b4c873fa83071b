"""The lines that a verbose estimator has joblib print, for work that our own threads do."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs


@contextmanager
def job_log(verbose: int, n_jobs: Any, tasks: int) -> Iterator[Callable[[], None]]:
    """Its tasks only wait. One ends at each call of what this yields, and the rest with the block."""
    if verbose <= 0:
        yield lambda: None
        return
    ended = threading.Semaphore(0)
    parallel = Parallel(effective_n_jobs(n_jobs), verbose=verbose, require="sharedmem")
    waiting = threading.Thread(
        target=parallel, args=[(delayed(ended.acquire)() for _ in range(tasks))], daemon=True
    )
    waiting.start()
    try:
        yield ended.release
    finally:
        ended.release(tasks + 1)
        waiting.join()
