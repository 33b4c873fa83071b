"""`explain` on pipelines, searches and ensembles, and what ``--info`` says is covered."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, LinearSVC

from sklearnex_uxl import explain
from sklearnex_uxl.plugin.info import describe_installation
from tests import samples
from tests.comparison import assert_same_model, eagerly
from tests.system import polars

X, Y = samples.blobs()
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": np.array(list("xyz"))[Y]})
TEXTS = [f"word{row % 50} other{label}" for row, label in enumerate(Y)]
BY_COLUMN = make_column_transformer((OneHotEncoder(), ["kind"]), (StandardScaler(), ["a", "b"]))
CASES = [
    (make_pipeline(StandardScaler(), "passthrough", PCA(2, svd_solver="arpack"), SVC()), X),
    (make_pipeline(BY_COLUMN, LogisticRegression()), FRAME),
    (make_pipeline(FunctionTransformer(), BY_COLUMN, LogisticRegression()), FRAME),
    (make_pipeline(PolynomialFeatures(), make_column_transformer((PCA(1), [17, 18])), SVC()), X.tolist()),
    (make_pipeline(make_column_transformer(("passthrough", ["a"]), remainder=PCA(1)), SVC()), "polars"),
    (make_pipeline(TfidfVectorizer(), TruncatedSVD(3), LinearSVC()), TEXTS),
    (make_pipeline(make_union(PCA(2), StandardScaler()), GaussianNB()), X),
    (GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [1, 2]}, cv=2), X),
    (RandomizedSearchCV(SVC(), {"C": [1, 2]}, n_iter=1, cv=2), X),
    (VotingClassifier([("svc", SVC()), ("bayes", GaussianNB())]), X),
    (StackingClassifier([("svc", SVC())], LogisticRegression(), cv=2), X),
    (BaggingClassifier(SVC(), 2), X),
    (OneVsRestClassifier(SVC()), X),
]


def parts(record):
    for step in getattr(record, "steps", {}).values():
        if hasattr(step, "steps"):
            yield from parts(step)
        elif "once it is fitted" not in str(step.reason):
            yield step


@pytest.mark.parametrize(("model", "data"), CASES, ids=lambda each: type(each).__name__)
def test_the_parts_run_where_it_says(model, data):
    if isinstance(data, str):
        data = polars().DataFrame({"a": X[:, 0], "b": X[:, 1]})
    with eagerly() as report:
        before = clone(model)
        foreseen = [explain(model, data, Y)]
        assert not report.calls
        assert_same_model(model, before)
        fitted = clone(model).fit(data, Y)
        foreseen.append(explain(fitted, data, method="predict"))
        fitted.predict(data)
    ran = {(call.estimator, call.backend) for call in report.calls}
    for record in foreseen:
        said = {(part.estimator, part.backend) for part in parts(record) if part.estimator in dict(ran)}
        assert said and said <= ran, record
        assert record.backend == ("sklearn" if isinstance(model, BaggingClassifier) else "native")


def test_it_prints_a_tree_with_each_reason():
    search = GridSearchCV(
        make_pipeline(PCA(2), GaussianNB()), {"pca__svd_solver": ["arpack", "full", "auto"]}
    )
    with eagerly():
        assert str(explain(search, X, Y)).splitlines() == [
            "GridSearchCV.fit: native (cpu)",
            "  pca__svd_solver='arpack': Pipeline.fit: stock, because none of its parts would be accelerated",
            "    pca: PCA.fit_transform: stock, because the arpack solver is not supported",
            "    gaussiannb: GaussianNB.fit: stock, because GaussianNB.fit is not accelerated",
            "  pca__svd_solver='full': Pipeline.fit: native (cpu)",
            "    pca: PCA.fit_transform: native (cpu)",
            "    gaussiannb: GaussianNB.fit: stock, because GaussianNB.fit is not accelerated",
        ]


def test_info_leads_with_what_is_in_use_and_lists_the_methods():
    text = " ".join(describe_installation().split())
    assert "Backends: native: " in text and "KernelDensity: score, score_samples" in text
    assert "unavailable" not in text.partition("Accelerated:")[0]
