"""A GPU without float64, such as an Iris Xe. The shim hides it from dpctl, so dpnp really refuses it."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from sklearnex_uxl import explain
from sklearnex_uxl.plugin.info import describe_installation
from tests.comparison import assert_same, assert_same_model, eagerly
from tests.sycl.cases import CASES, X
from tests.sycl.rig import NAME, here, needs, on_onedal, there

pytestmark = needs("single")
SINGLE = X.astype(np.float32)
IN_FLOAT32 = (
    "KMeans",
    "PCA",
    "LedoitWolf",
    "OAS",
    "Ridge",
    "Logistic-binary",
    "Logistic-multinomial",
    "Logistic-newton",
)


def cases(chosen):
    return pytest.mark.parametrize("case", [*filter(chosen, CASES)], ids=lambda case: case.name)


def test_the_device_says_so():
    with pytest.raises(ValueError, match=r"float64|double"):
        there(X, device=NAME, dtype="float64")
    assert ", no float64, " in describe_installation()


@cases(lambda case: case.name in IN_FLOAT32)
def test_what_stock_does_in_float32_runs_on_the_device(case):
    method, tolerance = case.methods[0], 2e-3 if "Logistic" in case.name else 1e-4
    stock, given = case.model().fit(SINGLE, case.y), there(SINGLE)
    with on_onedal(case.kernel):
        model = case.model().fit(given, case.y)
    assert_same_model(model, stock, tolerance, but=("n_iter_",))
    if method != "mahalanobis":
        expected = getattr(stock, method)(SINGLE)
        with on_onedal():
            assert_same(here(getattr(model, method)(given), given), expected, tolerance)


def test_float32_far_from_zero():
    stock = PCA(3).fit(X)
    labels = KMeans(3, init=X[:3], n_init=1).fit(X).labels_
    with on_onedal():
        found = PCA(3).fit(there(SINGLE + 8192)).explained_variance_
        assert_same(KMeans(3, init=SINGLE[:3] + 8192, n_init=1).fit(there(SINGLE + 8192)).labels_, labels)
    assert_same(found.astype(float), stock.explained_variance_, 1e-5)


@cases(lambda case: True)
def test_every_other_call_falls_back_with_its_reason_and_its_precision(case):
    with eagerly():
        expected = case.answers(reference := case.model().fit(SINGLE, case.y), SINGLE)
    with eagerly() as report:
        model = case.model().fit(there(SINGLE), case.y)
        found = case.answers(reference, there(SINGLE))
    assert all(call.device == NAME or "no float64" in call.reason for call in report.calls), report
    if report.calls[0].device == "cpu":
        assert_same_model(model, reference, 1e-12)
    for ours, wanted in zip(found, expected, strict=True):
        for part, wanted_part in zip(
            *(each if isinstance(each, tuple) else [each] for each in (ours, wanted)), strict=True
        ):
            # float64 cannot go back to the device, so it stays NumPy.
            part = part.asnumpy() if hasattr(part, "asnumpy") else part
            assert_same(part, wanted_part, 1e-4)


def test_a_scalers_sums_are_not_lowered():
    stock = StandardScaler().fit(SINGLE)
    with eagerly(target_offload=NAME) as report:
        assert_same_model(StandardScaler().fit(SINGLE), stock, 1e-12)
    assert "no float64" in report.calls[0].reason


def test_float64_input_stays_on_the_host_or_raises():
    stock = PCA(3).fit(X)
    with eagerly(target_offload=NAME) as report:
        assert_same_model(PCA(3).fit(X), stock)
        assert explain(PCA(3), X).reason == report.calls[0].reason
    assert report.calls[0].device == "cpu"
    assert "no float64, and precision is never lowered" in report.calls[0].reason
    with (
        eagerly(target_offload=NAME, allow_fallback_to_host=False),
        pytest.raises(RuntimeError, match="no float64"),
    ):
        PCA(3).fit(X)
