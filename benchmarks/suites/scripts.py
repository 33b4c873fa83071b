"""Time whole scikit-learn scripts, from Python's start to its exit, as stock and under each accelerator.

The engines take turns, and a time is the best of --rounds. A script falls short if it is under 0.9 times
its floor in benchmarks/scripts/floors.toml, needs over 1.25 times stock's memory plus 50 MB, or prints other
results than stock. Words must be the same, and numbers within 1% or 0.003. A run of all the scripts
must also reach the floor of the geometric mean.
"""

from __future__ import annotations

import argparse
import ast
import math
import re
import tomllib
from collections.abc import Iterator
from functools import partial
from statistics import geometric_mean

from benchmarks.reports import charts, pages, tables
from benchmarks.runner.jobs import Job, add_shared
from benchmarks.runner.processes import ROOT, Program, run_program
from benchmarks.runner.timing import in_turns

FOLDER = ROOT / "benchmarks" / "scripts"
_NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]?\d+)?")
_NOISE = 0.9
_MOST_MEMORY, _SPARE_MB = 1.25, 50

_PAGE = """\
Over these {count} scripts, sklearnex-uxl is **{ours:.1f} times** as fast as stock scikit-learn, and
scikit-learn-intelex (the peer) is {peer:.1f} times. Both figures are geometric means.

![How many times as fast as stock each script runs, under each accelerator](results-scripts.svg)

The scripts are plain scikit-learn code, in `benchmarks/scripts/`. Each is timed from Python's start to its
exit, so imports and the loading of data count. The engines take turns, and each time is the best of {rounds}.

{table}

"Ours" and "Peer" are times stock's speed. "Peak MB" is the largest resident memory of the script's process.
"Same results" is yes where the script printed the same words as under stock, and numbers within 1% or 0.003.
"""

Runs = dict[str, Program]  # the fastest run under each engine


def add_options(parser: argparse.ArgumentParser) -> None:
    add_shared(parser, "--peer", "--device", "--check", "--publish")
    parser.add_argument("--rounds", type=int, default=2, help="turns for each engine (default: 2)")


def differences(stock: str, other: str) -> Iterator[str]:
    if other.count("\n") != stock.count("\n"):
        yield other.splitlines()[-1] if other else "printed nothing"
        return
    for expected, got in zip(stock.splitlines(), other.splitlines(), strict=True):
        pairs = zip(_NUMBER.findall(expected), _NUMBER.findall(got), strict=False)
        close = all(math.isclose(float(a), float(b), rel_tol=0.01, abs_tol=0.003) for a, b in pairs)
        if not close or _NUMBER.sub("", expected) != _NUMBER.sub("", got):
            yield f"{expected} -> {got}"


def shortfalls(runs: Runs, floor: float) -> Iterator[str]:
    stock, ours = runs["stock"], runs["ours"]
    if (speedup := stock.seconds / ours.seconds) < _NOISE * floor:
        yield f"{speedup:.2f} times stock is under its floor of {floor}"
    if ours.peak_mb > _MOST_MEMORY * stock.peak_mb + _SPARE_MB:
        yield f"{ours.peak_mb:.0f} MB against stock's {stock.peak_mb:.0f}"
    yield from differences(stock.printed, ours.printed)


def _measure(job: Job, name: str) -> Runs:
    # The peer's command line leaves the script's folder off the path.
    run = partial(run_program, PYTHONPATH=str(FOLDER))
    runs = {key: partial(run, engine, str(FOLDER / f"{name}.py")) for key, engine in job.engines().items()}
    return {key: min(turns) for key, turns in in_turns(runs, job.options.rounds).items()}


def _speedups(runs: Runs) -> dict[str, float]:
    return {key: runs["stock"].seconds / runs[key].seconds for key in ("ours", "peer") if key in runs}


def _speed_cells(speedups: dict[str, float]) -> dict[str, str]:
    return {f"{key.title()}:": f"{speedup:.2f}" for key, speedup in speedups.items()}


def _cells(runs: Runs) -> dict[str, str]:
    keys, stock = list(_speedups(runs)), runs["stock"]
    same = ("no" if any(differences(stock.printed, runs[key].printed)) else "yes" for key in keys)
    return {
        "Stock, s:": f"{stock.seconds:.1f}",
        **_speed_cells(_speedups(runs)),
        f"Peak MB: stock, {', '.join(keys)}": ", ".join(
            f"{runs[key].peak_mb:.0f}" for key in ["stock", *keys]
        ),
        f"Same results: {', '.join(keys)}": ", ".join(same),
    }


def _purpose(name: str) -> str:
    docstring = ast.get_docstring(ast.parse((FOLDER / f"{name}.py").read_bytes())) or ""
    return " ".join(docstring.partition("\n\n")[0].split())


def _publish(job: Job, results: dict[str, Runs], means: dict[str, float]) -> None:
    rows = [
        {"Script": f"`{name}`", "What it does": _purpose(name), **_cells(results[name])} for name in results
    ]
    table = tables.table([*rows, {"Script": "Geometric mean", **_speed_cells(means)}])
    text = _PAGE.format(count=len(rows), rounds=job.options.rounds, table=table, **means)
    chart = charts.bars({name: _speedups(runs) for name, runs in results.items()}, means, pages.hardware(job))
    flags = [f"--rounds {job.options.rounds}"] * (job.options.rounds != 2)
    pages.write(job, "results-scripts", "Results: whole scripts", flags, text, chart)


def run(job: Job) -> Iterator[str]:
    if job.options.publish and not job.options.peer:
        raise SystemExit("--publish needs --peer")
    floors = tomllib.loads((FOLDER / "floors.toml").read_text())
    results: dict[str, Runs] = {}
    for name in job.selected(floors["scripts"]):
        kept = job.kept(
            " ".join([name, *job.engines(), str(job.options.rounds)]), partial(_measure, job, name)
        )
        runs = results[name] = {key: Program(*each) for key, each in kept.items()}
        cells = {"Script": name, **_cells(runs)}
        if len(results) == 1:
            print(tables.header(*cells))
        print(tables.line(*cells.values()), flush=True)
        yield from (f"{name}: {line}" for line in shortfalls(runs, floors["scripts"][name]))
    speedups = list(map(_speedups, results.values()))
    means = {key: geometric_mean(each[key] for each in speedups) for key in speedups[0]}
    print(tables.row(cells, {"Script": "geometric mean", **_speed_cells(means)}))
    for name, runs in results.items() if job.options.peer else ():
        for line in differences(runs["stock"].printed, runs["peer"].printed):
            print(f"The peer differs in {name}: {line}")
    if not job.options.k and means["ours"] < floors["mean"]:
        yield f"the mean of {means['ours']:.2f} is under {floors['mean']}"
    if job.options.publish:
        _publish(job, results, means)
