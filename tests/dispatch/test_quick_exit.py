"""A tiny call skips the pipeline, so the pipeline must decline it too."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

from sklearnex_uxl import accelerated, config_context, explain, profile
from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.quick_exit import too_small
from sklearnex_uxl.patching import families, wrappers
from sklearnex_uxl.patching.catalogue import FAMILIES

X = np.random.default_rng(0).normal(size=(500, 3))
y = np.arange(len(X)) % 2
ROWS = 1, 7, 8, 59, 199, 200, 499, 500, 4_999, 12_500, 50_000, 250_000
QUICK = [
    override
    for family in FAMILIES
    for override in families.load(family).overrides
    if override.is_method
    and not override.is_entry
    and override.accepts <= MATRICES
    and too_small(override, None, X[:1], {})
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("override", QUICK, ids=lambda each: each.label)
def test_the_pipeline_declines_what_the_quick_exit_does(override):
    model = override.subject(
        **({"probability": True} if override.label.endswith("SVC.predict_proba") else {})
    )
    model = model.fit(np.abs(X), y + 1)
    for rows in ROWS:
        for form in (np.asarray, pd.DataFrame, csr_array):
            if too_small(override, model, query := form(np.ones((rows, 3))), {}):
                assert explain(model, query, np.ones(rows), override.method).backend == "sklearn"


def test_only_an_unwatched_call_skips_the_pipeline(monkeypatch):
    ridge, tree, seen = Ridge().fit(X, y), DecisionTreeRegressor().fit(X, y), []
    intercept = wrappers.intercept
    monkeypatch.setattr(wrappers, "intercept", lambda *args: seen.append(args[1].name) or intercept(*args))
    with accelerated():
        ridge.fit(X, y).predict(X[:1]), tree.predict(X[:1].astype(np.float32), check_input=False)
        ridge.predict(csr_array(X))
        assert not seen
        with config_context(policy="always"):
            ridge.predict(X[:1])
        with profile() as report:
            ridge.predict(X[:1])
        with config_context(strict=True), pytest.raises(RuntimeError, match="too small"):
            ridge.predict(X[:1])
    assert seen == ["Ridge"] * 3
    assert "too small" in report.calls[0].reason


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
def test_one_short_text_skips_the_pipeline_and_a_long_one_does_not(monkeypatch, form):
    model, seen, intercept = CountVectorizer().fit(["one two"]), [], wrappers.intercept
    monkeypatch.setattr(wrappers, "intercept", lambda *args: seen.append(args[1].name) or intercept(*args))
    with accelerated():
        assert model.transform(form(["two"])).sum() == 1 and not seen
        assert model.transform(form(["two " * 500])).sum() == 500 and seen
        assert explain(model, form(["two"]), method="transform").backend == "sklearn"
