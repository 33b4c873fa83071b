"""Which timings are in use: those that ``--tune`` saved for this machine, or else the built-in ones."""

from __future__ import annotations

import functools
import hashlib
import os
import platform
import sys
from pathlib import Path
from typing import Any

from sklearnex_uxl import system
from sklearnex_uxl.backends import timings
from sklearnex_uxl.backends.timings import Timings
from sklearnex_uxl.dispatch import loading, registry
from sklearnex_uxl.operations.contract import Backend, Task

BUILT_IN = Path(timings.__file__).with_suffix(".json")
_VERSIONED = ("sklearnex-uxl", "scikit-learn", "numpy", "scipy", "daal")


def hardware() -> str:
    return f"{system.cpu_model()} ({platform.machine()}), {os.cpu_count()} CPUs"


def key() -> dict[str, Any]:
    from importlib import metadata

    found = {name: [each.version for each in metadata.distributions(name=name)][:1] for name in _VERSIONED}
    return {"hardware": hardware(), **{name: version[0] for name, version in found.items() if version}}


def folder() -> Path:
    import platformdirs

    return platformdirs.user_config_path("sklearnex-uxl", appauthor=False)


def path() -> Path:
    """Machines that share a home folder have a file each."""
    return folder() / f"tuning-{hashlib.sha256(hardware().encode()).hexdigest()[:12]}.json"


def describe_device(device: str) -> str:
    generic = registry.load("array_api")
    return registry.capabilities(device) or (generic.describe() if isinstance(generic, Backend) else "")


@functools.cache
def built_in() -> Timings:
    try:
        return Timings.parse(BUILT_IN.read_bytes())
    except (OSError, ValueError) as error:
        loading.damaged(error)
        return Timings([], {}, {})


@functools.cache
@loading.undisturbed()
def saved() -> Timings | str | None:
    """This machine's table, or why it is ignored, or ``None`` if there is none."""
    if not (os.path.isdir(folder()) and os.path.lexists(file := path())):
        return None
    try:
        table = Timings.parse(file.read_bytes())
        if other := next((name for name, value in key().items() if table.key.get(name) != value), None):
            raise ValueError(f"it was made for another {'machine' if other == 'hardware' else other}")
        if type(table.key.get("threads")) is not int:
            raise ValueError("it does not say how many threads were timed")
    except (OSError, ValueError) as error:
        return f"{file} is ignored: {error}. Run python -m sklearnex_uxl --tune, or --tune reset"
    return table


@functools.cache
def _own() -> Timings | None:
    if not isinstance(found := saved(), str):
        return found
    if getattr(sys.modules.get("multiprocessing"), "parent_process", lambda: None)() is None:  # not a worker
        loading.logger.warning("sklearnex-uxl: %s.", found)
    return None


def table_for(task: Task) -> Timings:
    """A saved table says little of a call that has half of its threads, or fewer."""
    own = _own()
    return own if own is not None and 2 * task.threads > own.key["threads"] else built_in()


@functools.cache
def _was_timed(table: Timings, device: str) -> bool:
    return device in table.devices and table.devices[device] == describe_device(device)


def verdict(task: Task, backend: str, device: str) -> str | bool:
    """Why the backend was slower on such a task, or else whether it was timed and should have its turn."""
    if not task.method or (device == registry.HOST and backend != timings.PREFERRED):
        return False
    if (cell := (table := table_for(task)).near(task)) is None:
        return False
    if device == registry.HOST:
        return cell.backend() == backend or "another backend was faster when this call was timed"
    if device not in cell.seconds or not _was_timed(table, device):
        return False
    return cell.favours(device) or "the host was faster when this call was timed"


def stock_objection(task: Task) -> str | None:
    is_faster = (table := table_for(task)) is not built_in() and table.favours_stock(task)
    return "stock was faster when --tune timed this call" if is_faster else None


def forget() -> None:
    """Read the saved table again at the next call."""
    saved.cache_clear()
    _own.cache_clear()
