"""The forms of Dask input, the estimators that are fitted on it, and their comparison with stock."""

from collections import Counter

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.cluster import KMeans
from sklearn.covariance import OAS, EmpiricalCovariance, LedoitWolf, ShrunkCovariance
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_selection import VarianceThreshold
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from tests import samples
from tests.comparison import assert_same_model, on

ONE_PASS = [
    LinearRegression(),
    Ridge(),
    Lasso(0.1),
    ElasticNet(0.1),
    PCA(3),
    PCA(svd_solver="full"),
    EmpiricalCovariance(),
    ShrunkCovariance(),
    LedoitWolf(),
    OAS(),
    StandardScaler(),
    MinMaxScaler(),
    MaxAbsScaler(),
    VarianceThreshold(),
]
FITTED = [
    *ONE_PASS,
    TruncatedSVD(3, random_state=0),
    KMeans(3, random_state=0),
    LogisticRegression(),
    GaussianMixture(3, random_state=0),
]

UNEVEN = (100, 0, 1, 3, 130, 66, 0)


def label(model):
    return " ".join(repr(model).split())


def data_for(model, rows=300):
    X, labels = samples.blobs(rows, spread=1.0 if is_classifier(model) else 3.0)
    if is_regressor(model):
        return X, samples.targets(X)
    return X, np.array(["ash", "elm", "oak"])[labels] if is_classifier(model) else None


def array(values, rows=UNEVEN, columns=-1):
    return None if values is None else da.from_array(values, (rows, columns)[: values.ndim], name=False)


def unknown(values, rows=UNEVEN):
    if values is None:
        return None
    known = array(values, rows)
    return da.Array(known.dask, known.name, ((np.nan,) * known.numblocks[0], *known.chunks[1:]), known.dtype)


def in_pandas(values):
    if values is None or values.ndim == 1:
        return None if values is None else pd.Series(values)
    return pd.DataFrame(values, columns=[f"c{column}" for column in range(values.shape[1])])


def frame(values, rows=UNEVEN):
    if values is None:
        return None
    whole, ends = values if hasattr(values, "iloc") else in_pandas(values), np.cumsum(rows)
    parts = [whole.iloc[end - length : end] for end, length in zip(ends, rows, strict=True)]
    return dd.from_map(lambda index: parts[index], range(len(parts)), meta=whole.iloc[:0])


def distributed():
    """Accelerate the block, and assert that the dask backend took every call."""
    return on("dask")


def assert_fits_as_stock(model, chunked, whole, tolerance=1e-9, but=()):
    """`chunked` and `whole` are the arguments of the two fits. Returns both models."""
    stock = clone(model).fit(*whole)
    with distributed():
        ours = clone(model).fit(*chunked)
    if isinstance(model, LogisticRegression):  # its steps magnify rounding, and it stops at a `tol` of 1e-4
        tolerance = max(tolerance, 1e-6)
    assert_same_model(ours, stock, tolerance, but=("dual_gap_", *but))
    return ours, stock


class Source:
    """Chunks that count how often they are read. That works on the threaded and synchronous schedulers."""

    def __init__(self, X, y, chunks=6):
        self.reads, self._parts = Counter(), np.array_split(np.arange(len(X)), chunks)
        self._whole = in_pandas(X).assign(y=0 if y is None else y)

    def _read(self, index):
        self.reads[index] += 1
        return self._whole.iloc[self._parts[index]]

    def frames(self):
        reads = [dask.delayed(self._read, pure=False)(index) for index in range(len(self._parts))]
        whole = dd.from_delayed(reads, meta=self._whole.iloc[:0])
        return whole.drop(columns="y"), whole["y"]
