"""Every accelerated metric gives stock's value to the last bit, or its error, and its warnings."""

import functools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as m
from sklearn.calibration import CalibratedClassifierCV
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB

from sklearnex_uxl import accelerated, config_context
from tests.comparison import eagerly
from tests.samples import blobs
from tests.tables import STRINGS, WORDS, assert_exactly_stock, assert_taken, seeds

_WORDS = np.array(sorted(WORDS[2:8]), object)
# Each makes a vector of the classes with these numbers.
LABELS = {
    "int": lambda y: y,
    "signed": lambda y: (2 * y - 1).astype(np.int8),
    "float": lambda y: y.astype(np.float32),
    "bool": lambda y: y > 0,
    "list": lambda y: y.tolist(),
    "series": lambda y: pd.Series(y, index=np.arange(len(y))[::-1]),
    "nullable": lambda y: pd.Series(y, dtype="Int64"),
    "objects": lambda y: _WORDS[y],
    "unicode": lambda y: _WORDS[y].astype(str),
    "words": lambda y: _WORDS[y].tolist(),
    "str": lambda y: pd.Series(_WORDS[y], dtype=STRINGS),
    "category": lambda y: pd.Series(_WORDS[y], dtype=pd.CategoricalDtype(_WORDS[::-1])),
    "polars": lambda y: pl.Series(_WORDS[y].tolist()),
}
ODD_LABELS = {
    "fractions": lambda y: y / 3,
    "nan": lambda y: np.where(y == 1, np.nan, y),
    "none": lambda y: np.where(y == 1, None, _WORDS[y]),
    "object numbers": lambda y: y.astype(object),
    "mixed list": lambda y: [each or "zero" for each in y.tolist()],
    "nul": lambda y: np.array(["a" + "\0" * each for each in y], object),
    "huge": lambda y: y + 2**53,
    "column": lambda y: y[:, None],
    "indicator": lambda y: np.eye(6, dtype=int)[y],
    "short": lambda y: y[1:],
}
WEIGHTS = {
    "none": lambda rows: None,
    "float": lambda rows: np.arange(rows) % 5 / 3,
    "int": lambda rows: (1 + np.arange(rows) % 3).tolist(),
    "float32": lambda rows: np.full(rows, 0.1, np.float32),
    "negative": lambda rows: 1.0 - np.arange(rows) % 4,
    "zero": np.zeros,
}
_EVERY_FORM = LABELS | ODD_LABELS
forms = st.sampled_from([*LABELS, *LABELS, *ODD_LABELS])
weightings = st.sampled_from(["none", "none", "float", *WEIGHTS])


def choices(**options):
    return st.fixed_dictionaries(
        {}, optional={name: st.sampled_from(values) for name, values in options.items()}
    )


_SUBSETS = [None, np.array([2, 0]), np.array([1]), np.arange(6), np.array([1, 1, 0])]
_SET_WISE = choices(
    average=["binary", "micro", "macro", "weighted", None, "samples"],
    zero_division=["warn", 0, 1, np.nan],
    labels=_SUBSETS,
    pos_label=[np.array([0]), np.array([1])],
)
_OF_LABELS = {
    m.accuracy_score: choices(normalize=[False]),
    m.balanced_accuracy_score: choices(adjusted=[True]),
    m.confusion_matrix: choices(labels=_SUBSETS, normalize=["true", "pred", "all"]),
    **dict.fromkeys(
        [m.precision_score, m.recall_score, m.f1_score, m.precision_recall_fscore_support], _SET_WISE
    ),
    **{functools.partial(m.fbeta_score, beta=beta): _SET_WISE for beta in (0.3, 2, 0)},
}
_POSITIVE = {"pos_label": [np.array([0]), np.array([1])]}
_OF_SCORES = {
    m.log_loss: choices(normalize=[False], labels=[np.arange(2), np.arange(3), np.arange(3)[::-1]]),
    m.brier_score_loss: choices(**_POSITIVE),
    m.roc_auc_score: choices(max_fpr=[0.3, 1], multi_class=["ovr"]),
    m.average_precision_score: choices(**_POSITIVE),
    m.roc_curve: choices(drop_intermediate=[False], **_POSITIVE),
    m.precision_recall_curve: choices(drop_intermediate=[True], **_POSITIVE),
}
_ERRORS = (
    m.mean_squared_error,
    m.root_mean_squared_error,
    m.mean_absolute_error,
    m.mean_absolute_percentage_error,
    m.r2_score,
)


def calls(table):
    return st.one_of(st.tuples(st.just(metric), options) for metric, options in table.items())


def spelled(options, form):
    """With the classes in them as the vectors have them."""
    form = LABELS.get(form, np.copy)
    named = {name: [*form(value)] for name, value in options.items() if isinstance(value, np.ndarray)}
    return {**options, **{name: own[0] if name == "pos_label" else own for name, own in named.items()}}


def sample(seed, classes):
    random = np.random.default_rng(seed)
    true = random.integers(0, classes, rows := (1, 2, 9, 60, 333)[seed % 5])
    return (
        true,
        np.where(random.random(rows) < 0.6, true, random.integers(0, classes + seed % 2, rows)),
        random,
    )


@settings(max_examples=250)
@given(calls(_OF_LABELS), forms, st.none() | forms, weightings, st.sampled_from([1, 2, 2, 5]), seeds)
def test_any_metric_of_labels(call, form, other, weighting, classes, seed):
    (metric, options), (true, predicted, _) = call, sample(seed, classes)
    vectors = _EVERY_FORM[form](true), _EVERY_FORM[other or form](predicted)
    assert_exactly_stock(
        lambda: metric(*vectors, sample_weight=WEIGHTS[weighting](len(true)), **spelled(options, form))
    )


