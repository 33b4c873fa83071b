"""What stock puts into the compiled dataset that it hands to SAG and SGD, which Python cannot read back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from scipy.sparse import issparse
from sklearn.utils import check_random_state

from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Seam
from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.stock import solvers as stock


class Dataset(NamedTuple):
    X: Array
    y: Array
    weights: Array
    seed: int


def _make(
    make: Callable[..., Any], X: Array, y: Array, sample_weight: Array, random_state: Any = None
) -> Any:
    source, seed = check_random_state(random_state), 0
    if hasattr(current_call().estimator, "solver"):  # SGD shuffles by a seed of its own
        before = source.get_state(legacy=False)
        seed = stock.dataset_seed(source)
        source.set_state(before)
    made = make(X, y, sample_weight, source)
    current_call().state["dataset"] = made[0], Dataset(X, y, sample_weight, seed)
    return made


def contents(dataset: Any) -> Dataset:
    made, found = current_call().state.pop("dataset", (None, None))
    if made is not dataset:
        raise Declined("the dataset was made elsewhere")
    return found


def intercept_rate(X: Array) -> float:
    return stock.SPARSE_INTERCEPT_DECAY if issparse(X) else 1.0


SEAM = Seam(stock.MAKE_DATASET, _make, wraps=True)
