"""Rules for the parts that load on first use, inside a user's call."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sklearnex_uxl.dispatch import forks

# Modules that load later take these from here. By then a program's own logging.py may hide the real one.
logger, INFO = logging.getLogger("sklearnex_uxl"), logging.INFO

_lock = threading.RLock()
_warned = False


@contextmanager
def undisturbed() -> Iterator[None]:
    """One thread loads at a time, and a fork waits."""
    with forks.delayed(), _lock:
        yield


def damaged(error: Exception) -> str:
    """Warn, the first time only, that a part of this package cannot be loaded. Returns the reason."""
    global _warned
    reason = f"the installation is damaged ({type(error).__name__}: {error})"
    if not _warned:
        _warned = True
        logger.warning("sklearnex-uxl leaves calls to stock scikit-learn: %s. Reinstall it.", reason)
    return reason
