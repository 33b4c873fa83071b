"""Reads a backend's ``tuning.toml``: the limits within which it wins.

A section's heading lists methods or operations between spaces, and ``A,B.x,y`` stands for the methods x and y
of the classes A and B. A task meets the section of its method, or else of its operation, or else ``other``.
It also meets ``all``. A heading that starts with ``sparse`` is for sparse input, and comes first for it.
In a section, each key is a limit, and its value is the reason to give when a task is
outside it. An empty reason says that the input is too small.

    "rows >= 200 if columns > 30 and not diagonal" = "with so few rows, ..."
    "never" = "another kernel is faster at every size"

A name in a limit is a measure, a field of `Task`, or one of its traits. A trait that is a function is called.
"""

from __future__ import annotations

import math
import operator
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sklearnex_uxl.operations.contract import Task

Measure = Callable[[Task], Any]

_SPARSE = "sparse "
TOO_SMALL = "the input is too small to gain"
_COMPARISONS = {
    **{">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt},
    **{"==": operator.eq, "!=": operator.ne},
}
MEASURES: dict[str, Measure] = {
    # With the ``others`` that the rows are compared with.
    "values": lambda task: (task.rows + task.traits.get("others", 0)) * task.columns,
    "never": lambda task: False,
    "rows_per_column": lambda task: task.rows / (task.columns + task.traits.get("targets", 0)),
    "fewer_rows": lambda task: min(task.rows, task.traits.get("others", task.rows)),
    "row_pairs": lambda task: task.rows * task.traits.get("others", task.rows),
    "pairs_per_vector": lambda task: task.traits["pairs"] / max(task.traits["vectors"], 1),
    "scatter_per_sketch": lambda task: task.columns**2 / (task.rows * task.traits["sketch"]),
}


class Condition(NamedTuple):
    name: str
    measure: Measure
    compare: Callable[[Any, Any], bool]
    bound: Any

    def holds(self, task: Task) -> bool:
        return self.compare(self.measure(task), self.bound)


class Limit(NamedTuple):
    need: Condition
    where: list[Condition]
    reason: str

    def applies(self, task: Task) -> bool:
        return all(condition.holds(task) for condition in self.where)


def _field_or_trait(name: str) -> Measure:
    if name in Task._fields:
        return operator.attrgetter(name)
    return lambda task: value() if callable(value := task.traits.get(name)) else value


class Table:
    def __init__(self, module_file: str, measures: Mapping[str, Measure] = {}) -> None:
        """The table beside that module."""
        self._measures = {**MEASURES, **measures}
        sections = tomllib.loads(Path(module_file).with_name("tuning.toml").read_text("utf-8"))
        parsed = {heading: [*map(self._limit, own, own.values())] for heading, own in sections.items()}
        self._all = parsed.pop("all", [])
        self.entries = {
            _SPARSE * heading.startswith(_SPARSE) + owner + dot + method: self._all + limits
            for heading, limits in parsed.items()
            for owners, dot, methods in (
                word.partition(".") for word in heading.removeprefix(_SPARSE).split()
            )
            for owner in owners.split(",")
            for method in methods.split(",")
        }

    def _condition(self, text: str) -> Condition:
        name, *rest = text.removeprefix("not ").split()
        measure = self._measures.get(name) or _field_or_trait(name)
        if not rest:
            return Condition(name, measure, lambda value, bound: bool(value) is bound, text == name)
        bound: Any = rest[1]
        with suppress(ValueError):
            bound = float(bound)
        return Condition(name, measure, _COMPARISONS[rest[0]], bound)

    def _limit(self, text: str, reason: str) -> Limit:
        need, *where = map(self._condition, text.replace(" if ", " and ").split(" and "))
        return Limit(need, where, reason or TOO_SMALL)

    def limits(self, method: str, operation: str = "", container: str = "") -> list[Limit]:
        entries = self.entries
        if container == "sparse" and (own := _SPARSE + (method or operation)) in entries:
            return entries[own]
        return entries.get(method, entries.get(operation, entries.get("other", self._all)))

    def objection(self, task: Task, *, named: bool = False) -> str | None:
        """Why the backend does not win. Once it is `named`, or has won a timing, only ``all`` counts."""
        for limit in self._all if named else self.limits(task.method, task.operation, task.container):
            if (not limit.where or limit.applies(task)) and not limit.need.holds(task):
                return limit.reason
        return None

    def floor(self, method: str, container: str, unchecked: bool) -> tuple[float, ...]:
        """The rows, values and stored values below which it objects to any such call of the method."""
        known = Task("", 0, 0, "", "", {"unchecked": unchecked}, container)
        least: dict[str, float] = {"rows": 0, "values": 0, "nnz": 0}
        for limit in self.limits(method, container=container):
            is_plain = all(condition.name in ("container", "unchecked") for condition in limit.where)
            if not (is_plain and limit.applies(known)):
                continue
            if limit.need.name == "never":
                least["rows"] = math.inf
            elif limit.need.name in least and limit.need.compare is operator.ge:
                least[limit.need.name] = max(least[limit.need.name], limit.need.bound)
        return tuple(least.values())
