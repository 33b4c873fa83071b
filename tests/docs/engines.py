"""The support table's columns: each backend on each kind of device, whether or not this machine has it."""

import importlib
import pkgutil
import tomllib
from typing import NamedTuple

import dask.array as da

from sklearnex_uxl import explain
from sklearnex_uxl.backends.folder import FolderBackend
from sklearnex_uxl.dispatch.registry import GROUP
from sklearnex_uxl.operations.contract import Backend
from tests.docs.probes import DTYPES
from tests.subprocesses import ROOT

# A backend's own list of devices is of those that it finds here.
_DEVICES = {"cuda": "NVIDIA GPU", "array_api": "any device", "dask": "Dask collections"}


class Engine(NamedTuple):
    name: str
    device: str
    backend: Backend

    def __str__(self):
        return f"`{self.name}` ({self.device})"

    def _takes(self, task):
        kernel = self.backend.kernel(task.operation)
        return kernel is not None and task.dtype in self.backend.dtypes and not kernel.can_run(task)

    def dtypes(self, override, tasks, models):
        """For each case, the dtypes that it takes. `tasks` has each accepted case's task, by dtype."""
        return {case: [dtype for dtype in own if self._takes(own[dtype])] for case, own in tasks.items()}


class Chunks(Engine):
    """Dask has no kernels. `explain` says whether it distributes a call on a huge array."""

    def dtypes(self, override, tasks, models):
        def is_distributed(model):
            if not hasattr(model, override.method):  # this option takes the method away
                return True
            width = len(model.get_feature_names_out()) if override.method == "inverse_transform" else 6
            X, y = (da.empty((10**12, width)[:axes], chunks=10**11) for axes in (2, 1))
            return explain(model, X, y, override.method).backend == "dask"

        return {case: DTYPES if is_distributed(model) else () for case, model in models.items()}


def engines():
    """A folder inside a backend's holds its kernels for the device of that name."""
    entries = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"][GROUP]
    for name, target in entries.items():
        kind = pkgutil.resolve_name(target)
        # The constructor is skipped, since it looks for the hardware and the libraries.
        yield (Chunks if name == "dask" else Engine)(name, _DEVICES.get(name, "CPU"), kind.__new__(kind))
        for inner in pkgutil.iter_modules(getattr(importlib.import_module(kind.__module__), "__path__", [])):
            if inner.ispkg:
                members = {"__module__": f"{kind.__module__}.{inner.name}", "dtypes": kind.dtypes}
                yield Engine(name, inner.name.upper(), type(inner.name, (FolderBackend,), members)())
