from sklearn.datasets import load_digits
from sklearn.manifold import TSNE

from benchmarks.datasets import flights
from benchmarks.workload import Growth, Sweep, Workload, fit_of, unsupervised


def _embedding(X: object, **parameters: int) -> Workload:
    return unsupervised(TSNE(random_state=0, **parameters), X, lambda model: model.kl_divergence_)


TITLE = "t-SNE"
WORKLOADS = {
    "tsne_digits": lambda: _embedding(load_digits().data),
    "tsne_flights_3d": lambda: _embedding(flights(1_000, scaled=True)[0], n_components=3),
}

SWEEPS = [Sweep("TSNE", lambda: TSNE(perplexity=5, max_iter=300, random_state=0), ("fit",))]

# A PCA start of so few rows would run as stock, and mark the row.
GROWTH = [
    Growth("tsne", fit_of(TSNE(max_iter=250, init="random", random_state=0), 8), 2_000, 1.15, stock=False)
]
