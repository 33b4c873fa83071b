"""A contract for each native kernel: each module here lists its `CONTRACTS`."""

import importlib
import pkgutil

CONTRACTS = [
    contract
    for module in pkgutil.iter_modules(__path__)
    for contract in getattr(importlib.import_module(f"{__name__}.{module.name}"), "CONTRACTS", ())
]
