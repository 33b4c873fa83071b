import numpy as np
from sklearn.linear_model import RidgeClassifier

from benchmarks.datasets import fashion
from benchmarks.workload import Sweep, supervised

TITLE = "RidgeClassifier"
WORKLOADS = {
    "ridge_classifier_fashion": lambda: supervised(RidgeClassifier(), *fashion(60_000, np.float64), 10_000)
}

SWEEPS = [Sweep("RidgeClassifier", RidgeClassifier, ("fit", "predict"))]
