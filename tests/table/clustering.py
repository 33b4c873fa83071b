from sklearn.cluster import OPTICS, AgglomerativeClustering, MeanShift, MiniBatchKMeans, SpectralClustering
from sklearn.manifold import SpectralEmbedding

from tests import samples
from tests.table.entry import Entry
from tests.table.topics import NonNegative


class Overlapping(Entry):
    def data(self):
        return samples.blobs(spread=0.5)[0], None


ENTRIES = [
    Entry(AgglomerativeClustering(3, compute_distances=True)),
    Entry(MeanShift(bin_seeding=True, max_iter=5), most_rows=5_000),
    Entry(MiniBatchKMeans(3, max_iter=3, random_state=0), ("predict", "transform", "score")),
    Entry(OPTICS()),
    NonNegative(SpectralClustering(3, affinity="cosine", n_init=1, random_state=0), most_rows=3_000),
    Overlapping(SpectralEmbedding(n_neighbors=9, random_state=0), tolerance=1e-7),
]
