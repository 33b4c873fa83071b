"""Solves dual problems on one kernel matrix, side by side."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sklearnex_uxl.backends.cuda import groups
from sklearnex_uxl.backends.cuda.kernel_matrix import FUSES, KernelMatrix
from sklearnex_uxl.backends.cuda.launching import GPU
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array, NotFinite
from sklearnex_uxl.operations.svm import DualProblem, SolverSettings

_THREADS = 512
# Up to this many variables, one block is quicker than several that must talk.
_MOST_VARIABLES_ALONE = 2048
_VARIABLE_STEPS_PER_LAUNCH, _MOST_STEPS_PER_LAUNCH = 10**10, 20_000
_FIELDS = "first variables positives has_start status steps live countdown revived_near_end"
_PROBLEM = np.dtype([(name, np.int64) for name in _FIELDS.split()])
_RUNNING, _STOPPED_EARLY, _OVERFLOWED = 1, 3, 4


class Solution(NamedTuple):
    alpha: Array
    levels: tuple[float, float]  # the pull that the free variables of each sign share
    steps: int
    stopped_early: bool


def _level(problem: DualProblem, alpha: Array, pulls: Array, live: Array) -> float:
    """The mean pull of the free variables among the `live` ones, added in that order."""
    may_rise, may_fall, pulls = alpha[live] < problem.bounds[live], alpha[live] > 0, pulls[live]
    if len(free := pulls[may_rise & may_fall]):
        return float(free.cumsum()[-1] / len(free))
    is_up = (live < problem.positives) == may_rise
    return float(pulls[is_up].max(initial=-np.inf) + pulls[~is_up].min(initial=np.inf)) / 2


def _solution(problem: DualProblem, state: Array, by_sign: bool, found: list[Array]) -> Solution:
    alpha, pulls, order = (each[state["first"] :][: state["variables"]] for each in found)
    live = order[: state["live"]]
    sides = (live[live < problem.positives], live[live >= problem.positives]) if by_sign else (live,)
    levels = [_level(problem, alpha, pulls, side) for side in sides]
    stopped_early = bool(state["status"] == _STOPPED_EARLY)
    return Solution(
        alpha.clip(0, problem.bounds), (levels[0], levels[-1]), int(state["steps"]), stopped_early
    )


def solve(
    gpu: GPU, matrix: KernelMatrix, problems: list[DualProblem], settings: SolverSettings
) -> list[Solution]:
    """A problem's `samples` are rows of the matrix. Raises `NotFinite`."""
    states = np.zeros(len(problems), _PROBLEM)
    states["variables"] = sizes = np.array([len(each.linear) for each in problems])
    states["first"], total = sizes.cumsum() - sizes, int(sizes.sum())
    states["positives"], states["has_start"] = np.array(
        [(each.positives, each.start.any()) for each in problems]
    ).T
    samples = np.concatenate([np.resize(each.samples, len(each.linear)) for each in problems])
    linear, bounds, alpha = (
        gpu.put(np.concatenate([getattr(each, name) for each in problems]), np.float64)
        for name in ("linear", "bounds", "start")
    )
    pulls, bounded = (gpu.empty(total, np.float64) for _ in range(2))
    ranks, order, scratch = (gpu.empty(size * total, np.int32) for size in (1, 1, 2))
    given = gpu.put(samples, np.int32), linear, bounds, gpu.put(matrix.diagonal[samples])
    variables = *given, alpha, pulls, bounded, ranks, order, scratch
    wanted = 1 if sizes.max() <= _MOST_VARIABLES_ALONE else math.ceil(sizes.max() / _THREADS)
    size = groups.electing_blocks(gpu, wanted, len(problems))
    limits = (
        *(settings.by_sign, settings.shrinking, -1 if settings.max_steps is None else settings.max_steps),
        *(min(_MOST_STEPS_PER_LAUNCH, 1 + _VARIABLE_STEPS_PER_LAUNCH // total), float(settings.tolerance)),
    )
    kernel, saved = gpu.function("smo.solve", FUSES=FUSES), gpu.put(states)
    while states["status"].min() <= _RUNNING:
        arguments = (
            saved,
            variables,
            limits,
            matrix.values,
            matrix.pitch,
            size,
            groups.mail(gpu, size, len(problems)),
        )
        gpu.launch(kernel, size * len(problems), _THREADS, *arguments, cooperative=size > 1)
        states = gpu.get(saved).view(_PROBLEM)
        progress.from_kernel("iterations", 0, int(states["steps"].sum()))
        if (states["status"] == _OVERFLOWED).any():
            raise NotFinite
    found = [*map(gpu.get, (alpha, pulls, order))]
    return [_solution(*each, settings.by_sign, found) for each in zip(problems, states, strict=True)]
