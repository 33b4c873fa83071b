"""The fits on which stock takes all the memory, or crashes. Each runs in a process of its own."""

from itertools import product

import numpy as np
from sklearn.cluster import HDBSCAN
from sklearn.manifold import TSNE

from sklearnex_uxl.stock.version import RELEASE
from tests import samples
from tests.awkward import EXTREME, assert_as_stock
from tests.comparison import on
from tests.subprocesses import in_fresh_python
from tests.system import memory_cap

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

    # Huge values are left to stock, which raises in 1.9 and crashes in 1.6.
    if RELEASE >= (1, 9):
        assert_as_stock(action, product(["huge", "huge_value"]))
    with on("native", only="TSNE"):
        assert np.isfinite([action("constant"), action("denormal")]).all()
