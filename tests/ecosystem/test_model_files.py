"""Model files pass to and from an environment that has scikit-learn and nothing of ours."""

import joblib
import pytest
import skops.io

from tests.comparison import assert_same, assert_same_model, eagerly, on
from tests.ecosystem.models import fitted
from tests.estimators.test_every_estimator import every_backend, every_entry, use
from tests.subprocesses import ROOT, run

pytestmark = pytest.mark.filterwarnings("ignore")

WITHOUT_US = ROOT / "build" / "without-us" / "bin" / "python"


def results(entry, model, X, y):
    return [use(model, method, X, y) for method in entry.methods]


@pytest.fixture(scope="module")
def folder(request, tmp_path_factory):
    """Holds our file for each case that is to run, and what the other environment made of it."""
    folder = tmp_path_factory.mktemp("models")
    for item in request.session.items:
        if "folder" in item.fixturenames and not item.get_closest_marker("skip"):
            entry, backend = item.callspec.params["entry"], item.callspec.params["backend"]
            ours, _, X, y = fitted(entry, backend)
            joblib.dump((ours, entry.methods, X, y), folder / f"{entry.name}-{backend}.ours")
    run(WITHOUT_US, "-I", ROOT / "tests" / "ecosystem" / "without_us.py", folder)
    return folder


@every_backend
def test_our_file_loads_and_predicts_without_us(entry, backend, folder):
    ours, stock, X, y = fitted(entry, backend)
    loaded, found = joblib.load(folder / f"{entry.name}-{backend}.used")
    assert_same_model(loaded, ours, 0)
    assert_same(found, results(entry, stock, X, y), entry.tolerance)


@pytest.mark.parametrize(
    ("entry", "backend"), [case for case in every_backend.args[1] if case.values[0].methods]
)
@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_a_file_saved_by_stock_is_accelerated_here(entry, backend, mmap_mode, folder):
    X, y = entry.data()
    model, expected = joblib.load(folder / f"{entry.name}-{backend}.stock", mmap_mode)
    with on(backend, only=entry.name):
        found = results(entry, model, X, y)
    if mmap_mode:
        expected = results(entry, model, X, y)
    assert_same(found, expected, entry.tolerance)


@every_entry
def test_skops_needs_to_trust_no_more_than_for_stock(entry):
    ours, stock, X, y = fitted(entry)
    trusted = skops.io.get_untrusted_types(data=skops.io.dumps(stock))
    with eagerly() as report:
        data = skops.io.dumps(ours)
        assert skops.io.get_untrusted_types(data=data) == trusted
        loaded = skops.io.loads(data, trusted=trusted)
        found = results(entry, loaded, X, y)
    assert {call.backend for call in report.calls} == ({"native"} if entry.methods else set())
    assert_same_model(loaded, ours, 0)
    assert_same(found, results(entry, stock, X, y), entry.tolerance)
