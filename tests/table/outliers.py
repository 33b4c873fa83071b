from sklearn.covariance import EllipticEnvelope, MinCovDet
from sklearn.neighbors import KernelDensity

from tests.table.entry import Entry

ENTRIES = [
    Entry(EllipticEnvelope(random_state=0)),
    Entry(MinCovDet(random_state=0)),
    Entry(KernelDensity(), ("score_samples", "score"), fits=False),
]
