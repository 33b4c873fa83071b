"""Each estimator that oneDAL runs on a device, against stock."""

import pickle
import pickletools

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from sklearnex_uxl.estimators.neighbors.rounding import SAMPLED_ROWS
from tests.comparison import assert_same, assert_same_model, eagerly, outcome
from tests.samples import weights
from tests.sycl.cases import CASES, COLUMNS, LABELS, X
from tests.sycl.rig import NAME, here, needs, on_onedal, rows_read, there

pytestmark = needs("cpu", "gpu")
QUERIES = X[:90] + 2**-7


def cases(chosen=lambda case: True):
    return pytest.mark.parametrize("case", [*filter(chosen, CASES)], ids=lambda case: case.name)


@cases()
def test_numpy_in_gives_numpy_out(case):
    stock = case.model().fit(X, case.y)
    expected = case.answers(stock, QUERIES)
    with on_onedal(case.kernel, target_offload="opencl:cpu"):
        model = case.model().fit(X, case.y)
        found = case.answers(model, QUERIES)
    assert_same_model(model, stock, case.tolerance, but=case.differs)
    assert_same(found, expected, case.tolerance)


@cases()
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dpnp_input_stays_on_its_queue(case, dtype):
    values, queries = X.astype(dtype), QUERIES.astype(dtype)
    tolerance = case.tolerance if dtype == np.float64 else 2e-3 if "Logistic" in case.name else 1e-4
    stock = case.model().fit(values, case.y)
    expected, given = case.answers(stock, queries), there(queries)
    with on_onedal(case.kernel), rows_read(COLUMNS) as lengths:
        model = case.model().fit(there(values), there(case.y))
        found = case.answers(model, given)
    assert_same_model(model, stock, tolerance, but=(*case.differs, *(["n_iter_"] * (dtype == np.float32))))
    assert_same([here(each, given) for each in found], expected, tolerance)
    # Only samples of a few rows come to the host, and the rows that the model holds.
    held = [len(getattr(model, name, ())) for name in ("_fit_X", "support_vectors_", "components_")]
    lengths = [length for length in lengths if length != SAMPLED_ROWS]
    assert [length for length in lengths if length > 15] == [length for length in held if length > 15]

    saved = pickle.dumps(model)
    assert not [
        text for _, text, _ in pickletools.genops(saved) if "dpnp" in str(text) or "dpctl" in str(text)
    ]
    assert_same(case.answers(pickle.loads(saved), queries), expected, tolerance)


@cases(lambda case: "Logistic" not in case.name)
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 8192), (np.float64, 1e9)])
def test_data_far_from_zero_gives_stocks_answer_on_centred_data(case, dtype, offset):
    if case.name == "SVC-linear":  # libsvm's form of the model multiplies uncentred rows, whoever fitted it
        offset = min(offset, 10_000)
    expected = case.answers(stock := case.model().fit(X, case.y), QUERIES)
    given = there((QUERIES + offset).astype(dtype))
    with on_onedal(case.kernel):
        model = case.model().fit(there((X + offset).astype(dtype)), case.y)
        found = [here(each, given) for each in case.answers(model, given)]
    # A fitted mean or intercept is itself rounded at the offset's size.
    tolerance = max(case.tolerance, 8 * offset * np.finfo(dtype).eps)
    for name in ("labels_", "coef_", "explained_variance_", "covariance_", "dual_coef_", "support_"):
        if hasattr(stock, name):
            wanted = getattr(stock, name)
            assert_same(getattr(model, name).astype(wanted.dtype), wanted, max(case.tolerance, 1e-5), name)
    for ours, wanted in zip(found, expected, strict=True):
        if isinstance(wanted, tuple):
            assert_same(ours, wanted, 1e-9)
        else:
            np.testing.assert_allclose(
                ours,
                wanted,
                rtol=0,
                atol=tolerance * np.abs(wanted).max() * (np.asarray(wanted).dtype.kind == "f"),
            )


