"""The text of ``--info``."""

from __future__ import annotations

import platform
from importlib import metadata
from pathlib import Path

import sklearnex_uxl
from sklearnex_uxl._dispatch import catalogue, families, registry
from sklearnex_uxl._stock.threads import thread_limit


def _cpu_model() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    return next(
        (line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "unknown model"
    )


def describe_installation() -> str:
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("scikit-learn", "numpy", "scipy"))
    lines = [
        f"sklearnex-uxl {sklearnex_uxl.__version__}",
        f"Python {platform.python_version()}, {versions}",
        f"CPU: {_cpu_model()} ({platform.machine()}), {thread_limit()} threads",
        "Backends:",
    ]
    for name in registry.names():
        backend = registry.load(name)
        lines.append(
            f"  {name}: {f'unavailable: {backend}' if isinstance(backend, str) else backend.describe()}"
        )
    lines.append("Devices:")
    lines += [
        f"  {device}: {', '.join(registry.serving(device)) or 'no backend'}" for device in registry.devices()
    ]
    problems = {name: families.problem(name) for name in catalogue.NAMES}
    lines.append(f"Accelerated: {', '.join(name for name, problem in problems.items() if not problem)}")
    lines += [f"Left stock: {name}, because {problem}" for name, problem in problems.items() if problem]
    return "\n".join(lines)
