"""A program in the style of scikit-learn-intelex's manual. It prints its results as JSON."""

import json
import pickle

import numpy as np
import sklearnex
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_regression
from sklearn.model_selection import GridSearchCV
from sklearnex import config_context, get_config, get_patch_map, is_patched_instance, sklearn_is_patched
from sklearnex.basic_statistics import BasicStatistics, IncrementalBasicStatistics
from sklearnex.cluster import DBSCAN, KMeans
from sklearnex.covariance import IncrementalEmpiricalCovariance
from sklearnex.decomposition import PCA
from sklearnex.dummy import DummyRegressor
from sklearnex.ensemble import RandomForestClassifier
from sklearnex.linear_model import IncrementalLinearRegression, IncrementalRidge, LinearRegression, Ridge
from sklearnex.metrics import pairwise_distances, roc_auc_score
from sklearnex.model_selection import train_test_split
from sklearnex.neighbors import KNeighborsClassifier
from sklearnex.preview.covariance import EmpiricalCovariance
from sklearnex.preview.decomposition import IncrementalPCA
from sklearnex.svm import SVC
from sklearnex.utils import assert_all_finite

points, labels = make_blobs(900, 4, centers=3, cluster_std=0.5, random_state=1)
X, y = make_regression(900, 4, noise=5, random_state=0)
weights = np.arange(900) % 3 + 0.5
assert_all_finite(X)
train, test, known, hidden = train_test_split(points, labels, random_state=0, rng="OPTIMIZED_MT19937")
found = {"split": [len(train), len(test)]}

for name, statistics in {
    "all": BasicStatistics().fit(X),
    "weighted": BasicStatistics().fit(X, sample_weight=weights),
    "in batches": IncrementalBasicStatistics(batch_size=100).partial_fit(X[:7]).partial_fit(X[7:]),
}.items():
    for option in "min max sum mean variance variation standard_deviation sum_squares".split():  # noqa: SIM905
        found[f"{name} {option}"] = getattr(statistics, f"{option}_")
    found[name] = [statistics.sum_squares_centered_, statistics.second_order_raw_moment_]

covariance = IncrementalEmpiricalCovariance().partial_fit(X[:300]).partial_fit(X[300:])
found["covariance"] = [*covariance.covariance_, covariance.location_, covariance.mahalanobis(X[:4])]
found["covariance's score"] = [covariance.score(X), covariance.n_samples_seen_]
for model in IncrementalLinearRegression(), IncrementalRidge(alpha=30):
    model = pickle.loads(pickle.dumps(model.partial_fit(X[:400], y[:400]))).partial_fit(X[400:], y[400:])
    whole = clone(model).fit(X, y)
    found[type(model).__name__] = [*model.coef_, model.intercept_, whole.score(X, y), whole.batch_size_]

with config_context(allow_sklearn_after_onedal=False):
    found["setting"] = get_config()["allow_sklearn_after_onedal"]
    found["linear"] = [LinearRegression().fit(X, y).coef_, Ridge(n_jobs=1).fit(X, y).coef_]
found["kmeans"] = KMeans(3, n_init=5, random_state=0, n_jobs=2).fit(points).inertia_
found["dbscan"] = np.sort(np.bincount(DBSCAN(1.5).fit_predict(points) + 1))
found["pca"] = PCA(2, n_jobs=1).fit(points).explained_variance_
found["incremental pca"] = IncrementalPCA(svd_solver="covariance_eigh").fit(points).explained_variance_
found["empirical"] = EmpiricalCovariance(n_jobs=1).fit(X).covariance_
found["dummy"] = DummyRegressor(n_jobs=1).fit(X, y).predict(X[:1])
found["distances"] = pairwise_distances(X[:3], metric="cosine")
found["auc"] = roc_auc_score(y > 0, X[:, 0])
forest = RandomForestClassifier(10, max_bins=64, min_bin_size=2, random_state=0)
search = GridSearchCV(SVC(), {"C": [1, 10], "n_jobs": [1]}, cv=2, n_jobs=2, error_score="raise")
found["scores"] = [
    model.fit(train, known).score(test, hidden) for model in (forest, search, KNeighborsClassifier())
]

found["patched"] = [is_patched_instance(forest), sklearn_is_patched(return_map=True)["sklearn.svm.SVC"]]
found["map"] = get_patch_map()["sklearn.cluster.KMeans"][2] is sklearnex.cluster.KMeans
sklearnex.patch_sklearn("sklearn.svm.SVC")
found["patched by name"] = list(sklearn_is_patched(["sklearn.svm.SVC"], return_map=True).values())
print(json.dumps({name: np.asarray(value, float).tolist() for name, value in found.items()}))
