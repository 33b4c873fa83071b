"""Data that is hard on neighbour searches, and distances to check them with."""

import numpy as np
from hypothesis import strategies as st
from scipy.spatial.distance import cdist


def _far_apart(random, shape):
    return random.normal(size=shape) + 1e5 * random.integers(0, 2, (shape[0], 1))


KINDS = {
    "normal": lambda random, shape: random.normal(size=shape),
    "integers": lambda random, shape: random.integers(0, 4, shape).astype(float),
    "large_integers": lambda random, shape: (
        random.integers(0, 3, shape) * 1001.0 + random.integers(0, 2, shape)
    ),
    "tenths": lambda random, shape: random.integers(0, 12, shape) / 10,
    "duplicates": lambda random, shape: random.normal(size=(7, shape[1]))[random.integers(0, 7, shape[0])],
    "constant": lambda random, shape: np.full(shape, 2.5),
    "offset": lambda random, shape: random.normal(size=shape) / 100 + 4_000,
    "far_apart": _far_apart,
    "tiny": lambda random, shape: random.normal(size=shape) * 1e-25,
    "huge": lambda random, shape: random.normal(size=shape) * 1e25,
    "uneven": lambda random, shape: random.normal(size=shape) * np.logspace(-4, 4, shape[1]),
}
ORDERS = [2, 1, np.inf, 3, 1.5]


def points(kind, rows, columns, dtype=np.float64, seed=0):
    return KINDS[kind](np.random.default_rng(seed), (rows, columns)).astype(dtype)


def _dummies(random, rows):
    return np.hstack([np.eye(levels)[random.integers(0, levels, rows)] for levels in (2, 4, 5, 8)])


TIED = {
    "dummies": _dummies,
    "bool": lambda random, rows: _dummies(random, rows) > 0,
    "float32": lambda random, rows: _dummies(random, rows).astype(np.float32),
    "counts": lambda random, rows: random.poisson(0.7, (rows, 17)),
    "half_stars": lambda random, rows: random.integers(6, 10, (rows, 16)) / 2,
    "tenths": lambda random, rows: random.integers(0, 4, (rows, 16)) / 10,
    "grid": lambda random, rows: random.integers(0, 9, (rows, 3)) / 10,
    "resampled": lambda random, rows: random.normal(size=(rows // 4, 20))[
        random.integers(0, rows // 4, rows)
    ],
    "half_zeros": lambda random, rows: random.normal(size=(rows, 20)) * (random.random((rows, 1)) < 0.5),
}


def tied_rows(kind, rows, seed=0):
    """Tables as people have them, where many rows are equally far apart."""
    return TIED[kind](np.random.default_rng(seed), rows)


def any_rows(kind, rows, seed=0, columns=5):
    """Of a kind in `TIED`, or of one in `KINDS`."""
    return tied_rows(kind, rows, seed) if kind in TIED else points(kind, rows, columns, seed=seed)


def hard_points(columns, rows=(12, 400), dtypes=(np.float64, np.float32)):
    return st.builds(
        points,
        st.sampled_from(list(KINDS)),
        st.integers(*rows),
        st.integers(*columns),
        st.sampled_from(dtypes),
        st.integers(0, 99),
    )


def true_distances(queries, X, p):
    return cdist(queries.astype(float), X.astype(float), "minkowski", p=p)
