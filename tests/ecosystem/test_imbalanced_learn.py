"""imbalanced-learn's samplers and ensembles, which use and subclass accelerated estimators."""

import pytest
from imblearn import combine, ensemble, over_sampling, under_sampling
from imblearn.pipeline import make_pipeline
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from tests import samples
from tests.comparison import assert_same, eagerly

pytestmark = pytest.mark.filterwarnings("ignore")

_TREE = DecisionTreeClassifier(max_depth=2, min_samples_leaf=5)


def named(cases):
    return pytest.mark.parametrize(
        ("template", "uses"), cases, ids=[type(case[0]).__name__ for case in cases]
    )


def imbalanced():
    X, labels = samples.blobs(400, classes=5, spread=0.8)
    return X, (labels == 0).astype(int)


def assert_as_stock_with_a_kernel_in(estimator, action):
    expected = action()
    with eagerly() as report:
        found = action()
    assert any(call.estimator == estimator and call.backend != "sklearn" for call in report.calls), report
    assert_same(found, expected, 1e-6)


@named(
    [
        (over_sampling.SMOTE(random_state=0), "NearestNeighbors"),
        (over_sampling.ADASYN(random_state=0), "NearestNeighbors"),
        (over_sampling.BorderlineSMOTE(random_state=0), "NearestNeighbors"),
        (over_sampling.SVMSMOTE(random_state=0, svm_estimator=SVC(tol=1e-7)), "SVC"),
        (
            over_sampling.KMeansSMOTE(
                random_state=0, kmeans_estimator=KMeans(8, random_state=0), cluster_balance_threshold=0.2
            ),
            "KMeans",
        ),
        (under_sampling.ClusterCentroids(random_state=0), "KMeans"),
        (under_sampling.NearMiss(), "NearestNeighbors"),
        (under_sampling.TomekLinks(), "NearestNeighbors"),
        (under_sampling.OneSidedSelection(random_state=0), "KNeighborsClassifier"),
        (combine.SMOTEENN(random_state=0), "NearestNeighbors"),
    ]
)
def test_a_sampler_draws_stocks_rows(template, uses):
    assert_as_stock_with_a_kernel_in(uses, lambda: clone(template).fit_resample(*imbalanced()))


@named(
    [
        (
            ensemble.BalancedRandomForestClassifier(5, max_depth=2, min_samples_leaf=5, random_state=0),
            "BalancedRandomForestClassifier",
        ),
        (ensemble.BalancedBaggingClassifier(_TREE, 3, random_state=0), "DecisionTreeClassifier"),
        (ensemble.RUSBoostClassifier(_TREE, n_estimators=3, random_state=0), "DecisionTreeClassifier"),
        (ensemble.EasyEnsembleClassifier(2, LogisticRegression(), random_state=0), "LogisticRegression"),
    ]
)
def test_an_ensemble_predicts_as_in_stock(template, uses):
    X, y = imbalanced()
    assert_as_stock_with_a_kernel_in(uses, lambda: clone(template).fit(X, y).predict_proba(X))


def test_a_pipeline_that_resamples():
    model = make_pipeline(StandardScaler(), over_sampling.SMOTE(random_state=0), LogisticRegression())
    assert_as_stock_with_a_kernel_in(
        "LogisticRegression", lambda: cross_val_score(model, *imbalanced(), cv=3, scoring="roc_auc")
    )
