from sklearn.mixture import GaussianMixture

from tests.table.entry import Entry

# With full or tied covariances, predictions for integers run as stock. Those have tests of their own.
ENTRIES = [
    Entry(
        GaussianMixture(3, covariance_type="diag", random_state=0),
        ("predict", "predict_proba", "score_samples", "score"),
    )
]
