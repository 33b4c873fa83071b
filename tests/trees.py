"""Data for trees, and comparing trees node by node."""

import numpy as np
from sklearn.base import clone

from sklearnex_uxl.stock.version import RELEASE
from tests.comparison import assert_same_model, on

STRUCTURE = ("left_child", "right_child", "feature", "threshold", "n_node_samples", "missing_go_to_left")
MISSING = [0.0, 0.0, 0.02, 0.6] if RELEASE >= (1, 9) else [0.0]


def mixed_columns(rows, columns=8, seed=0, missing=0.0):
    """Columns of each kind that is searched in its own way, and a noisy signal of the first few."""
    random = np.random.default_rng(seed)
    kinds = [
        lambda: random.normal(size=rows),
        lambda: random.integers(-3, 9, rows),
        lambda: random.lognormal(0, 3, rows),
        lambda: random.integers(0, 700, rows) / 7,
        lambda: random.random(rows) < 0.03,
        lambda: random.normal(size=rows) * 3e-6,  # many values closer than the splitter resolves
        lambda: np.full(rows, -0.0),
        lambda: 1e6 + random.normal(size=rows),
    ]
    X = np.column_stack([kinds[(seed + column) % len(kinds)]() for column in range(columns)]).astype(float)
    ranks = (X[:, :6] > np.median(X[:, :6], axis=0)) + X[:, :6].argsort(axis=0).argsort(axis=0) / rows
    signal = ranks @ random.normal(size=ranks.shape[1]) + random.normal(size=rows) / 2
    X[random.random(X.shape) < missing] = np.nan
    return X, signal


def classes_of(signal, count):
    return signal.argsort().argsort() * count // len(signal)


def whole_weights(rows, weighted):
    return np.random.default_rng(rows).integers(0, 4, rows) + (np.arange(rows) == 0) if weighted else None


def outputs_of(y, outputs):
    return y if outputs == 1 else np.column_stack([y, np.roll(y, 1) // 2, y // 3][:outputs])


def members(model):
    return list(np.ravel(model.estimators_)) if hasattr(model, "estimators_") else [model]


def assert_same_trees(ours, stock, tolerance=0.0):
    """Every field of every node, to the signs of zeros. Only sums may differ, by `tolerance`."""
    assert_same_model(ours, stock, max(tolerance, 1e-12), but=("estimators_",))
    for mine, theirs in zip(members(ours), members(stock), strict=True):
        assert_same_model(mine, theirs)
        found, expected = mine.tree_.__getstate__(), theirs.tree_.__getstate__()
        assert (found["max_depth"], found["node_count"]) == (expected["max_depth"], expected["node_count"])
        for field in (*expected["nodes"].dtype.names, "values"):
            own, column = (
                (state if field == "values" else state["nodes"])[field] for state in (found, expected)
            )
            slack = tolerance and field not in STRUCTURE and tolerance * np.abs(column).max()
            np.testing.assert_allclose(own, column, rtol=0, atol=slack, err_msg=field)
            assert tolerance or (np.signbit(own) == np.signbit(column))[column == 0].all(), field


def assert_grows_as_stock(model, X, y, **fit_parameters):
    with on("native", only=type(model).__name__):
        ours = clone(model).fit(X, y, **fit_parameters)
    assert_same_trees(ours, clone(model).fit(X, y, **fit_parameters))
    return ours
