"""Perceptrons and kernel methods."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.neural_network import MLPClassifier, MLPRegressor

from tests.table.entry import Entry

_FEW_EPOCHS = {"hidden_layer_sizes": (9,), "tol": 1e9, "n_iter_no_change": 1, "random_state": 0}
_NARROW = RBF(1.0, (0.99, 1.01))  # so the optimiser stops at a bound after one step


class TwoClasses(Entry):
    def data(self):
        X, y = super().data()
        return X, np.where(y == "oak", "elm", y)


ENTRIES = [
    Entry(MLPClassifier(**_FEW_EPOCHS)),
    Entry(MLPRegressor(**_FEW_EPOCHS)),
    Entry(KernelRidge(kernel="rbf"), ("predict", "score"), most_rows=2_000),
    Entry(Nystroem(n_components=20, random_state=0), ("transform",)),
    Entry(GaussianProcessRegressor(_NARROW, alpha=0.1), ("predict", "score"), most_rows=1_000),
    TwoClasses(GaussianProcessClassifier(_NARROW, max_iter_predict=3), most_rows=1_000),
]
