import numpy as np
from scipy.sparse import csc_array

from sklearnex_uxl.backends.native.library import kernels
from sklearnex_uxl.operations.trees import BOOSTED_NODE, NODE, WIDE_NODE
from tests.contract import blank, is_tame
from tests.kernels.contracts.native import Native, compressed, expanded, some_weights, weights_or_ones

_FIELDS = {
    NODE: ("left_child", "right_child", "feature", "threshold"),
    WIDE_NODE: ("left_child", "right_child", "feature", "threshold"),
    BOOSTED_NODE: ("left", "right", "feature_idx", "num_threshold"),
}


def _some_record(X):
    return (NODE, WIDE_NODE)[sum(X.shape) % 2]


def _forest(X, random, record):
    """Complete trees: small ones are walked by their tests, and larger ones by their steps."""
    inner, (left, right, feature, threshold) = 127 if X.shape[1] > 10 else 3, _FIELDS[record]
    trees = np.zeros((3, 2 * inner + 1), record)
    trees[left][:, :inner], trees[right][:, :inner] = np.arange(1, 2 * inner + 1).reshape(-1, 2).T
    trees[feature] = random.integers(max(X.shape[1], 1), size=trees.shape)
    trees[threshold], trees["missing_go_to_left"] = (
        random.normal(size=trees.shape),
        random.random(trees.shape) < 0.5,
    )
    if record != BOOSTED_NODE:
        trees[left][:, inner:] = -1
    else:
        trees["is_leaf"][:, inner:], trees["value"] = True, random.normal(size=trees.shape)
    return list(trees)


def _memo(random):
    return [None] * (random.random() < 0.5)


