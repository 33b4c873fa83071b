from sklearn.feature_selection import VarianceThreshold

from benchmarks.datasets import fashion
from benchmarks.workload import Sweep, unsupervised

TITLE = "VarianceThreshold"
WORKLOADS = {
    "variance_threshold": lambda: unsupervised(
        VarianceThreshold(), fashion(60_000)[0], lambda model: model.variances_.mean()
    )
}

SWEEPS = [Sweep("VarianceThreshold", VarianceThreshold, ("fit",))]
