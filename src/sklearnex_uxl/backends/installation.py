"""Which kind of installation this is."""

from __future__ import annotations

import functools
import importlib.util


@functools.cache
def is_pure_python() -> bool:
    """Whether it was made without the compiled kernels, as opposed to having lost them."""
    if importlib.util.find_spec(f"{__package__}.native._cpu") is not None:
        return False
    from importlib import metadata

    found = metadata.distributions(name="sklearnex-uxl")
    return any("Root-Is-Purelib: true" in (each.read_text("WHEEL") or "") for each in found)
