"""Times a call, and lets several engines take turns, so that a machine's changing pace falls on all alike."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")
_SETTLE_SECONDS = 0.15  # after which idle threads have stopped spinning


def timed(call: Callable[[], T]) -> tuple[float, T]:
    """The call's seconds and its result. Work that it leaves queued on a GPU counts."""
    torch = sys.modules.get("torch")
    started = time.perf_counter()
    result = call()
    if torch and torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - started, result


def best_time(call: Callable[[], Any], most: int, enough: float = float("inf"), least: int = 1) -> float:
    """The best of up to `most` calls. After `least`, it stops once they add up to `enough` seconds."""
    times: list[float] = []
    while len(times) < least or (len(times) < most and sum(times) < enough):
        times.append(timed(call)[0])
    return min(times)


def in_turns(
    runs: Mapping[str, Callable[[], T]],
    rounds: int,
    goes_on: Callable[[str, dict[str, list[T]]], bool] = lambda name, results: True,
) -> dict[str, list[T]]:
    """Each run's results, from up to `rounds` rounds.

    After the first round, ``goes_on(name, results)`` says who takes part in the next.
    """
    results = {name: [run()] for name, run in runs.items()}
    for _ in range(1, rounds):
        for name in [name for name in runs if goes_on(name, results)]:
            results[name].append(runs[name]())
    return results


def settle() -> None:
    """Keeps one engine's spinning threads out of the next one's turn in the same process."""
    time.sleep(_SETTLE_SECONDS)
