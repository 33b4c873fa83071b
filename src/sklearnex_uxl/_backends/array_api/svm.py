"""SVM prediction: a block of kernel values in float64, and its weighted sums."""

from __future__ import annotations

import itertools

import numpy as np

from sklearnex_uxl._backends import shifting
from sklearnex_uxl._backends.array_api.workspace import (
    Products,
    Workspace,
    dense_only,
    on_device,
    plain_products,
)
from sklearnex_uxl._operations.contract import Array, Kernel, Task
from sklearnex_uxl._operations.svm import Expansion, KernelFunction

# Set by `python -m benchmarks.gpu --policy always`, at several sizes.
FEWEST_ROWS = 1_000


def _power(space: Workspace, base: Array, degree: int) -> Array:
    """By squaring, since NumPy's own power of a negative number is tens of times slower."""
    if degree < 2:
        return base if degree else space.xp.ones_like(base)
    square = _power(space, base * base, degree // 2)
    return square * base if degree % 2 else square


def kernel_values(
    space: Workspace, vectors: Array, block: Array, kernel: KernelFunction, products: Products
) -> Array:
    xp, inner = space.xp, products(vectors, block)
    if kernel.name == "linear":
        return inner
    if kernel.name == "rbf":
        squares = space.squares(vectors)[:, None] - 2 * inner + space.squares(block)
        return xp.exp(-kernel.gamma * xp.clip(squares, min=0.0))
    base = kernel.gamma * inner + kernel.coef0
    return xp.tanh(base) if kernel.name == "sigmoid" else _power(space, base, kernel.degree)


@on_device
def kernel_expansion(
    space: Workspace,
    X: Array,
    kernel: KernelFunction,
    expansion: Expansion,
    products: Products = plain_products,
) -> Array:
    xp, outputs = space.xp, len(expansion.intercepts)
    if not len(expansion.vectors):
        return np.tile(expansion.intercepts, (len(X), 1))
    origin = space.doubles(
        shifting.middle(shifting.sample_rows(expansion.vectors)) if kernel.name == "rbf" else 0
    )
    vectors, coefficients = space.doubles(expansion.vectors) - origin, space.doubles(expansion.coefficients)
    groups = [slice(*ends) for ends in itertools.pairwise(expansion.starts.tolist())]
    # Every output is the sum of the same number of parts.
    by_output = space.device.put(np.argsort(expansion.targets, axis=None, kind="stable"))
    intercepts = space.doubles(expansion.intercepts)

    def expanded(rows: slice) -> Array:
        values = kernel_values(space, vectors, space.part(X, rows, xp.float64) - origin, kernel, products)
        zeros = xp.zeros_like(coefficients[:, :1] * values[:1, :])
        parts = xp.concat(
            [coefficients[:, each] @ values[each, :] if each.stop > each.start else zeros for each in groups]
        )
        sums = xp.sum(xp.reshape(xp.take(parts, by_output, axis=0), (outputs, -1, values.shape[1])), axis=1)
        return space.finite(sums.T + intercepts)

    width = 4 * len(expansion.vectors) + 5 * outputs + 2 * X.shape[1]
    return space.gather(X, map(expanded, space.blocks(len(X), 8 * width)), np.float64)


def _should_expand(task: Task) -> str | None:
    return None if task.rows >= FEWEST_ROWS else "the work would not repay sending the support vectors"


KERNELS = {"kernel_expansion": Kernel(kernel_expansion, dense_only, _should_expand)}
