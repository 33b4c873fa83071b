"""t-SNE's descent on the GPU takes stock's steps, until chaos parts them."""

from unittest import mock

import numpy as np
import pytest
from sklearn.manifold import TSNE, _t_sne, trustworthiness
from sklearn.neighbors import kneighbors_graph

from sklearnex_uxl.dispatch.call import Call
from sklearnex_uxl.dispatch.settings import changed
from sklearnex_uxl.operations.contract import CURRENT_CALL, NotFinite
from sklearnex_uxl.operations.tsne import tsne_descent
from tests.cuda.running import SCALE, on_gpu, table

RULES = {"learning_rate": 20.0, "momentum": 0.5}


def _affinities(rows):
    graph = kneighbors_graph(table("blobs", rows, 5)[0], 10, mode="distance")
    return _t_sne._joint_probabilities_nn(graph, 4, 0)


def _descend(start, P, steps, angle):
    token = CURRENT_CALL.set(None)
    with changed({"target_offload": "cuda:0", "policy": "always"}):
        CURRENT_CALL.set(call := Call(None, None))
        try:
            with call.running():
                found = tsne_descent(start, P, angle=angle, least_gain=0.01, **RULES).advance(steps)
        finally:
            CURRENT_CALL.reset(token)
    assert call.backend == "cuda"
    return found


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize(
    ("start", "angle"), [("spread", 0.5), ("spread", 0.0), ("duplicates", 0.5), ("outlier", 0.9)]
)
def test_the_first_steps_are_stocks(gpu, axes, start, angle):
    rows = 150 * SCALE
    P, points = _affinities(rows), np.random.default_rng(0).normal(0, 3, (rows, axes)).astype(np.float32)
    points = points[np.arange(rows) // (3 if start == "duplicates" else 1)]
    points[0] *= 300 if start == "outlier" else 1
    steps, arguments = 1 if start == "duplicates" else 3, [P, max(axes - 1, 1), rows, axes]
    expected, divergence, _ = _t_sne._gradient_descent(
        _t_sne._kl_divergence_bh, points.ravel(), 0, steps, args=arguments, kwargs={"angle": angle}, **RULES
    )
    found = _descend(points, P, steps, angle)
    moves = expected.reshape(points.shape) - points
    np.testing.assert_allclose(
        found.embedding - points, moves, 0, 1e-3 * np.abs(moves).max() + np.spacing(np.abs(points)).max()
    )
    assert found.divergence == pytest.approx(divergence, 1e-4)


def test_points_on_one_spot_stay_there(gpu):
    assert not _descend(np.zeros((70, 2), np.float32), _affinities(70), 2, 0.5).embedding.any()


def test_an_embedding_out_of_range_is_noticed(gpu):
    with pytest.raises(NotFinite):
        _descend(np.arange(140, dtype=np.float32).reshape(70, 2) * 1e30, _affinities(70), 2, 0.5)


def test_a_whole_fit_is_as_good_as_stocks_and_repeats(gpu):
    X, model = (
        table("blobs", 60 * SCALE**2, 8, np.float32)[0],
        TSNE(perplexity=10, max_iter=350, random_state=0),
    )
    with on_gpu("TSNE"):
        found, divergence = model.fit_transform(X), model.kl_divergence_
        assert SCALE == 1 or (model.fit_transform(X) == found).all()
    expected = model.fit_transform(X)
    assert found.dtype == expected.dtype
    assert divergence == pytest.approx(model.kl_divergence_, 0.3 / SCALE)
    assert trustworthiness(X, found) > trustworthiness(X, expected) - 0.03


def test_running_out_of_memory_halfway_goes_on_with_the_hosts_kernel(gpu, monkeypatch):
    X, model = (
        table("blobs", 60, 8, np.float32)[0],
        TSNE(perplexity=10, max_iter=260, init="random", random_state=0),
    )
    monkeypatch.setattr(
        "sklearnex_uxl.backends.cuda.tsne.BarnesHutDescent._step", mock.Mock(side_effect=MemoryError)
    )
    monkeypatch.setattr(_t_sne._barnes_hut_tsne, "gradient", mock.Mock(side_effect=AssertionError))
    with on_gpu("TSNE", "native"):
        assert np.isfinite(model.fit_transform(X)).all()
