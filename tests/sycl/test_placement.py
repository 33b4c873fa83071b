"""Where a call runs: requests, queues, workers, what a device can do, and the ways back to the host."""

from types import ModuleType

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.svm import SVC

from sklearnex_uxl import accelerated, config_context, explain, get_config, profile, set_config
from sklearnex_uxl.plugin.info import describe_installation
from tests.comparison import assert_same, assert_same_model, eagerly
from tests.samples import blobs, targets
from tests.subprocesses import in_fresh_python, python
from tests.sycl.cases import LABELS, X
from tests.sycl.rig import NAME, here, needs, on_onedal, pretending, there

pytestmark = needs("cpu")
Y = targets(X)


def own_queue(**options):
    """In a context of its own, whose memory no other queue can reach."""
    import dpctl

    return dpctl.SyclQueue(dpctl.SyclContext(device := dpctl.SyclDevice(NAME)), device, **options)


def places(report):
    return [(call.backend, call.device) for call in report.calls]


@pytest.mark.parametrize("request_", [NAME, "opencl", "cpu:0", "level_zero:gpu,opencl:cpu"])
def test_a_filter_string_names_a_device(request_):
    with on_onedal(target_offload=request_):
        PCA(2).fit(X)


@pytest.mark.parametrize("request_", ["gpu", "gpu:1", "xpu:0", "level_zero:gpu", "opencl:cpu:7"])
def test_an_absent_device_is_named(request_):
    with pytest.raises(ValueError, match=rf"no SYCL device for '{request_}'.*valid values are: .*'{NAME}'"):
        set_config(target_offload=request_)


def test_the_cpu_device_says_how_to_make_it_appear():
    done = python(
        "-m",
        "sklearnex_uxl",
        "--device",
        "opencl:cpu",
        "-c",
        "",
        status=2,
        OCL_ICD_FILENAMES="",
        OCL_ICD_VENDORS="/nowhere",
    )
    assert "needs OCL_ICD_FILENAMES=" in done.stderr


def test_the_command_line_takes_a_device_and_describes_it():
    code = "import numpy, sklearn.decomposition as d; d.PCA(2).fit(numpy.random.rand(20000, 8))"
    done = python("-m", "sklearnex_uxl", "--info", "--verbose", "--device", "opencl:cpu", "-c", code)
    assert f"PCA.fit: onedal ({NAME})" in done.stderr
    line = next(line for line in done.stdout.splitlines() if line.startswith(f"  {NAME}"))
    assert f"{NAME}: onedal, array_api (" in line
    assert all(word in line for word in (", float64, ", " GiB, largest allocation "))


def test_the_users_queue_does_the_work(monkeypatch):
    from onedal_bindings import _sycl

    queue, seen, run = own_queue(), set(), _sycl._run
    monkeypatch.setattr(_sycl, "_run", lambda *args: seen.add(args[2].sycl_queue) or run(*args))
    stock = PCA(2).fit(X)
    with on_onedal(target_offload=queue):
        assert get_config()["target_offload"] is queue
        assert_same_model(PCA(2).fit(X), stock)
    assert seen == {queue}


@pytest.mark.parametrize("options", [{}, {"property": "in_order"}])
def test_results_come_back_on_the_inputs_queue(options):
    given, expected = there(X, sycl_queue=own_queue(**options)), PCA(2).fit_transform(X)
    with on_onedal():
        assert_same(here(PCA(2).fit_transform(given), given), expected)


def test_a_usm_ndarray_is_taken_too():
    from dpnp import tensor

    expected = PCA(2).fit_transform(X)
    with on_onedal():
        assert_same(tensor.asnumpy(PCA(2).fit_transform(tensor.asarray(X, device=NAME))), expected)


def test_arrays_on_different_queues_raise():
    with eagerly(), pytest.raises(ValueError, match="different SYCL queues"):
        LinearRegression().fit(there(X), there(Y, sycl_queue=own_queue()))


@pytest.mark.parametrize("workers", ["loky", "threading"])
def test_a_queue_reaches_workers(workers):
    expected = cross_val_score(LinearRegression(), X, Y, cv=2)
    with on_onedal(target_offload=own_queue()), joblib.parallel_config(workers):
        assert_same(cross_val_score(LinearRegression(), X, Y, cv=2, n_jobs=2), expected)


@in_fresh_python()
def test_a_forked_worker_keeps_away_from_the_driver():
    with eagerly(target_offload=NAME) as report, joblib.parallel_config("multiprocessing"):
        LinearRegression().fit(X, Y)
        cross_val_score(LinearRegression(), X, Y, cv=2, n_jobs=2, error_score="raise")
    assert [call.device for call in report.calls] == [NAME, *["cpu"] * 4]
    assert "does not survive a fork" in report.calls[-1].reason


def test_by_default_dpnp_input_stays_at_any_size_and_one_pass_over_numpy_does_not_go():
    large = blobs(100_000)[0]
    with accelerated(), profile() as report:
        PCA(2).fit(there(X))
        with config_context(target_offload=NAME):
            PCA(2).fit(large).transform(large)
    assert [call.device for call in report.calls] == [NAME, NAME, "cpu"]
    assert "costs less than the transfer" in report.calls[-1].reason
    assert "Accelerated 3 of 3" in str(report)


