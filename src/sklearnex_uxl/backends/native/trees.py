"""Trees grown on columns that are prepared once for a fit."""

from __future__ import annotations

import functools
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.backends.native import tree_walks
from sklearnex_uxl.backends.native.library import checking_indices, compressed, kernels, packed, row_weights
from sklearnex_uxl.operations.contract import Array, Kernel, NotFinite, thread_budget
from sklearnex_uxl.operations.trees import CRITERIA, Plan, Rules, Tree

# The kernel's levels of preparation: read X where it lies, copy its columns as floats or as codes, rank those
# that have few values, or rank all. Each pays from so many reads of a value.
_IN_PLACE, _COPY_FLOATS, _COPY, _RANK_FEW, _RANK = range(5)
_READS_TO_COPY, _READS_TO_RANK_FEW, _READS_TO_RANK = 3, 2, 8
# Smaller trees are grown in less time than threads take to pass the GIL around. Counts rows * columns drawn.
_SMALLEST_THREADED = 2_000
# From this many bytes, a tree is not held twice. The allocator maps so large a block afresh, so that its
# zeros take no memory.
_HUGE_TREE = 32 << 20


@contextmanager
def _finding_bad_values() -> Iterator[None]:
    try:
        yield
    except FloatingPointError as error:
        raise NotFinite from error


def _effort(rules: Rules, reads: float, in_order: bool) -> int:
    if in_order:
        return _COPY_FLOATS if reads >= _READS_TO_COPY else _IN_PLACE
    if rules.at_random:
        return _COPY if reads >= _READS_TO_COPY else _IN_PLACE
    return _RANK if reads >= _READS_TO_RANK else _RANK_FEW if reads >= _READS_TO_RANK_FEW else _IN_PLACE


def _table(X: Array, effort: int, spare_bytes: int, resolution: float, allow_nan: bool) -> Any:
    if not issparse(X):
        return kernels().TreeTable(X, effort, spare_bytes, resolution, allow_nan, thread_budget())
    with checking_indices():
        arrays = compressed(X, np.float32)
        return kernels().TreeTable(*arrays, X.shape[0], effort, spare_bytes, resolution, thread_budget())


def _write(source: Any, nodes: Array, values: Array) -> int:
    return source.write(nodes.view(np.uint8), values.reshape(len(nodes), -1))


class _Grower:
    def __init__(
        self, X: Array, rules: Rules, *, in_order: bool, reads: float, spare_bytes: int, allow_nan: bool
    ) -> None:
        self._rules, self._in_order, self._threads = rules, in_order, thread_budget()
        self._is_small = X.shape[0] * rules.max_features < _SMALLEST_THREADED
        with _finding_bad_values():
            self._table = _table(X, _effort(rules, reads, in_order), spare_bytes, rules.resolution, allow_nan)
        self._own = kernels().TreeGrower(self._table)

    def _grow(self, grower: Any, plan: Plan, room: Callable[[int], Array], *, alone: bool) -> Tree:
        rules, (rows, outputs) = self._rules, plan.Y.shape
        weight = rows if plan.weights is None or not rules.min_weight_share else plan.weights.sum()
        with _finding_bad_values():
            count = grower.grow(
                packed(plan.Y),
                row_weights(plan.weights),
                plan.classes,
                plan.seed,
                CRITERIA.index(rules.criterion),
                rules.at_random,
                rules.side_first,
                self._in_order,
                *rules.sort,
                rules.max_features,
                rules.max_depth,
                rules.max_leaves,
                rules.min_split,
                rules.min_leaf,
                float(rules.min_weight_share * weight),
                rules.min_decrease,
                alone,
                self._threads if alone else 1,
            )
        words = count * rules.record.itemsize // 8
        size = words + count * outputs * plan.classes
        huge = grower.take() if 8 * size >= _HUGE_TREE else None
        memory = room(size) if huge is None else np.zeros(size)
        nodes, values = memory[:words].view(rules.record), memory[words:].reshape(count, outputs, -1)
        if huge is None:
            return Tree(nodes, values, _write(grower, nodes, values))
        return Tree(nodes, values, huge.depth(), functools.partial(_write, huge))

    def grow(self, plan: Plan) -> Tree:
        return self._grow(self._own, plan, np.empty, alone=True)

    def grow_each(self, count: int, plan: Callable[[int], Plan], keep: Callable[[int, Tree], None]) -> None:
        """The threads are Python's, since `plan` and `keep` are Python."""
        waiting, errors = deque(range(count)), list[BaseException]()

        def grow_waiting() -> None:
            grower, memory = kernels().TreeGrower(self._table), np.empty(0)

            def room(size: int) -> Array:
                nonlocal memory
                if size > len(memory):
                    memory = np.empty(size + size // 8)
                return memory[:size]

            while not errors:
                try:
                    index = waiting.popleft()
                except IndexError:
                    return
                keep(index, self._grow(grower, plan(index), room, alone=False))

        def guarded(action: Callable[[], None]) -> None:
            try:
                action()
            except BaseException as error:
                errors.append(error)
                self._table.abandon()

        helpers = []

        def start_and_work() -> None:
            with suppress(RuntimeError):  # no more threads can be started
                for _ in range(0 if self._is_small else min(self._threads, count) - 1):
                    helper = threading.Thread(target=guarded, args=(grow_waiting,))
                    helper.start()
                    helpers.append(helper)
            grow_waiting()

        guarded(start_and_work)
        for helper in helpers:
            guarded(helper.join)
        if errors:
            raise next((error for error in errors if not isinstance(error, Exception)), errors[0])


KERNELS = {
    "tree_grower": Kernel(_Grower),
    "tree_leaves": Kernel(tree_walks.tree_leaves),
    "tree_sums": Kernel(tree_walks.tree_sums),
    "boosted_sums": Kernel(tree_walks.boosted_sums),
}
