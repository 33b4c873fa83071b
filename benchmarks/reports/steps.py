"""The results of the steps suite: a row for each step, and the two pages that are made of them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any, NamedTuple

from benchmarks.needs import Needs
from benchmarks.peaks import Peaks
from benchmarks.reports import charts, pages, tables
from benchmarks.runner.jobs import Job
from benchmarks.workload import CORE

_RATIOS = {"ours": "Ours:", "peer": "Peer:", "onedal": "On oneDAL:", "limit": "Limit:"}
_MEANINGS = {
    "Stock, s": "Stock's seconds. Each time is the best of five turns, or of those begun in two seconds.",
    "Ours": "How many times as fast as stock sklearnex-uxl is, with its default settings",
    "Peer": "The same for scikit-learn-intelex",
    "On oneDAL": 'The same for ours with `backend="onedal"`. Empty where oneDAL did not take the step.',
    "Limit": "The speed-up if only the method's arithmetic and memory traffic took time, where we count them",
    "Backend": "What took our calls. `sklearn` is stock.",
    "Quality": "The workload's own score, such as an accuracy, under each engine. Its first row has it.",
    "Peak MB": "The peak memory of the workload's whole process, under each engine",
}
_PEAKS = """\
The limits use this machine's measured peaks: {float32:.0f} GFLOP/s in float32, {float64:.0f} in float64,
{read:.1f} GB/s read, {written:.1f} GB/s written to new memory, and {steps:.1f} billion cycles a second.
"""
_CORE_PAGE = """\
A step is one call, such as a fit or a prediction, timed without Python's start or the loading of data.
[Whole scripts](results-scripts.md) gain less.

{summary}

![Each core step's speed under stock and each accelerator, beside its limit](results-steps.svg)

## Core steps

They lean towards the estimators that both accelerators cover. [The other workloads](results-families.md)
have a page of their own.

{table}
"""
_FAMILIES_PAGE = """\
These are {which} workloads beyond [the core steps](results-steps.md). A step is one call, timed
without Python's start or the loading of data. Each section is a module of `benchmarks/workloads/`, which
defines its models and data.

{summary}
"""


class Row(NamedTuple):
    family: str
    step: str
    stock_seconds: float
    speedups: dict[str, float]  # times stock: "ours", and where known "peer", "onedal" and "limit"
    notes: dict[str, str]  # by column

    def cells(self) -> dict[str, str]:
        ratios = {column: _ratio(self.speedups.get(key)) for key, column in _RATIOS.items()}
        return {"Step": self.step, "Stock, s:": f"{self.stock_seconds:.3g}", **ratios, **self.notes}


def _ratio(speedup: float | None) -> str:
    return "" if speedup is None else f"{speedup:.1f}"


def rows_of(family: str, name: str, results: dict[str, Any], peaks: Peaks) -> Iterator[Row]:
    """One workload's rows. The first carries its quality and memory."""
    keys = [key for key in ("stock", "ours", "peer") if key in results]
    shared = {
        f"{column}: {', '.join(keys)}": ", ".join(format(results[key][field], form) for key in keys)
        for column, field, form in (("Quality", "quality", ".6g"), ("Peak MB", "peak_mb", ".0f"))
    }
    for step, seconds in results["stock"]["seconds"].items():
        times = {key: each["seconds"][step] for key, each in results.items()}
        if "onedal" in results and "onedal" not in results["onedal"]["backends"][step]:
            del times["onedal"]
        if needs := results["stock"]["needs"][step]:
            times["limit"] = Needs(*needs).seconds(peaks)
        notes = {"Backend": ", ".join(results["ours"]["backends"][step]), **shared}
        yield Row(
            family, f"{name}.{step}", seconds, {key: seconds / each for key, each in times.items()}, notes
        )
        shared = dict.fromkeys(shared, "")


def _means(rows: list[Row]) -> dict[str, float]:
    keys = [key for key in ("ours", "peer") if key in rows[0].speedups]
    return {key: geometric_mean(row.speedups[key] for row in rows) for key in keys}


def mean_cells(rows: list[Row]) -> dict[str, str]:
    return {"Step": "geometric mean", **{_RATIOS[key]: _ratio(mean) for key, mean in _means(rows).items()}}


def _table(rows: list[Row]) -> str:
    return tables.table([*map(Row.cells, rows), *[mean_cells(rows)] * (len(rows) > 1)])


def _summary(rows: list[Row]) -> str:
    means = _means(rows)
    text = f"Over these {len(rows)} steps, sklearnex-uxl is **{means['ours']:.1f} times** as fast as stock"
    peer = f", and scikit-learn-intelex (the peer)\nis {means['peer']:.1f} times" if "peer" in means else ""
    return f"{text} scikit-learn{peer}, as a geometric mean."


def _legend(text: str, peaks: Peaks) -> str:
    """Explains the columns that the text's tables have."""
    used = [{"Column": name, "Meaning": words} for name, words in _MEANINGS.items() if f"| {name}" in text]
    rates = _PEAKS.format(**{name: peak / 1e9 for name, peak in peaks._asdict().items()})
    return f"\n## The columns\n\n{tables.table(used)}\n" + f"\n{rates}" * ("| Limit" in text)


def publish_core(job: Job, rows: list[Row], peaks: Peaks) -> None:
    core = [row for row in rows if row.step in CORE]
    text = _CORE_PAGE.format(summary=_summary(core), table=_table(core))
    taken = ", ".join(f"`{row.step}`" for row in core if "onedal" in row.notes["Backend"])
    text += f"\nWith the default settings, oneDAL takes {taken or 'none of these steps'}.\n"
    if others := [row for row in rows if row.step not in CORE]:
        text += f"\n## Other steps of the same workloads\n\n{_table(others)}\n"
    chart = charts.dots({row.step: row.speedups for row in core}, _means(core), pages.hardware(job))
    flags = ["--core", *["--onedal"] * job.options.onedal]
    pages.write(job, "results-steps", "Results: core steps", flags, text + _legend(text, peaks), chart)


def publish_families(job: Job, rows: list[Row], peaks: Peaks, titles: dict[str, str]) -> None:
    text = _FAMILIES_PAGE.format(which="some of the" if job.options.k else "the", summary=_summary(rows))
    for family, own in itertools.groupby(rows, lambda row: row.family):
        text += f"\n## {titles[family]}\n\nFrom `{family}.py`.\n\n{_table(list(own))}\n"
    flags = ["--others", *["--onedal"] * job.options.onedal]
    pages.write(job, "results-families", "Results: other workloads", flags, text + _legend(text, peaks))
