"""The measures by which the tuning tables of GPUs weigh a task against the host.

The host's rates are those of `python -m benchmarks gpu-limits`, on a Xeon with AVX-512.
"""

from __future__ import annotations

import multiprocessing

from sklearnex_uxl.backends.tuning import Measure
from sklearnex_uxl.operations.contract import Task


def _pair_work(task: Task, overhead: int) -> float:
    """`overhead` is the cost of a pair, in columns."""
    pairs = task.rows * task.traits.get("others", task.traits.get("vectors", task.rows))
    return pairs * (task.columns + overhead) / (2 if task.traits.get("symmetric") else 1)


def _mixture_work(task: Task) -> float:
    per_value = 3 if task.traits.get("diagonal") else task.columns + 8
    return task.rows * task.columns * task.traits.get("components", 1) * per_value


def _spanning_seconds(task: Task) -> float:
    """In few columns, one thread walks a tree."""
    return task.rows * 2e-5 * task.threads if task.columns < 20 else _pair_work(task, 20) / 2e10


# About how long one thread takes. A step that more threads hardly speed up is multiplied by their number.
_THREAD_SECONDS: dict[str, Measure] = {
    "moments": lambda task: task.rows * task.columns**2 / 5e10,
    "lloyd": lambda task: task.rows * (task.columns + 16) * task.traits.get("clusters", 1) / 3e8,
    "logistic_loss": lambda task: task.rows * task.columns / 2.5e7,
    "mixture_moments": lambda task: _mixture_work(task) / 1e9,
    **dict.fromkeys(
        ("mixture_labels", "mixture_densities", "responsibilities"), lambda task: _mixture_work(task) / 2e10
    ),
    **dict.fromkeys(
        ("nearest_rows", "pair_matrix", "closest_rows"), lambda task: _pair_work(task, 20) / 3e10
    ),
    "kernel_expansion": lambda task: _pair_work(task, 30) / 1.8e10,
    "to_bins": lambda task: task.rows * task.columns * task.traits.get("iterations", 1) * 1e-9 * task.threads,
    **dict.fromkeys(("svc_pairs", "svm_dual"), lambda task: _pair_work(task, 100) * 1e-11 * task.threads),
    "tsne_descent": lambda task: task.rows * 8e-4 * task.threads**0.5,
    "spanning_tree": _spanning_seconds,
    "density_clusters": lambda task: _pair_work(task, 8) / 3e10,
    "cluster_distances": lambda task: _pair_work(task, 8) / 8e9,
    "log_kernel_sums": lambda task: _pair_work(task, 8) / 2.5e9,
    "nearest_in_tree": lambda task: task.traits.get("others", task.rows) * task.columns**2 * 2.5e-7,
}


def _host_seconds(task: Task) -> float:
    return seconds(task) / task.threads if (seconds := _THREAD_SECONDS.get(task.operation)) else 0


def _starts_gpu(task: Task) -> bool:
    """Whether this is a call in a worker process, such as a search's, which may make only a few."""
    return bool(task.method) and task.container != "device" and multiprocessing.parent_process() is not None


MEASURES: dict[str, Measure] = {
    "host_seconds": _host_seconds,
    "starts_gpu": _starts_gpu,
    "columns_per_thread": lambda task: task.columns / task.threads,
    "rows_per_thread": lambda task: task.rows / task.threads,
    "fewer_rows_per_thread": lambda task: min(task.rows, task.traits.get("others", task.rows)) / task.threads,
}
