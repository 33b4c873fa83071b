from sklearn.cluster import DBSCAN, HDBSCAN

from tests.table.entry import Entry

ENTRIES = [Entry(DBSCAN(2.5)), Entry(HDBSCAN(copy=True))]
