"""The profile as HTML, with no script and nothing to fetch. It suits a notebook's cell as well as a file."""

from __future__ import annotations

import os
from collections.abc import Iterable
from html import escape

from sklearnex_uxl.profiling.account import COLUMNS, NUMERIC, PARTS, Account, cells, split, stock_sentence

_STYLE = """
.uxl { font: 14px/1.5 system-ui, sans-serif; max-width: 80em }
.uxl h2 { font-size: 1.15em; margin: 1.4em 0 .3em }
.uxl table { border-collapse: collapse; width: 100%; table-layout: auto }
.uxl th, .uxl td { padding: .15em .6em; text-align: left; border-bottom: 1px solid #8883 }
.uxl .number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap; width: 1% }
.uxl .name { white-space: pre; width: 1% }
.uxl .source { font-family: ui-monospace, monospace; font-size: .92em; overflow-wrap: anywhere }
.uxl .chart { width: 30% }
.uxl .bar { display: flex; height: 1.1em }
.uxl .key { display: inline-block; width: .9em; height: .9em; margin: 0 .35em -.1em 0 }
.uxl .legend { display: flex; flex-wrap: wrap; gap: 0 1.5em; margin: .4em 0 }
.uxl .accelerated { background: #0072b2 }
.uxl .stock { background: #e69f00 }
.uxl .verifying { background: #cc79a7 }
.uxl .outside { background: #999 }
"""
_LEAST_SECONDS = 0.0005


def _bar(parts: dict[str, float], whole: float) -> str:
    pieces = (
        f'<i class="{part}" style="width: {seconds / whole:.2%}" title="{seconds:.3f} s {PARTS[part]}"></i>'
        for part, seconds in parts.items()
        if seconds > 0
    )
    return f'<div class="bar">{"".join(pieces)}</div>'


def _cell(text: str, kind: str = "", tag: str = "td") -> str:
    return f'<{tag} class="{kind}">{escape(text)}</{tag}>'


def _section(title: str, headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    if not (body := "".join(f"<tr>{''.join(row)}</tr>" for row in rows)):
        return ""
    head = "".join(_cell(each, "number" * (each in (*NUMERIC, "line")), "th") for each in headings)
    return f"<h2>{title}</h2><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _estimators(account: Account) -> str:
    found = [(name, parts, sum(parts.values())) for name, parts in account.by_estimator()]
    rows = (
        (_cell(name, "name"), _cell(f"{seconds:.3f}", "number"), f"<td>{_bar(parts, found[0][2])}</td>")
        for name, parts, seconds in found
        if seconds >= _LEAST_SECONDS
    )
    return _section("Time by estimator", ("estimator", "seconds", ""), rows)


def _lines(account: Account) -> str:
    longest = max((line.seconds for line in account.lines), default=0)
    has_files = len({line.file for line in account.lines if line.number}) > 1
    rows = (
        (
            _cell(
                f"{os.path.basename(line.file)}:" * has_files + str(line.number) if line.number else "",
                "number",
            ),
            _cell(line.source, "source"),
            _cell(f"{line.seconds:.3f}", "number"),
            f'<td class="chart">{_bar(line.parts, longest)}</td>',
        )
        for line in account.lines
        if line.seconds >= _LEAST_SECONDS
    )
    return _section("Time by line", ("line", "source", "seconds", ""), rows)


def _calls(account: Account) -> str:
    kinds = ["name", *("number" * (heading in NUMERIC) for heading in COLUMNS[1:])]
    rows = (
        map(_cell, ["    " * depth + (own := cells(row, node))[0], *own[1:]], kinds)
        for depth, row, node in account.rows()
    )
    return _section("Calls", COLUMNS, rows)


def as_fragment(account: Account) -> str:
    parts = split(account.tree)
    keys = "".join(
        f'<span><i class="key {part}"></i>{PARTS[part]}</span>' for part in PARTS if parts[part] > 0
    )
    stock = "".join(f"<li>{escape(stock_sentence(total))}</li>" for total in account.costliest_stock())
    return (
        f'<div class="uxl"><style>{_STYLE}</style><p>{escape(" ".join(account.summary()))}</p>'
        f'{_bar(parts, account.elapsed)}<div class="legend">{keys}</div>'
        f"{stock and f'<h2>Costliest as stock</h2><ul>{stock}</ul>'}"
        f"{_estimators(account)}{_lines(account)}{_calls(account)}</div>"
    )


def as_page(account: Account, title: str) -> str:
    return (
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">'
        f'<title>{escape(title)}</title><body style="margin: 2em; font-family: system-ui, sans-serif">'
        f"<h1>{escape(title)}</h1>{as_fragment(account)}</body></html>\n"
    )
