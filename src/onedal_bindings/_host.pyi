# The compiled module. Its functions trust their arguments and fill the arrays at the end of each list:
# call the package's own functions, which check first.
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.floating[Any]]
_Integers: TypeAlias = NDArray[np.int32]

class Target:
    def __init__(self, threads: int, /) -> None: ...

class Kernel:
    def __init__(self, kind: int, gamma: float, coef0: float, degree: int, /) -> None: ...

class ForestSettings:
    def __init__(
        self,
        classes: int,
        trees: int,
        features: int,
        max_depth: int,
        min_split: int,
        min_leaf: int,
        bootstrap: bool,
        seed: int,
        /,
    ) -> None: ...

def version() -> tuple[int, int, int]: ...
def instruction_set() -> str: ...
def covariance(
    target: Target, X: _Floats, assume_centered: bool, means: _Floats, matrix: _Floats, /
) -> None: ...
def column_statistics(
    target: Target, X: _Floats, means: _Floats, scatter: _Floats, lowest: _Floats, highest: _Floats, /
) -> None: ...
def forest_train(target: Target, X: _Floats, y: _Floats, settings: ForestSettings, /) -> bytes: ...
def kmeans_assign(target: Target, X: _Floats, centres: _Floats, labels: _Integers, /) -> None: ...
def linear_predict(target: Target, X: _Floats, packed: _Floats, out: _Floats, /) -> None: ...
def log_loss(
    target: Target, X: _Floats, labels: _Integers, parameters: _Floats, value: _Floats, gradient: _Floats, /
) -> None: ...
def cosine_distances(target: Target, X: _Floats, Y: _Floats, out: _Floats, /) -> None: ...
def correlation_distances(target: Target, X: _Floats, Y: _Floats, out: _Floats, /) -> None: ...
def mixture_step(
    target: Target, X: _Floats, weights: _Floats, means: _Floats, covariances: _Floats, /
) -> float: ...
def nearest_neighbours(
    target: Target, X: _Floats, queries: _Floats, distances: _Floats, indices: _Integers, /
) -> None: ...
def kernel_matrix(target: Target, X: _Floats, Y: _Floats, kernel: Kernel, out: _Floats, /) -> None: ...
def svc_train(
    target: Target,
    X: _Floats,
    labels: _Floats,
    weights: _Floats,
    kernel: Kernel,
    tolerance: float,
    max_rounds: int,
    cache_megabytes: float,
    support: _Integers,
    coefficients: _Floats,
    bias: _Floats,
    rounds: _Integers,
    /,
) -> int: ...
