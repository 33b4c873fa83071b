from sklearn.linear_model import RidgeClassifier

from tests.table.entry import Entry

ENTRIES = [Entry(RidgeClassifier(), ("decision_function", "predict", "score"), ("onedal", "native"))]
