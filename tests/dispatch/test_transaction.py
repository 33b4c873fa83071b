from contextlib import suppress

import numpy as np
import pytest
from sklearn.decomposition import IncrementalPCA
from sklearn.preprocessing import StandardScaler

from sklearnex_uxl.dispatch.transaction import Transaction
from sklearnex_uxl.estimators.decomposition import incremental_pca
from sklearnex_uxl.operations.contract import Declined
from tests.comparison import assert_same_model, declined
from tests.samples import blobs

X = blobs()[0]


@pytest.mark.parametrize(
    ("error", "on_any_error", "undone"),
    [(Declined, False, True), (ValueError, False, False), (ValueError, True, True)],
)
def test_attributes_contents_and_generators_go_back(error, on_any_error, undone):
    model, generator = StandardScaler().fit(X), np.random.RandomState(0)
    model.history_ = history = [1]
    mean, before = model.mean_, model.mean_.copy()
    transaction = Transaction(model, continues=True, on_any_error=on_any_error)
    with suppress(error), transaction:
        transaction.watch(generator)
        generator.rand(), history.append(2)
        model.mean_ += 1
        model.extra_ = model.scale_ = None
        raise error
    assert model.mean_ is mean and model.history_ is history
    checks = [(mean == before).all(), history == [1], model.scale_ is not None, not hasattr(model, "extra_")]
    assert {*checks, generator.rand() == np.random.RandomState(0).rand()} == {undone}


def test_a_batch_that_is_refused_halfway_is_counted_once(monkeypatch):
    ours, stock = (IncrementalPCA(2).partial_fit(X[:100]) for _ in range(2))

    def spoil_then_refuse(*args):
        ours.components_ *= 2
        raise Declined("a late refusal")

    monkeypatch.setattr(incremental_pca, "_step", spoil_then_refuse)
    with declined("a late refusal"):
        ours.partial_fit(X[100:])
    assert_same_model(ours, stock.partial_fit(X[100:]), 0)
