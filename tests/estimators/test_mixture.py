import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from sklearnex_uxl.stock.mixture import KEEPS_FLOAT32
from tests import samples
from tests.comparison import assert_same, assert_same_model, both_backends, declined, eagerly, on, outcome

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

KINDS = ["full", "tied", "diag", "spherical"]
STARTS = ["kmeans", "k-means++", "random", "random_from_data"]
METHODS = ["predict", "predict_proba", "score_samples", "score", "bic"]
every_kind = pytest.mark.parametrize("kind", KINDS)


def mixture(kind="full", count=3, **parameters):
    return GaussianMixture(count, covariance_type=kind, **{"random_state": 0, **parameters})


def assert_as_stock(model, X, tolerance=1e-8):
    stock, ours = copy.deepcopy(model), copy.deepcopy(model)
    labels = stock.fit_predict(X)
    expected = [getattr(stock, method)(X) for method in METHODS]
    with on("native"):
        assert_same(ours.fit_predict(X), labels)
        assert_same_model(ours, stock, tolerance)
        for method, result in zip(METHODS, expected, strict=True):
            assert_same(getattr(ours, method)(X), result, tolerance, method)


@every_kind
@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize(("dtype", "runs", "tolerance"), [(np.float64, 2, 1e-8), (np.float32, 1, 1e-3)])
def test_the_same_seed_gives_the_same_steps(kind, start, dtype, runs, tolerance):
    X = samples.blobs(600, spread=1.5)[0].astype(dtype)
    assert_as_stock(
        mixture(kind, init_params=start, n_init=runs, max_iter=6, tol=0, reg_covar=0.1), X, tolerance
    )


@given(
    kind=st.sampled_from(KINDS),
    columns=st.sampled_from([1, 2, 7, 8, 9, 17, 25, 49, 70, 140]),
    count=st.sampled_from([1, 2, 5, 9]),
    extra=st.integers(0, 300),
    offset=st.sampled_from([0, 30]),
    scale=st.sampled_from([1e-3, 1, 1e5]),
    form=st.sampled_from(["float64", "fortran", "strided", "reversed", "pandas"]),
)
def test_any_shape_scale_and_layout(kind, columns, count, extra, offset, scale, form):
    X = (samples.blobs(40 * count + 4 * columns + extra, columns, count, extra, 0.5)[0] + offset) * scale
    assert_as_stock(mixture(kind, count, max_iter=4, reg_covar=1e-2 * scale**2), samples.FORMS[form](X), 1e-7)


@every_kind
@both_backends
def test_each_backend_converges_at_stocks_step(kind, backend):
    X = samples.blobs(2000, spread=0.8)[0] + 20
    with on(backend, only="GaussianMixture") as report:
        ours = mixture(kind, tol=1e-4).fit(X)
    assert report.calls[-1].method == "fit"
    assert ours.converged_
    assert_same_model(ours, mixture(kind, tol=1e-4).fit(X), 1e-8)


@every_kind
@pytest.mark.parametrize("names", ["w", "m", "p", "wmp"])
@pytest.mark.parametrize(("data", "given_as"), [("f8", "f4"), ("f4", "f8"), ("f4", "f4")])
def test_initial_values_and_the_dtypes_that_they_bring(kind, names, data, given_as):
    X = samples.blobs()[0]
    source = mixture(kind, random_state=1, max_iter=1).fit(X)
    values = {
        "weights": np.array([0.5, 0.25, 0.25]),
        "means": source.means_,
        "precisions": source.precisions_,
    }
    chosen = {f"{name}_init": value.astype(given_as) for name, value in values.items() if name[0] in names}
    assert_as_stock(mixture(kind, max_iter=3, tol=0, **chosen), X.astype(data), 1e-3)


@every_kind
def test_a_warm_start_goes_on_from_the_last_fit(kind):
    X = samples.blobs(spread=0.8)[0]
    model = mixture(kind, warm_start=True, max_iter=2, n_init=3).fit(X)
    assert_as_stock(model, X[::2])
    assert_as_stock(model.set_params(max_iter=200).fit(X), X)


@every_kind
def test_a_shared_generator_ends_in_stocks_state(kind):
    X, ends = samples.blobs()[0], []
    for start in STARTS:
        ours, stock = np.random.RandomState(3), np.random.RandomState(3)
        mixture(kind, init_params=start, random_state=stock, max_iter=1, n_init=2).fit(X)
        with on("native"):
            mixture(kind, init_params=start, random_state=ours, max_iter=1, n_init=2).fit(X)
        ends.append(ours.rand() == stock.rand())
    assert all(ends)


