"""A call's X, y and weights. Their form is validated here, and their values where each chunk lies."""

from __future__ import annotations

import copy
import functools
import warnings
from collections.abc import Callable, Mapping
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import check_non_negative, validate_data

from sklearnex_uxl._dispatch import catalogue, patching
from sklearnex_uxl._dispatch.chunked import ChunkedCall
from sklearnex_uxl._dispatch.errand import Errand
from sklearnex_uxl._estimators import inputs
from sklearnex_uxl._operations.chunks import UnequalLengths, is_collection
from sklearnex_uxl._operations.contract import CURRENT_CALL, Array, BadInput, Declined
from sklearnex_uxl._stock.validation import check_sample_weight

# Takes a `Chunk` and more arguments, on a worker. It must pickle by name.
Step = Callable[..., Any]
Each = Mapping[int, tuple[Any, ...]]

_MOST_MADE_UP_VALUES = 2**24


class Chunk(NamedTuple):
    X: Any  # validated but for NaN, unless the data was read as given
    y: Any  # as given
    weights: Array | None
    owner: str  # the estimator's name, for error messages


def chunked_call() -> ChunkedCall:
    return CURRENT_CALL.get()


def errand_for(X: Any, model: Any = None) -> Errand:
    """Given a `model`, tasks call its methods, which are then accelerated as they are here."""
    names = patching.active().intersection(catalogue.names_for(model))
    return Errand.from_here(names, chunked_call().engine.crowd(X))


class _Reader(NamedTuple):
    owner: str
    dtype: Any  # None leaves X as it is
    allows_nan: bool
    has_y: bool
    weights: bool | float  # whether they are one of the table's parts, or the one weight of every row

    def _weights(self, X: Any, parts: list[Any]) -> Array | None:
        if self.weights is False:
            return None
        given = parts.pop(0) if self.weights is True else np.full(X.shape[0], self.weights)
        weights = check_array(
            given, ensure_2d=False, dtype=self.dtype or np.float64, order="C", input_name="sample_weight"
        )
        check_non_negative(weights, "`sample_weight`")
        return weights

    def run(self, step: Step, X: Any, *rest: Any) -> tuple[Any, float]:
        """The step's result for a chunk, and the chunk's weight."""
        parts, names = list(rest), {"estimator": self.owner, "input_name": "X"}
        if self.dtype is not None:
            X = inputs.as_floats(check_array(X, dtype=self.dtype, ensure_all_finite=False, **names))
        y = parts.pop(0) if self.has_y else None
        weights = self._weights(X, parts)
        try:
            result = step(Chunk(X, y, weights, self.owner), *parts)
        except BadInput as refusal:
            check_array(X, ensure_all_finite="allow-nan" if self.allows_nan else True, **names)
            raise ValueError(f"{self.owner} cannot use this data: {refusal}") from None
        return result, X.shape[0] if weights is None else float(weights.sum(dtype=np.float64))


def _sliceable(part: Any) -> Any:
    if issparse(part):
        raise Declined("sparse y is not supported")
    return part if part is None or is_collection(part) or hasattr(part, "iloc") else np.asarray(part)


