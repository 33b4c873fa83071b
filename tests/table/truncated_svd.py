from sklearn.decomposition import TruncatedSVD

from tests.table.entry import Entry

ENTRIES = [Entry(TruncatedSVD(3, random_state=0), ("transform",), ("onedal", "native"))]
