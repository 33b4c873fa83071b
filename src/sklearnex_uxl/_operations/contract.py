"""What the dispatcher, the estimators and the backends agree on."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any, NamedTuple, ParamSpec, Protocol, TypeAlias, TypeVar

# An array of any namespace, or a SciPy CSR matrix where an operation says so.
Array: TypeAlias = Any

P = ParamSpec("P")
R = TypeVar("R")


class Declined(Exception):
    """Leaves the work to the next backend, or to stock. The message is the reason, in plain words."""


class BadInput(Declined):
    """The input looks invalid, so stock runs and raises its own error, also under `strict`."""


class NotFinite(BadInput):
    def __init__(self) -> None:
        super().__init__("the data holds NaN, infinity, or values too large to compute with")


class Task(NamedTuple):
    """An operation and the outline of its input: enough to choose a backend without reading data."""

    operation: str
    rows: int
    columns: int
    dtype: str  # "float32" or "float64"
    layout: str  # "C", "F", "strided", "sparse", or "resident" on a device
    traits: Mapping[str, Any] = MappingProxyType({})  # as each operation documents


class Kernel(NamedTuple):
    """One backend's way to do one operation. Each check returns the reason against, or ``None``."""

    run: Callable[..., Any]
    can_run: Callable[[Task], str | None] = lambda task: None
    should_run: Callable[[Task], str | None] = lambda task: None


class Backend:
    """A provider of kernels, registered in the entry-point group ``sklearnex_uxl.backends``.

    The entry point's name is the backend's name. The constructor takes no arguments, and raises,
    with the reason, where the backend cannot work.
    """

    priority: int = 0  # the highest is asked first
    devices: tuple[str, ...] = ("cpu",)
    dtypes: tuple[str, ...] = ("float32", "float64")

    def kernel(self, operation: str) -> Kernel | None:
        """The kernel for `operation`, or ``None``. It is asked for once."""
        return None

    def describe(self) -> str:
        """One line for ``--info``."""
        return ""

    # The rest is private: it concerns devices other than the host.
    _takes_residents = False

    def _serves(self, device: str, *, named: bool) -> bool:
        """`named` is true if the user asked for this backend, or if the data is not a NumPy array."""
        return device in self.devices

    def _kernel_on(self, device: str, operation: str) -> Kernel | None:
        return self.kernel(operation)

    def _refuses(self, task: Task, device: str) -> str | None:
        """What the device itself, or this backend on it, has against the task."""
        return None if self._takes_residents or task.layout != "resident" else "it needs NumPy arrays"

    def _capabilities(self, device: str) -> str | None:
        """For ``--info``."""
        return None

    def _find(self, request: object) -> str | None:
        """The device that a value of ``target_offload`` means. `LookupError` says why it cannot be had."""
        return request if isinstance(request, str) and request in self.devices else None


class Router(Protocol):
    """The intercepted call in progress, as far as operations need it."""

    @property
    def threads(self) -> int: ...

    @property
    def device(self) -> str: ...

    @property
    def task(self) -> Task:
        """That of the call's main operation."""

    @property
    def home(self) -> Any:
        """The `Home` of the caller's X, if that is an array of another library."""

    @property
    def state(self) -> dict[str, Any]: ...

    def run(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any: ...


CURRENT_CALL: ContextVar[Any] = ContextVar("sklearnex_uxl_call", default=None)


def current_router() -> Router:
    if (router := CURRENT_CALL.get()) is None:
        raise RuntimeError("operations run only inside an intercepted call")
    return router


def thread_budget() -> int:
    """How many threads a kernel may use in this call."""
    return current_router().threads


# The module of this package that declares each operation.
DECLARED_IN: dict[str, str] = {}


def operation(declaration: Callable[P, R]) -> Callable[P, R]:
    """Declare an operation. Its first argument is the data, and no argument has a default."""
    name = declaration.__name__
    DECLARED_IN[name] = declaration.__module__.rpartition(".")[2]

    @functools.wraps(declaration)
    def routed(*args: P.args, **kwargs: P.kwargs) -> R:
        return current_router().run(name, args, kwargs)

    return routed
