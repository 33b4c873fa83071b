import numpy as np
from sklearn.linear_model import GammaRegressor, HuberRegressor, PoissonRegressor, TweedieRegressor

from tests.table.entry import Entry


class PositiveTargets(Entry):
    def data(self):
        X, y = super().data()
        return X, np.exp((y - y.mean()) / y.std())


# As for LogisticRegression, a few steps can be compared exactly. The family's own tests compare whole fits.
ENTRIES = [
    PositiveTargets(PoissonRegressor(max_iter=3)),
    PositiveTargets(GammaRegressor(max_iter=3)),
    PositiveTargets(TweedieRegressor(power=1.5, max_iter=3)),
    Entry(HuberRegressor(max_iter=3)),
]
