from functools import partial

from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from benchmarks.datasets import fashion, regression
from benchmarks.workload import Growth, Sweep, Workload, fit_of, unsupervised

_SCALERS = {"standard": StandardScaler, "min_max": MinMaxScaler, "max_abs": MaxAbsScaler}
_MAPS = ("transform", "inverse_transform")


def _mean_scale(model: StandardScaler) -> float:
    return model.scale_.mean()


def _tall(subject: type) -> Workload:
    return unsupervised(subject(), regression(1_000_000, 30)[0], _mean_scale, *_MAPS)


TITLE = "Scalers"
WORKLOADS = {
    **{f"scaler_{name}": partial(_tall, subject) for name, subject in _SCALERS.items()},
    "scaler_fashion": lambda: unsupervised(StandardScaler(), fashion(60_000)[0], _mean_scale, "transform"),
}

SWEEPS = [Sweep(subject.__name__, subject, ("fit", *_MAPS)) for subject in _SCALERS.values()]

GROWTH = [Growth("scaler", fit_of(StandardScaler(), 20), 500_000)]
