from sklearn.cluster import OPTICS, AgglomerativeClustering, MeanShift, MiniBatchKMeans, SpectralClustering
from sklearn.manifold import SpectralEmbedding

from tests.table.entry import Entry

ENTRIES = [
    Entry(AgglomerativeClustering(3, compute_distances=True)),
    Entry(MeanShift(bin_seeding=True, max_iter=5), most_rows=5_000),
    Entry(MiniBatchKMeans(3, max_iter=3, random_state=0), ("predict", "transform", "score")),
    Entry(OPTICS()),
    Entry(SpectralClustering(3, gamma=0.002, n_init=1, random_state=0), most_rows=3_000),
    Entry(SpectralEmbedding(affinity="rbf", gamma=0.002, random_state=0), tolerance=1e-7, most_rows=3_000),
]
