"""Perceptrons and kernel methods."""

from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.neural_network import MLPClassifier, MLPRegressor

from tests.table.entry import Entry

_FEW_EPOCHS = {"hidden_layer_sizes": (9,), "tol": 1e9, "n_iter_no_change": 1, "random_state": 0}

ENTRIES = [
    Entry(MLPClassifier(**_FEW_EPOCHS)),
    Entry(MLPRegressor(**_FEW_EPOCHS)),
    Entry(KernelRidge(kernel="rbf"), ("predict", "score")),
    Entry(Nystroem(n_components=20, random_state=0), ("transform",)),
    Entry(GaussianProcessRegressor(RBF(), alpha=0.1, optimizer=None), ("predict", "score")),
    Entry(GaussianProcessClassifier(RBF(), optimizer=None)),
]
