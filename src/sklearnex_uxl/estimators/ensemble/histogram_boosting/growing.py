"""The trees of histogram boosting. Stock's `TreeGrower` is left with only what its fit reads of it."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Seam
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array, BadInput, Declined
from sklearnex_uxl.operations.histograms import Features, Grower, Rules, histogram_grower
from sklearnex_uxl.stock import histograms as stock

_UNLIMITED = 2**31 - 1


class _Leaf:
    __slots__ = ("sample_indices", "value")

    def __init__(self, value: float, rows: Array | None) -> None:
        self.value, self.sample_indices = value, rows


class _FeatureChoice:
    """A `Choose` for the trees of one fit, under interaction constraints and `max_features`."""

    def __init__(self, width: int, groups: list[set[int]] | None, share: float, source: Any) -> None:
        self._share, self._source = share, source
        self._is_free = not groups
        self._below = functools.lru_cache(4096)(functools.partial(stock.interactions, groups or []))
        self._root = np.arange(width, dtype=np.uint32), tuple(range(len(groups or ())))
        self._groups: dict[int, tuple[int, ...]] = {}

    def __call__(self, node: int, parent: int, feature: int) -> tuple[list[int], list[int]]:
        is_free = parent < 0 or self._is_free
        allowed, self._groups[node] = self._root if is_free else self._below(self._groups[parent], feature)
        searched = stock.drawn_features(self._source, allowed, self._share) if self._share < 1 else allowed
        return allowed.tolist(), searched.tolist()


def features_of(width: int, options: dict[str, Any]) -> Features:
    is_categorical, monotonic = options["is_categorical"], options["monotonic_cst"]
    is_categorical = np.zeros(width, bool) if is_categorical is None else is_categorical
    if monotonic[is_categorical].any():
        raise BadInput("a categorical feature has a monotonic constraint")
    thresholds = stock.thresholds(current_call().estimator)
    return Features(
        thresholds, options["n_bins_non_missing"], options["n_bins"] - 1, is_categorical, monotonic
    )


def rules_of(options: Mapping[str, Any]) -> Rules:
    """From a `TreeGrower`'s parameters."""
    return Rules(
        max_leaves=min(int(options["max_leaf_nodes"] or _UNLIMITED), _UNLIMITED),
        max_depth=min(int(options["max_depth"] or _UNLIMITED), _UNLIMITED),
        min_leaf=int(options["min_samples_leaf"]),
        min_hessian=options["min_hessian_to_split"],
        l2=float(options["l2_regularization"]),
        in_two_sums=stock.SUMS_IN_TWO,
        missing_first=stock.ADDS_MISSING_FIRST,
    )


def _prepared(binned: Array, options: dict[str, Any]) -> tuple[Grower, _FeatureChoice | None]:
    """What the fit's trees share. It is made again if a scorer changes the model's parameters."""
    state, width = current_call().state, binned.shape[1]
    rules = rules_of(options)
    groups, share = options["interaction_cst"], float(options["feature_fraction_per_split"])
    if state.get("settings") != (rules, share) or state["binned"] is not binned:
        state.clear()
        grower = histogram_grower(binned, features_of(width, options), rules)
        choice = _FeatureChoice(width, groups, share, options["rng"]) if groups or share < 1 else None
        state.update(settings=(rules, share), binned=binned, prepared=(grower, choice))
    return state["prepared"]


def _start(own: Any, binned: Array, gradients: Array, hessians: Array, **options: Any) -> None:
    """Grows the whole tree, so that no later step has a reason to decline."""
    if type(own) is not stock.TreeGrower or options["min_gain_to_split"]:
        raise Declined("TreeGrower has been replaced")
    grower, choice = _prepared(binned, options)
    first_feature = grower.start(gradients, None if len(hessians) == 1 else hessians)
    tree = grower.grow(*stock.root_sums(gradients, hessians, first_feature, options["n_threads"]), choice)
    own.grower, own.tree, own.shrinkage = grower, tree, options["shrinkage"]
    own.total_compute_hist_time, own.total_find_split_time, own.total_apply_split_time = tree.seconds
    own.leaves = tree.nodes["is_leaf"].nonzero()[0]
    rows: Any = itertools.repeat(None)
    if stock.searches_leaves(current_call().estimator):
        rows = np.split(grower.leaf_rows().astype(np.intp), tree.nodes["count"][own.leaves].cumsum()[:-1])
    own.finalized_leaves = list(map(_Leaf, tree.nodes["value"][own.leaves].tolist(), rows))


def _shrink(own: Any) -> None:
    model = current_call().estimator
    progress.advance("trees", model.max_iter * model.n_trees_per_iteration_)
    for leaf in own.finalized_leaves:
        leaf.value *= own.shrinkage


def _make_predictor(own: Any, binning_thresholds: list[Array]) -> Any:
    nodes, binned_sets, sets, _ = own.tree
    nodes["value"][own.leaves] = [leaf.value for leaf in own.finalized_leaves]
    return stock.predictor(nodes, binned_sets, sets)


def _add_leaves(predictions: Array, own: Any, n_threads: int) -> None:
    own.grower.add_leaves(own.tree.nodes["value"][own.leaves], predictions)


SEAMS = (
    Seam(stock.START_TREE, _start),
    Seam(stock.GROW_TREE, _shrink),
    Seam(stock.MAKE_PREDICTOR, _make_predictor),
    Seam(stock.ADD_LEAVES, _add_leaves),
)
