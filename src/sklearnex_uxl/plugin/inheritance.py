"""Passes the patch on to new processes. A forked one needs no telling."""

from __future__ import annotations

import os
import sys
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

from sklearnex_uxl import _autoload as autoload
from sklearnex_uxl.dispatch import settings
from sklearnex_uxl.patching import catalogue, state

_BLAS_SPIN, _LOG2_CYCLES = "OPENBLAS_THREAD_TIMEOUT", "21"  # about a millisecond

# The values that exporting replaced.
_replaced: dict[str, str | None] = {}
_for_life = ExitStack()


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    elif os.environ.get(name) != value:
        os.environ[name] = value


def export() -> None:
    """Set the variables so that any Python started from this process auto-loads what is patched here."""
    names = state.patched()
    if not names and not autoload.was_armed:
        while _replaced:
            _set_variable(*_replaced.popitem())
        return
    some = None if len(names) in (0, len(catalogue.NAMES)) else ",".join(sorted(names))
    for name, value in (autoload.VARIABLE, "1" if names else "0"), (autoload.NAMES_VARIABLE, some):
        _replaced.setdefault(name, os.environ.get(name))
        _set_variable(name, value)


def shorten_blas_spin() -> None:
    """An idle thread of OpenBLAS spins for a tenth of a second, on a core that the next step needs.

    NumPy and SciPy each load a copy, which reads the variable then. A value that the user has set stays.
    """
    if state.patched() and _BLAS_SPIN not in os.environ:
        _replaced.setdefault(_BLAS_SPIN, None)
        _set_variable(_BLAS_SPIN, _LOG2_CYCLES)


def follow(names: frozenset[str]) -> None:
    """In a worker: accelerate what its parent does, whatever it inherited or did before."""
    if autoload.disarm() or names != state.active():
        state.replace(names)
        export()


def following(names: frozenset[str]) -> AbstractContextManager[None]:
    """`follow`, as a task's patch. A pool's worker has one caller, and so keeps the patch afterwards."""
    follow(names)
    return nullcontext()


def _arrive(names: frozenset[str], chosen: dict[str, Any]) -> _Messenger:
    follow(names)
    _for_life.enter_context(settings.changed(chosen))
    return _Messenger()


class _Messenger:
    """Pickled with each process that multiprocessing or loky starts, and acts as the child unpickles it.

    The variables are not enough: they hold no settings, and a fork server keeps those of its own start.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (state.active(), settings.current()._asdict())


def _tell_new_processes(enabled: bool) -> None:
    # It stays after unpatching, to say that too. A process object copies its parent's `_config`.
    if enabled:
        sys.modules["multiprocessing"].current_process()._config.setdefault("sklearnex_uxl", _Messenger())


state.on_import["multiprocessing"] = _tell_new_processes
