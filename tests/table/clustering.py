from sklearn.cluster import OPTICS, AgglomerativeClustering, MeanShift, MiniBatchKMeans, SpectralClustering
from sklearn.manifold import SpectralEmbedding

from tests.table.entry import Entry

ENTRIES = [
    Entry(AgglomerativeClustering(3, compute_distances=True)),
    Entry(MeanShift(bandwidth=6.0, bin_seeding=True, min_bin_freq=2)),
    Entry(MiniBatchKMeans(3, max_iter=3, random_state=0), ("predict", "transform", "score")),
    Entry(OPTICS()),
    Entry(SpectralClustering(3, gamma=0.02, n_init=1, random_state=0)),
    Entry(SpectralEmbedding(affinity="rbf", gamma=0.02, random_state=0), tolerance=1e-7),
]
