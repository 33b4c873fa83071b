"""Whether a gap between our result and stock's is rounding, a documented difference, or a real one."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from sklearnex_uxl.dispatch.call import Call
from sklearnex_uxl.dispatch.verification.gaps import Gap, gaps
from sklearnex_uxl.dispatch.verification.ledger import DIFFERENT, DOCUMENTED, EQUAL, ROUNDING
from sklearnex_uxl.dispatch.verification.rerun import RESULT, Rerun, floats_of, nudged

# Of a result's largest magnitude, in float64 and in float32.
_ROUNDING, _SINGLE_ROUNDING = 1e-7, 1e-4
# We may be so many times as far from stock as stock is from itself, given other last bits.
_SLACK = 5
# These give stock's bits, so nothing excuses a gap.
_EXACT = ("sklearn.tree", "sklearn.ensemble", "sklearn.feature_extraction")
_STEP_COUNTS = {"n_iter_", "_num_iter", "dual_gap_", "lower_bounds_", "t_"}
_DIVERGENCE, _DENSITY_NOISE = 0.1, 1e-11


def _is_single(X: Any) -> bool:
    dtypes = [X.dtype] if hasattr(X, "dtype") else getattr(X, "dtypes", ())
    return any(str(dtype).lower() in ("float16", "float32") for dtype in dtypes)


def _variations(call: Call) -> Iterator[dict[str, Any]]:
    """Parameters that leave the problem as it is. A solver may stop a step sooner or later than stock's."""
    model = call.estimator
    has_tolerance = call.override.mutates and isinstance(getattr(model, "tol", None), float)
    for seed, factor in enumerate((1, 2, 0.25)):
        draws = {"random_state": seed} if call.override.label == "LinearSVC.fit" else {}
        yield draws | ({"tol": factor * model.tol} if has_tolerance else {})


def _unexplained(
    call: Call, rerun: Rerun, left: dict[str, Gap], stock: dict[str, Any], floor: float
) -> dict[str, Gap]:
    if call.override.subject.__module__.startswith(_EXACT):
        return left
    if hasattr(call.estimator, "tol") and left.keys() <= _STEP_COUNTS:
        return {}
    for seed, parameters in enumerate(_variations(call)):
        with suppress(Exception):  # a stock that fails on other last bits excuses nothing
            own = gaps(
                rerun.run(functools.partial(nudged, random=np.random.default_rng(seed)), **parameters)[0],
                stock,
                floor,
            )
            moved = {
                name for name, gap in own.items() if name in left and left[name].size <= _SLACK * gap.size
            }
            # A nudge also changes a dtype, or a count of distinct values. That is no rounding.
            left = {
                name: gap for name, gap in left.items() if name not in moved or math.isinf(own[name].size)
            }
        if left.keys() <= _STEP_COUNTS:
            return {}
    return left


def _is_nearer_in_double(
    rerun: Rerun, results: tuple[dict[str, Any], ...], names: Iterable[str], floor: float
) -> bool:
    """Whether, on float32, our result is no further than stock's from stock's on float64."""
    with suppress(Exception):
        wide = rerun.run(lambda X: X.astype(np.float64))[0]
        ours, stock = ({name: np.asarray(each[name]) for name in names} for each in results)
        cast = {name: np.asarray(wide[name], value.dtype) for name, value in stock.items()}
        theirs = gaps(stock, cast, floor)
        return all(gap.size <= theirs[name].size < math.inf for name, gap in gaps(ours, cast, floor).items())
    return False


def _are_close_densities(model: Any, ours: Any, stock: Any) -> bool:
    """Stock's noise is a share of the highest possible density, and shows in a low one's logarithm."""
    from sklearnex_uxl.stock.neighbours import log_kernel_constant

    peak = math.exp(log_kernel_constant(model.bandwidth_, model.n_features_in_, model.kernel))
    return np.allclose(
        np.exp(ours), np.exp(stock), 2 * model.rtol + _ROUNDING, 2 * model.atol + _DENSITY_NOISE * peak
    )


def _documented(call: Call, ours: dict[str, Any], stock: dict[str, Any]) -> set[str]:
    """What docs/reference/differences.md lets differ, where the difference is of that kind."""
    name = call.override.name
    if name == "TSNE" and ours["kl_divergence_"] <= (1 + _DIVERGENCE) * stock["kl_divergence_"] + 0.02:
        return {"embedding_", RESULT, "kl_divergence_", "n_iter_"}
    if name == "KernelDensity" and _are_close_densities(call.estimator, ours[RESULT], stock[RESULT]):
        return {RESULT}
    return {"_n_support"} if name in ("SVR", "NuSVR", "OneClassSVM") else set()


def _worst(found: dict[str, Gap]) -> tuple[float, str]:
    name = max(
        sorted(found), key=lambda name: (name not in _STEP_COUNTS and name[0] != "_", found[name].size)
    )
    return found[name].size, name


def judge(call: Call, rerun: Rerun, ours: dict[str, Any], stock: dict[str, Any]) -> tuple[str, float, str]:
    """The verdict, the largest gap that led to it, and where that is."""
    tolerance = _SINGLE_ROUNDING if _is_single(rerun.X) else _ROUNDING
    # A result that should be zero, such as a centred column's mean, is rounded on the scale of the data.
    values = floats_of(rerun.X)
    scale = 1.0 if values is None else float(np.nanmax(np.abs(values[:1_000]), initial=0))
    floor = 100 * tolerance * min(scale or 1, 1)
    if not (found := gaps(ours, stock, floor)):
        return EQUAL, 0.0, ""
    left = {name: gap for name, gap in found.items() if not (gap.is_float and gap.size <= tolerance)}
    listed = _documented(call, ours, stock) & left.keys()
    if left := {name: gap for name, gap in left.items() if name not in listed}:
        left = _unexplained(call, rerun, left, stock, floor)
    if left and _is_single(rerun.X) and _is_nearer_in_double(rerun, (ours, stock), left, floor):
        return DOCUMENTED, *_worst(left)
    if left:
        return DIFFERENT, *_worst(left)
    return DOCUMENTED if listed else ROUNDING, *_worst(found)
