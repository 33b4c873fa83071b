from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

from tests.table.entry import Entry

_METHODS = ("decision_function", "predict", "predict_proba", "predict_log_proba", "score")

# On the unscaled integers L-BFGS does not converge, and each of its steps magnifies the last bit of a
# gradient. A few steps can be compared exactly. The family's own tests compare whole fits.
ENTRIES = [
    Entry(LogisticRegression(max_iter=5), _METHODS),
    Entry(LogisticRegressionCV(Cs=[0.001, 0.01], cv=2, max_iter=5), _METHODS),
]