@pytest.mark.parametrize("y", [LABELS, LABELS > 0], ids=["multinomial", "binary"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_logistic_regression_takes_stocks_steps_far_from_zero(y):
    # There the solver needs hundreds of steps, each of which magnifies the last bit of a gradient.
    stock = LogisticRegression(max_iter=8).fit(X + 1000, y)
    with on_onedal():
        assert_same_model(clone(stock).fit(there(X + 1000), y), stock, 1e-7)


@cases(lambda case: case.name.startswith(("KMeans", "Linear", "Ridge", "Logistic", "DBSCAN")))
def test_weights(case):
    sample_weight = weights(len(X), zeros=True)
    stock = case.model().fit(X, case.y, sample_weight=sample_weight)
    with on_onedal():
        model = case.model().fit(there(X), case.y, sample_weight=there(sample_weight))
    assert_same_model(model, stock, 1e-8)


@cases(
    lambda case: case.name in ("KMeans", "LedoitWolf", "Logistic-binary", "DBSCAN", "NearestNeighbors", "SVC")
)
@pytest.mark.parametrize("form", ["fortran", "strided", "sliced", "integers", "shared"])
def test_any_form_of_dpnp_array(case, form):
    values = (X * 2).astype(np.int64) if form == "integers" else X
    given = {
        "fortran": lambda: there(values.T.copy()).T,
        "strided": lambda: there(np.repeat(values[::-1], 2, axis=1))[::-1, ::2],
        "sliced": lambda: there(np.vstack([values[:5] + 99, values]))[5:],
        "integers": lambda: there(values),
        "shared": lambda: there(values, device=NAME, usm_type="shared"),
    }[form]()
    stock = case.model().fit(values, case.y)
    with on_onedal():
        model = case.model().fit(given, case.y)
    assert_same_model(model, stock, case.tolerance, but=case.differs)
    np.testing.assert_array_equal(given.asnumpy(), values)


@cases()
def test_a_value_that_is_not_finite_gets_stocks_error(case):
    spoiled, fitted = X.copy(), case.model().fit(X, case.y)
    spoiled[203, 2] = [np.nan, np.inf][len(case.name) % 2]
    actions = [lambda X: case.model().fit(X, case.y)]
    actions += [lambda X, method=method: getattr(fitted, method)(X) for method in case.methods]
    for action in actions:
        expected = outcome(lambda action=action: action(spoiled))[0]
        with eagerly():
            assert outcome(lambda action=action: action(there(spoiled)))[0] == expected


@cases(
    lambda case: (
        case.name in ("KMeans", "PCA", "OAS", "Ridge", "Logistic-binary", "KNeighborsClassifier", "SVC")
    )
)
def test_with_dispatch_the_attributes_stay_on_the_device(case):
    expected, given = case.answers(case.model().fit(X, case.y), QUERIES), there(QUERIES)
    with on_onedal(array_api_dispatch=True):
        model = case.model().fit(there(X), there(case.y))
        assert_same([here(each, given) for each in case.answers(model, given)], expected, case.tolerance)
    public = [value for name, value in vars(model).items() if name[0] != "_" and name[-1] == "_"]
    assert not any(isinstance(value, np.ndarray) for value in public)


def test_other_starts_and_an_empty_cluster():
    for init in ("random", np.vstack([X[:2], X[:1] + 500])):
        model = KMeans(3, init=init, n_init=1, random_state=0)
        stock = clone(model).fit(X)
        with on_onedal("kmeans"):
            assert_same_model(model.fit(there(X)), stock)


@pytest.mark.filterwarnings("ignore:The `probability` parameter:FutureWarning")
def test_svc_probabilities_and_labels_that_are_words():
    model, y = SVC(probability=True, tol=1e-7, random_state=0), np.array(["ash", "elm"])[LABELS[:150] % 2]
    stock, given = clone(model).fit(X[:150], y), there(QUERIES)
    expected = stock.predict_proba(QUERIES), stock.predict(QUERIES)
    with on_onedal("solve_smo"):
        model.fit(there(X[:150]), y)
        assert_same((here(model.predict_proba(given), given), model.predict(given)), expected, 1e-4)
