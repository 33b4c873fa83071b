from sklearn import neighbors

from tests.table.entry import Entry

_PREDICTS = ("predict", "score")

ENTRIES = [
    Entry(
        neighbors.NearestNeighbors(radius=3.0), ("kneighbors", "kneighbors_graph", "radius_neighbors_graph")
    ),
    Entry(neighbors.KNeighborsClassifier(), (*_PREDICTS, "predict_proba")),
    Entry(neighbors.KNeighborsRegressor(weights="distance"), _PREDICTS),
    Entry(neighbors.KNeighborsTransformer(), ("transform",)),
    Entry(neighbors.LocalOutlierFactor(novelty=True), ("predict", "decision_function", "score_samples")),
    Entry(neighbors.RadiusNeighborsClassifier(3.0), (*_PREDICTS, "predict_proba")),
    Entry(neighbors.RadiusNeighborsRegressor(3.0), _PREDICTS),
    Entry(neighbors.RadiusNeighborsTransformer(radius=3.0), ("transform",)),
]
