"""The native table, and the measures of work that only it uses."""

from __future__ import annotations

import math

from sklearnex_uxl.backends.native.library import has_widest_vectors
from sklearnex_uxl.backends.tuning import Measure, Table
from sklearnex_uxl.operations.contract import Task


def _cost_per_value(task: Task) -> int:
    """Beside stock's, where our arithmetic is float64 whatever X is."""
    return 2 if task.dtype == "float32" else 1


def _width_beside_descent(task: Task) -> float:
    """Stock's coordinate descent gains little from threads or wide vectors, and copies least by column."""
    pace = (
        (1.0 if has_widest_vectors() else 0.6)
        * min(task.threads, 2)
        / 2
        * (0.75 if task.layout == "F" else 1)
    )
    return (task.columns + task.traits["targets"]) * _cost_per_value(task) / pace


def _diagonal_work(task: Task) -> float:
    count = task.traits["components"]
    return _cost_per_value(task) * count * task.columns / (10 * count + task.columns)


def _svm_rows(task: Task) -> int:
    """With the work of the folds that probabilities need."""
    return task.rows * (1 + task.traits["probability"])


def _kernel_cost(task: Task) -> int:
    return min(task.columns, 1000) + 100


def _calls_pow(task: Task) -> bool:
    return (p := task.traits["metric"].p) != math.inf and (p > 16 or not p.is_integer())


def _is_quick_in_stock(task: Task) -> bool:
    """Whether stock feeds its heaps from a matrix product, and has no frame to validate."""
    own = task.traits
    by_products = own["search"] == "brute" and own["metric"].p == 2 and not own["selects"]
    return by_products and bool(own["k"]) and own["queries"] != "pandas"


def _pair_work(task: Task) -> int:
    """Finishing a pair costs as much as 16 columns, and reading a row as much as 8 pairs."""
    return (task.rows * (others := task.traits["others"]) + 8 * (task.rows + others)) * (task.columns + 16)


def _stocks_product(task: Task) -> str:
    """What stock's pairwise function spends on, beside its matrix product."""
    measure, others = task.traits["measure"], task.traits["others"]
    if measure.base not in ("product", "cosine", "expansion"):
        return "none"
    if min(task.rows, others) <= min(32, task.columns):  # its search for NaN costs more
        return "thin"
    if task.traits["symmetric"] and task.rows >= max(1_000, 2 * task.columns):  # it copies a triangle
        return "square"
    return measure.base


def _columns_per(trait: str) -> Measure:
    return lambda task: task.columns / task.traits[trait]


HOST_TABLE = Table(
    __file__,
    {
        "has_avx512": lambda task: has_widest_vectors(),
        "model_values": lambda task: task.columns * task.traits.get("outputs", 0),
        "narrow_side": lambda task: min(task.columns, task.traits["outputs"]),
        "extra_targets": lambda task: task.traits["targets"] - task.columns,
        "width_beside_descent": _width_beside_descent,
        "nnz_per_column": lambda task: task.nnz / task.columns,
        "nnz_per_row": lambda task: task.nnz / task.rows,
        "batch_values": lambda task: task.traits["batch"] * task.columns,
        **{f"columns_per_{name}": _columns_per(name) for name in ("sketch", "products", "trees")},
        "rows_per_tree": lambda task: task.rows / max(task.traits["trees"], 1),
        "update_work": lambda task: (task.rows + task.columns) * task.traits["components"] ** 2,
        "short_side_per_component": lambda task: min(task.rows, task.columns) / task.traits["components"],
        "lloyd_work": lambda task: task.rows * (task.columns + 4),
        "row_centre_pairs": lambda task: task.rows * task.traits["clusters"],
        "diagonal_work": _diagonal_work,
        "whitening_work": lambda task: task.rows * task.columns**2,
        "svm_rows": _svm_rows,
        "svm_fit_work": lambda task: _svm_rows(task) ** 2 * _kernel_cost(task),
        "svm_query_work": lambda task: task.rows * task.traits["vectors"] * _kernel_cost(task),
        "values_per_matrix": lambda task: task.rows * task.columns / task.traits["matrices"],
        # A search's task describes the model's rows, and counts the queries as ``others``.
        "p": lambda task: task.traits["metric"].p,
        "cosine": lambda task: task.traits["metric"].cosine,
        "calls_pow": _calls_pow,
        "is_quick_in_stock": _is_quick_in_stock,
        "stored": lambda task: task.rows * task.columns,
        "search_work": lambda task: task.traits["others"] * task.rows * (task.columns + 20),
        "rows_per_query": lambda task: task.rows / task.traits["others"],
        "compared_values": lambda task: task.traits["others"] * task.rows * task.columns,
        "thread_rows_per_neighbour": lambda task: task.rows * task.threads / task.traits["k"],
        # Stock's own heap pays for 150 columns of each neighbour's exact distance.
        "measured_share": lambda task: task.traits["k"] * (task.columns - 150) / (task.rows * task.columns),
        "measured_columns": lambda task: task.traits["share_inside"]() * task.columns,
        "base": lambda task: task.traits["measure"].base,
        "finish": lambda task: task.traits["measure"].finish,
        "more_rows": lambda task: max(task.rows, task.traits["others"]),
        "pair_work": _pair_work,
        "stocks_product": _stocks_product,
        "values_per_pair": lambda task: task.columns / task.rows + task.columns / task.traits["others"],
    },
)
