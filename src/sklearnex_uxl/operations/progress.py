"""How far a fit has come. Estimators and kernels count here, whether or not a bar is shown."""

from __future__ import annotations

from dataclasses import dataclass

from sklearnex_uxl.thread_variable import ThreadVariable


@dataclass
class Count:
    unit: str
    total: int | None  # the most that it may take, if that is known
    done: int


class Progress:
    """An estimator's own count says more than that of the kernel which it is in."""

    own: Count | None = None
    kernels: Count | None = None


SHOWN: ThreadVariable[Progress | None] = ThreadVariable(None)


def reached(done: int, total: int | None, unit: str = "iterations") -> Count:
    """Any thread may add to the count that is returned."""
    count = Count(unit, total, done)
    if (shown := SHOWN.get()) is not None:
        shown.own = count
    return count


def advance(unit: str, total: int | None = None) -> None:
    """For a step of a loop that stock runs."""
    if (shown := SHOWN.get()) is not None:
        reached(1 + (shown.own.done if shown.own and shown.own.unit == unit else 0), total, unit)


def from_kernel(unit: str, total: int, done: int) -> None:
    if (shown := SHOWN.get()) is not None:
        shown.kernels = Count(unit, total or None, done)
