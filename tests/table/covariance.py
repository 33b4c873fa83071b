from sklearn.covariance import OAS, EmpiricalCovariance, LedoitWolf, ShrunkCovariance

from tests.table.entry import Entry

ENTRIES = [
    Entry(model, ("score", "mahalanobis"), ("onedal", "native"))
    for model in (EmpiricalCovariance(), ShrunkCovariance(), LedoitWolf(), OAS())
]
