"""Makes the index of accelerated names, from the estimator modules that have ``OVERRIDES``."""

import importlib
import json
import pkgutil

from sklearnex_uxl import estimators


def as_text():
    lines = {"models": [], "auxiliary": []}
    for found in pkgutil.walk_packages(estimators.__path__, prefix := f"{estimators.__name__}."):
        if overrides := getattr(importlib.import_module(found.name), "OVERRIDES", ()):
            names = list(dict.fromkeys(override.name for override in overrides))
            (kind,) = {"auxiliary" if override.auxiliary else "models" for override in overrides}
            lines[kind].append(f"{json.dumps(found.name.removeprefix(prefix))}: {json.dumps(names)}")
    kinds = (f'"{kind}": {{\n' + ",\n".join(own) + "\n}" for kind, own in lines.items())
    return "{\n" + ",\n".join(kinds) + "\n}\n"
