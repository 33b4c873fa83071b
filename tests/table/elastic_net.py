from sklearn.linear_model import ElasticNet, ElasticNetCV, Lasso, LassoCV

from tests.table.entry import Entry

# The gap is a small difference of large sums. The family's own tests hold it to the size of those.
_GAP = dict.fromkeys(("onedal", "native"), ("dual_gap_",))

ENTRIES = [
    Entry(model, ("predict", "score"), ("onedal", "native"), differs=_GAP)
    for model in (Lasso(0.1), ElasticNet(0.1), LassoCV(cv=3), ElasticNetCV(cv=3))
]