_SCORES = {
    "positive": lambda shares: shares[:, -1],
    "tied": lambda shares: shares[:, -1].round(1),
    "float32": lambda shares: shares[:, -1].astype(np.float32),
    "series": lambda shares: pd.Series(shares[:, -1]),
    "whole": lambda shares: (shares[:, -1] > 0.5).astype(int).tolist(),
    "column": lambda shares: shares[:, -1:],
    "all": lambda shares: shares,
    "all, float32": lambda shares: np.asfortranarray(shares, np.float32),
    "all, rounded": lambda shares: shares.round(2),
    "margins": lambda shares: 9 * shares[:, -1] - 4,
    "nan": lambda shares: np.where(shares[:, -1] > 0.8, np.nan, 0.5),
}


@settings(max_examples=250)
@given(
    calls(_OF_SCORES),
    forms,
    st.sampled_from(list(_SCORES)),
    weightings,
    st.sampled_from([1, 2, 2, 2, 3]),
    seeds,
)
def test_any_metric_of_scores(call, form, scoring, weighting, classes, seed):
    (metric, options), (true, _, random) = call, sample(seed, classes)
    vectors = (
        _EVERY_FORM[form](true),
        _SCORES[scoring](random.dirichlet(np.full(max(classes, 2), 0.3), len(true))),
    )
    assert_exactly_stock(
        lambda: metric(*vectors, sample_weight=WEIGHTS[weighting](len(true)), **spelled(options, form))
    )


_TARGETS = (
    np.copy,
    np.float32,
    np.int32,
    np.ndarray.tolist,
    np.asfortranarray,
    np.zeros_like,
    lambda y: y * 1e200,
    lambda y: y / (y > -90),
)


@settings(max_examples=250)
@given(
    st.sampled_from(_ERRORS),
    *[st.sampled_from(_TARGETS)] * 2,
    weightings,
    st.sampled_from([(), (), (1,), (3,)]),
    choices(multioutput=["raw_values", [1, 2, 3]]),
    seeds,
)
def test_any_regression_error(metric, form, other, weighting, outputs, options, seed):
    true, _, random = sample(seed, 2)
    with np.errstate(all="ignore"):
        vectors = [own(random.normal(size=(len(true), *outputs)) * 50) for own in (form, other)]
    assert_exactly_stock(lambda: metric(*vectors, sample_weight=WEIGHTS[weighting](len(true)), **options))


@pytest.mark.parametrize("form", LABELS)
@pytest.mark.parametrize("weighting", ["none", "float"])
def test_every_metric_is_taken_on_every_form(form, weighting):
    true, predicted, random = sample(4, 2)
    y, scores, weighted = (
        LABELS[form](true),
        random.random(len(true)).round(2),
        {"sample_weight": WEIGHTS[weighting](len(true))},
    )
    positive = spelled({"pos_label": np.array([1])}, form)
    for metric in (
        m.accuracy_score,
        m.balanced_accuracy_score,
        m.confusion_matrix,
        functools.partial(m.f1_score, **positive),
        functools.partial(m.precision_recall_fscore_support, average=None),
    ):
        assert_taken(functools.partial(metric, y, LABELS[form](predicted), **weighted))
    for metric in _OF_SCORES:
        assert_taken(
            functools.partial(
                metric, y, scores, **weighted, **({} if metric in (m.log_loss, m.roc_auc_score) else positive)
            )
        )
    for metric in _ERRORS:
        assert_taken(functools.partial(metric, pd.Series(true), scores, **weighted))


def test_a_class_that_is_never_predicted_is_taken_with_stocks_warning():
    assert_taken(lambda: m.precision_score(["a", "b", "c"], ["a", "b", "b"], average="macro"))


def test_scorers_are_taken_and_strict_lets_a_declined_metric_pass():
    X, y = blobs()
    names = ["accuracy", "f1_macro", "neg_log_loss", "roc_auc_ovr", "balanced_accuracy"]

    def action():
        found = cross_validate(
            CalibratedClassifierCV(GaussianNB(), method="isotonic"), X, _WORDS[y], scoring=names, cv=2
        )
        return [found[f"test_{name}"] for name in names]

    assert_exactly_stock(action)
    with eagerly() as report:
        action()
    taken = {call.estimator for call in report.calls if call.backend == "native"}
    assert taken >= {
        "accuracy_score",
        "f1_score",
        "log_loss",
        "balanced_accuracy_score",
        "IsotonicRegression",
    }
    with accelerated(), config_context(strict=True):
        assert m.accuracy_score(np.eye(3), np.eye(3)) == 1


@given(
    st.sampled_from([np.float64, np.float32]),
    st.sampled_from([1, 3, 15]),
    st.sampled_from([0, 9]),
    choices(increasing=[False], y_min=[0.2]),
    seeds,
)
def test_isotonic_regression_is_stocks_to_the_last_bit(dtype, digits, target_digits, options, seed):
    true, _, random = sample(seed, 2)
    X = random.random(len(true)).round(digits).astype(dtype)
    y = (X + random.normal(size=len(X))).round(target_digits)

    def action():
        model = IsotonicRegression(**options).fit(X, y)
        return {name: value for name, value in sorted(vars(model).items()) if name != "f_"}, model.predict(X)

    assert_taken(action)
