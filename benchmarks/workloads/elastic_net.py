from sklearn.linear_model import ElasticNet, ElasticNetCV, Lasso, LassoCV

from benchmarks.datasets import fashion, flights, regression
from benchmarks.workload import Growth, Sweep, fit_of, supervised

TITLE = "Lasso and ElasticNet"
WORKLOADS = {
    "lasso_tall": lambda: supervised(Lasso(0.5), *regression(300_000, 100), 10_000, time_predict=False),
    "elastic_net_flights": lambda: supervised(ElasticNet(0.01), *flights(320_000, scaled=True), 100_000),
    "lasso_cv_tall": lambda: supervised(LassoCV(), *regression(200_000, 100), 10_000, time_predict=False),
    "lasso_wide": lambda: supervised(Lasso(5), *regression(600, 10_000), 100, time_predict=False),
    "elastic_net_cv_pixels": lambda: supervised(
        ElasticNetCV(eps=0.01), *fashion(500), 100, time_predict=False
    ),
    "elastic_net_cv_flights": lambda: supervised(
        ElasticNetCV(l1_ratio=[0.5, 0.9, 1]), *flights(320_000, scaled=True), 20_000, time_predict=False
    ),
}

SWEEPS = [
    Sweep("Lasso", lambda: Lasso(0.1), ("fit", "predict")),
    Sweep("ElasticNet", lambda: ElasticNet(0.1), ("fit",)),
    Sweep("LassoCV", LassoCV, ("fit",)),
    Sweep("ElasticNetCV", ElasticNetCV, ("fit",)),
]

GROWTH = [Growth("lasso", fit_of(Lasso(0.1), 20), 300_000)]
