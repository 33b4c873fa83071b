"""The text of ``--info``."""

from __future__ import annotations

import platform
import textwrap
from importlib import metadata

import sklearnex_uxl
from sklearnex_uxl import system
from sklearnex_uxl.backends import installation
from sklearnex_uxl.dispatch import registry, threads
from sklearnex_uxl.operations.contract import Backend
from sklearnex_uxl.patching import catalogue, families
from sklearnex_uxl.plugin import switch
from sklearnex_uxl.plugin.tune import command


def _describe_backend(name: str, backend: Backend) -> str:
    try:
        return f"{name}: {backend.describe() or 'available'}"
    except Exception as error:
        return f"{name}: loaded, but cannot describe itself: {error}"


def _describe_device(device: str) -> str:
    backends, capabilities = (
        ", ".join(name for name in registry.serving(device) if not isinstance(registry.load(name), str))
        or "no backend",
        registry.capabilities(device),
    )
    return f"{backends} ({capabilities})" if capabilities else backends


def _covered(names: list[str]) -> list[str]:
    """The classes, with those that have the same methods on one line, and then the functions."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for name in sorted(names, key=str.islower):
        groups.setdefault(tuple(catalogue.METHODS[name]), []).append(name)
    entries = (f"{', '.join(own)}: {', '.join(methods) or 'functions'}" for methods, own in groups.items())
    return [textwrap.fill(each, 110, initial_indent="  ", subsequent_indent="      ") for each in entries]


def describe_installation() -> str:
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("scikit-learn", "numpy", "scipy"))
    backends = {name: registry.load(name) for name in registry.names()}
    usable = {name: backend for name, backend in backends.items() if not isinstance(backend, str)}
    problems = {name: families.problem(name) for name in catalogue.NAMES}
    missing = [f"  {name}: unavailable: {why}" for name, why in backends.items() if isinstance(why, str)]
    missing += [f"  Left stock: {name}, because {problem}" for name, problem in problems.items() if problem]
    # The host's choice for most calls comes first.
    order = sorted(usable, key=lambda name: (name != registry.NATIVE, -usable[name].priority))
    lines = [
        f"sklearnex-uxl {sklearnex_uxl.__version__}",
        f"Python {platform.python_version()}, {versions}",
        f"CPU: {system.cpu_model()} ({platform.machine()}), {threads.budget()} threads",
        *installation.notice(),
        "Backends:",
        *(f"  {_describe_backend(name, usable[name])}" for name in order),
        "Devices:",
        *(f"  {device}: {_describe_device(device)}" for device in registry.devices()),
        switch.status(),
        command.status(),
        "Accelerated:",
        *_covered([name for name, problem in problems.items() if not problem]),
        *(["Not in use:", *missing] if missing else []),
    ]
    return "\n".join(lines)
