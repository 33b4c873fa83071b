"""Each row of the table, fitted by stock and by a kernel."""

import functools
from typing import Any, NamedTuple

from tests.comparison import on
from tests.estimators.test_awkward_input import fit
from tests.estimators.test_every_estimator import use
from tests.table import ENTRIES


class Fitted(NamedTuple):
    ours: Any
    stock: Any
    X: Any
    y: Any


@functools.cache
def _fitted(name, backend):
    (entry,) = (entry for entry in ENTRIES if entry.name == name)
    X, y = entry.data()
    stock = fit(entry, X, y)
    with on(backend, only=name):
        ours = fit(entry, X, y) if entry.fits else stock
        # A model that stock has to fit must at least have been through a kernel.
        for method in entry.methods[:1]:
            use(ours, method, X, y)
    return Fitted(ours, stock, X, y)


def fitted(entry, backend="native"):
    return _fitted(entry.name, backend)
