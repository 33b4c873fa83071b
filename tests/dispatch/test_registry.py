import numpy as np
import pytest
from sklearn.linear_model import Ridge

from sklearnex_uxl.dispatch import registry
from sklearnex_uxl.plugin.info import describe_installation
from tests.comparison import assert_same, declined, eagerly, on
from tests.dispatch import loopback
from tests.samples import blobs, targets

X = blobs()[0]
MODEL = Ridge().fit(X, targets(X))


@pytest.fixture(autouse=True)
def _with_test_backends():
    with loopback.installed(loopback=loopback.Loopback, broken=loopback.Broken):
        yield


@pytest.mark.parametrize(
    ("query", "taken"),
    [
        (X[:50], True),
        (X, False),
        (np.asfortranarray(X[:50]), False),
        (X[:50].astype(np.float32), False),
        (X[:13], False),
    ],
    ids=["it should", "it should not", "it cannot", "another dtype", "it declines while running"],
)
def test_the_first_backend_that_can_and_should_takes_the_call(query, taken):
    expected = MODEL.predict(query)
    with eagerly() as report:
        assert_same(MODEL.predict(query), expected)
    assert report.calls[0].backend == ("loopback" if taken else "native")


def test_naming_a_backend_overrides_should_but_not_can():
    with on("loopback"):
        MODEL.predict(X)
    with declined("loopback: it needs C order", "loopback"):
        MODEL.predict(np.asfortranarray(X))
    with declined("thirteen rows", "loopback"):
        MODEL.predict(X[:13])
    with declined("no kernel for moments", "loopback"):
        Ridge().fit(X, targets(X))


def test_a_backend_that_cannot_load_is_skipped_and_says_why():
    with declined("its driver is missing", "broken"):
        MODEL.predict(X)
    assert "broken: unavailable: its driver is missing" in describe_installation()


@pytest.mark.onedal
def test_onedal_is_asked_before_the_native_backend():
    assert [name for name in registry.serving("cpu") if name in ("native", "onedal")] == ["onedal", "native"]
