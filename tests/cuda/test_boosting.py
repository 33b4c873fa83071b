"""Histogram boosting on the GPU grows stock's trees, to the last bit of every field."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import DataConversionWarning

from sklearnex_uxl.backends.cuda import growing, histograms
from sklearnex_uxl.stock.histograms import SUMS_ROOT_BY_BINS
from tests.comparison import assert_same, assert_same_model, outcome
from tests.cuda.running import SCALE, every_kind, on_gpu, table

pytestmark = pytest.mark.skipif(not SUMS_ROOT_BY_BINS, reason="this release's fits stay on the host")
SMALL = {
    "max_iter": 3 * SCALE,
    "max_leaf_nodes": 4 + SCALE * 2,
    "max_bins": min(31 * SCALE + 7, 255),
    "random_state": 0,
}
ROWS = 700 * SCALE**2


def regressor(**options):
    return HistGradientBoostingRegressor(**SMALL | options)


def classifier(**options):
    return HistGradientBoostingClassifier(**SMALL | options)


def _assert_same_boosting(model, expected):
    assert_same_model(model, expected, 1e-13, but=("_predictors", "_preprocessor", "_bin_mapper"))
    assert_same_model(model._bin_mapper, expected._bin_mapper, 0)
    assert model._feature_subsample_rng.random() == expected._feature_subsample_rng.random()
    assert len(model._predictors) == len(expected._predictors)
    for ours, theirs in zip(np.ravel(model._predictors), np.ravel(expected._predictors), strict=True):
        for name in theirs.nodes.dtype.names:
            np.testing.assert_array_equal(ours.nodes[name], theirs.nodes[name], name)
        assert_same(vars(ours) | {"nodes": 0}, vars(theirs) | {"nodes": 0})
    assert b"sklearnex_uxl" not in pickle.dumps(model)


def _same_fit(model, X, y, backend="cuda", **options):
    expected = clone(model).fit(X, y, **options)
    with on_gpu(type(model).__name__, backend):
        model.fit(X, y, **options)
    _assert_same_boosting(model, expected)
    return model


def _targets(X):
    """Their sizes span so many powers of two that sums of their gradients are rounded."""
    random = np.random.default_rng(1)
    return (np.tanh(X[:, 1] - X[:, 1].mean()) + random.normal(size=len(X))) * np.exp(
        4 * random.normal(size=len(X))
    )


@every_kind
def test_regression_whose_sums_are_rounded(gpu, kind):
    X = table(kind, 7 * ROWS, 3, np.float32)[0]
    _same_fit(
        regressor(), X, _targets(X), sample_weight=np.exp(-30 * np.random.default_rng(0).random(len(X)))
    )


@pytest.mark.parametrize("bits", [30, 43, 46, 50])
def test_sums_on_either_side_of_the_limit_of_exactness(gpu, bits):
    """Gradients of either sign span so many bits, and some bins hold hundreds of rows."""
    X, random = table("counts", ROWS, 3)[0], np.random.default_rng(bits)
    weights = np.exp2(random.integers(24 - bits, 1, ROWS))
    _same_fit(regressor(), X, np.sign(X[:, 0] - 1.5 + random.normal(size=ROWS)), sample_weight=weights)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kind", ["blobs", "dummies"])
def test_classes_with_early_stopping(gpu, kind, classes):
    X, y = table(kind, ROWS, 4, classes=classes)
    model = classifier(early_stopping=True, n_iter_no_change=1, tol=0.03, max_iter=9, class_weight="balanced")
    _same_fit(model, X, np.array(list("abcd"))[y])


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "poisson", "l2_regularization": 2},
        {"loss": "gamma", "early_stopping": True, "validation_fraction": None},
        {"monotonic_cst": [1, -1, 0], "max_depth": 2},
        {"max_leaf_nodes": None, "min_samples_leaf": ROWS // 20, "learning_rate": 1},
        {"min_samples_leaf": ROWS},
        {"max_bins": 255, "max_iter": 1, "early_stopping": True},
    ],
    ids=str,
)
def test_options_with_missing_values(gpu, options):
    X = table("blobs", ROWS, 3)[0]
    y = np.exp(X[:, 0] / 3 + np.sin(X[:, 1]))
    X[(y > 2) & (np.arange(len(y)) % 3 == 0), 0] = X[::5, 2] = np.nan
    _same_fit(regressor(**options), np.asfortranarray(X), y)


@pytest.mark.parametrize("make", [regressor, classifier])
def test_categories_in_a_frame(gpu, make):
    X, y = table("counts", ROWS, 3, classes=2)
    frame = pd.DataFrame({"size": X[:, 0], "town": X[:, 1].clip(0, 20), "day": np.arange(ROWS) % 20})
    frame.loc[::9, "town"] = np.nan
    y = np.where(frame["day"] < 10, frame["day"] % 2, y)  # some days have equal means
    frame = frame.astype({"town": "category", "day": "category"})
    model = _same_fit(make(), frame, y)
    assert model._predictors[0][0].nodes["is_categorical"].any()


def test_rows_in_doubt_are_derived_on_the_host(gpu, monkeypatch):
    from sklearnex_uxl.stock import boosting_fit

    asked, own = [], boosting_fit.derivatives
    monkeypatch.setattr(
        boosting_fit, "derivatives", lambda *given: asked.append(len(given[1])) or own(*given)
    )
    X = table("blobs", 300, 2)[0]
    _same_fit(classifier(learning_rate=3.0, max_iter=7, max_leaf_nodes=3), X, np.digitize(X[:, 0], [-1, 1]))
    assert sum(asked) > 0


def test_a_tree_goes_on_over_several_launches(gpu, monkeypatch):
    monkeypatch.setattr(growing, "_SPLITS_PER_LAUNCH", 2)
    X, y = table("blobs", ROWS, 2, classes=2)
    _same_fit(classifier(max_iter=1), X, y)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_bins_come_from_stocks_sample(gpu, weighted):
    X = table("blobs", 223_000, 1, np.float32)[0]
    weights = np.arange(len(X)) % 3 if weighted else None
    _same_fit(regressor(max_iter=1, max_leaf_nodes=2), X, np.sin(X[:, 0]), sample_weight=weights)


def test_a_device_array_is_not_copied(gpu):
    X, y = table("blobs", ROWS, 3, np.float32, classes=2)
    with on_gpu(target_offload="auto", allow_fallback_to_host=False):
        model = classifier().fit(gpu.array(X), gpu.array(y))
    _assert_same_boosting(model, classifier().fit(X, y))


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "absolute_error"},
        {"max_features": 0.5},
        {"warm_start": True},
        {"early_stopping": True, "scoring": "r2"},
    ],
    ids=str,
)
def test_what_needs_the_host_gets_its_kernels(gpu, options):
    X, y = table("blobs", 700, 3)
    model, expected = regressor(**options), regressor(**options).fit(X, y)
    with on_gpu(backend="native"):
        model.fit(X, y)
    assert_same(model.predict(X), expected.predict(X), 0)


def test_running_out_of_memory_halfway_starts_again_on_the_host(gpu, monkeypatch):
    def fail(*given):
        raise MemoryError

    monkeypatch.setattr(histograms.Booster, "_derive", fail)
    _same_fit(
        regressor(random_state=np.random.RandomState(0), early_stopping=True),
        *table("blobs", 700, 3),
        "native",
    )


@pytest.mark.parametrize("fault", ["short y", "NaN in y", "negative y", "bad constraint"])
def test_bad_input_gets_stocks_error(gpu, fault):
    X, y = table("blobs", 700, 3)
    y = {"short y": y[1:], "NaN in y": y * np.nan, "negative y": -y}.get(fault, y)
    model = regressor(loss="poisson", monotonic_cst=[1] if fault == "bad constraint" else None)
    expected = outcome(lambda: clone(model).fit(X, y))
    with on_gpu(backend="sklearn"):
        assert expected[0] and outcome(lambda: model.fit(X, y)) == expected


def test_a_fit_mends_a_model_whose_last_fit_failed(gpu):
    (X, y), model = table("blobs", 700, 3, classes=2), classifier(early_stopping=True)
    assert outcome(lambda: model.fit(X, np.append(y[1:], 7)))[0]
    _same_fit(model, X, y)


@pytest.mark.parametrize("backend", ["cuda", "native"])
def test_a_column_of_targets_is_warned_of_once(gpu, backend):
    X, y = table("blobs", 700, 3)
    weights = np.where(np.arange(700) == 5, -0.1 * (backend == "native"), 1)
    with pytest.warns(DataConversionWarning) as expected:
        regressor().fit(X, y[:, None], weights)
    with on_gpu(backend=backend), pytest.warns(DataConversionWarning) as found:
        regressor().fit(X, y[:, None], weights)
    assert [(str(each.message), each.filename) for each in found] == [
        (str(each.message), each.filename) for each in expected
    ]
