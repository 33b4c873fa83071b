import numpy as np
from sklearn.linear_model import LinearRegression, Ridge

from benchmarks.datasets import fashion, regression
from benchmarks.workload import Growth, Sweep, fit_of, supervised

TITLE = "LinearRegression and Ridge"
WORKLOADS = {
    "linear_tall": lambda: supervised(LinearRegression(), *regression(1_000_000, 50), 300_000),
    "ridge_fashion": lambda: supervised(Ridge(), *fashion(60_000, np.float64), 10_000, time_predict=False),
}

SWEEPS = [Sweep("LinearRegression", LinearRegression, ("fit", "predict")), Sweep("Ridge", Ridge, ("fit",))]

GROWTH = [Growth("linear", fit_of(LinearRegression(), 20), 500_000)]
