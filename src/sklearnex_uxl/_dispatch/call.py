"""One intercepted call: the decision, the run, the way back to stock, and the record."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import ExitStack
from time import perf_counter
from typing import Any

from sklearnex_uxl._dispatch import profile, registry, settings, threads
from sklearnex_uxl._dispatch.foreign import VISITED
from sklearnex_uxl._dispatch.outline import task
from sklearnex_uxl._dispatch.override import Override, Seam
from sklearnex_uxl._operations.contract import CURRENT_CALL, BadInput, Declined, Task
from sklearnex_uxl._operations.queues import is_sycl
from sklearnex_uxl._operations.resident import Home, NeedsHost, Resident

logger = logging.getLogger("sklearnex_uxl")

# Why an override cannot be used with the installed scikit-learn.
INCOMPATIBLE: dict[Override, str] = {}

# The stack level at which an override's `run` finds the frame that called stock's method.
CALLER_LEVEL = 5


class Call:
    """The state of a call, which operations and seams reach through `CURRENT_CALL`."""

    device = registry.HOST
    home: Home | None = None
    task: Task | None = None
    backend = registry.STOCK  # until a kernel has run the main operation
    reason: str | None = None  # set once the rest of the call is left to stock
    bad_input = False
    detour: str | None = None  # why it left the SYCL device that target_offload names
    assists = False  # another estimator's accelerated call made this one
    shields = False  # once `reason` is set, the estimators that it calls run as stock too, and unrecorded
    before: dict[str, Any] | None = None  # the estimator's attributes, while a fit may yet turn to stock

    def __init__(self, override: Override, estimator: Any) -> None:
        self.override = override
        self.estimator = estimator

    def _prepare(self) -> None:
        """Made only once the check has passed, since a declined call must cost next to nothing."""
        # What a call's seams share, such as a centred copy. It goes when the call ends.
        self.state: dict[str, Any] = {}
        # Actions that take back the call's side effects, should stock have to run after all.
        self.undo: list[Callable[[], object]] = []
        # The estimator's, unless the override sets another before its first operation.
        self.n_jobs: Any = getattr(self.estimator, "n_jobs", None)
        self._threads: tuple[Any, int] | None = None

    @property
    def threads(self) -> int:
        # Not a cached_property: on Python 3.11 a forked child can inherit that one's lock, held.
        if self._threads is None or self._threads[0] is not self.n_jobs:
            self._threads = self.n_jobs, threads.budget(self.n_jobs)
        return self._threads[1]

    def running(self) -> ExitStack:
        """The accelerated part of the call. A seam may enter contexts in `cleanup`, which end with it."""
        self.cleanup = ExitStack()
        self.cleanup.enter_context(threads.blas_at_most(self.threads))
        return self.cleanup

    def decide(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """Find the kernels that would take the call, or set `reason`."""
        override = self.override
        try:
            if override in INCOMPATIBLE:
                raise Declined(INCOMPATIBLE[override])
            self.task = override.check(*args, **kwargs)
            self._prepare()
            self.require_own_steps()
            chosen = settings.current()
            self.home = VISITED.get()
            if chosen.target_offload != "auto":
                self.device = registry.find(chosen.target_offload)
            elif self.home is not None:
                self.device = self.home.name
            insist = chosen.policy == "always"
            self.candidates = registry.candidates(
                self.task, self.device, chosen.backend, insist=insist, pinned=self.is_pinned(chosen)
            )
            self.device, self.detour = self.candidates[0].device, self.candidates[0].detour
        except Declined as refusal:
            self.refuse(refusal)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            self.refuse(BadInput(f"the arguments or attributes are not valid ({error})"))

    def require_own_steps(self) -> None:
        for name in self.override.skips:
            own = getattr(self.estimator, name, None)
            if getattr(own, "__func__", own) is not getattr(self.override.subject, name, None):
                raise Declined(f"{type(self.estimator).__name__} overrides {name}")

    def discard(self, name: str) -> None:
        """Free a large attribute of an earlier fit for good, once stock too would have replaced it."""
        vars(self.estimator).pop(name, None)
        if self.before is not None:
            self.before.pop(name, None)

    def refuse(self, refusal: Declined) -> None:
        self.reason, self.bad_input = str(refusal), isinstance(refusal, BadInput)

    def run(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run an operation on the first kernel that does not decline it."""
        main = self.task is not None and operation == self.task.operation
        *others, last = (
            self.candidates if main else registry.candidates(task(operation, args[0]), self.device)
        )
        for candidate in (*others, last):
            if main:
                self.device = candidate.device
            try:
                result = candidate.kernel.run(*args, **kwargs)
            except Declined as refusal:
                if candidate is last or isinstance(refusal, BadInput):
                    raise
                if main and is_sycl(candidate.device):
                    self.detour = f"{candidate.backend}: {refusal}"
            else:
                if main:
                    self.backend = candidate.backend
                return result

    def run_stock(self, original: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run stock's code after a refusal. Bad input first gets its chance to raise stock's error."""
        if VISITED.get() is not None and Resident in map(type, (*args, *kwargs.values())):
            raise NeedsHost(self.reason or "")
        if not self.is_strict():
            return original(*args, **kwargs)
        if self.bad_input:
            original(*args, **kwargs)
        raise self.strict_error()

    def is_strict(self) -> bool:
        """`strict` is about the user's own call, not the estimators that it uses on the way."""
        chosen = settings.current()
        return (chosen.strict or self.is_pinned(chosen)) and not self.assists

    def is_pinned(self, chosen: settings.Settings) -> bool:
        return not chosen.allow_fallback_to_host and self.estimator is not None and chosen.is_pinned()

    def strict_error(self) -> RuntimeError:
        record = self.record(0.0)
        rule = "strict is set" if settings.current().strict else "allow_fallback_to_host is off"
        return RuntimeError(
            f"{rule}, and {record.estimator}.{record.method} would run as stock: {self.reason}"
        )

    def record(self, seconds: float) -> profile.Record:
        name = self.override.name if self.estimator is None else type(self.estimator).__name__
        detour = getattr(VISITED.get(), "left_because", None) or self.detour
        if self.backend != registry.STOCK:
            detour = detour if self.device == registry.HOST else None
            return profile.Record(name, self.override.method, self.backend, self.device, seconds, detour)
        reason = self.reason or "the call raised an error before it reached a kernel"
        reason = f"{detour}; {reason}" if detour and reason not in detour else detour or reason
        return profile.Record(name, self.override.method, registry.STOCK, registry.HOST, seconds, reason)


def current_call() -> Call:
    return CURRENT_CALL.get()


def _replace_method(
    call: Call, run: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Run the override. If it declines on the way, leave things as stock would have found them."""
    fitting = call.estimator is not None and "fit" in call.override.method
    before = call.before = dict(vars(call.estimator)) if fitting else None
    try:
        with call.running():
            return run(*args, **kwargs)
    except Declined as refusal:
        call.refuse(refusal)
    call.backend = registry.STOCK
    for action in reversed(call.undo):
        action()
    if before is not None:
        vars(call.estimator).clear()
        vars(call.estimator).update(before)
    return None


def is_unwatched() -> bool:
    """Whether a call that is too small to gain can run as stock with no record, and nothing else to do."""
    outer, chosen = CURRENT_CALL.get(), settings.current()
    return (
        (outer is None or outer.reason is not None)
        and chosen.policy == "auto"
        and not (chosen.strict or profile.OPEN or logger.isEnabledFor(logging.INFO))
    )


def intercept(
    override: Override,
    estimator: Any,
    original: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    """The outer wrapper's work. A method that calls another on the same estimator makes one record."""
    outer = CURRENT_CALL.get()
    nested = outer is not None and estimator is not None and outer.estimator is estimator
    if outer is not None and outer.reason is not None and (nested or outer.shields):
        return original(*args, **kwargs)
    started = perf_counter()
    call = Call(override, estimator)
    if outer is not None:
        call.assists = outer.assists if nested else outer.reason is None
    token = CURRENT_CALL.set(call)
    try:
        call.decide(args, kwargs)
        if call.reason is not None and VISITED.get() is None and not call.is_strict():
            return original(*args, **kwargs)  # the commonest case, with no frame to spare
        if call.reason is None and override.run is not None:
            result = _replace_method(call, override.run, args, kwargs)
            if call.reason is None:
                return result
        if call.reason is not None:
            return call.run_stock(original, args, kwargs)
        with call.running():
            result = original(*args, **kwargs)
        if call.backend == registry.STOCK and call.reason is None:
            call.reason = "stock did not reach the step that is accelerated"
            if call.is_strict():
                raise call.strict_error()
        return result
    except NeedsHost:
        started = 0.0  # the call starts again on a host copy, and that attempt makes the record
        raise
    finally:
        CURRENT_CALL.reset(token)
        if nested:
            if outer.backend == registry.STOCK:
                outer.backend, outer.reason = call.backend, call.reason
                outer.device, outer.detour = call.device, call.detour
        elif started and (profile.OPEN or logger.isEnabledFor(logging.INFO)):
            record = call.record(perf_counter() - started)
            profile.publish(record)
            logger.info("%s", record)


def through_seam(
    seam: Seam, original: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """A seam's work, under a call that lists it. After one refusal the call's other steps are stock too."""
    call = CURRENT_CALL.get()
    try:
        return seam.replacement(*args, **kwargs)
    except Declined as refusal:
        call.refuse(refusal)
    return call.run_stock(original, args, kwargs)
