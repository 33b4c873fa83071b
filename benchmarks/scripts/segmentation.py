"""Segment aircraft-months by how they fly: choose k by silhouette, then compare clusterers."""

from public_data import table
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.metrics import adjusted_rand_score, davies_bouldin_score, silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import PowerTransformer

groups = table("flights").dropna(subset="arr_delay").groupby(["tailnum", "month"])
customers = groups.agg(
    trips=("distance", "size"),
    miles=("distance", "sum"),
    leg=("distance", "mean"),
    departure=("dep_delay", "mean"),
    arrival=("arr_delay", "mean"),
    hour=("hour", "mean"),
    places=("dest", "nunique"),
).sample(10_000, random_state=0)
X = PowerTransformer().fit_transform(customers)

for k in range(2, 9):
    model = KMeans(k, n_init=10, random_state=0).fit(X)
    print(f"k={k} inertia {model.inertia_:.0f} silhouette {silhouette_score(X, model.labels_):.4f}")
bic = {k: GaussianMixture(k, random_state=0).fit(X).bic(X) for k in range(2, 9)}
print(f"best mixture {min(bic, key=lambda k: bic[k])} BIC {min(bic.values()):.0f}")

reference = KMeans(5, n_init=10, random_state=0).fit_predict(X)
for model in [
    AgglomerativeClustering(5),
    SpectralClustering(5, affinity="nearest_neighbors", random_state=0),
    DBSCAN(0.7, min_samples=20),
]:
    labels = model.fit_predict(X)
    agreement = adjusted_rand_score(reference, labels)
    print(f"{type(model).__name__} ARI {agreement:.4f} Davies-Bouldin {davies_bouldin_score(X, labels):.4f}")
