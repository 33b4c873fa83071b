"""Makes the index of accelerated names and their methods, from the estimator modules' ``OVERRIDES``."""

import importlib
import json
import pkgutil

from sklearnex_uxl import estimators


def as_text():
    lines = {"models": [], "auxiliary": []}
    for found in pkgutil.walk_packages(estimators.__path__, prefix := f"{estimators.__name__}."):
        if overrides := getattr(importlib.import_module(found.name), "OVERRIDES", ()):
            names = {override.name: [] for override in overrides}
            for each in filter(lambda override: override.is_method, overrides):
                names[each.name] = sorted({*names[each.name], each.method, *each.entry_methods})
            (kind,) = {"auxiliary" if override.auxiliary else "models" for override in overrides}
            lines[kind].append(f"{json.dumps(found.name.removeprefix(prefix))}: {json.dumps(names)}")
    kinds = (f'"{kind}": {{\n' + ",\n".join(own) + "\n}" for kind, own in lines.items())
    return "{\n" + ",\n".join(kinds) + "\n}\n"