@every_kind
@pytest.mark.parametrize("flaw", ["constant", "repeated", "discrete", "outlier"])
@both_backends
def test_nearly_singular_components(kind, flaw, backend):
    X, labels = samples.blobs(500)
    if flaw == "outlier":
        X[7] = 300
    else:
        X[:, 0] = {"constant": 0.1, "repeated": X[:, 1], "discrete": labels}[flaw]
    if backend == "native":
        assert_as_stock(mixture(kind, 4), X, 1e-5)
        return
    with eagerly(backend):  # which may pass the fit to stock
        ours = mixture(kind, 4).fit(X)
    assert_same_model(ours, mixture(kind, 4).fit(X), 1e-5)


@every_kind
def test_an_empty_component_is_left_as_stock_leaves_it(kind):
    X = samples.blobs()[0] + 5
    assert_as_stock(mixture(kind, means_init=np.vstack([X[:2], X[2] + 1e4]), max_iter=3), X)


def test_a_mean_that_moves_far_keeps_its_small_variance():
    X = samples.blobs(classes=1)[0] * 1e-3
    assert_as_stock(mixture("full", 1, means_init=np.full((1, 6), 1e5), max_iter=1), X)


@every_kind
@pytest.mark.parametrize(("dtype", "offset"), [(np.float64, 1e9), (np.float32, 5000)])
def test_data_far_from_zero_gives_the_model_of_centred_data(kind, dtype, offset):
    X = (samples.blobs(3000)[0] + offset).astype(dtype)
    stock = mixture(kind).fit(X.astype(float) - offset)
    with on("native"):
        ours = mixture(kind).fit(X)
    assert_same(ours.covariances_.astype(float), stock.covariances_, 1e-4)


@every_kind
def test_a_singular_covariance_gets_stocks_error(kind):
    X = np.zeros((60, 3))
    expected = outcome(lambda: mixture(kind, reg_covar=0).fit(X))
    with eagerly():
        assert outcome(lambda: mixture(kind, reg_covar=0).fit(X)) == expected
    assert expected[0][0] is ValueError


def test_verbose_output_and_the_warning_are_stocks(capsys):
    X, model = (
        samples.blobs(spread=0.5)[0],
        mixture(verbose=1, verbose_interval=2, max_iter=4, n_init=2, tol=0),
    )
    expected = outcome(lambda: clone(model).fit(X)), capsys.readouterr().out
    with on("native"):
        assert (outcome(lambda: clone(model).fit(X)), capsys.readouterr().out) == expected
    assert {category for category, *_ in expected[0][1]} == {ConvergenceWarning}


def test_runs_that_find_one_mixture_keep_the_first():
    X = samples.blobs(spread=30)[0]
    with on("native"):
        assert_same(mixture(n_init=6).fit(X).means_, mixture().fit(X).means_)


@pytest.mark.parametrize("kind", ["full", "tied"])
def test_predictions_read_edited_factors_even_if_not_upper_triangular(kind):
    X = samples.blobs(columns=15, spread=0.5)[0]
    model = mixture(kind).fit(X)
    model.precisions_cholesky_ = np.linalg.cholesky(model.precisions_)
    expected = model.predict_proba(X)
    with on("native"):
        assert_same(model.predict_proba(X), expected)


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_the_thread_count_changes_nothing(kind):
    X, models = samples.blobs(30_000, spread=0.5)[0], []
    for threads in (1, 2):
        with threadpool_limits(threads), on("native"):
            models.append(mixture(kind, init_params="random", max_iter=2).fit(X))
    assert_same_model(*models, tolerance=0)


def test_integers_are_fitted_and_their_predictions_are_stocks():
    X = samples.FORMS["integers"](samples.blobs()[0])
    stock = mixture().fit(X)
    expected = stock.score_samples(X)
    with on("native"):
        assert_same_model(mixture().fit(X), stock)
    with declined("integer type") if KEEPS_FLOAT32 else on("native"):
        assert_same(stock.score_samples(X), expected)


def test_overriding_subclasses_run_as_stock():
    class Frozen(GaussianMixture):
        def _m_step(self, X, log_resp, xp=None):
            pass

    X = samples.blobs()[0]
    with declined("overrides _m_step"):
        Frozen(2).fit(X)


def test_a_replaced_step_of_stocks_is_honoured(monkeypatch):
    def round_ones(resp, X, nk, means, reg_covar, xp=None):
        return np.tile(np.eye(X.shape[1]), (len(nk), 1, 1))

    monkeypatch.setattr("sklearn.mixture._gaussian_mixture._estimate_gaussian_covariances_full", round_ones)
    with declined("_estimate_gaussian_covariances_full has been replaced"):
        model = GaussianMixture(2, random_state=0).fit(samples.blobs()[0])
    np.testing.assert_array_equal(model.covariances_[0], np.eye(6))
