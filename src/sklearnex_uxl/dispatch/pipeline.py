"""The one path of an intercepted call: adapt the data, check, choose a route, run, or fall back."""

from __future__ import annotations

import functools
from collections.abc import Callable
from time import perf_counter
from typing import Any, Protocol

import joblib
from numpy import ndarray
from sklearn.utils import check_random_state

from sklearnex_uxl.backends.tuning import TOO_SMALL
from sklearnex_uxl.data.chunks import is_chunked, is_collection
from sklearnex_uxl.data.device_input import INPUT_DEVICE, DeviceInput
from sklearnex_uxl.data.host_input import HOST_INPUT, HostInput, StandInInput
from sklearnex_uxl.data.spec import ANY_KIND, LABELS, MATRICES, spec_of
from sklearnex_uxl.devices.device import is_device_input
from sklearnex_uxl.devices.sycl import is_sycl
from sklearnex_uxl.dispatch import forks, profile, routing, settings, spans, threads
from sklearnex_uxl.dispatch.call import Call, Function
from sklearnex_uxl.dispatch.loading import INFO, logger
from sklearnex_uxl.dispatch.override import FITTING_METHODS, Override, Seam
from sklearnex_uxl.dispatch.quick_exit import is_too_small_again
from sklearnex_uxl.dispatch.registry import HOST, NATIVE, STOCK
from sklearnex_uxl.dispatch.transaction import Transaction
from sklearnex_uxl.dispatch.workers import CALLED_BY_STOCK, Patch
from sklearnex_uxl.operations.contract import CURRENT_CALL, DECLARATIONS, BadInput, Declined, Task
from sklearnex_uxl.operations.stand_in import NeedsHost, StandIn
from sklearnex_uxl.stock.dask_guard import has_callbacks
from sklearnex_uxl.stock.decorators import layers, stock_function
from sklearnex_uxl.stock.frames import is_stocks_own_choice, uncounted

_QUERY_METHODS = frozenset({"predict", "predict_proba", "decision_function", "transform", "kneighbors"})


class Patching(Protocol):
    """What the pipeline needs from the layer that installs the hooks."""

    def release_change(self, name: str) -> str | None:
        """How the installed scikit-learn differs from those that the name's overrides were tested on."""

    def unknown_code(self, override: Override, estimator: Any, *, in_chunks: bool) -> str | None:
        """Which step of stock's method the program has replaced."""

    def patch_for(self, estimator: Any) -> Patch: ...


def adapt(override: Override, estimator: Any, X: Any) -> HostInput:
    if type(X) is ndarray or override.auxiliary or not override.accepts <= MATRICES:
        return HOST_INPUT
    if isinstance(X, StandIn):
        return StandInInput(is_chunked(X))
    if is_device_input(X) and INPUT_DEVICE.get() is None and not getattr(X, "requires_grad", False):
        return DeviceInput(X, estimator)
    # Asking for stock by name lets stock gather a collection.
    if override.is_method and is_collection(X) and settings.current().backend != STOCK:
        with forks.delayed():
            from sklearnex_uxl.data.dask.input import DaskInput

        return DaskInput(X)
    return HOST_INPUT


def not_accelerated(model: Any, *args: Any, **kwargs: Any) -> Task:
    """The check of a method that is intercepted only for the sake of device arrays and collections."""
    raise Declined("this method is not accelerated")


