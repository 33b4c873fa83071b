"""Runs operations on one backend, outside any estimator."""

from contextlib import contextmanager
from types import SimpleNamespace

from sklearnex_uxl._dispatch import registry
from sklearnex_uxl._operations.contract import CURRENT_CALL


@contextmanager
def operating(backend, threads=2):
    def run(operation, args, kwargs):
        return registry.load(backend).kernel(operation).run(*args, **kwargs)

    token = CURRENT_CALL.set(SimpleNamespace(threads=threads, run=run, device="cpu", home=None, state={}))
    try:
        yield
    finally:
        CURRENT_CALL.reset(token)
