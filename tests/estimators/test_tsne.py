import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE, _t_sne, _utils, trustworthiness
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph
from threadpoolctl import threadpool_limits

from sklearnex_uxl import accelerated, config_context, profile
from sklearnex_uxl.stock.version import RELEASE
from tests import samples
from tests.comparison import assert_same, assert_same_model, declined, eagerly, on, outcome

DIGITS = load_digits().data[:300]


class FewSteps(TSNE):
    """Stops before rounding has grown, and so can be compared with stock point by point."""

    _EXPLORATION_MAX_ITER = 3
    _N_ITER_CHECK = 2
    _parameter_constraints = {**TSNE._parameter_constraints, "max_iter": "no_validation"}  # noqa: RUF012


def both(model, X, **parameters):
    stock = model(random_state=0, **parameters).fit(X)
    with on("native", only=model.__name__):
        return model(random_state=0, **parameters).fit(X), stock


@given(
    rows=st.integers(4, 200),
    components=st.integers(1, 3),
    angle=st.sampled_from([0, 0.2, 0.5, 1]),
    spread=st.sampled_from([1e-2, 1, 30]),
    offset=st.sampled_from([0, -5]),
    dtype=st.sampled_from([np.float32, np.float64]),
    twins=st.booleans(),
)
def test_the_first_steps_are_stocks(rows, components, angle, spread, offset, dtype, twins):
    X = samples.blobs(rows, seed=rows)[0]
    init = (spread * (np.random.default_rng(rows).normal(size=(rows, components)) + offset)).astype(dtype)
    if twins:
        init[: rows // 3] = init[0]
    ours, stock = both(
        FewSteps,
        X,
        n_components=components,
        perplexity=min(10, rows / 2),
        angle=angle,
        init=init,
        max_iter=5,
        learning_rate=0.5,
    )
    assert_same_model(ours, stock, 1e-4, but=["embedding_"])
    assert_same(ours.embedding_, stock.embedding_, 1e-3)
    moved = np.abs(stock.embedding_ - init).max()
    np.testing.assert_allclose(ours.embedding_, stock.embedding_, atol=0.01 * moved + 5e-6 * spread)


@given(
    rows=st.integers(3, 80),
    perplexity=st.floats(0.5, 30),
    scale=st.sampled_from([0, 1e-9, 1, 1e9]),
    offset=st.sampled_from([0, 700, 1e6]),
)
def test_the_affinities_are_stocks(rows, perplexity, scale, offset):
    found = []

    class Stopping(TSNE):
        def _tsne(self, P, *args, X_embedded, **kwargs):
            found.append(P.toarray())
            return X_embedded

    distances = np.sqrt(pairwise_distances(samples.blobs(rows)[0] * scale, squared=True) + offset)
    model = Stopping(perplexity=min(perplexity, rows - 1), metric="precomputed", init="random")
    model.fit(distances)
    with eagerly():
        model.fit(distances)
    assert_same(found[1], found[0], 1e-7)


@pytest.mark.parametrize("parameters", [{}, {"n_components": 3, "angle": 0.8}, {"metric": "cosine"}], ids=str)
def test_the_final_divergence_is_within_five_percent(parameters):
    """The descent is chaotic, and about one run in twenty, of stock's too, ends in a poorer minimum."""
    figures = []
    for X in (DIGITS, DIGITS[::-1], np.roll(DIGITS, 100, axis=0)):
        models = both(TSNE, X, max_iter=750, perplexity=10, **parameters)
        assert_same_model(*models, but=["embedding_", "kl_divergence_"])
        figures.append([(each.kl_divergence_, trustworthiness(X, each.embedding_)) for each in models])
    (divergence, trust), (stocks_divergence, stocks_trust) = np.median(figures, axis=0)
    assert divergence == pytest.approx(stocks_divergence, rel=0.05)
    assert trust > stocks_trust - 0.01


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_iter": 3},
        {"max_iter": 40, "min_grad_norm": 10},
        {"max_iter": 40, "n_iter_without_progress": -1, "learning_rate": 1e-30},
    ],
    ids=["no_second_stage", "converged", "stalled"],
)
@pytest.mark.parametrize("verbose", [0, 2])
def test_it_stops_and_prints_as_stock_does(parameters, verbose, capsys):
    def lines():
        return re.sub(r"\d+\.\d+", "", capsys.readouterr().out)

    model = FewSteps(init="random", random_state=0, verbose=verbose, **{"learning_rate": 1e-3, **parameters})
    stock, printed = vars(model.fit(DIGITS[:50])).copy(), lines()
    with on("native", only="FewSteps"):
        model.fit(DIGITS[:50])
    assert lines() == printed
    assert_same(model.n_iter_, stock["n_iter_"])
    assert_same(model.kl_divergence_, stock["kl_divergence_"], 1e-4)


