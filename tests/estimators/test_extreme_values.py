"""The fits on which stock takes all the memory, or crashes. Each runs in a process of its own."""

from contextlib import suppress
from itertools import product

import numpy as np
from sklearn.cluster import HDBSCAN
from sklearn.manifold import TSNE

from tests import samples
from tests.awkward import EXTREME, assert_as_stock
from tests.comparison import eagerly, on
from tests.process.test_stress import memory_cap
from tests.subprocesses import in_fresh_python

X = samples.blobs(60)[0]


@in_fresh_python(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
def test_hdbscan_ends_as_in_stock():
    with on("native"):  # loads what the cap leaves no room for
        HDBSCAN(copy=True).fit(X)

    def action(kind):
        with memory_cap(32 << 20):
            return HDBSCAN(copy=True).fit(EXTREME[kind](X)).labels_

    assert_as_stock(action, product(EXTREME))


@in_fresh_python()
def test_tsne_survives_where_stock_may_crash():
    def action(kind):
        return TSNE(perplexity=5, max_iter=250, random_state=0).fit_transform(EXTREME[kind](X))

    for kind in ("huge", "huge_value"):
        with eagerly(), suppress(ValueError):  # stock's own, from the steps before the descent
            assert np.isfinite(action(kind)).all()
    with on("native", only="TSNE"):
        assert np.isfinite([action("constant"), action("denormal")]).all()
