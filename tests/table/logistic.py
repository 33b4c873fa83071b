from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

from tests.table.entry import Entry

_METHODS = ("decision_function", "predict", "predict_proba", "predict_log_proba", "score")
# On unscaled columns L-BFGS magnifies the last bit of a gradient, though to well within its own `tol`.
_AMPLIFIED = 1e-5

ENTRIES = [
    Entry(LogisticRegression(C=0.01), _METHODS, tolerance=_AMPLIFIED),
    Entry(LogisticRegressionCV(Cs=[0.001, 0.01], cv=2), _METHODS, tolerance=_AMPLIFIED),
]
