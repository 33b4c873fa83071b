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

class Csr:
    def __init__(
        self, values: _Floats, indices: NDArray[np.int64], starts: NDArray[np.int64], columns: int, /
    ) -> None: ...

class Solver:
    def __init__(
        self,
        regresses: bool,
        nu: float,
        epsilon: float,
        tolerance: float,
        max_rounds: int,
        cache_megabytes: float,
        /,
    ) -> None: ...

def series(opens: bool, /) -> None: ...
def version() -> tuple[int, int, int]: ...
def instruction_set() -> str: ...
def covariance(
    target: Target, X: _Floats, assume_centered: bool, means: _Floats, matrix: _Floats, /
) -> None: ...
def column_statistics(
    target: Target, X: _Floats, means: _Floats, scatter: _Floats, lowest: _Floats, highest: _Floats, /
) -> None: ...
def kmeans_assign(target: Target, X: _Floats, centres: _Floats, labels: _Integers, /) -> None: ...
def linear_predict(target: Target, X: _Floats, packed: _Floats, out: _Floats, /) -> None: ...
def cosine_distances(target: Target, X: _Floats, out: _Floats, /) -> None: ...
def correlation_distances(target: Target, X: _Floats, out: _Floats, /) -> None: ...
def mixture_step(
    target: Target, X: _Floats, weights: _Floats, means: _Floats, covariances: _Floats, /
) -> float: ...
def nearest_neighbours(
    target: Target, X: _Floats, queries: _Floats, distances: _Floats, indices: _Integers, /
) -> None: ...
def kernel_matrix(target: Target, X: _Floats, Y: _Floats, kernel: Kernel, out: _Floats, /) -> None: ...
def normal_equations(target: Target, X: _Floats, Y: _Floats, gram: _Floats, products: _Floats, /) -> None: ...
def cross_entropy(
    target: Target, X: _Floats, labels: _Floats, parameters: _Floats, gradient: _Floats, /
) -> float: ...
def svm_train(
    target: Target,
    X: _Floats | Csr,
    y: _Floats,
    bounds: _Floats,
    kernel: Kernel,
    solver: Solver,
    support: _Integers,
    coefficients: _Floats,
    bias: _Floats,
    rounds: _Integers,
    /,
) -> int: ...
def svm_decide(
    target: Target,
    X: _Floats | Csr,
    vectors: _Floats | Csr,
    coefficients: _Floats,
    bias: _Floats,
    kernel: Kernel,
    out: _Floats,
    /,
) -> None: ...
