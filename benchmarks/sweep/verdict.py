"""Measures one cell under each engine, and judges it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from benchmarks.runner.timing import in_turns
from benchmarks.sweep.cells import Cell
from benchmarks.sweep.timer import Timer

_LEAST_RATIO = 0.9
_MOST_MEMORY = 1.25
_MOST_TURNS = 5  # a cell that falls short is timed again, since noise only ever adds time
_MOST_PAIRED_TURNS = 25
# Of the largest value in stock's answer. Rounding stays far below these.
_TOLERANCE = {"float64": 1e-6, "float32": 1e-3}


class Verdict(NamedTuple):
    seconds: dict[str, float]
    backend: str
    fault: str = ""  # SLOWER than stock, BEHIND the peer, HEAVY in memory, or ERROR
    remark: str = ""


def _deviation(reply: dict[str, Any], stock: dict[str, Any]) -> float:
    answer, expected = (np.array(each.get("answer", ())) for each in (reply, stock))
    if answer.shape != expected.shape:
        return np.inf
    return np.abs(answer - expected).max(initial=0) / (np.abs(expected).max(initial=0) or 1)


def _peers_fault(timer: Timer, cell: Cell) -> str:
    """How the peer's result differs from stock's, if it does."""
    stock, peer, ours = (timer.ask(engine, cell, answer=True) for engine in ("stock", "peer", "ours"))
    theirs, own = _deviation(peer, stock), _deviation(ours, stock)
    if theirs > max(_TOLERANCE[cell.dtype], 10 * own):
        return f"the peer's answer is off stock's by {theirs:.1g}, and ours by {own:.1g}"
    missing = sorted(set(stock.get("attributes", ())) - set(peer.get("attributes", ())))
    return f"the peer's model lacks {', '.join(missing)}" if missing else ""


def _side_by_side(timer: Timer, cell: Cell) -> dict[str, float]:
    """A declined call, with the patch off and on in one process, so that both meet the same allocator."""

    def goes_on(_: str, times: dict[str, list[float]]) -> bool:
        return len(times["ours"]) < _MOST_TURNS or min(times["stock"]) < _LEAST_RATIO * min(times["ours"])

    def seconds(patch: str) -> float:
        return timer.ask("ours", cell, patch=patch)["seconds"]

    times = in_turns(
        {"stock": lambda: seconds("off"), "ours": lambda: seconds("on")}, _MOST_PAIRED_TURNS, goes_on
    )
    return {engine: min(each) for engine, each in times.items()}


def judge(timer: Timer, cell: Cell) -> Verdict | None:
    """``None`` if stock refuses the cell, as it does sparse input or fewer rows than clusters."""
    if "error" in (stock := timer.ask("stock", cell)):
        # Stock's solvers take minutes over some unscaled data.
        late = Verdict({"stock": np.inf}, "", "", f"stock gave {stock['error']}")
        return late if stock.get("late") else None
    seconds = {"stock": stock["seconds"]}
    if "error" in (ours := timer.ask("ours", cell)):
        return Verdict(seconds, "", "ERROR", ours["error"])
    seconds["ours"] = ours["seconds"]
    if "peer" in timer.engines and "error" not in (peer := timer.ask("peer", cell)):
        seconds["peer"] = peer["seconds"]

    def rivals_ahead() -> list[str]:
        return [engine for engine, each in seconds.items() if each < _LEAST_RATIO * seconds["ours"]]

    excuse = ""
    for turn in range(1, _MOST_TURNS):
        if turn == 2 and "peer" in rivals_ahead():
            excuse = _peers_fault(timer, cell)
        if ahead := [engine for engine in rivals_ahead() if not (excuse and engine == "peer")]:
            for engine in ("ours", *ahead):
                seconds[engine] = min(seconds[engine], timer.ask(engine, cell).get("seconds", np.inf))
    if ours["backend"] == "sklearn" and "stock" in rivals_ahead():
        seconds.update(_side_by_side(timer, cell))
    if ours["megabytes"] > _MOST_MEMORY * stock["megabytes"]:
        sizes = f"{ours['megabytes']:.0f} MB against {stock['megabytes']:.0f}"
        return Verdict(seconds, ours["backend"], "HEAVY", sizes)
    ahead = rivals_ahead()
    fault = "SLOWER" if "stock" in ahead else "BEHIND" if ahead and not excuse else ""
    return Verdict(seconds, ours["backend"], fault, excuse)
