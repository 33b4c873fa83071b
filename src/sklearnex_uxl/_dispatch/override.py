"""How an estimator file says what it intercepts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from sklearnex_uxl._operations.contract import Task

Check = TypeVar("Check", bound=Callable[..., Task])
Glance = Callable[[Any, dict[str, Any]], bool]


def declining(hopeless: Glance) -> Callable[[Check], Check]:
    """Mark a check that by default declines wherever ``hopeless(X, keywords)`` is true.

    While nothing is being recorded, such a call goes straight to stock. It is for methods so quick that
    the check itself would slow them.
    """

    def mark(check: Check) -> Check:
        vars(check)["hopeless"] = hopeless
        return check

    return mark


def declining_below(*, values: int = 0, rows: int = 0) -> Callable[[Check], Check]:
    """`declining`, for an array with fewer values or fewer rows than these."""
    return declining(lambda X, keywords: type(X) is np.ndarray and (X.size < values or X.shape < (rows,)))


@dataclass(frozen=True, eq=False)
class Seam:
    """A private step of stock's method, replaced only while a call that lists it is accelerated.

    Attributes
    ----------
    target
        ``"module:function"`` or ``"module:Class.method"``. It is looked up when patching.
    replacement
        Has the step's parameters; any that some releases lack have defaults. If it raises `Declined`,
        which it must do before changing anything, stock's step runs instead.
    """

    target: str
    replacement: Callable[..., Any]
    takes_data: bool = True  # false for a step that is never given X


@dataclass(frozen=True, eq=False)
class Override:
    """One accelerated public method or function.

    Attributes
    ----------
    subject
        scikit-learn's class, whose subclasses are covered too, or its function.
    method
        The method's name, or ``"__call__"`` for a function.
    check
        Takes the call's arguments, and returns the main operation's task or raises `Declined`. It
        changes nothing and reads no data, since `explain` calls it too. The size check comes first.
    run
        Takes the call's arguments and does the whole method, beneath scikit-learn's decorators. It may
        raise `Declined` at any point: the estimator is put back, and stock runs. Without it, stock's
        method runs with the `seams` replaced.
    skips
        Methods that stock would call and this does not. A subclass that overrides one runs as stock.
    serves
        Other public methods that do their work by calling this one. `explain` answers for them, and
        they take other libraries' arrays too.
    """

    subject: Any
    method: str
    check: Callable[..., Task]
    run: Callable[..., Any] | None = None
    seams: tuple[Seam, ...] = ()
    skips: tuple[str, ...] = ()
    serves: tuple[str, ...] = ()
    relays: bool = False  # made for a served method: it acts only on other libraries' arrays
    only_chunked: bool = False  # a relay for a method that is not accelerated: it acts only on Dask's data
    hopeless: Glance | None = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "hopeless", getattr(self.check, "hopeless", None))

    @property
    def name(self) -> str:
        return self.subject.__name__
