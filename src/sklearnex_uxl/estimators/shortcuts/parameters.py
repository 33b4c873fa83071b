"""Reading signatures, checking the same parameters again, and building tags that are not looked at."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType, NoneType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from sklearnex_uxl.data import columns
from sklearnex_uxl.dispatch.override import Shortcut
from sklearnex_uxl.stock import shortcuts as stock
from sklearnex_uxl.stock.frames import uncounted

_MOST_REMEMBERED = 4096
_SCALARS = frozenset({NoneType, bool, int, float, str, np.bool_, np.int64, np.float64, np.float32})

_answers: dict[Any, Any] = {}


def _remember(key: Any, answer: Any) -> Any:
    if len(_answers) >= _MOST_REMEMBERED:
        _answers.clear()
    _answers[key] = answer
    return answer


@uncounted
def _parameter_names(step: Callable[[Any], list[str]], cls: Any) -> Any:
    """They follow from the constructor's code, unless something has been attached to the constructor."""
    if type(init := cls.__init__) is not FunctionType or vars(init):
        return NotImplemented
    names = _answers.get(init.__code__)
    return list(_remember(init.__code__, step(cls)) if names is None else names)


@uncounted
def _check_parameters(step: Callable[..., None], constraints: Any, parameters: Any, caller_name: str) -> Any:
    """Stock checks the values that it has not yet accepted under an equal list of constraints."""
    if type(constraints) is not dict:
        return NotImplemented
    unseen, accepted = {}, []
    for name, value in parameters.items():
        own, kind = constraints.get(name), type(value)
        if type(own) is list and kind in _SCALARS:
            if _answers.get(key := (name, id(own), kind, value)) == own:
                continue
            accepted.append((key, own))
        elif (
            type(own) is list
            and own[:1] == ["array-like"]
            and (kind is np.ndarray or columns.is_series(value))
        ):
            continue
        unseen[name] = value
    if unseen:
        step(constraints, unseen, caller_name)
    for key, own in accepted:
        if all(map(stock.is_own_constraint, own)):
            _remember(key, own.copy())
    return None


@functools.lru_cache(256)
def _has_stocks_tags(cls: Any) -> bool:
    """A program's own tags may raise or warn."""
    own = (base for base in cls.__mro__ if not base.__module__.startswith("sklearn."))
    return all(stock.TAG_METHODS.isdisjoint(vars(base)) for base in own)


@uncounted
def _check_fitted(step: Any, estimator: Any, *, attributes: Any, msg: Any, all_or_any: Any) -> Any:
    """Stock first builds the tags, also of a pipeline's steps, though only an unfitted model's matter."""
    cls: Any = type(estimator)
    is_stocks = isinstance(estimator, BaseEstimator) and _has_stocks_tags(cls) and hasattr(estimator, "fit")
    if not is_stocks:
        return NotImplemented
    asks_for_any = attributes is None and not hasattr(estimator, "__sklearn_is_fitted__")
    if asks_for_any and "n_features_in_" in vars(estimator):
        return None
    return None if stock.is_fitted(estimator, attributes, all_or_any) else NotImplemented


def _unique_options(step: Callable[[Any], dict[str, bool]], xp: Any) -> dict[str, bool]:
    """Stock reads the signature of NumPy's ``unique`` before each call of it."""
    options = _answers.get(xp.unique)
    return dict(_remember(xp.unique, step(xp)) if options is None else options)


SHORTCUTS = (
    Shortcut(stock.PARAMETER_NAMES, _parameter_names),
    Shortcut(stock.CHECK_PARAMETERS, _check_parameters),
    Shortcut(stock.CHECK_FITTED, _check_fitted),
    Shortcut(stock.UNIQUE_OPTIONS, _unique_options),
)
