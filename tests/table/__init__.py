"""The table of estimators that drives the tests they all share: each module here lists its `ENTRIES`."""

import importlib
import pkgutil

ENTRIES = [
    entry
    for module in pkgutil.iter_modules(__path__)
    for entry in getattr(importlib.import_module(f"{__name__}.{module.name}"), "ENTRIES", ())
]
