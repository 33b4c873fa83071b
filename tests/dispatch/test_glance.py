"""A call that is hopeless at a glance skips its check, so the check must decline it too."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

from sklearnex_uxl import accelerated, config_context, profile
from sklearnex_uxl._dispatch import families, sites
from sklearnex_uxl._dispatch.catalogue import FAMILIES
from sklearnex_uxl._estimators.queries import FEWEST_ROWS
from sklearnex_uxl._operations.contract import Declined

X = np.random.default_rng(0).normal(size=(FEWEST_ROWS, 3)).astype(np.float32)
y = np.arange(len(X)) % 2
ROWS = 249, 250, 4_999, 5_000, 12_500, 25_000, 50_000, 250_000
MARKED = [
    override
    for family in FAMILIES
    for override in families.load(family).overrides
    if override.hopeless and not override.relays
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("override", MARKED, ids=lambda each: f"{each.name}.{each.method}")
def test_the_check_declines_what_the_glance_does(override):
    model = override.subject().fit(X, y)
    keywords = {"check_input": False} if "Tree" in override.name else {}
    if "fit" in override.method:
        keywords = {"y": y}
    arrays = X[:1], X[:7], X[:8], X[:-1], X, csr_array(X), *(np.ones((rows, 4)) for rows in ROWS)
    hopeless = [each for each in arrays if override.hopeless(each, keywords)]
    assert hopeless
    for query in hopeless:
        with pytest.raises(Declined, match=r"small|few|sparse"):
            override.check(model, query, **keywords)


def test_only_an_unwatched_call_skips_the_dispatcher(monkeypatch):
    ridge, tree, seen = Ridge().fit(X, y), DecisionTreeRegressor().fit(X, y), []
    intercept = sites.intercept
    monkeypatch.setattr(sites, "intercept", lambda *args: seen.append(args[0].name) or intercept(*args))
    with accelerated():
        ridge.fit(X, y).predict(X[:1]), tree.predict(X[:1], check_input=False)
        assert not seen
        with config_context(policy="always"):
            ridge.predict(X[:1])
        with profile() as report:
            ridge.predict(X[:1])
        with config_context(strict=True), pytest.raises(RuntimeError, match="too small"):
            ridge.predict(X[:1])
    assert seen == ["Ridge"] * 3
    assert "too small" in report.calls[0].reason
