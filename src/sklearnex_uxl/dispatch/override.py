"""How an estimator file says what it intercepts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sklearnex_uxl.data.spec import DENSE
from sklearnex_uxl.operations.contract import Task

FITTING_METHODS = frozenset({"fit", "partial_fit", "fit_transform", "fit_predict"})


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
    wraps
        Whether `replacement` is first given stock's step, to call. The call's other seams act inside it.
    """

    target: str
    replacement: Callable[..., Any]
    wraps: bool = False


@dataclass(frozen=True, eq=False)
class Shortcut:
    """A helper of scikit-learn's that is answered at once for plain input, with no record, whoever calls.

    Attributes
    ----------
    target
        ``"module:function"`` or ``"module:Class.method"``, inside scikit-learn. A release may lack it.
    answer
        Takes stock's helper, and then its arguments. It returns `NotImplemented` to let stock's run.
    """

    target: str
    answer: Callable[..., Any]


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
        Takes the call's arguments, and returns the main operation's task, or raises `Declined` where our
        answer would not be stock's. It says nothing about speed, changes nothing and reads no data.
    run
        Takes the call's arguments and does the whole method, beneath scikit-learn's decorators. It may
        raise `Declined` at any point: the estimator is put back, and stock runs. Without it, stock's
        method runs with the `seams` replaced.
    entry_methods
        Other public methods that do their work by calling this one. `explain` answers for them, and
        they take device arrays and Dask collections too.
    accepts
        The kinds of input that it takes, as `DataSpec` names them.
    data
        The place of the data among the arguments, not counting the estimator.
    required
        Takes the estimator and X, and says whether stock's rounding would spoil the answer. The call is then
        taken at any size. It runs on tiny calls, so it must be quick, and raise nothing.
    characters
        Takes the estimator and its documents, and gives their length if that is quick to tell, or else
        infinity. It serves the quick exit, and raises nothing.
    run_in_chunks
        Takes the place of `run` on a Dask collection, for a fit that needs another algorithm there.
    run_on_gpu
        Takes the place of `run` on a CUDA device, for a fit whose steps must not return to the host in
        between. If it declines, the call starts again on the host.
    base
        A base class of the subject with the same method. Other packages' classes on it are covered too.
    auxiliary
        Whether it is work around a model, such as encoding or scoring. That runs on the host, in NumPy and
        the native kernels, whoever calls it. `strict` and ``target_offload`` do not concern it.
    bypassed_transformers
        Other classes whose ``transform`` it stands in for, so that the fingerprint covers them.
    needs_all_rows
        Whether a query cannot be put together from its answers for parts of the rows.
    mutates
        Whether the method changes the estimator.
    """

    subject: Any
    method: str
    check: Callable[..., Task]
    run: Callable[..., Any] | None = None
    seams: tuple[Seam, ...] = ()
    entry_methods: tuple[str, ...] = ()
    accepts: frozenset[str] = DENSE
    data: int = 0
    required: Callable[[Any, Any], bool] | None = None
    run_in_chunks: Callable[..., Any] | None = None
    run_on_gpu: Callable[..., Any] | None = None
    characters: Callable[[Any, Any], float] | None = None
    base: type | None = None
    auxiliary: bool = False
    bypassed_transformers: tuple[type, ...] = ()
    needs_all_rows: bool = False
    # Made for a method that has no override of its own. It acts only on device arrays and collections.
    is_entry: bool = False
    mutates: bool = field(init=False)
    name: str = field(init=False)
    label: str = field(init=False)  # its name in the tuning tables
    is_method: bool = field(init=False)

    def __post_init__(self) -> None:
        name, is_method = self.subject.__name__, isinstance(self.subject, type)
        label = f"{name}.{self.method}" if is_method else name
        vars(self).update(mutates=self.method in FITTING_METHODS, name=name, label=label, is_method=is_method)

    def data_argument(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A hook passes the required parameters by position, and the others by name."""
        place = self.data + self.is_method
        return args[place] if place < len(args) else kwargs.get("X")
