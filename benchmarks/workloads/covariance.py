from functools import partial

from sklearn.covariance import OAS, EmpiricalCovariance, LedoitWolf, ShrunkCovariance

from benchmarks.datasets import fashion, regression
from benchmarks.workload import Growth, Sweep, Workload, fit_of, unsupervised


def _tall(subject: type, rows: int, columns: int, *methods: str) -> Workload:
    return unsupervised(
        subject(), regression(rows, columns)[0], lambda model: model.covariance_.trace(), *methods
    )


TITLE = "Covariance"
WORKLOADS = {
    "covariance_tall": partial(_tall, EmpiricalCovariance, 500_000, 100),
    "covariance_shrunk": partial(_tall, ShrunkCovariance, 500_000, 40, "score", "mahalanobis"),
    "covariance_oas": partial(_tall, OAS, 500_000, 100),
    "covariance_ledoit_wolf": lambda: unsupervised(
        LedoitWolf(), fashion(30_000)[0], lambda model: model.shrinkage_
    ),
}

SWEEPS = [
    Sweep("EmpiricalCovariance", EmpiricalCovariance, ("fit", "score", "mahalanobis")),
    Sweep(
        "EmpiricalCovariance(bare)",
        partial(EmpiricalCovariance, store_precision=False, assume_centered=True),
        ("fit",),
    ),
    *(Sweep(subject.__name__, subject, ("fit",)) for subject in (ShrunkCovariance, LedoitWolf, OAS)),
]

GROWTH = [Growth("covariance", fit_of(EmpiricalCovariance(), 20), 500_000)]
