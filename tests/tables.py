"""Columns as people have them, and the check that a result is stock's exactly."""

import numpy as np
import pandas as pd
import polars as pl
from hypothesis import strategies as st
from scipy.sparse import issparse
from sklearn.base import BaseEstimator

from tests.comparison import eagerly, outcome

WORDS = (
    "JFK",
    "jfk",
    "",
    " ",
    "é",
    "e\u0301",
    "Ζυρίχη",
    "東京",
    "🛫",
    "nan",
    "None",
    "a name longer than sixteen bytes",
)
NUMBERS = (3, -1, 0, 2024, 7, 2**40, 1, 12, -999, 5, 6, 8)

seeds = st.integers(0, 2**16)


def drawn(values, rows, seed, levels=None):
    """A few values are common, and the others rare."""
    return [values[at] for at in (np.random.default_rng(seed).zipf(1.4, rows) - 1) % (levels or len(values))]


def _gaps(values, missing):
    return [missing if at % 7 == 3 else value for at, value in enumerate(values)]


def _words(missing, dtype):
    return lambda rows, seed, levels: pd.Series(_gaps(drawn(WORDS, rows, seed, levels), missing), dtype=dtype)


def _numbers(missing, dtype):
    return lambda rows, seed, levels: pd.Series(
        _gaps(drawn(NUMBERS, rows, seed, levels), missing), dtype=dtype
    )


# pyarrow does not load beside the oldest NumPy. Python's own strings then stand in.
HAS_ARROW = not outcome(lambda: pd.StringDtype("pyarrow"))[0]
STRINGS, ARROW_STRINGS, ARROW_INTEGERS = (
    ("string[pyarrow]", "large_string[pyarrow]", "int64[pyarrow]")
    if HAS_ARROW
    else ("string", "string", "Int64")
)

TEXT = {
    "object": _words("JFK", object),
    "object, None": _words(None, object),
    "object, NaN": _words(np.nan, object),
    "object, NA": _words(pd.NA, object),
    "str": _words(None, "str"),
    "python string": _words("JFK", "string[python]"),
    "string, NA": _words(None, STRINGS),
    "arrow": _words("JFK", ARROW_STRINGS),
    "arrow, null": _words(None, ARROW_STRINGS),
    "category": _words(None, "category"),
    "unused categories": _words("JFK", pd.CategoricalDtype(WORDS[::-1], ordered=True)),
}
COLUMNS = TEXT | {
    "int": _numbers(1, np.int64),
    "float": _numbers(np.nan, np.float64),
    "float32": _numbers(-0.0, np.float32),
    "infinite": _numbers(np.inf, np.float64),
    "nullable": _numbers(None, "Int64"),
    "arrow int": _numbers(1, ARROW_INTEGERS),
    "numeric category": _numbers(None, "category"),
    "object numbers": _numbers(1.0, object),
    "mixed": _numbers("JFK", object),
    "bool": lambda rows, seed, levels: pd.Series(np.array(drawn(NUMBERS, rows, seed, levels)) > 0),
    "dates": lambda rows, seed, levels: pd.Series(
        np.array(drawn(NUMBERS, rows, seed, levels)) % 9, dtype="M8[s]"
    ),
}


def frame(kinds, rows, seed, levels=None):
    return pd.DataFrame({f"c{at}": COLUMNS[kind](rows, seed + at, levels) for at, kind in enumerate(kinds)})


def _polars(X, text=pl.String):
    own = pl.DataFrame(
        {name: [None if pd.isna(each) else each for each in X[name]] for name in X}, strict=False
    )
    return own.cast({pl.String: text})


CONTAINERS = {
    "pandas": lambda X: X,
    "array": lambda X: np.ascontiguousarray(X.to_numpy()),
    "unicode": lambda X: X.to_numpy(object).astype(str),
    "lists": lambda X: X.to_numpy().tolist(),
    "polars": _polars,
    "polars categories": lambda X: _polars(X, pl.Categorical),
}


def assert_identical(ours, stock, name="result"):
    """The types, dtypes, layouts and bits."""
    assert type(ours) is type(stock), name
    if isinstance(stock, BaseEstimator):
        assert vars(ours).keys() == vars(stock).keys()
        for key, value in vars(stock).items():
            assert_identical(vars(ours)[key], value, key)
    elif isinstance(stock, list | tuple):
        for mine, theirs in zip(ours, stock, strict=True):
            assert_identical(mine, theirs, name)
    elif isinstance(stock, dict):
        assert_identical([*ours.items()], [*stock.items()], name)
    elif issparse(stock):
        assert_identical(*([own.shape, own.data, own.indices, own.indptr] for own in (ours, stock)), name)
    elif isinstance(stock, pd.DataFrame):
        pd.testing.assert_frame_equal(ours, stock, check_exact=True)
    elif isinstance(stock, pl.DataFrame):
        assert ours.equals(stock), name
    elif isinstance(stock, np.ndarray):
        assert (ours.shape, ours.dtype) == (stock.shape, stock.dtype), name
        assert not (stock.flags.fnc and ours.flags.c_contiguous), name
        assert not (ours.flags.fnc and stock.flags.c_contiguous), name
        if stock.dtype == object:
            assert_identical(ours.tolist(), stock.tolist(), name)
        else:
            np.testing.assert_array_equal(ours, stock, err_msg=name)
    elif ours is not stock and type(stock).__eq__ is not object.__eq__:
        assert ours == stock or (ours != ours and stock != stock), (name, ours, stock)


def assert_exactly_stock(action, compare=assert_identical):
    """The result, or the error, and the warnings. Returns the backends that ran, or none after an error."""
    results = []
    expected = outcome(lambda: results.append(action()))
    with eagerly() as report:
        assert outcome(lambda: results.append(action())) == expected
    if not results:
        return set()
    compare(results[1], results[0])
    return {call.backend for call in report.calls}


def assert_taken(action, compare=assert_identical):
    assert assert_exactly_stock(action, compare) == {"native"}
