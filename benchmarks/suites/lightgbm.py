"""Time histogram boosting's fit beside LightGBM's with the same leaves, bins and iterations."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial
from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.reports import tables
from benchmarks.runner.engines import Engine
from benchmarks.runner.jobs import Job, add_shared
from benchmarks.runner.processes import call_once
from benchmarks.runner.timing import in_turns, settle, timed
from benchmarks.workloads.ensembles import BOOSTED

_MOST_ROUNDS, _ENOUGH_SECONDS = 5, 5.0


def add_options(parser: argparse.ArgumentParser) -> None:
    add_shared(parser, "--device")


def _best_times(stock: Engine, ours: Engine, name: str) -> list[float]:
    from lightgbm import LGBMClassifier

    X, y = BOOSTED[name]()
    model = HistGradientBoostingClassifier(early_stopping=False)
    sizes = {"num_leaves": model.max_leaf_nodes, "max_bin": model.max_bins, "n_estimators": model.max_iter}
    rival = LGBMClassifier(
        **sizes, min_child_samples=model.min_samples_leaf, n_jobs=stock.threads, verbose=-1
    )

    def fit(engine: Engine, model: Any) -> float:
        settle()
        with engine.applied():
            return timed(partial(model.fit, X, y))[0]

    fits = {"stock": (stock, model), "lightgbm": (stock, rival), "ours": (ours, model)}
    runs = {key: partial(fit, *pair) for key, pair in fits.items()}
    turns = in_turns(runs, _MOST_ROUNDS, lambda key, times: sum(times[key]) < _ENOUGH_SECONDS)
    return list(map(min, turns.values()))


def run(job: Job) -> Iterator[str]:
    print(tables.header("Data", "Stock, s:", "LightGBM:", "Ours:"))
    for name in job.selected(BOOSTED):
        stock, *others = job.kept(name, partial(call_once, job.stock, _best_times, job.stock, job.ours, name))
        print(tables.line(name, f"{stock:.2f}", *(f"{stock / each:.1f}" for each in others)), flush=True)
    yield from ()
