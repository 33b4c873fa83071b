"""Vectorisers, linear solvers and topic models on Debian's fortunes, ten times as many, and pixels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier, SGDRegressor
from sklearn.svm import LinearSVC, LinearSVR

from benchmarks.datasets import fashion, fortunes
from benchmarks.workload import Growth, Sweep, Workload

_VECTORIZERS: dict[str, Callable[[], Any]] = {
    "count": CountVectorizer,
    "count_stop_words": partial(
        CountVectorizer, stop_words="english", strip_accents="unicode", max_features=5_000
    ),
    "tfidf": TfidfVectorizer,
    "tfidf_bigrams": partial(TfidfVectorizer, ngram_range=(1, 2), min_df=2),
    "tfidf_characters": partial(TfidfVectorizer, analyzer="char_wb", ngram_range=(2, 4)),
    "hashing": partial(HashingVectorizer, ngram_range=(1, 2)),
}
_TOPICS = partial(LatentDirichletAllocation, 12, max_iter=2)
_FACTORS = partial(NMF, 30, init="nndsvda", max_iter=100)
# Each model, and whether it sets one class against the rest. `l1_ratio` needs scikit-learn 1.8.
_MODELS: dict[str, tuple[Callable[..., Any], bool]] = {
    "linear_svc": (LinearSVC, False),
    "linear_svc_binary": (LinearSVC, True),
    "linear_svc_l1": (partial(LinearSVC, penalty="l1", C=0.1, max_iter=100), True),
    "linear_svr": (partial(LinearSVR, max_iter=100), False),
    "liblinear": (partial(LogisticRegression, solver="liblinear", C=10), True),
    "liblinear_l1": (partial(LogisticRegression, solver="liblinear", l1_ratio=1), True),
    "saga": (partial(LogisticRegression, solver="saga", max_iter=15), False),
    "saga_binary": (partial(LogisticRegression, solver="saga", max_iter=15), True),
    "saga_l1": (partial(LogisticRegression, solver="saga", l1_ratio=1, max_iter=3), False),
    "sgd": (SGDClassifier, False),
    "sgd_binary": (partial(SGDClassifier, "log_loss"), True),
    "sgd_regression": (partial(SGDRegressor, eta0=0.003), False),
    "lbfgs": (partial(LogisticRegression, C=10), False),
    "lda": (_TOPICS, False),
    "lda_online": (partial(_TOPICS, learning_method="online"), False),
    "nmf": (_FACTORS, False),
    "nmf_mu": (partial(_FACTORS, solver="mu"), False),
    "nmf_kl": (partial(_FACTORS, solver="mu", beta_loss="kullback-leibler", max_iter=50), False),
}


def _vectorizing(make: Callable[[], Any], times: int) -> Workload:
    texts, model = fortunes(times)[0], make()
    return Workload(
        {name: partial(getattr(model, name), texts) for name in ("fit_transform", "transform")},
        lambda X: X.sum(),
    )


def _data(name: str, form: str) -> tuple[Any, np.ndarray]:
    if form == "pixels":
        return fashion(6_000, np.float64)
    texts, y = fortunes(10 if form == "ten_fortunes" else 1)
    counts = partial(
        CountVectorizer if name.startswith("lda") else TfidfVectorizer, stop_words="english", min_df=3
    )
    return (counts if name.startswith(("lda", "nmf")) else TfidfVectorizer)().fit_transform(texts), y


def _fitting(name: str, form: str) -> Workload:
    (make, is_binary), (X, y) = _MODELS[name], _data(name, form)
    model = make(random_state=0)
    y = (y == 0 if is_binary else y) if is_classifier(model) else y.astype(float)
    if hasattr(model, "transform"):
        steps = {method: partial(getattr(model, method), X) for method in ("fit", "transform")}
        return Workload(steps, lambda _: getattr(model, "bound_", None) or model.reconstruction_err_)
    return Workload({"fit": lambda: model.fit(X, y)}, lambda _: model.score(X, y))


TITLE = "Text"
WORKLOADS: dict[str, Callable[[], Workload]] = {
    **{
        f"{name}_{form}": partial(_vectorizing, make, times)
        for name, make in _VECTORIZERS.items()
        for form, times in (("fortunes", 1), ("ten_fortunes", 10))
    },
    **{
        f"{name}_{form}": partial(_fitting, name, form)
        for name in _MODELS
        for form in ("fortunes", "ten_fortunes", "pixels")
        if form != "pixels" or not name.startswith(("lda", "lbfgs"))
    },
}
LARGE = {name for name in WORKLOADS if name.endswith("_ten_fortunes")}

SWEEPS = [
    *(
        Sweep(each.__name__, partial(each, max_iter=20), ("fit", "predict"))
        for each in (LinearSVC, LinearSVR, SGDClassifier, SGDRegressor)
    ),
    Sweep("LatentDirichletAllocation", _TOPICS, ("fit", "transform")),
    Sweep("NMF", partial(NMF, 10, init="random", max_iter=20), ("fit", "transform")),
]


def _one_document(characters: int) -> Callable[[], Any]:
    text = " ".join(fortunes(1)[0])
    return partial(CountVectorizer().fit_transform, [(text * (characters // len(text) + 1))[:characters]])


GROWTH = [Growth("one_document", _one_document, 10_000_000)]
