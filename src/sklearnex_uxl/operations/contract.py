"""What the dispatcher, the estimators and the backends agree on."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from types import MappingProxyType
from typing import Any, NamedTuple, ParamSpec, Protocol, TypeAlias, TypeVar

from sklearnex_uxl.thread_variable import ThreadVariable

# An array of any namespace, or a SciPy CSR matrix where an operation says so.
Array: TypeAlias = Any

P = ParamSpec("P")
R = TypeVar("R")


class Declined(Exception):
    """Leaves the work to the next backend, or to stock. The message is the reason, in plain words."""


class BadInput(Declined):
    """The input looks invalid, so stock runs and raises its own error, also under `strict`."""


class NothingToAccelerate(Declined):
    """The call holds none of the work that we cover, so `strict` has no fallback to object to."""


class NotFinite(BadInput):
    def __init__(
        self, reason: str = "the data holds NaN, infinity, or values too large to compute with"
    ) -> None:
        super().__init__(reason)


class Task(NamedTuple):
    """An operation and the form of its input: enough to choose a backend without reading data."""

    operation: str
    rows: int
    columns: int
    dtype: str  # "float32" or "float64", unless the operation takes any dtype
    layout: str  # "C", "F", "strided", "sparse", or "device"
    traits: Mapping[str, Any] = MappingProxyType({})  # as each operation or tuning table documents
    container: str = "numpy"  # as in `DataSpec`
    nnz: int = 0  # of sparse input
    # The router fills these in for a call's main operation.
    method: str = ""  # such as "Ridge.fit"
    threads: int = 1


class Kernel(NamedTuple):
    """One backend's way to do one operation. Each check returns the reason against, or ``None``."""

    run: Callable[..., Any]
    can_run: Callable[[Task], str | None] = lambda task: None
    should_run: Callable[[Task], str | None] = lambda task: None


def dense_only(task: Task) -> str | None:
    """A `can_run`."""
    return "sparse input is not supported" if task.layout == "sparse" else None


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

    # The rest is private.
    _takes_device_arrays = False

    def _start(self) -> None:
        """Load what is too slow for the constructor, which runs even if no call comes to this backend."""

    def _tuning(self, device: str) -> Any:
        """The `Table` of the tasks that this backend should leave to another, or ``None``."""

    def _supports(self, device: str, *, named: bool) -> bool:
        """`named` is true if the user asked for this backend, or if the data is not a NumPy array."""
        return device in self.devices

    def _kernel_on(self, device: str, operation: str) -> Kernel | None:
        return self.kernel(operation)

    def _refuses(self, task: Task, device: str) -> str | None:
        """What the device itself, or this backend on it, has against the task."""
        return None if self._takes_device_arrays or task.layout != "device" else "it needs NumPy arrays"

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
    def main_operation(self) -> str | None: ...

    @property
    def is_verbose(self) -> bool:
        """Whether a solver should print its log."""

    @property
    def input_device(self) -> Any:
        """The `Device` of the caller's X, if that is an array of another library."""

    @property
    def state(self) -> dict[str, Any]: ...

    @property
    def cleanup(self) -> ExitStack:
        """Contexts that end with the call."""

    def run(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any: ...


CURRENT_CALL: ThreadVariable[Any] = ThreadVariable(None)


def current_router() -> Router:
    if (router := CURRENT_CALL.get()) is None:
        raise RuntimeError("operations run only inside an intercepted call")
    return router


def thread_budget() -> int:
    """How many threads a kernel may use in this call."""
    return current_router().threads


class Declaration(NamedTuple):
    function: Callable[..., Any]
    module: str  # of this package
    any_dtype: bool = False
    # How it runs on data in chunks, if it can: "reduce" or "map".
    over_chunks: str | None = None
    per_row: tuple[int, ...] = ()  # the places of the arguments after X that have an entry for each row


DECLARATIONS: dict[str, Declaration] = {}


def _declare(declaration: Callable[P, R], **properties: Any) -> Callable[P, R]:
    name = declaration.__name__

    @functools.wraps(declaration)
    def routed(*args: P.args, **kwargs: P.kwargs) -> R:
        return current_router().run(name, args, kwargs)

    DECLARATIONS[name] = Declaration(routed, declaration.__module__.rpartition(".")[2], **properties)
    return routed


def operation(declaration: Callable[P, R]) -> Callable[P, R]:
    """Declare an operation on floats. Its first argument is the data, and no argument has a default."""
    return _declare(declaration)


def operation_on_any_dtype(declaration: Callable[P, R]) -> Callable[P, R]:
    return _declare(declaration, any_dtype=True)


def _over_chunks(way: str, *per_row: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    def declare(declaration: Callable[P, R]) -> Callable[P, R]:
        places = tuple(map(declaration.__code__.co_varnames.index, per_row))
        return _declare(declaration, over_chunks=way, per_row=places)

    return declare


def reduction(*per_row: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Declare an operation whose results for parts of the rows can be `merged`.

    `per_row` names the arguments after the first that have an entry for each row.
    """
    return _over_chunks("reduce", *per_row)


def row_wise(*per_row: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Declare an operation that answers for each row alone, in one array. `per_row` is as in `reduction`."""
    return _over_chunks("map", *per_row)


def merged(first: Any, second: Any) -> Any:
    """A reduction's result for the rows of both. ``None`` is that for no rows, and numbers and arrays add."""
    if first is None or second is None:
        return second if first is None else first
    if hasattr(first, "merge"):
        return first.merge(second)
    if isinstance(first, tuple):
        return tuple(map(merged, first, second))
    return first | second if isinstance(first, dict | frozenset) else first + second
