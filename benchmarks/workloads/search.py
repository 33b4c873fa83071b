"""A search whose fits run in worker processes."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.datasets import fashion
from benchmarks.needs import needs_of
from benchmarks.workload import Workload


def _grid_search() -> Workload:
    X, y = fashion(5_000, np.float64)
    pipeline = make_pipeline(StandardScaler(), PCA(50, random_state=0), SVC())
    search = GridSearchCV(pipeline, {"svc__C": [1, 10]}, cv=3, n_jobs=2)
    return Workload(
        {"fit": lambda: search.fit(X, y)},
        lambda fitted: fitted.best_score_,
        lambda step: needs_of(search, step, X),
    )


TITLE = "Grid search"
WORKLOADS = {"grid_search": _grid_search}
