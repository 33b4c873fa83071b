"""The settings: the environment gives each thread its start, and a thread's changes are its own."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from sklearnex_uxl.devices.sycl import is_sycl
from sklearnex_uxl.dispatch import registry


class Settings(NamedTuple):
    policy: str = "auto"
    backend: str = "auto"
    target_offload: Any = "auto"
    allow_fallback_to_host: bool = True
    strict: bool = False
    allow_sklearn_after_onedal: bool = True
    verify: bool = False
    progress: bool = False

    def is_pinned(self) -> bool:
        """Whether a SYCL device is named, and work may not leave it."""
        if self.allow_fallback_to_host or self.target_offload == "auto":
            return False
        return is_sycl(registry.find(self.target_offload))


VARIABLES = {
    key: f"SKLEARNEX_UXL_{key.upper()}"
    for key in ("policy", "backend", "target_offload", "verify", "progress")
}
_SWITCH = {"0": False, "1": True}


class _Local(threading.local):
    changes: Mapping[str, Any] = {}
    # The process's defaults, and what `changes` makes of them.
    cache: tuple[Settings | None, Settings] = (None, Settings())


_local = _Local()
_defaults: Settings | None = None


def _choices(key: str) -> list[Any]:
    if key == "policy":
        return ["auto", "always"]
    if key == "backend":
        return ["auto", *registry.names(), registry.STOCK]
    if key == "target_offload":
        return ["auto", *registry.devices()]
    return [True, False]


def check(key: str, value: Any, label: str) -> None:
    """`label` names the setting as the user gave it."""
    # A default is accepted without listing the choices, which loads the backends.
    if value == Settings._field_defaults[key]:
        return
    why = ""
    if key == "target_offload":
        try:
            registry.find(value)
        except (LookupError, TypeError) as error:
            why = f": {error}"
        else:
            return
    if why or value not in _choices(key):
        valid = ", ".join(map(repr, _choices(key)))
        raise ValueError(f"{label} cannot be {value!r}{why}. The valid values are: {valid}.")


def read_environment() -> Settings:
    """Take the process's defaults from the environment again."""
    global _defaults
    found: dict[str, Any] = {key: value for key, name in VARIABLES.items() if (value := os.environ.get(name))}
    for key, value in found.items():
        if Settings._field_defaults[key] is False:
            if value not in _SWITCH:
                raise ValueError(f"{VARIABLES[key]} must be 1 or 0, not {value!r}.")
            found[key] = _SWITCH[value]
        check(key, found[key], VARIABLES[key])
    _defaults = Settings()._replace(**found)
    return _defaults


def current() -> Settings:
    defaults = _defaults or read_environment()
    based_on, settings = _local.cache
    if based_on is not defaults:
        settings = defaults._replace(**_local.changes)
        if settings.is_pinned() or not settings.allow_sklearn_after_onedal:  # stock is then no rival
            settings = settings._replace(policy="always")
        _local.cache = defaults, settings
    return settings


def _set_changes(changes: Mapping[str, Any]) -> None:
    _local.changes, _local.cache = changes, _Local.cache


@contextmanager
def changed(changes: Mapping[str, Any]) -> Iterator[None]:
    """Apply settings that were checked already."""
    before = _local.changes
    _set_changes({**before, **changes})
    try:
        yield
    finally:
        _set_changes(before)


def _split(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Our settings and scikit-learn's, all checked by name before any is applied."""
    import sklearn

    valid = [*Settings._fields, *sklearn.get_config()]
    if unknown := [key for key in settings if key not in valid]:
        raise TypeError(f"{unknown[0]!r} is not a setting. The valid settings are: {', '.join(valid)}.")
    ours = {key: value for key, value in settings.items() if key in Settings._fields and value is not None}
    for key, value in ours.items():
        check(key, value, key)
    if not isinstance(ours.get("target_offload", ""), str):  # a queue, which cannot be pickled for workers
        ours["target_offload"] = registry.find(ours["target_offload"])
    return ours, {key: value for key, value in settings.items() if key not in Settings._fields}


def get_config() -> dict[str, Any]:
    """Return this thread's settings, together with scikit-learn's."""
    import sklearn

    ours = {**(_defaults or read_environment())._asdict(), **_local.changes}
    ours["target_offload"] = getattr(ours["target_offload"], "queue", ours["target_offload"])
    return {**sklearn.get_config(), **ours}


def set_config(**settings: Any) -> None:
    """Change settings for this thread, and for the joblib tasks that it starts.

    ``None`` leaves a setting as it is, and other keys go to :func:`sklearn.set_config`.

    Parameters
    ----------
    policy : {"auto", "always"}
        Take a call only where that is faster, or wherever the answer is right.
    backend : str
        ``"auto"``, or the one backend to try for a call's main operation.
    target_offload : str or dpctl.SyclQueue
        ``"auto"`` computes where the data lives. Otherwise, a device that a backend serves: ``"cpu"``,
        ``"gpu"``, ``"gpu:1"``, ``"cuda:0"``, a SYCL filter such as ``"level_zero:gpu"``, or a SYCL queue.
    allow_fallback_to_host : bool
        Whether device data may be copied to the host when no device backend takes a call. If false,
        a call that cannot run on the SYCL device that `target_offload` names raises ``RuntimeError`` too.
    strict : bool
        Raise ``RuntimeError``, with the reason, where work that we accelerate would run as stock.
    allow_sklearn_after_onedal : bool
        If false, calls are taken at any size, and one that we cannot take raises as under `strict`.
    verify : bool
        Have stock repeat each distinct accelerated call, on copies, and report at exit how the results
        compare. A real difference then gives a failing exit status, unless a :func:`profile` was told of it.
    progress : bool
        Show a bar on standard error for an accelerated fit that lasts over two seconds.
    """
    import sklearn

    ours, theirs = _split(settings)
    sklearn.set_config(**theirs)
    _set_changes({**_local.changes, **ours})


@contextmanager
def config_context(**settings: Any) -> Iterator[None]:
    """Change settings, as :func:`set_config` does, for one block."""
    import sklearn

    ours, theirs = _split(settings)
    with sklearn.config_context(**theirs), changed(ours):
        yield
