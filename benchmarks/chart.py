"""The chart of the results, as SVG: a line for each step, on a logarithmic axis of times stock's speed."""

from __future__ import annotations

import math
from collections.abc import Iterator
from html import escape

from benchmarks.results import Row, mean

_WIDTH, _LEFT, _RIGHT, _TOP, _LINE = 860, 200, 830, 96, 17
_LOWEST, _HIGHEST = 0.05, 3_000
_GREY, _ORANGE, _BLUE = "#57606a", "#d9730d", "#0b62c4"
_LEGEND = {"stock": "stock scikit-learn", "peer": "scikit-learn-intelex", "ours": "sklearnex-uxl"}


def _x(speedup: float) -> float:
    share = math.log(min(max(speedup, _LOWEST), _HIGHEST) / _LOWEST) / math.log(_HIGHEST / _LOWEST)
    return round(_LEFT + share * (_RIGHT - _LEFT), 1)


def _text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}"{style}>{escape(words)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, width: float = 1) -> str:
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}" stroke-width="{width}"/>'


def _mark(engine: str, x: float, y: float) -> str:
    """The shapes differ too, for readers who cannot tell the colours apart."""
    return {
        "stock": _line(x, y - _LINE / 2, x, y + _LINE / 2, _GREY, 1.5),
        "peer": f'<path d="M{x} {y - 5}l5 9h-10z" fill="{_ORANGE}"/>',
        "ours": f'<circle cx="{x}" cy="{y}" r="4.5" fill="{_BLUE}"/>',
        "limit": f'<rect x="{x - 3.5:.1f}" y="{y - 3.5}" width="7" height="7" fill="none" stroke="{_GREY}"/>',
    }[engine]


def _step(label: str, speedups: dict[str, float], y: float, style: str = "") -> Iterator[str]:
    yield _text(_LEFT - 8, y, label, "end", style)
    yield _line(_LEFT, y, _RIGHT, y, "#eef0f2")
    yield _line(_x(1), y, _x(speedups["ours"]), y, "#a9cbf0", 3)
    yield from (
        _mark(key, _x(speedups[key]), y) for key in ("stock", "limit", "peer", "ours") if key in speedups
    )


def chart(rows: list[Row], hardware: str) -> str:
    bottom, bold = _TOP + _LINE * (len(rows) + 1), ' font-weight="bold"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 40}" role="img"'
        ' font-family="sans-serif" font-size="12" fill="#1f2328">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(16, 20, "Times as fast as stock scikit-learn", style=f' font-size="16"{bold}'),
        _text(16, 40, f"{hardware}. Each time is the best of up to five turns.", style=f' fill="{_GREY}"'),
    ]
    for index, (engine, label) in enumerate({**_LEGEND, "limit": "limit of this machine"}.items()):
        parts += [_mark(engine, x := _LEFT + 160 * index, 68), _text(x + 10, 68, label)]
    for tick in (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000):
        parts.append(_line(_x(tick), _TOP - 10, _x(tick), bottom + 10, "#d8dde2"))
        parts.append(_text(_x(tick), bottom + 22, f"{tick:g}", "middle"))
    means = {engine: mean(rows, engine) for engine in _LEGEND}
    parts += _step("geometric mean", means, _TOP, bold)
    for index, row in enumerate(sorted(rows, key=lambda row: -row.speedups["ours"])):
        parts += _step(row.step, row.speedups, _TOP + _LINE * (index + 1.5))
    return "\n".join([*parts, "</svg>\n"])