def task_of(override: Override, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Task:
    """Raises `Declined` where our answer would not be stock's."""
    if override.accepts != ANY_KIND and (X := override.data_argument(args, kwargs)) is not None:
        spec_of(X).require(override.accepts)
    return override.check(*args, **kwargs)


def _require_stocks_own(call: Call) -> None:
    """Stock's method is about to pass a stand-in on. No code of the user's may meet it."""
    override, model = call.override, call.estimator
    if not override.is_method:
        raise NeedsHost
    if has_callbacks(model):
        raise NeedsHost("callbacks are given the whole data")
    stocks = layers(stock_function(override.subject, override.method))[-1].__code__.co_names
    methods = (FITTING_METHODS.intersection(stocks) if override.mutates else _QUERY_METHODS) - {
        override.method
    }
    for holder in (model, *(cls for cls in type(model).__mro__ if cls not in override.subject.__mro__)):
        if own := sorted(methods.intersection(vars(holder))):
            raise NeedsHost(f"{type(model).__name__} overrides {own[0]}")


def _route_over_chunks(call: Call, task: Task) -> routing.Route:
    if has_callbacks(call.estimator):
        raise Declined("callbacks are given the whole data")
    if call.override.run_in_chunks is None and DECLARATIONS[task.operation].over_chunks is None:
        raise Declined("its fit needs all the rows at once")
    return routing.Route(task)


def _route(call: Call, task: Task, X: Any, device: str) -> routing.Route:
    if call.override.auxiliary:
        task = task._replace(method=call.override.label)
        return routing.choose_auxiliary(task, call.settings.backend, must_gain=call.must_gain)
    if call.data.is_chunked:
        return _route_over_chunks(call, task)
    if call.data.is_stand_in:  # whatever the task describes, such as a model's own rows, goes to X's device
        task = task._replace(layout="device", container="device")
    required = call.override.required
    return routing.choose(
        task._replace(method=call.override.label, threads=threads.budget()),
        device,
        call.settings.backend,
        must_gain=call.must_gain,
        pinned=call.is_pinned(),
        is_required=bool if required is None else functools.partial(required, call.estimator, X),
    )


def decide(call: Call, patching: Patching, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Function:
    """Set the call's route, and return what runs it. Raises `Declined`."""
    override, data, chosen = call.override, call.data, call.settings
    call.estimator, call.input_device = args[0] if override.is_method else None, INPUT_DEVICE.get()
    run = (data.is_chunked and override.run_in_chunks) or override.run or call.original
    if data.is_collection and not override.mutates:
        if override.needs_all_rows:
            raise Declined("it needs all the rows at once")
        return data.method(call, None, run)  # each chunk gets a call of its own
    if reason := patching.release_change(override.name):
        raise Declined(reason)
    device = HOST if call.has_left_gpu else call.target or getattr(call.input_device, "name", HOST)
    # With no way back to the host, or none for stock to read, there is nothing to be slower than.
    is_bound = data.is_stand_in and device != HOST and (is_sycl(device) or not chosen.allow_fallback_to_host)
    call.must_gain = chosen.policy == "auto" and not is_bound and not data.is_chunked
    try:
        call.route = _route(
            call, task_of(override, args, kwargs), override.data_argument(args, kwargs), device
        )
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise BadInput(f"the arguments or attributes are not valid ({error})") from None
    if reason := patching.unknown_code(override, call.estimator, in_chunks=data.is_chunked):
        raise Declined(reason)
    if first := call.route.first:
        call.device, call.fallback_reason = first.device, first.fallback_reason
    if call.runs_on_gpu():
        run = override.run_on_gpu or run
    if data.is_stand_in and run is call.original:
        _require_stocks_own(call)
    return data.method(call, call.route.task, run)


def _transaction(call: Call) -> Transaction:
    override, model, data = call.override, call.estimator, call.data
    # Around stock's own method on the host, a refusal undoes nothing: stock's step takes over.
    is_own = override.run is not None or call.runs_on_gpu()
    may_refuse = override.mutates and (data.is_stand_in or is_own)
    continues = may_refuse and (override.method == "partial_fit" or bool(getattr(model, "warm_start", False)))
    transaction = Transaction(
        model if may_refuse else None, continues=continues, on_any_error=data.is_chunked
    )
    if may_refuse and not is_own and not isinstance(seed := getattr(model, "random_state", 0), int):
        transaction.watch(check_random_state(seed))
    return transaction


@uncounted
def _attempt(call: Call, patching: Patching, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    run = decide(call, patching, args, kwargs)
    try:
        return _run(call, run, args, kwargs)
    except Declined as refusal:
        if not call.runs_on_gpu():
            raise
        call.leave_gpu(refusal)
    return _attempt(call, patching, args, kwargs)


@uncounted
def _run(call: Call, run: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    data = call.data
    call.transaction = _transaction(call)
    with call.transaction, call.running():
        if data.is_stand_in and run is call.original:  # a stand-in cannot go to another process
            call.cleanup.enter_context(joblib.parallel_config(backend="sequential"))
        if call.settings.progress and call.override.mutates:
            with forks.delayed():
                from sklearnex_uxl.dispatch.progress_bar import showing

            call.cleanup.enter_context(showing(call))
        result = run(*args, **kwargs)
    if call.override.auxiliary and call.refusal is None:
        call.backend = NATIVE
    elif call.backend == STOCK and call.refusal is None and call.override.run is None and not data.is_chunked:
        call.decline(Declined("stock did not reach the step that is accelerated"))
        if call.is_strict():
            raise call.strict_error()
    return result


def _is_stocks_step(override: Override) -> bool:
    """Whether it is a metric or an encoder of labels that an estimator uses on its way."""
    if not override.auxiliary or (override.is_method and override.accepts != LABELS):
        return False
    return CALLED_BY_STOCK.get() or is_stocks_own_choice(override.name, override.subject.__module__)


def _publish(call: Call, outer: Call | None, seconds: float) -> None:
    """A method that calls another on the same estimator makes one record."""
    if profile.OPEN and outer is None and (call.override.auxiliary or not call.is_superseded):
        spans.note(call)
    if call.is_superseded:
        return
    if outer is not None:
        if outer.backend == STOCK:
            outer.backend, outer.refusal = call.backend, call.refusal
            outer.device, outer.fallback_reason = call.device, call.fallback_reason
    elif (profile.OPEN or logger.isEnabledFor(INFO)) and not _is_stocks_step(call.override):
        record = call.record(seconds)
        profile.publish(record)
        logger.info("%s", record)


def _is_inner(outer: Call, estimator: Any, args: tuple[Any, ...]) -> bool:
    """Whether the call goes on with the outer one's estimator, or a function with its first argument."""
    if estimator is not None or outer.override is None:
        return estimator is not None and outer.estimator is estimator
    return outer.estimator is None and outer.args[0] is args[0]


@uncounted
def intercept(
    patching: Patching, override: Override, original: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    outer, estimator = CURRENT_CALL.get(), args[0] if override.is_method else None
    is_inner = outer is not None and _is_inner(outer, estimator, args)
    if outer is not None and (outer.suspends_patching or (is_inner and outer.refusal is not None)):
        return original(*args, **kwargs)
    data = adapt(override, estimator, override.data_argument(args, kwargs))
    # An entry method is stock's, and the accelerated method that it calls makes the record.
    is_transparent = override.is_entry and not data.is_collection
    if is_transparent and not isinstance(data, DeviceInput):
        return original(*args, **kwargs)
    call = Call(override, estimator)
    call.original, call.args, call.kwargs, call.data = original, args, kwargs, data
    call.patch_for, call.is_superseded = patching.patch_for, is_transparent
    call.outer, call.is_nested = outer, outer is not None and (outer.is_nested or not is_inner)
    if override.auxiliary:  # it has no record as another call's step, or where it had no chance
        call.is_superseded = outer is not None or call.settings.backend not in ("auto", NATIVE, STOCK)

    if profile.OPEN and is_too_small_again(override, estimator, override.data_argument(args, kwargs), kwargs):
        call.refusal = Declined(TOO_SMALL)

    @uncounted
    def attempt(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if is_transparent and override.check is not not_accelerated:
            return original(*args, **kwargs)
        return _attempt(call, patching, args, kwargs)

    @uncounted
    def retry(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        call.is_superseded = True
        CURRENT_CALL.set(outer)
        return intercept(patching, override, original, args, kwargs)

    @uncounted
    def carry_out() -> Any:
        started, token = perf_counter(), CURRENT_CALL.set(outer if is_transparent else call)
        try:
            try:
                if call.refusal is None:
                    return data.run(call, attempt)
            except Declined as refusal:
                call.decline(refusal)
                call.backend = STOCK
            return data.fallback(call, retry)
        finally:
            CURRENT_CALL.reset(token)
            _publish(call, outer if is_inner else None, perf_counter() - started)

    if call.settings.verify and not is_transparent:
        with forks.delayed():
            from sklearnex_uxl.dispatch.verification import checking

        if checking.is_due(call):
            return checking.checked(call, carry_out)
    return carry_out()


@uncounted
def through_seam(
    call: Call, seam: Seam, original: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """After one refusal the call's other steps are stock too. With a stand-in, the whole attempt ends."""
    try:
        return seam.replacement(*([original] if seam.wraps else ()), *args, **kwargs)
    except Declined as refusal:
        if call.data.is_stand_in:
            raise
        call.decline(refusal)
    return call.run_stock(original, args, kwargs)
