import numpy as np
from sklearn.decomposition import NMF, LatentDirichletAllocation

from tests.table.entry import Entry


class NonNegative(Entry):
    def data(self):
        return np.abs(super().data()[0]), None


_FEW_STEPS = {"n_components": 3, "max_iter": 2, "random_state": 0}

ENTRIES = [
    NonNegative(
        LatentDirichletAllocation(max_doc_update_iter=2, **_FEW_STEPS), ("transform",), single_tolerance=1e-3
    ),
    NonNegative(NMF(init="random", tol=0, **_FEW_STEPS), ("transform",)),
]
