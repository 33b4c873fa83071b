from sklearn.decomposition import PCA

from tests.table.entry import Entry

ENTRIES = [Entry(PCA(3), ("transform", "score_samples", "score"), ("onedal", "native"))]