class Data:
    """The number of rows, and with it `len` and `shape`, is known after the first pass."""

    def __init__(self, model: Any, X: Any, y: Any, sample_weight: Any, dtype: Any, allows_nan: bool) -> None:
        self.call, self.dtype = chunked_call(), dtype
        self.call.state["data"] = self
        self.sample_X: Any = self.call.engine.sample(X)
        self.sample_y: Any = None
        parts, weights = [X], sample_weight is not None
        if y is not None:
            parts.append(_sliceable(y))
            self.sample_y = self.call.engine.sample(parts[-1])
        if isinstance(sample_weight, Number):
            weights = float(sample_weight)  # type: ignore[arg-type, assignment]
        elif weights:
            parts.append(_sliceable(sample_weight))
            check_sample_weight(np.ones((1, *parts[-1].shape[1:])), self.sample_X)
        self.weighted = sample_weight is not None
        self._reader = _Reader(type(model).__name__, dtype, allows_nan, y is not None, weights)
        self._errand = errand_for(X, model if dtype is None else None)
        self._table = self.call.engine.table(parts)

    @classmethod
    def for_fit(
        cls,
        model: Any,
        X: Any,
        y: Any = "no_validation",
        sample_weight: Any = None,
        *,
        allows_nan: bool = False,
        multi_output: bool = False,
        reset: bool = True,
    ) -> Data:
        """This sets the model's feature count and names, or checks them. y is left out if it is ignored."""
        engine, supervised = chunked_call().engine, not isinstance(y, str)
        if issparse(sample := engine.sample(X)):
            raise Declined("sparse chunks are not supported in a fit")
        # With no row, no made-up value can be found fault with.
        none = getattr(sample, "iloc", sample)[:0]
        checked = validate_data(model, none, dtype=inputs.FLOATS, ensure_min_samples=0, reset=reset)
        if supervised:
            sample_y = None if y is None else np.ones((1, *_sliceable(y).shape[1:]))
            row = np.ones((1, checked.shape[1]))
            validate_data(copy.copy(model), row, sample_y, multi_output=multi_output)
        return cls(model, X, y if supervised else None, sample_weight, checked.dtype, allows_nan)

    @classmethod
    def as_given(cls, model: Any, X: Any, y: Any, sample_weight: Any) -> Data:
        """For steps that hand each chunk to the model's own methods."""
        return cls(model, X, y, sample_weight, None, False)

    @property
    def lengths(self) -> tuple[int, ...]:
        return self._table.lengths or ()

    @property
    def columns(self) -> int:
        return self.sample_X.shape[1]

    def __len__(self) -> int:
        return int(sum(self.lengths))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.columns

    def outline(self) -> Array:
        """An array of the shape and dtype of X that takes no memory."""
        return np.broadcast_to(np.zeros((), self.dtype), self.shape)

    def _pass(self, way: Callable[..., Any], step: Step, each: Each | None) -> Any:
        try:
            return way(functools.partial(self._errand.operate, self._reader.run, step), each)
        except UnequalLengths as error:
            rows = error.args
        check_consistent_length(*(np.broadcast_to(0, count) for count in rows[: 1 + self._reader.has_y]))
        raise ValueError(f"sample_weight.shape == {rows[-1:]}, expected {rows[:1]}!")

    def reduce(self, step: Step, each: Each | None = None) -> Any:
        """One pass: the step's results, merged. `each` chooses chunks, and gives each its own arguments."""
        if (found := self._pass(self._table.reduce, step, each)) is None:
            check_array(np.empty((0, self.columns)), estimator=self._reader.owner)
        (result, weight), used = found
        self.call.used |= used
        if each is None and not weight:
            check_sample_weight(np.zeros(1), self.sample_X)
            raise ValueError("the weights are all zero")
        return result

    def collect(self, step: Step, each: Each | None = None) -> dict[int, Any]:
        """One pass: the step's result for each chunk that has rows, by its number."""
        found = self._pass(self._table.collect, step, each)
        self.call.used = self.call.used.union(*(used for _, used in found.values()))
        return {index: result for index, ((result, _), _) in found.items()}

    def rehearse(self) -> None:
        """Fit stock on zeros of this shape, or on fewer rows, so that it raises its error about that."""
        rows = min(len(self), _MOST_MADE_UP_VALUES // self.columns)
        y = () if self.sample_y is None else (np.zeros((rows, *self.sample_y.shape[1:])),)
        with self.call.as_stock(), warnings.catch_warnings(action="ignore"):
            self.call.original(copy.copy(self.call.estimator), self.outline()[:rows], *y)


def with_stock_errors(run: Callable[..., Any], model: Any, /, *args: Any, **kwargs: Any) -> Any:
    """In memory, bad input is left to stock. Here stock cannot have the data, but can have its shape."""
    try:
        return run(model, *args, **kwargs)
    except BadInput as refusal:
        found = refusal
    if found.__cause__ is not None:
        raise found.__cause__
    if type(found) is BadInput and (data := chunked_call().state.get("data")):
        data.rehearse()
    raise ValueError(f"{type(model).__name__} cannot use this data: {found}")
