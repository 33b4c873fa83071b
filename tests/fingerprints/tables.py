"""Makes the tables that `stock/fingerprints/table.py` reads."""

import json
from itertools import groupby

import sklearn

from sklearnex_uxl.patching import families, shortcuts
from sklearnex_uxl.patching.catalogue import FAMILIES
from sklearnex_uxl.patching.wrappers import function_of
from sklearnex_uxl.stock.decorators import find, layers, origin
from sklearnex_uxl.stock.fingerprints import bindings, source
from sklearnex_uxl.stock.fingerprints.table import label_of
from tests.fingerprints.reach import reach_of, reach_of_shortcut

LISTED = ("definitions", "bindings")


def overrides():
    for family in FAMILIES:
        loaded = families.load(family)
        assert not loaded.failure, loaded.failure
        yield from loaded.overrides


def _described(binding):
    owner, name = find(f"sklearn.{binding}")
    return bindings.describe(bindings.namespace_of(owner, name)[name])


def installed():
    methods = {
        label_of(each.subject, each.method): [
            origin(layers(function_of(each))[-1]).removeprefix("sklearn."),
            *reach_of(each),
        ]
        for each in overrides()
    }
    for function in shortcuts.handlings():
        place = origin(layers(function)[-1]).removeprefix("sklearn.")
        methods[label_of(function, "__call__")] = [place, *reach_of_shortcut(function)]
    definitions, bound = (set().union(*(method[at] for method in methods.values())) for at in (1, 2))
    return {
        "release": sklearn.__version__,
        "files": {file: source.file_digest(file) for file in {each.split(":")[0] for each in definitions}},
        "definitions": {each: source.fingerprint(*each.split(":")) for each in definitions},
        "bindings": {each: _described(each) for each in bound},
        "methods": methods,
    }


def _runs(places):
    """Sorted numbers, as in ``"3-5 9"``."""
    runs = [[at for _, at in run] for _, run in groupby(enumerate(places), lambda each: each[1] - each[0])]
    return " ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def as_text(found):
    """JSON with a line for each file, module or method."""
    ordered = {name: sorted(found[name], key=lambda key: key.split(":")) for name in LISTED}
    stored = {"files": dict(sorted(found["files"].items()))}
    for name, keys in ordered.items():
        groups = groupby(keys, lambda key: key.split(":")[0])
        stored[name] = {
            head: {key.split(":")[1]: found[name][key] for key in group} for head, group in groups
        }
    places = [{key: at for at, key in enumerate(keys)} for keys in ordered.values()]
    stored["methods"] = {
        method: [function, *(_runs(sorted(map(at.get, keys))) for at, keys in zip(places, sets, strict=True))]
        for method, (function, *sets) in sorted(found["methods"].items())
    }
    parts = [f'"release":{json.dumps(found["release"])}']
    for name, rows in stored.items():
        lines = (f"{json.dumps(key)}:{json.dumps(row, separators=',:')}" for key, row in rows.items())
        parts.append(f'"{name}":{{\n' + ",\n".join(lines) + "\n}")
    return "{\n" + ",\n".join(parts) + "\n}\n"
