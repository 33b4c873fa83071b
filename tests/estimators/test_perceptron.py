import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.utils.validation import has_fit_parameter

from tests import samples
from tests.comparison import assert_same, declined, on
from tests.points import any_rows
from tests.tables import assert_exactly_stock, seeds

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
TARGETS = {
    "binary": lambda X: X[:, 0] > 0.5,
    "classes": lambda X: np.arange(len(X)) % 9,
    "labels": lambda X: (X[:, :3] > 0.5).astype(int),
    "value": lambda X: X.sum(axis=1),
    "double": lambda X: X[:, :2].astype(float),
    "count": lambda X: X.sum(axis=1).astype(int),
}


def everything(model):
    losses = {name: getattr(model, name) for name in ("loss_curve_", "loss_", "best_loss_")}
    return {**vars(model), **dict.fromkeys(losses)}, vars(model._optimizer), losses


def assert_same_training(train):
    *expected, losses = everything(stock := train())
    with on("native", type(stock).__name__):
        *found, own = everything(train())
    assert_same(found, expected, 0)
    assert_same(own, losses, 1e-5 if stock.coefs_[0].dtype == np.float32 else 1e-12)


@settings(max_examples=60)
@given(
    kind=st.sampled_from(["normal", "dummies", "counts"]),
    target=st.sampled_from(list(TARGETS)),
    layers=st.sampled_from([(), (1,), (37,), (9, 5)]),
    activation=st.sampled_from(["relu", "relu", "tanh", "logistic", "identity"]),
    solver=st.sampled_from(["adam", "sgd"]),
    form=st.sampled_from([np.asarray, np.asfortranarray, csr_matrix]),
    dtype=st.sampled_from([np.float64, np.float32]),
    alpha=st.sampled_from([1e-4, np.float64(0.3), 0]),
    seed=seeds,
)
def test_training_is_stocks_to_the_last_bit(
    kind, target, layers, activation, solver, form, dtype, alpha, seed
):
    X = any_rows(kind, 130, seed).astype(dtype)
    y, cls = TARGETS[target](X), MLPClassifier if target in ("binary", "classes", "labels") else MLPRegressor
    options = {
        "hidden_layer_sizes": layers,
        "activation": activation,
        "solver": solver,
        "alpha": alpha,
        "nesterovs_momentum": bool(seed % 2),
        "learning_rate": ["constant", "invscaling", "adaptive"][seed % 3],
        "early_stopping": seed % 5 == 0,
        "shuffle": seed % 7 > 0,
    }
    weights = (
        {"sample_weight": samples.weights(130)}
        if seed % 4 == 1 and has_fit_parameter(cls(), "sample_weight")
        else {}
    )
    model = lambda: cls(batch_size=50, max_iter=4, random_state=seed, **options)  # noqa: E731
    assert_same_training(lambda: model().fit(form(X), y, **weights))


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_partial_fits_go_on_from_a_pickle_and_wide_layers_take_threads(solver):
    X, y = samples.blobs(40, 600)

    def action():
        model = MLPClassifier((500,), solver=solver, random_state=0).partial_fit(X, y, classes=[0, 1, 2])
        return pickle.loads(pickle.dumps(model)).partial_fit(X, y)

    assert_same_training(action)


def test_what_is_left_to_stock():
    X, y = samples.blobs(60)
    with declined("lbfgs"):
        MLPClassifier((3,), solver="lbfgs", tol=1).fit(X, y)
    model = lambda: MLPRegressor(solver="sgd", momentum=np.float64(0.5), max_iter=2, random_state=0)  # noqa: E731
    assert_exactly_stock(lambda: model().fit(X.astype("f"), y.astype("f")), assert_same)
    assert_exactly_stock(lambda: model().partial_fit(X, y).partial_fit(X.astype("f"), y), assert_same)
