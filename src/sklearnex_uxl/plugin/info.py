"""The text of ``--info``."""

from __future__ import annotations

import platform
from importlib import metadata

import sklearnex_uxl
from sklearnex_uxl.dispatch import registry, threads, tuned
from sklearnex_uxl.patching import catalogue, families
from sklearnex_uxl.plugin import switch
from sklearnex_uxl.plugin.tune import command


def _describe_backend(name: str) -> str:
    backend = registry.load(name)
    if isinstance(backend, str):
        return f"unavailable: {backend}"
    try:
        return backend.describe() or "available"
    except Exception as error:
        return f"loaded, but cannot describe itself: {error}"


def _describe_device(device: str) -> str:
    backends, capabilities = (
        ", ".join(name for name in registry.serving(device) if not isinstance(registry.load(name), str))
        or "no backend",
        registry.capabilities(device),
    )
    return f"{backends} ({capabilities})" if capabilities else backends


def describe_installation() -> str:
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("scikit-learn", "numpy", "scipy"))
    lines = [
        f"sklearnex-uxl {sklearnex_uxl.__version__}",
        f"Python {platform.python_version()}, {versions}",
        f"CPU: {tuned.cpu_model()} ({platform.machine()}), {threads.budget()} threads",
        switch.status(),
        command.status(),
        "Backends:",
    ]
    lines += [f"  {name}: {_describe_backend(name)}" for name in registry.names()]
    lines.append("Devices:")
    lines += [f"  {device}: {_describe_device(device)}" for device in registry.devices()]
    problems = {name: families.problem(name) for name in catalogue.NAMES}
    lines.append(f"Accelerated: {', '.join(name for name, problem in problems.items() if not problem)}")
    lines += [f"Left stock: {name}, because {problem}" for name, problem in problems.items() if problem]
    return "\n".join(lines)
