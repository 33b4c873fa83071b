from sklearn.cluster import KMeans

from tests.table.entry import Entry

ENTRIES = [Entry(KMeans(3, random_state=0), ("predict", "transform", "score"), ("onedal", "native"))]
