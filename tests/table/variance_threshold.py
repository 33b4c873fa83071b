from sklearn.feature_selection import VarianceThreshold

from tests.table.entry import Entry

ENTRIES = [Entry(VarianceThreshold(), backends=("onedal", "native"))]
