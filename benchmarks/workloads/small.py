"""Calls too small to gain from, where an accelerator can only lose."""

from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC

from benchmarks.workload import Workload


def _tiny_fits() -> Workload:
    X, y = make_classification(150, 8, random_state=0)
    models = [Ridge(), PCA(2), SVC(), LogisticRegression()]
    return Workload(
        {"fit": lambda: [model.fit(X, y) for model in models * 50]}, lambda _: models[2].score(X, y)
    )


TITLE = "Tiny fits"
WORKLOADS = {"tiny_fits": _tiny_fits}
