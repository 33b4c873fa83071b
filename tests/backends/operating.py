"""Runs operations on one backend, outside any estimator."""

from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from sklearnex_uxl.dispatch import registry
from sklearnex_uxl.operations.contract import CURRENT_CALL


@contextmanager
def operating(backend, threads=2):
    def run(operation, args, kwargs):
        return registry.load(backend).kernel(operation).run(*args, **kwargs)

    call = SimpleNamespace(
        main_operation=None,
        threads=threads,
        run=run,
        device="cpu",
        input_device=None,
        state={},
        cleanup=ExitStack(),
    )
    token = CURRENT_CALL.set(call)
    try:
        with call.cleanup:
            yield
    finally:
        CURRENT_CALL.reset(token)
