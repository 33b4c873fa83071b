"""Which kernels take a task. The choice follows the input, the hardware and the tables alone."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sklearnex_uxl.backends.native.tuning import HOST_TABLE
from sklearnex_uxl.devices.sycl import is_sycl
from sklearnex_uxl.dispatch import registry, tuned
from sklearnex_uxl.dispatch.registry import HOST, NATIVE, STOCK
from sklearnex_uxl.operations.contract import Declined, Kernel, Task

_LAST_RESORT = "blas"


class Candidate(NamedTuple):
    backend: str
    kernel: Kernel
    device: str
    fallback_reason: str | None = None  # why it runs on the host, though a SYCL device was asked for


class Route(NamedTuple):
    """`candidates` starts with `first`. It is lazy, since asking a backend may load a large library."""

    task: Task | None = None
    first: Candidate | None = None  # none where each chunk's worker chooses
    candidates: Callable[[], Iterator[Candidate]] = lambda: iter(())


def _in_place(
    task: Task, place: str, only: str, need_not_gain: Callable[[], bool], reasons: list[str]
) -> Iterator[tuple[str, Kernel]]:
    named = only != "auto"
    objections: dict[str, str] = {}
    for name in (only,) if named else registry.serving(str(place), named=task.layout == "device"):
        table = registry.tuning(name, str(place))
        # A backend that has no table of limits, as a vendor's has not, answers for itself.
        verdict = table is not None and not named and tuned.verdict(task, name, str(place))
        if isinstance(verdict, str):
            objections[name] = verdict
        elif table is not None and (objection := table.objection(task, named=named or verdict)):
            objections[name] = objection
        elif isinstance(kernel := registry.kernel_for(name, place, task), str):
            reasons.append(f"{name}: {kernel}")
        elif not named and (objection := kernel.should_run(task)):
            objections[name] = objection
        else:
            yield name, kernel
    for name, objection in objections.items():
        if not ((place == HOST and not named and name != _LAST_RESORT) or need_not_gain()):
            reasons.append(f"{name}: {objection}")
        elif isinstance(kernel := registry.kernel_for(name, place, task), str):
            reasons.append(f"{name}: {kernel}")
        else:
            yield name, kernel


def candidates(
    task: Task,
    device: str,
    only: str = "auto",
    *,
    must_gain: bool = False,
    pinned: bool = False,
    is_required: Callable[[], bool] = bool,
) -> Iterator[Candidate]:
    """The kernels that get a turn, in order. Raises `Declined` if there is none.

    A task that is `pinned` to the device never comes to the host. One that `is_required` is taken on the
    host even if it does not gain.
    """
    if only == STOCK:
        raise Declined(f"the backend setting is {STOCK!r}")
    reasons: list[str] = []
    has_found = False
    for place in (device,) if task.layout == "device" or pinned or device == HOST else (device, HOST):
        on_host, why = place == HOST, None
        if place != device and not has_found and is_sycl(device):
            why = "; ".join(reasons)
        if (
            on_host
            and must_gain
            and task.method
            and (
                objection := HOST_TABLE.objection(task)
                or (None if only != "auto" else tuned.stock_objection(task))
            )
            and not is_required()
        ):
            reasons.append(objection)
            continue
        need_not_gain = (lambda: True) if not must_gain else is_required if on_host else bool
        for name, kernel in _in_place(task, place, only, need_not_gain, reasons):
            has_found = True
            yield Candidate(name, kernel, place, why)
    if not has_found:
        raise Declined("; ".join(dict.fromkeys(reasons)) or f"no backend is available on {device}")


def choose(task: Task, device: str, only: str, **rules: object) -> Route:
    """Raises `Declined`, with the reason. The `rules` are those of `candidates`."""
    listing = functools.partial(candidates, task, device, only, **rules)  # type: ignore[arg-type]
    return Route(task, next(listing()), listing)


def _no_kernel() -> None:
    """Auxiliary work has no main operation."""


_AUXILIARY = Candidate(NATIVE, Kernel(_no_kernel), HOST)


def choose_auxiliary(task: Task, only: str, *, must_gain: bool) -> Route:
    """It is the native backend's, or stock's. Raises `Declined`, with the reason."""
    if only not in ("auto", NATIVE):
        raise Declined(f"the backend setting is {only!r}")
    if isinstance(failure := registry.load(NATIVE), str):
        raise Declined(f"{NATIVE}: {failure}")
    if must_gain and (objection := HOST_TABLE.objection(task)):
        raise Declined(objection)
    return Route(task, _AUXILIARY)
