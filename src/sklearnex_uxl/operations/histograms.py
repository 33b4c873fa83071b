"""Histogram boosting: binning, a loss's derivatives, and trees grown on the bins.

Predictions and derivatives have a column for each output, and lie by column, as do the bins of X.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from sklearnex_uxl.operations.contract import Array, operation, operation_on_any_dtype

MOST_BINS = 256
# The log loss is the binary one with one output, and the multinomial one with more.
LOSSES = ("squared_error", "absolute_error", "quantile", "poisson", "gamma", "log_loss")

# Takes a node's number, its parent's, and the parent's feature, which for the root are 0, -1 and -1. Returns
# the features that the node and its descendants may use, and those to search in it, in the order that settles
# ties. It is called for each node that is searched, and for a left child before its sibling.
Choose = Callable[[int, int, int], tuple[list[int], list[int]]]

# Takes the sums of the gradients, and of the hessians, in each bin of the first feature, for the root's.
RootSums = Callable[[Array], tuple[float, float]]


class Loss(NamedTuple):
    name: str  # in `LOSSES`
    quantile: float


class Features(NamedTuple):
    thresholds: list[Array]  # between the bins of a numeric feature
    bins: Array  # the number of each, without that of the missing values
    missing_bin: int
    is_categorical: Array
    monotonic: Array  # -1, 0 or 1


class Rules(NamedTuple):
    max_leaves: int
    max_depth: int
    min_leaf: int
    min_hessian: float
    l2: float
    in_two_sums: bool  # a node's odd rows, up to a multiple of four, are summed apart, and added last
    missing_first: bool  # with missing values on the left, the left side is summed, not the right one


class Tree(NamedTuple):
    nodes: Array  # of `BOOSTED_NODE`, in preorder
    binned_sets: Array  # the bins that each categorical split sends left
    sets: Array  # the same, without that of the missing values
    seconds: tuple[float, float, float]  # spent on summing, searching and partitioning


class Grower(Protocol):
    """Grows one tree after another on the same bins. Sums are added in the order of the rows."""

    def start(self, gradients: Array, hessians: Array | None) -> Array:
        """Returns the sums of the gradients, and of the hessians, in each bin of the first feature."""

    def grow(self, gradient: float, hessian: float, choose: Choose | None) -> Tree:
        """The tree that was started, given the sums over all rows."""

    def leaf_rows(self) -> Array:
        """The rows of the last tree's leaves, from left to right."""

    def add_leaves(self, values: Array, predictions: Array) -> None:
        """Add a value for each of those leaves to its rows."""


class Objective(NamedTuple):
    """What a fit minimises. The rows after `training_rows` are for validation."""

    loss: Loss  # one with a hessian
    y: Array
    weights: Array | None
    training_rows: int
    baseline: Array  # the first prediction for each output
    # Takes the numbers of some rows and their predictions, and gives stock's own gradients and hessians.
    derive: Callable[[Array, Array], tuple[Array, Array]]


class Booster(Protocol):
    """Holds the predictions of all the rows. Its trees are those of a `Grower`."""

    def add_trees(self, root_sums: RootSums, shrinkage: float) -> None:
        """One for each output."""

    def trees(self) -> list[Tree]:
        """All so far, with the values of their leaves shrunk."""

    def losses(self) -> Array:
        """The weighted sums over the training rows and over the validation rows."""


def threshold_table(thresholds: list[Array]) -> Array:
    """A row for each feature, filled up with infinity."""
    table = np.full((len(thresholds), MOST_BINS), np.inf)
    for row, own in zip(table, thresholds, strict=True):
        row[: len(own)] = own
    return table


@operation
def sorted_columns(X: Array, rows: Array) -> Array:
    """A row for each column of X, with its values in these rows. They rise, and NaN comes last."""


@operation
def to_bins(X: Array, thresholds: list[Array], missing_bin: int, out: Array | None) -> Array:
    """Count the rising thresholds that lie below each value of X. NaN gets `missing_bin`.

    Without `out`, the bins may stay on a device. Traits: ``needs_host``, which gives a reason or ``None``.
    """


@operation_on_any_dtype
def booster(
    binned: Array, order: Array | None, features: Features, rules: Rules, objective: Objective
) -> Booster:
    """Prepare whole iterations, for a backend to which a `Grower`'s arrays would be far away.

    The objective's rows are those of `binned` in this `order`.
    """


@operation_on_any_dtype
def histogram_grower(binned: Array, features: Features, rules: Rules) -> Grower: ...


@operation_on_any_dtype
def binned_values(binned: Array, nodes: Array, binned_sets: Array, missing_bin: int) -> Array:
    """The value of the leaf that each row reaches. Raises `ValueError` on a damaged tree."""


@operation
def loss_derivatives(
    predictions: Array, y: Array, weights: Array | None, loss: Loss, gradients: Array, hessians: Array | None
) -> None:
    """Write the weighted derivatives, as float32."""


@operation
def row_losses(predictions: Array, y: Array, loss: Loss) -> Array: ...
