"""The text of docs/reference/support.md, from the overrides and the backends."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from sklearnex_uxl.backends.native.tuning import HOST_TABLE
from sklearnex_uxl.backends.tuning import TOO_SMALL
from sklearnex_uxl.operations.contract import Declined, Task
from sklearnex_uxl.patching import families
from sklearnex_uxl.patching.catalogue import FAMILIES
from sklearnex_uxl.stock.version import RELEASE
from tests.docs.engines import Chunks, engines
from tests.docs.probes import DTYPES, PLAIN, SPARSE, WEIGHTS, Prober, cases
from tests.docs.reasons import reasons
from tests.subprocesses import ROOT

PAGE = ROOT / "docs" / "reference" / "support.md"
STAMP = "the options of scikit-learn {}.{}".format(*RELEASE)

_INTRODUCTION = f"""\
# Support table

`make docs` writes this page from the dispatch rules and {STAMP}.
[Is my estimator accelerated?](../guide/accelerated.md) is the short version. To ask about one call on your
own machine, use [`explain`](interface.md#explain-and-profile).

A backend's cell gives the dtypes of X for which it runs the method's main computation: 32 is float32, and
64 is float64. Integers count as float64. The other steps of a call may run on another backend. Options are
tried one at a time, on a small X of six columns, with the rest at their defaults.

The notes under each table quote the reasons that the profile and `explain` can give:

- **Also stock** lists further cases that run as stock.
- **No gain** lists cases that run as stock because we would be no faster, unless `policy="always"` is set.
- What a backend **passes on** goes to the next backend, and at last to stock.

For every estimator, these also run as stock: a method that is not listed, invalid input, a dtype that the
kernels lack, fitted attributes that were replaced with something else, and a subclass that overrides a step
which we would skip. So do small inputs, unless `policy="always"` is set.

Work whose time is all in BLAS or LAPACK is left to stock on purpose: an MLP's predictions and its `lbfgs`
fit, and a Gaussian process's fit with fixed hyperparameters and its predicted covariance.
"""
# From this many, the options that fall back are given as those that do not.
_MANY = 7


class Row(NamedTuple):
    cells: tuple[str, ...]
    operations: frozenset[str]
    refusals: frozenset[str]


def _listed(chosen, among):
    """Words for the cases `chosen`, of all those in `among`."""
    values = defaultdict(list)
    for case in chosen:
        values[case.name].append(case.value)
    phrases = []
    for name, own in values.items():
        rest = [case.value for case in among if case.name == name and case not in chosen]
        if name in (SPARSE.name, WEIGHTS.name):
            phrases.append(name if name == SPARSE.name else f"`{name}`")
        elif len(own) >= _MANY and len(own) > len(rest):
            phrases.append(f"`{name}` other than {', '.join(map(str, rest))}")
        else:
            phrases.append(f"`{name}` = {', '.join(map(str, own))}")
    return "; ".join(phrases)


def _cell(taken):
    """`taken` has an engine's dtypes for each case."""
    bits = ", ".join(dtype[-2:] for dtype in DTYPES if any(dtype in each for each in taken.values()))
    if not bits:
        return "-"
    plain = bool(taken[PLAIN])
    others = [case for case in taken if bool(taken[case]) != plain]
    if not others:
        return bits
    return f"{bits}, {'except' if plain else 'only'} with: {_listed(others, taken)}"


def _row(override, prober, columns):
    found = {case: prober.task(override, "float64", case) for case in (PLAIN, *cases(override))}
    assert isinstance(found[PLAIN], Task), f"{override.name}.{override.method} needs other settings to probe"
    accepted = [case for case, task in found.items() if isinstance(task, Task)]
    tasks = {case: {"float64": found[case]} for case in accepted}
    # The dtype decides no option, so one probe tells what becomes of float32.
    if isinstance(single := prober.task(override, "float32", PLAIN), Task):
        for case in accepted:
            tasks[case]["float32"] = found[case]._replace(dtype=single.dtype)
    refused = [case for case, task in found.items() if isinstance(task, Declined)]
    models = prober.models(override, [case for case in accepted + refused if case != SPARSE])
    return Row(
        (
            *(_cell(engine.dtypes(override, tasks, models)) for engine in columns),
            _listed(refused, accepted + refused) or "-",
        ),
        frozenset(found[case].operation for case in accepted),
        frozenset(str(found[case]) for case in refused),
    )


def _table(rows, columns):
    """Methods that fare alike share a line, and so do estimators."""
    methods, names = defaultdict(list), defaultdict(list)
    for override, row in rows.items():
        own = methods[override.name, row.cells]
        named = [each.method for each in rows if each.name == override.name]
        own += [override.method, *(method for method in override.entry_methods if method not in named + own)]
    for (name, cells), own in methods.items():
        names[", ".join(f"`{method}`" for method in own if method != "__call__") or "-", *cells].append(name)
    lines = [
        ("Name", "Methods", *map(str, columns), "Runs as stock"),
        ("---",) * (len(columns) + 3),
        *((", ".join(own), *cells) for cells, own in names.items()),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _notes(rows, columns):
    steps = [step for each in rows for step in (each.check, each.run, *(s.replacement for s in each.seams))]
    operations = {operation for row in rows.values() for operation in row.operations}
    passed = {
        engine: reasons([kernel.run for kernel in kernels])
        for engine in columns
        if (kernels := [*filter(None, map(engine.backend.kernel, operations))])
    }
    by_all = set.intersection(*map(set, passed.values())) if len(passed) > 1 else set()
    shown = {text for row in rows.values() for text in row.refusals}
    no_gain = {
        limit.reason
        for each in rows
        for container in ("numpy", "sparse")
        for limit in HOST_TABLE.limits(each.label, container=container)
    }
    notes = {
        "Also stock": sorted({*reasons(steps), *by_all} - shown, key=str.lower),
        "No gain": sorted(no_gain - {TOO_SMALL}, key=str.lower),
        **{f"{engine} passes it on": [t for t in own if t not in by_all] for engine, own in passed.items()},
    }
    return "\n".join(f"- **{title}:** {'; '.join(texts)}." for title, texts in notes.items() if texts)


def _auxiliary():
    lines = ["| Name | Methods | Runs as stock |", "| --- | --- | --- |"]
    for family in (each for each in FAMILIES if each.auxiliary):
        overrides = families.load(family).overrides
        steps = [
            step
            for each in overrides
            for step in (each.check, each.run, *(s.replacement for s in each.seams))
        ]
        limits = {limit.reason for each in overrides for limit in HOST_TABLE.limits(each.label)}
        methods = dict.fromkeys(f"`{each.method}`" for each in overrides if each.is_method)
        cells = ", ".join(family.names), ", ".join(methods), "; ".join([*reasons(steps), *sorted(limits)])
        lines.append(f"| {' | '.join(cell or '-' for cell in cells)} |")
    return Path(__file__).with_name("auxiliary.md").read_text().format(table="\n".join(lines)).rstrip()


def page():
    prober, columns, parts = Prober(), list(engines()), [_INTRODUCTION.rstrip()]
    if any(isinstance(engine, Chunks) for engine in columns):
        parts.append(
            "A Dask collection that `dask` does not take is gathered if it is small, and otherwise raises."
        )
    models = [family for family in FAMILIES if not family.auxiliary]
    for package in sorted({family.package for family in models}):
        parts.append(f"## {package}")
        for family in (each for each in models if each.package == package):
            loaded = families.load(family)
            assert not loaded.failure, loaded.failure
            rows = {each: _row(each, prober, columns) for each in loaded.overrides if not each.is_entry}
            parts += filter(None, (_table(rows, columns), _notes(rows, columns)))
    return "\n\n".join([*parts, _auxiliary(), Path(__file__).with_name("onedal.md").read_text()])


if __name__ == "__main__":
    PAGE.write_text(page())
