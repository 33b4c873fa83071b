"""Growing decision trees by exact splits, and sending rows through them.

A tree is an array of records, with its root first. A row goes left where its value is at most the
threshold, or is NaN and ``missing_go_to_left`` is set. Sparse X has 32-bit indices and finite values.
It is CSC for growing, with rising rows, and CSR for walking.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from sklearnex_uxl.operations.contract import Array, operation
from sklearnex_uxl.thread_variable import ThreadVariable

# A leaf has children of -1, and a feature and threshold of -2. Rows are rounded to float32.
_SPLIT = [
    ("left_child", np.int64),
    ("right_child", np.int64),
    ("feature", np.int64),
    ("threshold", np.float64),
]
_ROWS = [
    ("impurity", np.float64),
    ("n_node_samples", np.int64),
    ("weighted_n_node_samples", np.float64),
    ("missing_go_to_left", np.uint8),
]
NODE = np.dtype([*_SPLIT, *_ROWS], align=True)

# The same, with room for categorical splits, which are neither grown nor walked. `split_kind` is 0 where a
# numeric split was found, even if a limit on the leaves then dropped it, and -1 where none was.
WIDE_NODE = np.dtype(
    [*_SPLIT, ("left_cat_bitset", np.uint32, 8), *_ROWS, ("split_kind", np.int8)], align=True
)

# A categorical node sends the members of its set left, and treats an unknown category as NaN.
BOOSTED_NODE = np.dtype(
    [
        ("value", np.float64),
        ("count", np.uint32),
        ("feature_idx", np.int64),
        ("num_threshold", np.float64),
        ("missing_go_to_left", np.uint8),
        ("left", np.uint32),
        ("right", np.uint32),
        ("gain", np.float64),
        ("depth", np.uint32),
        ("is_leaf", np.uint8),
        ("bin_threshold", np.uint8),
        ("is_categorical", np.uint8),
        ("bitset_idx", np.uint32),
    ]
)

# It holds a dictionary while the same models predict again and again, and nothing can edit them. A backend
# may keep there what it makes of their trees.
REPEATED_WALKS: ThreadVariable[dict[Any, Any] | None] = ThreadVariable(None)

CRITERIA = ("gini", "entropy", "squared_error", "friedman_mse")


class Introsort(NamedTuple):
    """The sort that orders a node's rows, and so its sums: three-way partitions about a median of three."""

    longest_inserted: int  # a segment of so few rows, 16 at most, is sorted stably
    natural_log: bool  # heapsort takes over at a depth of twice this logarithm of the rows, or twice log2


class Rules(NamedTuple):
    """How splits are chosen, and when they stop. Counts are of rows that have weight."""

    criterion: str
    at_random: bool  # one random threshold for each column, instead of its best
    side_first: bool  # a random split draws the side for NaN before its threshold, not after
    max_features: int
    max_depth: int
    max_leaves: int  # above zero, the tree grows best first
    min_split: int
    min_leaf: int
    min_weight_share: float
    min_decrease: float
    resolution: float  # neighbouring values that lie this close are not split
    sort: Introsort
    record: np.dtype  # of the nodes: `NODE` or `WIDE_NODE`


class Plan(NamedTuple):
    """What one tree is fitted to."""

    Y: Array  # float64, a column for each output; class numbers in a classification
    classes: int  # the most in any output; one in a regression
    weights: Array | None  # none negative, and one at least positive
    seed: int  # of the xorshift generator that draws columns and thresholds


class Tree(NamedTuple):
    nodes: Array
    values: Array  # nodes x outputs x classes: a mean, or a class's share of the weight
    depth: int
    # If given, the arrays are still blank, and this writes the tree to them or to a copy of them.
    fill: Callable[[Array, Array], object] | None = None


class Grower(Protocol):
    """Grows trees on one X. Both methods raise `NotFinite` on a value of X that is not allowed."""

    def grow(self, plan: Plan) -> Tree:
        """One tree, on all the call's threads."""

    def grow_each(self, count: int, plan: Callable[[int], Plan], keep: Callable[[int, Tree], None]) -> None:
        """Call ``keep(i, tree of plan(i))`` for each i, on any thread. `keep` must copy the arrays."""


@operation
def tree_grower(
    X: Array, rules: Rules, *, in_order: bool, reads: float, spare_bytes: int, allow_nan: bool
) -> Grower:
    """Prepare float32 X for growing trees, which will read each value about `reads` times in all.

    With `in_order`, sums are added in the order that scikit-learn's splitter leaves the rows in. Without it
    they are added in any order, which is quicker, and gives the same tree if none is rounded.
    Preparation may hold `spare_bytes`.
    """


@operation
def tree_leaves(X: Array, nodes: list[Array], *, allow_nan: bool, allow_infinity: bool) -> Array:
    """The leaf that each row reaches, as a row of integers for each tree of `NODE` or `WIDE_NODE`.

    Raises `NotFinite`, or `ValueError` if a row meets a child or feature out of range, or a cycle.
    """


@operation
def tree_sums(
    X: Array,
    nodes: list[Array],
    values: list[Array],
    start: Array,
    *,
    scale: float,
    allow_nan: bool,
    allow_infinity: bool,
) -> Array:
    """`start`, which may be overwritten, plus `scale` times each tree's values at each row's leaf.

    Trees are added in order. Where `start` has more columns than a node has values, the trees take
    turns over them. Raises as `tree_leaves` does.
    """


@operation
def boosted_sums(X: Array, nodes: list[Array], sets: list[Array], known: Array | None, start: Array) -> Array:
    """As `tree_sums`, for X with any values, float64 on the host, and trees of `BOOSTED_NODE`.

    A set of categories is a row of eight 32-bit words. `sets` has those of each tree, and `known` one
    for each column of X. Without categories they are empty and ``None``.
    """
