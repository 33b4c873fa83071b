"""Awkward values, layouts and sizes at once, on any estimator and backend: stock's answer or exception."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.validation import has_fit_parameter

from tests import samples
from tests.awkward import CONTAINERS, DEGENERATE, EXTREME, assert_as_stock, changed
from tests.comparison import both_backends, eagerly, outcome
from tests.estimators.test_awkward_input import entries, quick, same_model, within
from tests.estimators.test_every_estimator import use
from tests.spoiling import LAYOUTS
from tests.table import ENTRIES

pytestmark = pytest.mark.filterwarnings("ignore")

VALUES = {
    "ordinary": np.copy,
    "no_rows": lambda X: X[:0],
    "nan": lambda X: changed(X, np.nan),
    "infinity": lambda X: changed(X, np.inf),
    **DEGENERATE,
    **EXTREME,
}
FORMS = LAYOUTS | {name: CONTAINERS[name] for name in ("unsorted_sparse", "long_sparse", "nullable", "arrow")}
# On extreme values stock may end the process for these.
_FRAGILE = ("TSNE", "HDBSCAN")


@both_backends
@settings(max_examples=3 * settings().max_examples)
@given(st.data())
def test_any_values_in_any_form(backend, data):
    def draw(choices):
        return data.draw(st.sampled_from(list(choices)))

    by_name = {entry.name: entry for entry in ENTRIES if backend in entry.backends}
    entry = by_name[draw(by_name)]
    X, y = entry.data()
    kind = draw(kind for kind in VALUES if kind not in EXTREME or entry.name not in _FRAGILE)
    values = VALUES[kind](X[: draw([9, 33, 70]), : draw([3, 6])])
    form = draw(FORMS if values.dtype == float else LAYOUTS)
    awkward, targets = FORMS[form](values), None if y is None else y[: len(values)]
    fitted = quick(entry).fit(X[:70, : values.shape[1]], None if y is None else y[:70])

    def refit():
        return quick(entry).fit(awkward, targets)

    expected = outcome(refit)[0]
    with eagerly(backend):
        assert outcome(refit)[0] == expected
    for method in entry.methods[:1]:
        assert_as_stock(lambda m: use(fitted, m, awkward, targets), [(method,)], within(1e-6), backend)


@entries(lambda entry: entry.fits and has_fit_parameter(entry.template, "sample_weight"))
def test_targets_and_weights_in_any_layout(entry):
    X, y = entry.data()
    X, y = X[:90], np.zeros(90) if y is None else y[:90]
    y = np.unique(y, return_inverse=True)[1] if y.dtype.kind == "U" else y

    def action(layout):
        return quick(entry).fit(X, LAYOUTS[layout](y), sample_weight=LAYOUTS[layout](samples.weights(90)))

    cases = [("unaligned",), ("byte_swapped",), ("negative strides",)]
    assert_as_stock(action, cases, same_model(entry))
