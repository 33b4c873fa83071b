"""Sends a tiny call straight to stock, where the pipeline would decline it and its cost would show."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from scipy import sparse

from sklearnex_uxl.backends.native.tuning import HOST_TABLE
from sklearnex_uxl.backends.tuning import TOO_SMALL
from sklearnex_uxl.data.spec import frame_library
from sklearnex_uxl.dispatch import profile, registry, settings
from sklearnex_uxl.dispatch.loading import INFO, logger
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.operations.contract import CURRENT_CALL

_ASKED = 20  # a profile trusts a reason that it has heard this often


@functools.lru_cache(4096)
def _floors(override: Override, cls: type, unchecked: bool, target: str) -> tuple[tuple[float, ...], ...]:
    """From each table that would be asked: the rows, values and stored values below which it objects."""
    is_sparse = issubclass(cls, sparse.sparray | sparse.spmatrix)
    if is_sparse and "sparse" not in override.accepts:
        return ((math.inf, 0, 0),)
    if (container := "sparse" if is_sparse else "numpy" if cls is np.ndarray else frame_library(cls)) is None:
        return ()
    device = registry.HOST if target == "auto" else str(registry.find(target))
    others = () if device == registry.HOST else registry.serving(device)
    tables = [HOST_TABLE, *(registry.tuning(name, device) for name in others)]
    floors = [table.floor(override.label, container, unchecked) if table else (0, 0, 0) for table in tables]
    return tuple(floors) if all(map(any, floors)) else ()


@functools.cache
def _fewest_characters(override: Override) -> float:
    limits = HOST_TABLE.limits(override.label)
    return max((limit.need.bound for limit in limits if limit.need.name == "characters"), default=0)


def _is_below_floors(override: Override, estimator: Any, X: Any, kwargs: dict[str, Any]) -> bool:
    chosen = settings.current()
    if override.characters is not None:
        if override.characters(estimator, X) >= _fewest_characters(override):
            return False
    else:
        floors = _floors(
            override, X.__class__, kwargs.get("check_input") is False, str(chosen.target_offload)
        )
        if not floors or len(shape := X.shape) != 2:
            return False
        for rows, values, stored in floors:
            if shape[0] >= rows and shape[0] * shape[1] >= values and not (stored and X.nnz < stored):
                return False
    outer = CURRENT_CALL.get()
    return (
        (outer is None or outer.refusal is not None or override.auxiliary)
        and chosen.policy == "auto"
        and not chosen.strict
        and not (override.required and override.required(estimator, X))
    )


def too_small(override: Override, estimator: Any, X: Any, kwargs: dict[str, Any]) -> bool:
    """It is false wherever a profile, the log or `strict` would want the reason."""
    return (
        not profile.OPEN
        and _is_below_floors(override, estimator, X, kwargs)
        and not logger.isEnabledFor(INFO)
    )


def is_too_small_again(override: Override, estimator: Any, X: Any, kwargs: dict[str, Any]) -> bool:
    """For a profile, which would otherwise slow a loop of such calls by asking for the reason each time."""
    name = type(estimator).__name__ if override.is_method else override.name
    row = name, override.method, registry.STOCK, registry.HOST, TOO_SMALL
    counts = (report._sums.get(row, (0,))[0] for report in list(profile.OPEN))
    return (
        min(counts, default=0) >= _ASKED
        and type(X) is np.ndarray
        and _is_below_floors(override, estimator, X, kwargs)
    )
