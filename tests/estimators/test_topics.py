import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import block_diag
from sklearn.base import clone
from sklearn.decomposition import NMF, LatentDirichletAllocation
from threadpoolctl import threadpool_limits

from tests import sparse
from tests.comparison import assert_same, assert_same_model, declined, eagerly, on, outcome

pytestmark = pytest.mark.filterwarnings("ignore")
kinds = st.sampled_from(["one_hot", "counts", "tfidf"])


def counts(kind="counts", form="csr", seed=0, rows=40):
    X = sparse.sample(kind, rows, seed)[0]
    if form in ("dense", "fortran", "dense32"):
        return np.asarray(
            X.toarray()[:, :300] + (seed % 2) * np.arange(rows)[:, None] % 3,
            "f" if "32" in form else "d",
            "F" if form == "fortran" else "C",
        )
    return sparse.STORAGES[form](X)


def assert_as_stock(action, tolerance):
    expected = action()
    with on("native"):
        assert_same(action(), expected, tolerance)


@given(
    kind=kinds,
    form=st.sampled_from(["dense", "csr", "csc", "explicit_zeros", "duplicates", "unsorted", "long_indices"]),
    seed=sparse.seeds,
    topics=st.sampled_from([1, 3, 8, 21]),
    method=st.sampled_from(["batch", "online"]),
    prior=st.sampled_from([None, 1e-7, 1]),
)
def test_lda_takes_stocks_steps(kind, form, seed, topics, method, prior):
    def action():
        X, limits = (
            counts(kind, form, seed),
            {"max_iter": 2, "max_doc_update_iter": 12, "evaluate_every": seed % 2},
        )
        model = LatentDirichletAllocation(
            topics, doc_topic_prior=prior, learning_method=method, batch_size=16, random_state=seed, **limits
        )
        shares = model.fit_transform(X)
        return (
            shares,
            model.score(X),
            model.perplexity(X, True),
            model.partial_fit(X),
            model.random_state_.random(),
        )

    assert_as_stock(action, 1e-7)


@pytest.mark.parametrize("method", ["batch", "online"])
def test_lda_on_float32(method):
    X = counts(form="float32")
    model = LatentDirichletAllocation(4, max_iter=2, learning_method=method, random_state=0)
    assert_as_stock(lambda: (own := clone(model).fit(X), own.transform(X), own.score(X)), 2e-3)


def test_ldas_jobs_draw_as_stocks_workers_do():
    model = LatentDirichletAllocation(4, max_iter=2, n_jobs=2, random_state=0)
    with joblib.parallel_config("loky"):
        assert_as_stock(lambda: (own := clone(model).fit(counts(rows=41)), own.random_state_.random()), 1e-7)


def test_ldas_log_and_a_prior_of_zero_are_stocks(capsys):
    model = LatentDirichletAllocation(
        3, max_iter=2, evaluate_every=1, verbose=1, topic_word_prior=0, random_state=0
    )
    stock, printed = clone(model).fit(counts()), capsys.readouterr()
    with eagerly():
        assert_same_model(model.fit(counts()), stock, 1e-7)
    assert capsys.readouterr() == printed


@pytest.mark.parametrize(
    ("solver", "loss"), [("cd", "frobenius"), ("mu", "frobenius"), ("mu", "kullback-leibler")]
)
@given(
    kind=kinds,
    form=st.sampled_from(
        ["dense", "fortran", "dense32", "csr", "float32", "duplicates", "unsorted", "long_indices"]
    ),
    seed=sparse.seeds,
    components=st.sampled_from([1, 3, 9, 35]),
    penalty=st.sampled_from([{}, {"alpha_W": 1e-4, "l1_ratio": 0.5}, {"alpha_H": 1e-3, "l1_ratio": 1}]),
)
def test_nmf_takes_stocks_steps(solver, loss, kind, form, seed, components, penalty):
    def action():
        X, start = counts(kind, form, seed, 70), "random" if seed % 3 or components > 9 else "nndsvda"
        steps = {"max_iter": 2 if "32" in form else 12, "shuffle": seed % 5 == 0, "random_state": seed}
        model = NMF(components, init=start, solver=solver, beta_loss=loss, **steps, **penalty)
        W = model.fit_transform(X)
        return W, model, model.transform(X), W.flags.c_contiguous, model.components_.flags.c_contiguous

    assert_as_stock(action, 5e-3 if "32" in form else 1e-6)


@pytest.mark.parametrize("solver", ["cd", "mu"])
@pytest.mark.parametrize("shape", [(3_000, 5), (5, 3_000), (90, 90)])
def test_a_whole_nmf_stops_where_stock_does_and_updates_a_given_start_alike(solver, shape):
    def action():
        random = np.random.default_rng(0)
        X, W, H = (random.random(each) for each in (shape, (shape[0], 3), (3, shape[1])))
        model = NMF(3, init="custom", solver=solver, tol=1e-2)
        return model.fit_transform(X, W=W, H=H), model, W, H

    assert_as_stock(action, 1e-7)


@pytest.mark.parametrize("form", ["csc", "explicit_zeros"])
def test_storage_that_stock_reads_in_its_own_way(form):
    def action():
        found.append(NMF(3, solver="mu", beta_loss=1, max_iter=3, random_state=0).fit(counts(form=form)))

    found = []
    expected = outcome(action)
    with eagerly():
        assert outcome(action) == expected
    assert_same(found[1:], found[:1], 0)
    assert_as_stock(lambda: NMF(3, max_iter=3, random_state=0).fit(counts(form=form)), 1e-7)


def test_another_loss_runs_as_stock():
    with declined("Kullback"):
        NMF(2, solver="mu", beta_loss=1.5, max_iter=1).fit(counts(form="dense"))


@pytest.mark.parametrize("model", [LatentDirichletAllocation(), NMF(9, init="random")], ids=["LDA", "NMF"])
def test_the_threads_change_nothing(model):
    X, model = counts(rows=4_000), clone(model).set_params(max_iter=3, random_state=0)
    with on("native"):
        first = clone(model).fit(X)
        with threadpool_limits(1):
            assert_same_model(model.fit(X), first, 0, but=("reconstruction_err_",))  # which is BLAS's


@pytest.mark.parametrize("rows", [1_500, 2_500])
@pytest.mark.parametrize("ties", [False, True])
def test_nmfs_start_on_a_large_sparse_matrix(rows, ties):
    X = counts("tfidf", rows=rows)

    def action():
        model = NMF(6, init="nndsvdar", max_iter=3, random_state=np.random.RandomState(0))
        return model.fit(block_diag([X, X], "csr") if ties else X), model.random_state.random()

    assert_as_stock(action, 1e-7)