def test_sparse_data_and_a_sparse_graph():
    graph = kneighbors_graph(DIGITS, 20, mode="distance")
    for X, metric in (csr_matrix(samples.blobs()[0]), "euclidean"), (graph, "precomputed"):
        ours, stock = both(FewSteps, X, metric=metric, init="random", perplexity=5, max_iter=4)
        assert ours.kl_divergence_ == pytest.approx(stock.kl_divergence_, rel=1e-3)


def test_duplicate_rows_stay_together():
    X = samples.blobs(150)[0]
    X[100:] = X[0]
    with on("native", only="TSNE"):
        embedding = TSNE(perplexity=15, random_state=0).fit_transform(X)
    assert trustworthiness(X[:100], embedding[:100]) > 0.95
    assert embedding[100:].std(axis=0).max() < embedding[:100].std(axis=0).max() / 2


def test_equal_rows_keep_one_spot_and_so_give_stocks_divergence():
    # On a cubic grid, rounding would decide the PCA start and the ties among neighbours.
    ours, stock = both(
        TSNE, np.random.default_rng(0).integers(3, size=(400, 3)) * [1, 1.1, 1.2], max_iter=500
    )
    assert ours.kl_divergence_ == pytest.approx(stock.kl_divergence_, rel=0.02)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.skipif(RELEASE >= (1, 10), reason="since 1.10 stock starts these at random")
def test_constant_rows_which_crash_stock():
    with on("native", only="TSNE"):
        embedding = TSNE(perplexity=5).fit_transform(np.ones((30, 4)))
    assert_same(embedding, np.zeros((30, 2), np.float32))


def test_a_start_of_nan_which_crashes_stock():
    with eagerly(), pytest.raises(ValueError, match="init contains NaN"):
        TSNE(perplexity=5, init=np.full((30, 2), np.nan)).fit(DIGITS[:30])


def test_threads_change_nothing():
    X, embeddings = samples.blobs(700)[0], []
    for threads in 1, 2:
        with threadpool_limits(threads), on("native", only="TSNE"):
            embeddings.append(TSNE(max_iter=300, init="random", random_state=0).fit_transform(X))
    np.testing.assert_array_equal(*embeddings)


def test_strict_is_not_about_the_estimators_that_it_uses():
    with accelerated(), config_context(strict=True), profile() as report:
        TSNE(max_iter=250, perplexity=3).fit(DIGITS[:10, 2:6])
    assert "sklearn" in {call.backend for call in report.calls[:-1]}
    assert (report.calls[-1].estimator, report.calls[-1].backend) == ("TSNE", "native")
    assert [call.estimator for call in report.calls].count("TSNE") == 1


@pytest.mark.parametrize(
    "parameters",
    [
        {"n_components": 4},
        {"perplexity": 40},
        {"init": np.zeros((7, 2))},
        {"init": np.eye(40, 2, dtype=int)[:3]},
    ],
    ids=["components", "perplexity", "short_init", "integer_init"],
)
def test_bad_parameters_get_stocks_error(parameters):
    def fit():
        TSNE(**parameters).fit(DIGITS[:40])

    expected = outcome(fit)
    assert expected[0]
    with eagerly():
        assert outcome(fit) == expected


def test_another_objective_runs_as_stock():
    class Anchored(FewSteps):
        def _fit(self, X):
            return super()._fit(X, skip_num_points=5)

    with declined("exact method"):
        FewSteps(method="exact", max_iter=5).fit(DIGITS[:40])
    with declined("changed the objective"):
        Anchored(max_iter=5).fit(DIGITS[:40])


def test_the_private_steps_are_stock_outside_a_fit():
    squares = np.arange(12, dtype=np.float32).reshape(4, 3)
    expected, descent = _utils._binary_search_perplexity(squares, 2, 0), _t_sne._gradient_descent
    with eagerly():
        np.testing.assert_array_equal(_utils._binary_search_perplexity(squares, 2, 0), expected)
    assert _t_sne._gradient_descent is descent
