"""A row of the table of estimators."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor

from tests import samples


@dataclass(frozen=True)
class Entry:
    """An estimator whose `fit`, unless `fits` is false, and whose `methods` each of `backends` must take."""

    template: BaseEstimator
    methods: tuple[str, ...] = ()
    backends: tuple[str, ...] = ("native",)
    fits: bool = True
    tolerance: float = 1e-9  # on float64
    single_tolerance: float = 1e-4  # on float32
    # By backend: attributes that the differences page lets differ.
    differs: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    most_rows: int | None = None  # for stress, where stock's own steps need all pairs
    refuses: tuple[str, ...] = ()  # the forms of input on which stock raises

    @property
    def name(self):
        return type(self.template).__name__

    def model(self):
        return clone(self.template)

    def data(self):
        X, labels = samples.blobs(spread=1.0 if is_classifier(self.template) else 3.0)
        if is_regressor(self.template):
            return X, samples.targets(X)
        return X, np.array(["ash", "elm", "oak"])[labels] if is_classifier(self.template) else None
