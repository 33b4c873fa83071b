"""Markdown tables. A column's name ends in a colon if it holds numbers, which are set to the right."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def header(*columns: str) -> str:
    rule = "".join("|---:" if column.endswith(":") else "|---" for column in columns)
    return f"{line(*(column.removesuffix(':') for column in columns))}\n{rule}|"


def row(columns: Iterable[str], cells: Mapping[str, str]) -> str:
    return line(*(cells.get(column, "") for column in columns))


def table(rows: Sequence[Mapping[str, str]]) -> str:
    """It has the first row's columns, less those that are empty in every row."""
    columns = [column for column in rows[0] if any(each.get(column) for each in rows)]
    return "\n".join([header(*columns), *(row(columns, each) for each in rows)])
