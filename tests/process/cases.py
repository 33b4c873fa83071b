"""The table of estimators, as calls to make under stress."""

from typing import NamedTuple

import numpy as np

from tests.table import ENTRIES
from tests.table.entry import Entry

_fitted_by_stock = {}


class Case(NamedTuple):
    entry: Entry
    backend: str

    def __str__(self):
        return f"{self.entry.name} on {self.backend}"

    def data(self, rows=None):
        """The entry's data, or as many `rows` like it."""
        X, y = self.entry.data()
        if rows is None:
            return X, y
        rows = min(rows, self.entry.most_rows or rows)
        random = np.random.default_rng(0)
        picks = random.integers(len(X), size=rows)
        noise = random.normal(size=(rows, X.shape[1])) * X.std(axis=0) / 2
        return np.clip(X[picks] + noise, X.min(axis=0), X.max(axis=0)), None if y is None else y[picks]

    def fit(self, X, y):
        """A model whose `fit` is not accelerated is fitted once, on the small data."""
        if self.entry.fits:
            return self.entry.model().fit(X, y)
        if self.entry.name not in _fitted_by_stock:
            _fitted_by_stock.setdefault(self.entry.name, self.entry.model().fit(*self.entry.data()))
        return _fitted_by_stock[self.entry.name]

    def use(self, model, X, y):
        methods = self.entry.methods
        return [model.score(X, y) if method == "score" else getattr(model, method)(X) for method in methods]

    def run(self, X, y):
        model = self.fit(X, y)
        return [model, *self.use(model, X, y)]


def cases(*backends):
    return [Case(entry, backend) for entry in ENTRIES for backend in entry.backends if backend in backends]
