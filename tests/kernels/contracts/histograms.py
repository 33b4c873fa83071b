import numpy as np
from scipy.special import expit

from sklearnex_uxl.backends.native.library import kernels
from sklearnex_uxl.operations.histograms import LOSSES
from sklearnex_uxl.operations.trees import BOOSTED_NODE
from tests.contract import blank, is_tame
from tests.kernels.contracts.native import Native, softmax, some_weights, weights_or_ones


def _binned(X, random):
    """Twenty bins, and missing values in bin 40."""
    return np.where(random.random(X.shape) < 0.1, 40, random.integers(20, size=X.shape)).astype(np.uint8)


def _leaves(binned, nodes, sets, missing_bin):
    rows, at = np.arange(len(binned)), np.zeros(len(binned), int)
    while len(rows := rows[nodes["is_leaf"][at[rows]] == 0]):
        own = nodes[at[rows]]
        bins, listed = binned[rows, own["feature_idx"]], own["is_categorical"] != 0
        left = bins <= own["bin_threshold"]
        left[listed] = sets[own["bitset_idx"][listed], bins[listed] // 32] >> bins[listed] % 32 & 1
        following = np.where(
            np.where(bins == missing_bin, own["missing_go_to_left"], left), own["left"], own["right"]
        )
        assert (following > at[rows]).all()
        at[rows] = following
    return at


class ToBins(Native):
    name, writes = "to_bins", ("out",)

    def arguments(self, X, random):
        thresholds = np.sort(random.normal(size=(X.shape[1], 256)))
        thresholds[np.arange(256) >= random.choice([0, 1, 8, 254], (X.shape[1], 1))] = np.inf
        out = blank(X.T.shape, np.uint8)
        return {"X": X.astype(float), "thresholds": thresholds, "missing_bin": 255, "out": out, "threads": 2}

    def verify(self, call, X, thresholds, missing_bin, out):
        below = (thresholds[:, None] < X.T[:, :, None]).sum(axis=2)
        np.testing.assert_array_equal(out, np.where(np.isnan(X.T), missing_bin, below))


class BinnedValues(Native):
    name, writes = "binned_values", ("out",)

    def arguments(self, X, random):
        nodes = np.zeros(7, BOOSTED_NODE)
        nodes["left"][:3], nodes["right"][:3], nodes["is_leaf"][3:] = (1, 3, 5), (2, 4, 6), True
        nodes["feature_idx"], nodes["bin_threshold"] = random.integers(max(X.shape[1], 1), size=7), 9
        nodes["value"], nodes["missing_go_to_left"], nodes["is_categorical"][1] = (
            np.arange(7),
            np.arange(7) % 2,
            True,
        )
        return {
            "X": _binned(X, random),
            "nodes": nodes.view(np.uint8),
            "sets": random.integers(2**32, size=(1, 8), dtype=np.uint32),
            "missing_bin": 40,
            "out": blank(len(X)),
            "threads": 2,
        }

    def verify(self, call, X, nodes, sets, missing_bin, out):
        nodes = nodes.copy().view(BOOSTED_NODE)
        np.testing.assert_array_equal(out, nodes["value"][_leaves(X, nodes, sets, missing_bin)])


class LossKernel(Native):
    def problem(self, X, random):
        loss = int(random.integers(len(LOSSES)))
        outputs = int(random.choice([1, 3])) if LOSSES[loss] == "log_loss" else 1
        y = random.integers(max(outputs, 2), size=len(X)).astype(float)
        predictions = np.resize(X.astype(float), (outputs, len(X)))
        return {"loss": loss, "quantile": 0.3, "y": y, "predictions": predictions}

    def expected(self, loss, quantile, y, predictions):
        """The losses, gradients and hessians, or ``None`` for values that no fit has."""
        if not (np.isin(y, range(max(len(predictions), 2))).all() and abs(predictions).max(initial=0) < 20):
            return None
        (score, *others), ones = predictions, np.ones(len(y))
        if others:
            (shares, totals), is_own = softmax(predictions.T), y[:, None] == np.arange(len(predictions))
            return totals - predictions.T[is_own], (shares - is_own).T, (shares * (1 - shares)).T
        slope, share = np.where(score > y, 1 - quantile, -quantile), expit(score)
        losses, gradients, hessians = {
            "squared_error": ((score - y) ** 2 / 2, score - y, ones),
            "absolute_error": (abs(score - y), np.where(score > y, 1, -1), ones),
            "quantile": (slope * (score - y), slope, ones),
            "poisson": (np.exp(score) - y * score, np.exp(score) - y, np.exp(score)),
            "gamma": (score + y * np.exp(-score), 1 - y * np.exp(-score), y * np.exp(-score)),
            "log_loss": (np.logaddexp(0, score) - y * score, share - y, share * (1 - share)),
        }[LOSSES[loss]]
        return losses, gradients[None], hessians[None]


class RowLosses(LossKernel):
    name, writes = "row_losses", ("out",)

    def arguments(self, X, random):
        return {**self.problem(X, random), "out": blank(len(X)), "threads": 2}

    def verify(self, call, loss, quantile, y, predictions, out):
        if is_tame(quantile) and (expected := self.expected(loss, quantile, y, predictions)):
            call.agree(out, expected[0])


class LossDerivatives(LossKernel):
    name, writes = "loss_derivatives", ("gradients", "hessians")

    def arguments(self, X, random):
        problem = self.problem(X, random)
        gradients, hessians = blank((2, *problem["predictions"].shape), np.float32)
        return {
            **problem,
            "weights": some_weights(len(X), random),
            "gradients": gradients,
            "hessians": hessians,
            "threads": 2,
        }

    def verify(self, call, loss, quantile, y, predictions, weights, gradients, hessians):
        if is_tame(quantile, weights) and (expected := self.expected(loss, quantile, y, predictions)):
            call.agree(gradients, expected[1] * weights_or_ones(weights, len(y)))
            if hessians.size:
                call.agree(hessians, expected[2] * weights_or_ones(weights, len(y)))


class HistogramGrowth(Native):
    name, covers = "histogram_grow", ("HistogramGrower",)
    more_shapes = (
        (6100, 3),
        (300, 70),
    )  # two threads part the rows, and a thread takes several ranges of features

    def arguments(self, X, random):
        rows, columns = X.shape
        return {
            "columns": np.ascontiguousarray(_binned(X, random).T),
            "bins": np.full(columns, 20),
            "missing_bin": 40,
            "is_categorical": np.arange(columns) % 3 == 1,
            "monotonic": (np.arange(columns) % 3 == 2).astype(np.int8),
            "thresholds": np.tile(np.arange(256.0), (columns, 1)),
            "max_leaves": 6,
            "max_depth": 4,
            "min_leaf": 2,
            "min_hessian": 1e-3,
            "l2": 0.0,
            "in_two_sums": random.random() < 0.5,
            "missing_first": random.random() < 0.5,
            "threads": 2,
            "gradients": np.resize(X, rows).astype(np.float32),
            "hessians": some_weights(rows, random, np.float32),
        }

    def run(self, arguments):
        *settings, gradients, hessians = arguments.values()
        grower, first = kernels().HistogramGrower(*settings), blank((2, arguments["missing_bin"] + 1))
        grower.start(gradients, hessians, first, 2)
        count, category_splits, *_ = grower.grow(*first.sum(axis=1), None, 2)
        nodes, sets = np.empty(count, BOOSTED_NODE), blank((2, category_splits, 8), np.uint32)
        rows, numbers = blank(len(gradients), np.uint32), np.zeros(len(gradients))
        grower.write(nodes.view(np.uint8), sets), grower.leaf_rows(rows)
        grower.add_leaves(np.flatnonzero(nodes["is_leaf"]).astype(float), numbers, 2)
        return nodes, sets[0], rows, numbers

    def verify(self, call, columns, missing_bin, max_leaves, min_leaf, l2, monotonic, gradients, hessians):
        nodes, sets, rows, numbers = call.result
        leaves = _leaves(np.asarray(columns, np.uint8).T, nodes, sets, missing_bin)
        counts, own = np.bincount(leaves, minlength=len(nodes)), nodes["is_leaf"] != 0
        np.testing.assert_array_equal(numbers, leaves)
        np.testing.assert_array_equal(rows, leaves.argsort(kind="stable"))
        np.testing.assert_array_equal(nodes["count"][own], counts[own])
        assert own.sum() <= max_leaves and (nodes["count"][1:] >= min_leaf).all()
        hessians = weights_or_ones(hessians, len(leaves))
        if (
            len(nodes) > 1
            and is_tame(gradients, hessians, l2)
            and hessians.min() > 0 <= l2
            and not np.any(monotonic)
        ):
            gradient, hessian = (
                np.bincount(leaves, each.astype(float))[own] for each in (gradients, hessians)
            )
            call.agree(nodes["value"][own], -gradient / (hessian + l2))


CONTRACTS = [ToBins(), BinnedValues(), RowLosses(), LossDerivatives(), HistogramGrowth()]