_ELSEWHERE = [
    (RandomForestClassifier(3, random_state=0), "no kernel"),
    (SVC(kernel="poly"), "only the linear and RBF"),
    (SVC(class_weight={0: 2}), "no weights"),
    (DBSCAN(6, metric="manhattan"), "only Euclidean"),
    (KNeighborsClassifier(algorithm="kd_tree"), "no kernel for build_tree"),
    (LogisticRegression(solver="newton-cholesky"), "solver is not supported"),
]


@pytest.mark.parametrize("on_device", [False, True], ids=["numpy", "dpnp"])
@pytest.mark.parametrize(("model", "reason"), _ELSEWHERE, ids=lambda value: str(value)[:24])
def test_anything_else_falls_back_with_its_reason_or_raises(model, reason, on_device):
    given, chosen = (there(X), {}) if on_device else (X, {"target_offload": NAME})
    with eagerly():
        expected = clone(model).fit(X, LABELS)
    with eagerly(**chosen) as report:
        assert_same_model(clone(model).fit(given, LABELS), expected)
    assert report.calls[-1].device == "cpu"
    assert reason in report.calls[-1].reason
    assert reason in str(report.calls[-1])
    with (
        eagerly(allow_fallback_to_host=False, **chosen),
        pytest.raises(RuntimeError, match=f"allow_fallback_to_host is off.*{reason}"),
    ):
        clone(model).fit(given, LABELS)


def test_forbidding_the_fallback_sends_small_calls_and_leaves_functions_alone():
    with (
        accelerated(),
        config_context(target_offload=NAME, allow_fallback_to_host=False),
        profile() as report,
    ):
        PCA(2).fit(train_test_split(X)[0])
        assert get_config()["policy"] == "auto"
    assert places(report)[-1] == ("onedal", NAME)


@pytest.mark.parametrize("model", [DBSCAN(2.6), SVC()], ids=str)
def test_data_that_is_too_large_for_the_device(model):
    with eagerly():
        expected = clone(model).fit(X, LABELS)
    with pretending(memory=2**16):
        with eagerly(target_offload=NAME) as report:
            assert_same_model(clone(model).fit(X, LABELS), expected)
        assert "too large for the memory of" in report.calls[0].reason
        with (
            eagerly(target_offload=NAME, allow_fallback_to_host=False),
            pytest.raises(RuntimeError, match="too large for the memory of"),
        ):
            clone(model).fit(X, LABELS)


def test_a_failed_allocation_is_out_of_memory():
    import dpnp

    from sklearnex_uxl.devices import discovery

    with pytest.raises(Exception, match="allocation") as caught:
        dpnp.empty(2**45, device=NAME)
    assert discovery.open_driver(NAME, None).is_out_of_memory(caught.value)


def test_a_search_without_room_for_onedals_scratch_goes_to_the_generic_backend():
    model = NearestNeighbors(algorithm="brute").fit(X)
    expected = model.kneighbors(X[:50] + 0.1)
    with pretending(largest_allocation=2**26), eagerly(target_offload=NAME) as report:
        assert_same(model.kneighbors(X[:50] + 0.1), expected)
    assert places(report) == [("array_api", NAME)]


def test_another_vendors_device_goes_to_the_generic_backend():
    stock = LogisticRegression().fit(X, LABELS)
    with pretending(vendor="NVIDIA Corporation"), eagerly(target_offload=NAME) as report:
        for given in (X, there(X)):
            assert_same_model(LogisticRegression().fit(given, LABELS), stock)
        assert f"{NAME}: array_api (" in describe_installation()
        assert f"not on {NAME}: oneDAL's binary runs only" in describe_installation()
        with config_context(backend="onedal"):
            assert "oneDAL's binary runs only" in explain(PCA(), X).reason
    assert places(report) == [("array_api", NAME)] * 2


def test_a_lowered_onemkl_precision_is_not_used(monkeypatch):
    from onedal_bindings import _sycl

    seen, run = set(), _sycl._run
    monkeypatch.setattr(_sycl, "_run", lambda *args: seen.add(args[2].dtype.name) or run(*args))
    monkeypatch.setenv("MKL_BLAS_COMPUTE_MODE", "FLOAT_TO_BF16")
    with on_onedal():
        PCA(2).fit_transform(there(X.astype(np.float32)))
    assert seen == {"float64"}


class Tensor:
    """Like PyTorch's ``xpu`` tensors, it is on a SYCL device, and offers nothing of dpnp's but DLPack."""

    def __init__(self, array):
        self._array, self.shape, self.device = array, array.shape, "xpu:0"

    def __array_namespace__(self, api_version=None):
        return TENSORS

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


TENSORS = ModuleType("tensors")
TENSORS.from_dlpack = Tensor


def test_another_librarys_array_on_a_sycl_device_reaches_onedal():
    with on_onedal():
        assert explain(LinearRegression(), Tensor(there(X))).device == NAME
        model = LinearRegression().fit(Tensor(there(X)), Tensor(there(Y)))
        found = model.predict(Tensor(there(X)))
    assert_same(found._array.asnumpy(), LinearRegression().fit(X, Y).predict(X))
    with eagerly() as report:
        found = RandomForestClassifier(2).fit(Tensor(there(X)), LABELS).predict(Tensor(there(X)))
    assert type(found) is Tensor and set(places(report)) == {("native", "cpu")}
