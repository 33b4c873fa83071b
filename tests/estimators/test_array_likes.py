"""An object that offers nothing but ``__array__`` gives the answers of the array that it holds."""

import numpy as np
import pytest

from sklearnex_uxl import accelerated, explain
from tests.comparison import assert_same, assert_same_model, eagerly, outcome
from tests.estimators.test_every_estimator import every_entry, use
from tests.table import ENTRIES


class Opaque:
    def __init__(self, values):
        self._values = values

    def __array__(self, dtype=None, copy=None):
        return np.array(self._values, dtype)


@every_entry
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_it_gets_stocks_answer_or_stocks_error(entry, dtype):
    values, y = entry.data()
    X, stock, ours = Opaque(values.astype(dtype)), entry.model(), entry.model()
    tolerance = entry.single_tolerance if dtype == np.float32 else entry.tolerance
    expected = outcome(lambda: stock.fit(X, y))
    results = [] if expected[0] else [use(stock, method, X, y) for method in entry.methods]
    with eagerly("native") as report:
        assert outcome(lambda: ours.fit(X, y)) == expected
        if expected[0]:
            return
        assert_same_model(ours, stock, tolerance, but=entry.differs.get("native", ()))
        assert_same([use(ours, method, X, y) for method in entry.methods], results, tolerance)
    assert "native" in {call.backend for call in report.calls if call.estimator == entry.name}


def test_by_default_it_is_not_converted_to_learn_its_size():
    entry = next(each for each in ENTRIES if each.name == "KMeans")
    with accelerated():
        assert explain(entry.model(), Opaque(None)).reason == "only converting X would tell its size"
