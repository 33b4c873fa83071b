"""Methods that stock runs on a stand-in, which raises rather than give a value that is not real."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.svm import SVC

from sklearnex_uxl.devices import workspace
from tests.comparison import assert_same, assert_same_model, eagerly, on, outcome
from tests.devices.places import STRICT
from tests.samples import blobs

X, LABELS = blobs(spread=1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("model", "fits_there"),
    [
        (LogisticRegression(max_iter=5), True),
        (KNeighborsClassifier(algorithm="brute"), True),
        (KNeighborsClassifier(algorithm="brute", weights="distance"), True),
        (SVC(break_ties=True), False),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_x_stays_on_the_device(model, fits_there, dtype):
    values = X.astype(dtype)
    stock = clone(model).fit(values, LABELS)
    expected = stock.predict(X + 0.1), stock.score(values, LABELS)
    with eagerly(allow_fallback_to_host=False) as report:
        ours = clone(model).fit(STRICT.array(values), LABELS) if fits_there else stock
        found = STRICT.numpy(ours.predict(X=STRICT.array(X + 0.1))), ours.score(STRICT.array(values), LABELS)
    assert_same(found, expected)
    assert {(call.backend, call.device) for call in report.calls} == {("array_api", STRICT.device)}


def test_a_subclass_is_never_shown_the_stand_in():
    class Watching(SVC):
        def decision_function(self, X):
            seen.append(np.asarray(X))
            return super().decision_function(X)

    seen, model = [], Watching(break_ties=True).fit(X, LABELS)
    with eagerly():
        model.predict(STRICT.array(X))
    assert_same(seen, [X])


def test_a_step_of_stocks_that_reads_the_values_gets_the_real_ones():
    """As a later release's might."""

    class Reading(SVC):
        def _validate_for_predict(self, X):
            X = super()._validate_for_predict(X)
            return X - X.mean(axis=0)

    model = Reading().fit(X, LABELS)
    with eagerly():
        found = STRICT.numpy(model.decision_function(STRICT.array(X)))
    assert_same(found, model.decision_function(X))


def test_a_refusal_on_the_way_starts_again_on_the_real_data(monkeypatch):
    def out_of_memory(*args):
        raise MemoryError

    stock = LogisticRegression().fit(X, LABELS)
    monkeypatch.setattr(workspace.Workspace, "over_rows", out_of_memory)
    with eagerly("array_api") as report:
        assert_same_model(LogisticRegression().fit(STRICT.array(X), LABELS), stock)
    assert "ran out of memory" in report.calls[0].reason


@pytest.mark.parametrize(
    "y", [LABELS[1:], LABELS * np.nan, LABELS * 0, None], ids=["short", "nan", "one", "none"]
)
def test_bad_targets_get_stocks_error(y):
    expected = outcome(lambda: LogisticRegression().fit(X, y))
    with eagerly():
        assert outcome(lambda: LogisticRegression().fit(STRICT.array(X), y)) == expected


def test_a_neighbour_model_holds_a_host_copy():
    with on("array_api"):
        model = NearestNeighbors(algorithm="brute").fit(STRICT.array(X))
    assert_same_model(model, NearestNeighbors(algorithm="brute").fit(X))
