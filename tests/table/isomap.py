from sklearn.manifold import Isomap

from tests.table.entry import Entry

# ARPACK would start from the global generator.
ENTRIES = [Entry(Isomap(n_neighbors=12, eigen_solver="dense", n_jobs=1), most_rows=1_000)]
