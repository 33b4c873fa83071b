"""The state of one intercepted call, which operations, seams and adapters reach."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from numpy import ndarray

from sklearnex_uxl.backends import dask
from sklearnex_uxl.backends.native.tuning import HOST_TABLE
from sklearnex_uxl.data.chunks import ChunkedArray
from sklearnex_uxl.data.device_input import INPUT_DEVICE
from sklearnex_uxl.data.host_input import HOST_INPUT, HostInput
from sklearnex_uxl.data.spec import task
from sklearnex_uxl.devices.names import is_cuda
from sklearnex_uxl.devices.sycl import is_sycl
from sklearnex_uxl.dispatch import forks, profile, registry, routing, settings, threads
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.dispatch.registry import HOST, STOCK
from sklearnex_uxl.dispatch.transaction import Transaction
from sklearnex_uxl.dispatch.workers import Patch, WorkerContext
from sklearnex_uxl.operations.contract import CURRENT_CALL, BadInput, Declined, NothingToAccelerate
from sklearnex_uxl.stock.frames import uncounted
from sklearnex_uxl.stock.threads import spreads_jobs

Function = Callable[..., Any]


class Call:
    """Without an override, it serves the operations of one chunk, on a worker."""

    original: Function  # stock's method
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    patch_for: Callable[[Any], Patch]  # the patch that an estimator needs on a worker
    transaction: Transaction
    outer: Call | None = None  # the call that was in progress when this one began

    data: HostInput = HOST_INPUT
    route = routing.Route()
    must_gain = False  # whether the tuning tables may decline it
    refusal: Declined | None = None  # once it is set, the rest of the call is stock's

    # Its outcome, for the record.
    backend = STOCK  # until a kernel has run the main operation
    device = HOST
    fallback_reason: str | None = None  # why it left the SYCL device that target_offload names
    is_superseded = False  # another attempt, or an error, takes the place of its record

    has_left_gpu = False
    is_nested = False  # another estimator's intercepted call made this one
    is_explaining = False
    suspends_patching = False  # the estimators that it calls run as stock, and unrecorded
    _threads: tuple[Any, int] | None = None

    def __init__(self, override: Any, estimator: Any) -> None:
        self.override: Override = override
        self.estimator, self.settings, self.input_device = estimator, settings.current(), INPUT_DEVICE.get()
        # The estimator's, unless the override sets another before its first operation.
        self.n_jobs: Any = getattr(estimator, "n_jobs", None)

    @property
    def target(self) -> str | None:
        """The device that ``target_offload`` names."""
        request = self.settings.target_offload
        return None if request == "auto" else registry.find(request)

    @property
    def main_operation(self) -> str | None:
        return self.route.task and self.route.task.operation

    @property
    def is_verbose(self) -> bool:
        return bool(getattr(self.estimator, "verbose", False))

    @property
    def node_partition(self) -> Any:
        with forks.delayed():
            from sklearnex_uxl.stock.neighbours import node_partition

        return node_partition()

    @property
    def threads(self) -> int:
        # Not a cached_property: on Python 3.11 a forked child can inherit that one's lock, held.
        if self._threads is None or self._threads[0] is not self.n_jobs:
            has_jobs = self.n_jobs is not None or hasattr(self.estimator, "n_jobs")
            spreads = has_jobs and spreads_jobs(self.override.name)
            self._threads = self.n_jobs, threads.budget(self.n_jobs, spreads_jobs=spreads)
        return self._threads[1]

    def runs_on_gpu(self) -> bool:
        """Whether its override has a run of its own for where the route leads."""
        first = self.route.first
        return self.override.run_on_gpu is not None and first is not None and is_cuda(first.device)

    def leave_gpu(self, refusal: Declined) -> None:
        """Send the rest of the call to the host's kernels, or else raise the refusal again."""
        is_bound = isinstance(refusal, BadInput) or self.data.is_stand_in
        if is_bound or self.route.first is None or not is_cuda(self.route.first.device):
            raise refusal
        assert self.route.task is not None
        self.has_left_gpu, self.backend, self.device = True, STOCK, HOST
        self.route = routing.choose(self.route.task, HOST, self.settings.backend, must_gain=self.must_gain)

    def backend_takes_device_arrays(self) -> bool:
        return self.settings.backend != "auto" and registry.takes_device_arrays(self.settings.backend)

    def running(self) -> ExitStack:
        """The accelerated part of the call. A seam may enter contexts in `cleanup`, which end with it."""
        # What the call's steps share, such as a centred copy.
        self.state: dict[str, Any] = {}
        self.cleanup = ExitStack()
        self.cleanup.callback(self.state.clear)
        if self.override is None or not self.override.auxiliary:
            self.cleanup.enter_context(threads.blas_at_most(self.threads))
        return self.cleanup

    @contextmanager
    def suspending_patches(self) -> Iterator[None]:
        self.suspends_patching = True
        try:
            yield
        finally:
            self.suspends_patching = False

    @uncounted
    def outside(self, function: Function, /, *args: Any, **kwargs: Any) -> Any:
        """Call it as our caller would have, so that the estimators in it are recorded and judged as usual."""
        token = CURRENT_CALL.set(self.outer)
        try:
            return function(*args, **kwargs)
        finally:
            CURRENT_CALL.reset(token)

    @uncounted
    def as_stock(self) -> Any:
        """Stock's own method, with the seams replaced: for a `run` that serves some input in that way."""
        return self.original(*self.args, **self.kwargs)

    def on_workers(self, concurrency: Any, *, operations: bool = False) -> Function:
        """What runs a function on a chunk's worker, where it may call the estimator, or `operations` too."""
        context = WorkerContext.for_chunks(self.patch_for(self.estimator), threads.budget(), concurrency)
        return functools.partial(_operate_on_worker if operations else _call_on_worker, context)

    def _candidates(self, operation: str, X: Any) -> Iterator[routing.Candidate]:
        if self.override is not None:
            yield from routing.candidates(task(operation, X), self.device)
            return
        # A worker has no stock to turn to, so the other backends follow the one that is named.
        found, device = task(operation, X), self.target or HOST
        must_gain = self.settings.policy == "auto"
        if self.settings.backend != "auto":
            with suppress(Declined):
                yield from routing.candidates(found, device, self.settings.backend)
        yield from routing.candidates(found, device, must_gain=must_gain, is_required=lambda: True)

    def _turns(self, operation: str, X: Any) -> Iterator[routing.Candidate]:
        """The candidates. A solver asks about the same arrays at each step, so their first is remembered."""
        if type(X) is not ndarray:
            yield from self._candidates(operation, X)
            return
        known, key = (
            self.state.setdefault("candidates", {}),
            (operation, self.device, X.shape, X.strides, X.dtype),
        )
        if key not in known:
            known[key] = next(self._candidates(operation, X))
        yield known[key]
        yield from itertools.islice(self._candidates(operation, X), 1, None)

    def run(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run an operation on the first kernel that does not decline it."""
        if type(args[0]) is ChunkedArray:
            return args[0].distribute(operation, args, kwargs)
        if self.override is not None and self.override.auxiliary:
            return registry.native_kernel(operation).run(*args, **kwargs)
        first = self.route.first if operation == self.main_operation else None
        is_main = first is not None or self.override is None
        if first is None:
            turns = self._turns(operation, args[0])
        else:
            turns = itertools.chain([first], itertools.islice(self.route.candidates(), 1, None))
        candidate = next(turns)
        while True:
            if is_main:
                self.device = candidate.device
            try:
                result = candidate.kernel.run(*args, **kwargs)
            except Declined as refusal:
                if isinstance(refusal, BadInput) or (following := next(turns, None)) is None:
                    raise
                if is_main and is_sycl(candidate.device):
                    self.fallback_reason = f"{candidate.backend}: {refusal}"
                candidate = following
            else:
                if is_main:
                    self.backend = candidate.backend
                    if self.override is None:
                        self.state.setdefault("backends", set()).add(candidate.backend)
                return result

    def decline(self, refusal: Declined) -> None:
        # A traceback would keep the attempt's arrays alive while stock runs.
        for error in filter(None, (refusal, refusal.__cause__)):
            error.__traceback__ = error.__context__ = None
        self.refusal = refusal

    @uncounted
    def run_stock(self, original: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run stock's code after a refusal. Bad input first gets its chance to raise stock's error."""
        if self.override.auxiliary and self.override.is_method and original is self.original:
            return self.outside(original, *args, **kwargs)
        if not self.is_strict():
            return original(*args, **kwargs)
        if isinstance(self.refusal, BadInput):
            original(*args, **kwargs)
        raise self.strict_error()

    def is_strict(self) -> bool:
        """`strict` is about the user's own call, not the estimators that it uses on the way."""
        is_exempt = self.is_nested or self.override.auxiliary or isinstance(self.refusal, NothingToAccelerate)
        return not is_exempt and self._rule_against_stock() is not None

    def _rule_against_stock(self) -> str | None:
        if self.settings.strict:
            return "strict is set"
        if not self.settings.allow_sklearn_after_onedal:
            return "allow_sklearn_after_onedal is off"
        return "allow_fallback_to_host is off" if self.is_pinned() else None

    def is_pinned(self) -> bool:
        chosen = self.settings
        return not chosen.allow_fallback_to_host and self.estimator is not None and chosen.is_pinned()

    def strict_error(self) -> RuntimeError:
        record, rule = self.record(0.0), self._rule_against_stock()
        return RuntimeError(
            f"{rule}, and {record.estimator}.{record.method} would run as stock: {self.refusal}"
        )

    def outcome(self) -> tuple[str, str, str | None]:
        """The backend, the device and the reason."""
        left = getattr(self.input_device, "fallback_reason", None) or self.fallback_reason
        backend = (
            dask.NAME if self.data.is_chunked and self.backend == STOCK and not self.refusal else self.backend
        )
        if backend != STOCK:
            return backend, self.device, left if self.device == HOST else None
        reason = str(self.refusal or "the call raised an error before it reached a kernel")
        return STOCK, HOST, f"{left}; {reason}" if left and reason not in left else left or reason

    def record(self, seconds: float) -> profile.Record:
        name = self.override.name if self.estimator is None else type(self.estimator).__name__
        backend, device, reason = self.outcome()
        return profile.Record(name, self.override.method, backend, device, seconds, reason)


def current_call() -> Call:
    return CURRENT_CALL.get()


def objection(step: str, X: Any, /, **traits: Any) -> str | None:
    """Why the host's tuning table says that a step, or a method whose input is now known, does not gain."""
    return HOST_TABLE.objection(task(step, X, **traits))


def require_gain(step: str, X: Any, /, **traits: Any) -> None:
    call = current_call()
    if call and call.must_gain and call.device == HOST and (reason := objection(step, X, **traits)):
        raise Declined(reason)


def _call_on_worker(context: WorkerContext, function: Function, *args: Any) -> Any:
    token = CURRENT_CALL.set(None)  # the synchronous scheduler runs tasks inside the caller's call
    try:
        with context.entered():
            return function(*args)
    finally:
        CURRENT_CALL.reset(token)


def _operate(function: Function, *args: Any) -> tuple[Any, frozenset[str]]:
    CURRENT_CALL.set(call := Call(None, None))
    with call.running():
        return function(*args), frozenset(call.state.get("backends", ()))


def _operate_on_worker(context: WorkerContext, function: Function, *args: Any) -> tuple[Any, frozenset[str]]:
    """Returns the result, and the backends that ran the operations."""
    return _call_on_worker(context, _operate, function, *args)
