"""Fit a model as stock, and then on each backend that the arguments name. Print the package's folder."""

import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

import sklearnex_uxl

X = np.random.default_rng(0).normal(size=(50_000, 8))
stock = Ridge().fit(X, X[:, 0]).coef_
sklearnex_uxl.patch_sklearn(verbose=False)
for place, backend in enumerate(sys.argv[1:]):
    # The first must be the default.
    with (
        sklearnex_uxl.config_context(backend=backend if place else "auto"),
        sklearnex_uxl.profile() as report,
    ):
        np.testing.assert_allclose(Ridge().fit(X, X[:, 0]).coef_, stock, atol=1e-12)
    assert report.calls[0].backend == backend, report
print(Path(sklearnex_uxl.__file__).parent)
