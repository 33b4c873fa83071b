"""Charts of times stock's speed, as SVG. Each has a white card of its own, so it reads on a dark page too."""

from __future__ import annotations

import math
from collections.abc import Iterator
from html import escape

Speedups = dict[str, float]  # by engine

_WIDTH, _LEFT, _RIGHT, _TOP = 860, 200, 830, 96
_GREY, _ORANGE, _BLUE, _GRID = "#57606a", "#d9730d", "#0b62c4", "#d8dde2"
_BOLD = ' font-weight="bold"'
_NAMES = {
    "stock": "stock scikit-learn",
    "ours": "sklearnex-uxl",
    "peer": "scikit-learn-intelex",
    "limit": "limit of this machine",
}
_LINE, _LOWEST, _HIGHEST = 17, 0.05, 3_000  # of the dots
_BAR, _PAIR, _BAR_COLOURS = 13, 36, {"ours": _BLUE, "peer": _ORANGE}


def _text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x:g}" y="{y + 4:g}" text-anchor="{anchor}"{style}>{escape(words)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, width: float = 1) -> str:
    return f'<path d="M{x1:g} {y1:g}L{x2:g} {y2:g}" stroke="{colour}" stroke-width="{width}"/>'


def _card(title: str, hardware: str, height: float, parts: list[str]) -> str:
    opening = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height:g}" role="img"'
        ' font-family="sans-serif" font-size="12" fill="#1f2328">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" rx="8" fill="white"/>',
        _text(16, 22, title, style=f' font-size="16"{_BOLD}'),
        _text(16, 42, hardware, style=f' fill="{_GREY}"'),
    ]
    return "\n".join([*opening, *parts, "</svg>\n"])


def _fastest_first(rows: dict[str, Speedups], means: Speedups) -> Iterator[tuple[float, str, Speedups, str]]:
    """Each row's position, label, speed-ups and style. The mean comes first, a little apart."""
    yield 0, "geometric mean", means, _BOLD
    for index, label in enumerate(sorted(rows, key=lambda label: -rows[label]["ours"])):
        yield index + 1.4, label, rows[label], ""


def _log_x(speedup: float) -> float:
    share = math.log(min(max(speedup, _LOWEST), _HIGHEST) / _LOWEST) / math.log(_HIGHEST / _LOWEST)
    return round(_LEFT + share * (_RIGHT - _LEFT), 1)


def _mark(engine: str, x: float, y: float) -> str:
    """The shapes differ too, for readers who cannot tell the colours apart."""
    return {
        "stock": _line(x, y - _LINE / 2, x, y + _LINE / 2, _GREY, 1.5),
        "peer": f'<path d="M{x} {y - 5:g}l5 9h-10z" fill="{_ORANGE}"/>',
        "ours": f'<circle cx="{x}" cy="{y:g}" r="4.5" fill="{_BLUE}"/>',
        "limit": f'<rect x="{x - 3.5:g}" y="{y - 3.5:g}" width="7" height="7" fill="none" stroke="{_GREY}"/>',
    }[engine]


def dots(steps: dict[str, Speedups], means: Speedups, hardware: str) -> str:
    """A line for each step, on a logarithmic axis."""
    bottom, parts = _TOP + _LINE * (len(steps) + 1), []
    for index, (engine, name) in enumerate(_NAMES.items()):
        parts += [_mark(engine, x := _LEFT + 160 * index, 68), _text(x + 10, 68, name)]
    for tick in (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000):
        parts.append(_line(_log_x(tick), _TOP - 10, _log_x(tick), bottom + 10, _GRID))
        parts.append(_text(_log_x(tick), bottom + 22, f"{tick:g}", "middle"))
    for position, label, speedups, style in _fastest_first(steps, means):
        y = _TOP + _LINE * position
        parts += [_text(_LEFT - 8, y, label, "end", style), _line(_LEFT, y, _RIGHT, y, "#eef0f2")]
        parts += [
            _line(_log_x(1), y, _log_x(speedups["ours"]), y, "#a9cbf0", 3),
            _mark("stock", _log_x(1), y),
        ]
        parts += (
            _mark(key, _log_x(speedups[key]), y) for key in ("limit", "peer", "ours") if key in speedups
        )
    return _card("Single steps: times as fast as stock scikit-learn", hardware, bottom + 40, parts)


def bars(scripts: dict[str, Speedups], means: Speedups, hardware: str) -> str:
    """A pair of bars for each script, on a linear axis."""
    most = math.ceil(max(speedup for each in scripts.values() for speedup in each.values()))
    unit, bottom = (_RIGHT - 30 - _LEFT) / most, _TOP + _PAIR * (len(scripts) + 1.3)
    parts = [_mark("stock", _LEFT, 68), _text(_LEFT + 10, 68, _NAMES["stock"])]
    for index, (engine, colour) in enumerate(_BAR_COLOURS.items(), 1):
        x = _LEFT + 160 * index
        parts += [_line(x - 9, 68, x + 4, 68, colour, _BAR), _text(x + 10, 68, _NAMES[engine])]
    for tick in range(0, most + 1, math.ceil(most / 12)):
        parts.append(_line(_LEFT + unit * tick, _TOP - 10, _LEFT + unit * tick, bottom, _GRID))
        parts.append(_text(_LEFT + unit * tick, bottom + 12, str(tick), "middle"))
    parts.append(_line(_LEFT + unit, _TOP - 10, _LEFT + unit, bottom, _GREY, 1.5))
    for position, label, speedups, style in _fastest_first(scripts, means):
        top = _TOP + 4 + _PAIR * position
        parts.append(_text(_LEFT - 8, top + _BAR / 2, label, "end", f' font-size="13"{style}'))
        for index, (engine, colour) in enumerate(_BAR_COLOURS.items()):
            y, end = top + (_BAR + 1) * index, _LEFT + unit * speedups[engine]
            figure = f"{speedups[engine]:.1f}\N{MULTIPLICATION SIGN}"
            parts.append(_line(_LEFT, y, end, y, colour, _BAR))
            parts.append(_text(max(end, _LEFT + unit) + 5, y, figure, style=style))
    title = "Whole scripts, from start to exit: times as fast as stock scikit-learn"
    return _card(title, hardware, bottom + 30, parts)