def _holds(sets, which, categories):
    return (sets[which, categories // 32] >> (categories % 32) & 1).astype(bool)


def _paths(X, tree, sets=None, known=None):
    """Yields the rows that are still walking, and their nodes. Fails where a kernel should have refused."""
    record, rows, at = tree.dtype.newbyteorder("="), np.arange(len(X)), np.zeros(len(X), np.int64)
    left, right, feature, threshold = (tree[name] for name in _FIELDS[record])
    is_inner = left != -1 if record != BOOSTED_NODE else tree["is_leaf"] == 0
    for _ in tree:
        assert (at >= 0).all()
        yield rows, at
        rows, at = rows[is_inner[at]], at[is_inner[at]]
        if not len(rows):
            return
        assert (feature[at] >= 0).all()
        x, missing_left = X[rows, feature[at]], tree["missing_go_to_left"][at] != 0
        goes_left = np.where(np.isnan(x), missing_left, x <= threshold[at])
        for i in np.flatnonzero(tree["is_categorical"][at]) if record == BOOSTED_NODE else ():
            category = int(x[i]) if 0 <= x[i] < 256 else None
            is_listed = category is not None and _holds(sets, tree["bitset_idx"][at[i]], category)
            is_known = category is not None and _holds(known, feature[at[i]], category)
            goes_left[i] = is_listed or (missing_left[i] and not is_known)
        at = np.where(goes_left, left[at], right[at]).astype(np.int64)
    raise AssertionError("the nodes form a cycle")


def _leaves(X, tree, *categories):
    leaves = np.zeros(len(X), np.int64)
    for rows, at in _paths(X, tree.ravel(), *categories):
        leaves[rows] = at
    return leaves


class Walk(Native):
    """Arrays in lists are taken by their item size alone, since the estimators check their dtypes."""

    unspoiled = ("memo",)

    def spoilers(self, arguments):
        retyped = ("last as", "last byte_swapped")
        return [way for way in super().spoilers(arguments) if not way[1].startswith(retyped)]

    def rounded(self, call, X, nodes, inspect):
        X = X.astype(np.float32)
        assert not (inspect and nodes) or call.result == np.isnan(X).any() + 2 * np.isinf(X).any()
        return X


class TreeLeaves(Walk):
    name, writes = "tree_leaves", ("out",)

    def arguments(self, X, random):
        out = blank((3, len(X)), np.int64)
        return {
            "X": X,
            "nodes": _forest(X, random, _some_record(X)),
            "inspect": True,
            "out": out,
            "threads": 2,
        }

    def verify(self, call, X, nodes, inspect, out):
        X = self.rounded(call, X, nodes, inspect)
        np.testing.assert_array_equal(out, [_leaves(X, tree) for tree in nodes])


class TreeSums(Walk):
    name, updates = "tree_sums", ("out", "memo")

    def arguments(self, X, random):
        nodes, width = _forest(X, random, _some_record(X)), int(random.integers(1, 4))
        values = list(random.normal(size=(3, len(nodes[0]), width)))
        rest = {
            "scale": 0.5,
            "inspect": True,
            "out": np.ones((len(X), width)),
            "memo": _memo(random),
            "threads": 2,
        }
        return {"X": X, "nodes": nodes, "values": values, "width": width, **rest}

    def verify(self, call, X, nodes, values, width, scale, inspect, out):
        X, expected = self.rounded(call, X, nodes, inspect), call.before["out"]
        for turn, (tree, own) in enumerate(zip(nodes, values, strict=True)):
            first = turn * width % out.shape[1]
            expected[:, first : first + width] += scale * own.reshape(tree.size, width)[
                _leaves(X, tree)
            ].astype(float)
        np.testing.assert_array_equal(out, expected)


def _last_of_equals(values, columns, starts, cols):
    expanded(values, columns, starts, cols)
    X, used = np.zeros((len(starts) - 1, cols)), slice(starts[-1])
    X[np.repeat(np.arange(len(X)), np.diff(starts)), columns[used]] = values[used]
    return X


class SparseWalk(Walk):
    """Half of the matrices have so many empty columns that their rows go down the trees as sets."""

    def arguments(self, X, random):
        dense = super().arguments(X, random)
        values, columns, starts = compressed(X.astype(np.float32), random)
        cols = X.shape[1] * int(random.choice([1, 100]))
        rest = {name: value for name, value in dense.items() if name not in ("X", "inspect")}
        return {"entries": values, "columns": columns, "starts": starts, "cols": cols, **rest}

    def refuses(self, result):
        return result != 0


class SparseTreeLeaves(SparseWalk, TreeLeaves):
    name = "sparse_tree_leaves"

    def verify(self, call, entries, columns, starts, cols, nodes, out):
        super().verify(call, _last_of_equals(entries, columns, starts, cols), nodes, False, out)


class SparseTreeSums(SparseWalk, TreeSums):
    name = "sparse_tree_sums"

    def verify(self, call, entries, columns, starts, cols, nodes, values, width, scale, out):
        X = _last_of_equals(entries, columns, starts, cols)
        super().verify(call, X, nodes, values, width, scale, False, out)


class BoostedSums(Walk):
    name, updates = "boosted_sums", ("out", "memo")

    def arguments(self, X, random):
        nodes, sets, known = _forest(X, random, BOOSTED_NODE), [], np.empty((0, 8), np.uint32)
        if X.shape[1] % 3:
            sets, known = (
                random.integers(2**32, size=(*shape, 8), dtype=np.uint32) for shape in [(3, 2), X.shape[1:]]
            )
            for tree in nodes:
                tree["is_categorical"][::2], tree["bitset_idx"][2] = True, 1
        rest = {
            "sets": list(sets),
            "known": known,
            "out": np.ones((len(X), 2), order="F"),
            "memo": _memo(random),
            "threads": 2,
        }
        return {"X": X.astype(float) * 2, "nodes": nodes, **rest}

    def verify(self, call, X, nodes, sets, known, out):
        expected = call.before["out"]
        for turn, tree in enumerate(nodes):
            own = sets[turn].ravel()[: sets[turn].size // 8 * 8].reshape(-1, 8) if sets else None
            expected[:, turn % out.shape[1]] += tree.ravel()["value"][_leaves(X, tree, own, known)]
        np.testing.assert_array_equal(out, expected)


class Growth(Native):
    name, errors = "grow", (*Native.errors, FloatingPointError)
    covers = ("TreeTable", "TreeGrower", "GrownTree")
    more_shapes = ((2100, 14),)  # ranks by hashing, and threads that share a node

    def arguments(self, X, random):
        criterion, at_random, outputs = (
            int(random.integers(4)),
            random.random() < 0.3,
            random.choice([1, 1, 2]),
        )
        in_order = random.random() < 0.5
        classes = int(random.choice([2, 5])) if criterion < 2 else 1
        Y = random.normal(size=(len(X), outputs))
        return {
            "X": X.astype(np.float32),
            "effort": int(random.integers(2 if in_order else 3 if at_random else 5)),
            "spare_bytes": int(random.choice([1000, 10**6])),
            "resolution": 1e-7,
            "allow_nan": random.random() < 0.7,
            "table_threads": 2,
            "Y": np.floor(Y * 9) % classes if criterion < 2 else Y,
            "weights": some_weights(len(X), random),
            "classes": classes,
            "seed": 7,
            "criterion": criterion,
            "at_random": at_random,
            "side_first": random.random() < 0.5,
            "in_order": in_order,
            "longest_inserted": int(random.choice([0, 15])),
            "natural_log": random.random() < 0.5,
            "max_features": X.shape[1] // 2 + 1,
            "max_depth": 6,
            "max_leaves": int(random.choice([0, 5])),
            "min_split": 2,
            "min_leaf": int(random.choice([1, 2])),
            "min_weight": 0.0,
            "min_decrease": 0.0,
            "shares_nodes": True,
            "threads": 2,
        }

    def run(self, arguments):
        values, cut = list(arguments.values()), list(arguments).index("Y")
        grower = kernels().TreeGrower(kernels().TreeTable(*values[:cut]))
        count = grower.grow(*values[cut:])
        nodes, sums = (
            np.zeros(count, (NODE, WIDE_NODE)[count // 2 % 2]),
            blank((count, np.shape(arguments["Y"])[1] * arguments["classes"])),
        )
        source = grower.take() if len(values[0]) % 2 else grower
        return nodes, sums, source.write(nodes.view(np.uint8), sums)

    def verify(self, call, X, Y, weights, classes, criterion, max_depth, min_leaf):
        (nodes, values, depth), weights = call.result, weights_or_ones(weights, len(X))
        assert (weights >= 0).all() and 0 <= depth <= max(max_depth, 0)
        kept, counts = weights > 0, np.zeros(len(nodes), int)
        channels = (
            (Y.astype(int)[:, :, None] == np.arange(classes)).reshape(len(Y), -1) if criterion < 2 else Y
        )
        parts = (np.c_[np.ones(len(Y)), channels] * weights[:, None])[kept]
        sums = np.zeros((len(nodes), parts.shape[1]), parts.dtype)
        for rows, at in _paths(X[kept].astype(np.float32), nodes):
            np.add.at(counts, at, 1)
            np.add.at(sums, at, parts[rows])
        np.testing.assert_array_equal(nodes["n_node_samples"], counts)
        assert (counts[1:] >= min_leaf).all()
        if is_tame(Y, weights) and weights[kept].min() > 1e-9:
            np.testing.assert_allclose(values, (sums[:, 1:] / sums[:, :1]).astype(float), atol=1e-9)


class SparseGrowth(Growth):
    name, more_shapes = "sparse_grow", ((300, 40),)

    def arguments(self, X, random):
        rest = {
            name: value
            for name, value in super().arguments(X, random).items()
            if name not in ("X", "allow_nan")
        }
        stored = csc_array(
            np.where(random.random(X.shape) < random.choice([0.2, 0.9]), X, 0).astype(np.float32)
        )
        return {
            "values": stored.data,
            "indices": stored.indices,
            "starts": stored.indptr,
            "rows": len(X),
            **rest,
        }

    def verify(
        self, call, values, indices, starts, rows, Y, weights, classes, criterion, max_depth, min_leaf
    ):
        X = expanded(values, indices, starts, rows).T
        super().verify(call, X, Y, weights, classes, criterion, max_depth, min_leaf)


CONTRACTS = [
    TreeLeaves(),
    TreeSums(),
    SparseTreeLeaves(),
    SparseTreeSums(),
    BoostedSums(),
    Growth(),
    SparseGrowth(),
]
