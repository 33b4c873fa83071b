"""A callback hears from an accelerated fit all that it hears from stock's."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearnex_uxl.stock.version import RELEASE
from tests import samples
from tests.awkward import changed
from tests.callbacks import AutoPropagatedCallbackMixin, FitCallback
from tests.comparison import assert_same, eagerly, outcome
from tests.estimators.test_awkward_input import entries
from tests.estimators.test_composition import assert_composes

pytestmark = [
    pytest.mark.skipif(RELEASE < (1, 9), reason="callbacks came in 1.9"),
    pytest.mark.filterwarnings("ignore"),
]

listening = entries(lambda entry: hasattr(entry.template, "set_callbacks"))


class Listener(FitCallback):
    """Notes each event, with the data and the model that it is given, and may ask for an early stop."""

    def __init__(self, stop_after=np.inf):
        self.events, self._stop_after = [], stop_after

    def __deepcopy__(self, memo):
        return self

    def setup(self, estimator, context):
        self.events.append(("setup", type(estimator).__name__))

    def teardown(self, estimator, context):
        self.events.append(("teardown", type(estimator).__name__))

    def on_fit_task_begin(self, estimator, context, *, X=None, metadata=None):
        self.events.append(("begin", type(estimator).__name__, context.task_name, X, metadata))

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        fitted = [getattr(fitted_estimator, name, None) for name in ("coef_", "scale_")]
        self.events.append(("end", type(estimator).__name__, context.task_id, *map(np.copy, fitted)))
        return len(self.events) > self._stop_after


class Propagated(AutoPropagatedCallbackMixin, Listener):
    max_propagation_depth = None


@listening
@pytest.mark.parametrize("stop_after", [np.inf, 5])
def test_each_event_and_an_early_stop(entry, stop_after):
    X, y = entry.data()

    def action():
        listener = Listener(stop_after)
        model = entry.model().set_callbacks(listener).fit(X, y, sample_weight=samples.weights(len(X)))
        # Stock's LogisticRegressionCV inherits `set_callbacks`, and calls none.
        assert len(listener.events) > 3 or entry.name == "LogisticRegressionCV"
        return listener.events, getattr(model, entry.methods[0])(X)

    assert_composes(entry, action)


@listening
@pytest.mark.parametrize("fault", ["infinity", "negative weight", "huge"])
def test_a_fit_that_turns_to_stock_is_heard_once(entry, fault):
    X, y = entry.data()
    X = changed(X, {"infinity": np.inf, "huge": 1e300}.get(fault, 0))
    weights = changed(np.ones(len(X)), -0.1 if fault == "negative weight" else 1, 3)

    def action():
        listener = Listener()
        error, _ = outcome(lambda: entry.model().set_callbacks(listener).fit(X, y, sample_weight=weights))
        return error, [event[:3] for event in listener.events]

    expected = action()
    with eagerly():
        assert action() == expected


def test_a_callback_is_passed_down_a_search_of_pipelines():
    X, y = samples.blobs(spread=1.0)
    pipeline = make_pipeline(StandardScaler(), PCA(3), LogisticRegression(max_iter=4))
    search = GridSearchCV(pipeline, {"logisticregression__C": [0.1, 1]}, cv=2)

    def action():
        listener = Propagated()
        clone(search).set_callbacks(listener).fit(X, y)
        return listener.events

    expected = action()
    assert {"GridSearchCV", "StandardScaler", "LogisticRegression"} <= {event[1] for event in expected}
    with eagerly() as report:
        assert_same(action(), expected, 1e-6)
    assert {call.backend for call in report.calls} == {"native"}
