from sklearn.covariance import EllipticEnvelope, MinCovDet
from sklearn.neighbors import KernelDensity

from tests.table.entry import Entry

# Far out in a narrow kernel's tail, stock's densities are noise.
ENTRIES = [
    Entry(EllipticEnvelope(random_state=0)),
    Entry(MinCovDet(random_state=0)),
    Entry(KernelDensity(bandwidth=20.0), ("score_samples", "score"), fits=False),
]
