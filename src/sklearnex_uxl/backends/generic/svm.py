"""SVM prediction: a block of kernel values in float64, and its weighted sums."""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np

from sklearnex_uxl.backends import one_vs_one, shifting
from sklearnex_uxl.devices.workspace import Products, Workspace, on_device, plain_products
from sklearnex_uxl.operations.contract import Array, Kernel, dense_only
from sklearnex_uxl.operations.svm import Answer, Expansion, KernelFunction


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
    answer: Answer,
    products: Products = plain_products,
) -> Array:
    xp, outputs = space.xp, len(expansion.intercepts)
    if not len(expansion.vectors):  # one vector without weight gives the same sums
        zeros, starts = np.zeros((expansion.classes - 1, 1)), np.sign(np.arange(expansion.classes + 1))
        expansion = replace(expansion, vectors=np.zeros((1, X.shape[1])), coefficients=zeros, starts=starts)
    origin = space.doubles(
        shifting.middle(shifting.sample_rows(expansion.vectors)) if kernel.name == "rbf" else 0
    )
    vectors, coefficients = space.doubles(expansion.vectors) - origin, space.doubles(expansion.coefficients)
    groups = [slice(*ends) for ends in itertools.pairwise(expansion.starts.tolist())]
    # Every output is the sum of the same number of parts.
    by_output = space.driver.put(np.argsort(targets := expansion.targets, axis=None, kind="stable"))
    intercepts = space.doubles(expansion.intercepts)

    def expanded(rows: slice) -> Array:
        values = kernel_values(space, vectors, space.part(X, rows, xp.float64) - origin, kernel, products)
        zeros = xp.zeros_like(coefficients[:, :1] * values[:1, :])
        parts = xp.concat(
            [coefficients[:, each] @ values[each, :] if each.stop > each.start else zeros for each in groups]
        )
        sums = xp.sum(xp.reshape(xp.take(parts, by_output, axis=0), (outputs, -1, values.shape[1])), axis=1)
        return space.finite(sums + intercepts[:, None])

    width = 4 * len(expansion.vectors) + (12 if answer == "probabilities" else 6) * outputs + 2 * X.shape[1]
    blocks = map(expanded, space.blocks(len(X), 8 * width))
    if answer == "probabilities":
        coupled = [one_vs_one.couple(space.get(block), expansion) for block in blocks]
        return np.ascontiguousarray(np.concatenate(coupled))
    if answer == "winner":
        places = space.driver.put(targets), space.driver.put(expansion.is_first)
        return space.gather(X, (one_vs_one.winners(xp, block, *places) for block in blocks), np.float64)
    return space.gather(X, (block.T for block in blocks), np.float64)


KERNELS = {"kernel_expansion": Kernel(kernel_expansion, dense_only)}
