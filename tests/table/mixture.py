from sklearn.mixture import BayesianGaussianMixture, GaussianMixture

from tests.table.entry import Entry

_METHODS = ("predict", "predict_proba", "score_samples", "score")

# With full or tied covariances, predictions for integers run as stock. Those have tests of their own.
ENTRIES = [
    Entry(kind(n_components=3, covariance_type="diag", random_state=0), _METHODS)
    for kind in (GaussianMixture, BayesianGaussianMixture)
]
