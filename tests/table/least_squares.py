from sklearn.linear_model import LinearRegression, Ridge

from tests.table.entry import Entry

ENTRIES = [
    Entry(model, ("predict", "score"), ("onedal", "native")) for model in (LinearRegression(), Ridge())
]
