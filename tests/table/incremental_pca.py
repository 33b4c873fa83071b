from sklearn.decomposition import IncrementalPCA

from tests.table.entry import Entry

ENTRIES = [Entry(IncrementalPCA(3, batch_size=110), ("transform",), ("onedal", "native"))]
