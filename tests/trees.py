"""Data for trees, and comparing trees node by node."""

import numpy as np
from sklearn.base import clone

from tests.comparison import assert_same_model, on

STRUCTURE = ("left_child", "right_child", "feature", "threshold", "n_node_samples", "missing_go_to_left")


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


def members(model):
    return list(np.ravel(model.estimators_)) if hasattr(model, "estimators_") else [model]


def assert_same_trees(ours, stock, tolerance=0.0):
    """Every field of every node. Sums may differ by `tolerance`, and nothing else may."""
    assert_same_model(ours, stock, max(tolerance, 1e-12), but=("estimators_",))
    for mine, theirs in zip(members(ours), members(stock), strict=True):
        assert_same_model(mine, theirs)
        found, expected = mine.tree_.__getstate__(), theirs.tree_.__getstate__()
        assert (found["max_depth"], found["node_count"]) == (expected["max_depth"], expected["node_count"])
        for field in expected["nodes"].dtype.names:
            column = expected["nodes"][field]
            slack = 0 if field in STRUCTURE else tolerance * np.abs(column).max()
            np.testing.assert_allclose(found["nodes"][field], column, rtol=0, atol=slack, err_msg=field)
        slack = tolerance * np.abs(expected["values"]).max()
        np.testing.assert_allclose(found["values"], expected["values"], rtol=0, atol=slack)


def assert_grows_as_stock(model, X, y, tolerance=0.0, **fit_parameters):
    with on("native", only=type(model).__name__):
        ours = clone(model).fit(X, y, **fit_parameters)
    assert_same_trees(ours, clone(model).fit(X, y, **fit_parameters), tolerance)
    return ours
