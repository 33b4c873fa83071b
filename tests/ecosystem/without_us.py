"""Runs where this package is not installed: uses the models saved in a folder, and saves its own fits."""

import importlib.util
import sys
from pathlib import Path

import joblib
from sklearn.base import clone

assert not any(map(importlib.util.find_spec, ["sklearnex_uxl", "onedal_bindings"]))


def results(model, methods, X, y):
    return [model.score(X, y) if method == "score" else getattr(model, method)(X) for method in methods]


for path in Path(sys.argv[1]).glob("*.ours"):
    model, *query = joblib.load(path)
    stock = clone(model).fit(*query[1:])
    joblib.dump((model, results(model, *query)), path.with_suffix(".used"))
    joblib.dump((stock, results(stock, *query)), path.with_suffix(".stock"))
