from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit, train_test_split

from sklearnex_uxl import accelerated, profile
from sklearnex_uxl.backends.native.library import kernels
from tests.comparison import assert_same, declined, eagerly, on, outcome


@given(
    rows=st.integers(20, 500),
    tail=st.sampled_from([(), (1,), (3,), (200,), (4, 5)]),
    dtype=st.sampled_from(["f8", "f4", ">f8", "f2", "i8", "u1", "?"]),
    how=st.sampled_from(["shuffle", "stratify", "in order"]),
)
def test_the_parts_are_stocks(rows, tail, dtype, how):
    X = np.random.default_rng(rows).integers(200, size=(rows, *tail)).astype(dtype)
    options = {"shuffle": how != "in order", "stratify": np.arange(rows) % 3 if how == "stratify" else None}
    arrays, sources = (X, 2**60 + np.arange(rows)), [np.random.RandomState(0) for _ in range(2)]
    expected = train_test_split(*arrays, random_state=sources[0], **options)
    with on("native"):
        parts = train_test_split(*arrays, random_state=sources[1], **options)
    assert_same(parts, expected, 0)
    assert all(part.flags.owndata and part.flags.c_contiguous for part in parts)
    assert sources[0].random() == sources[1].random()


@given(
    rows=st.integers(10, 3000) | st.sampled_from([1024, 1025, 2048, 2049, 20_000]),
    columns=st.sampled_from([1, 2, 17, 70, 140]),
    order=st.sampled_from("CF"),
    dtype=st.sampled_from(["f8", "f4", ">f8", "i4"]),
    seed=st.integers(0, 2**32 - 1) | st.sampled_from([True, np.uint8(7), np.int64(2**32 - 1)]),
    sizes=st.sampled_from([{}, {"test_size": 1}, {"train_size": 0.3}, {"train_size": 3, "test_size": 0.2}]),
)
@example(rows=50, columns=300, order="F", dtype="f8", seed=0, sizes={})
def test_a_seed_gives_stocks_parts_in_stocks_layout(rows, columns, order, dtype, seed, sizes):
    X = np.arange(rows * columns).reshape(rows, columns).astype(dtype, order=order)
    expected = train_test_split(X, X[:, 0].tolist(), random_state=seed, **sizes)
    with on("native"):
        parts = train_test_split(X, X[:, 0].tolist(), random_state=seed, **sizes)
    assert parts[2:] == expected[2:]
    for ours, stock in zip(parts[:2], expected[:2], strict=True):
        np.testing.assert_array_equal(ours, stock, strict=True)
        assert ours.flags.c_contiguous and stock.flags.c_contiguous


@pytest.mark.parametrize(("seed", "shuffles"), [(0, 1), (None, 0)])
def test_a_seed_reaches_the_shuffling_kernel(monkeypatch, seed, shuffles):
    calls, shuffle = [], kernels().shuffle
    monkeypatch.setattr(kernels(), "shuffle", lambda *arguments: calls.append(shuffle(*arguments)))
    with on("native"):
        train_test_split(np.arange(40.0), random_state=seed)
    assert len(calls) == shuffles


INDEXES = {
    "range": pd.RangeIndex,
    "repeated": lambda rows: pd.Index(np.arange(rows) // 2, name="id"),
    "dates": lambda rows: pd.date_range("2020-01-01", periods=rows),
    "levels": lambda rows: pd.MultiIndex.from_arrays([np.arange(rows) % 3, np.arange(rows).astype(str)]),
}


@pytest.mark.skipif(int(pd.__version__.split(".")[0]) < 3, reason="earlier frames are split by stock")
@given(
    rows=st.integers(4, 300),
    dtypes=st.lists(st.sampled_from(["f8", "f4", "i8", "u1", "?"]), min_size=1, max_size=6),
    stored=st.sampled_from(["by column", "by dtype", "by row"]),
    index=st.sampled_from(list(INDEXES)),
    shuffle=st.booleans(),
)
def test_the_parts_of_a_frame_are_stocks(rows, dtypes, stored, index, shuffle):
    values = np.random.default_rng(rows).integers(200, size=(rows, len(dtypes)))
    frame = pd.DataFrame({at: values[:, at].astype(dtype) for at, dtype in enumerate(dtypes)}, copy=False)
    frame = {"by column": frame, "by dtype": frame.copy(), "by row": pd.DataFrame(values, copy=False)}[stored]
    frame.index, frame.attrs["source"] = INDEXES[index](rows), "here"
    frame.columns = pd.Index([f"x{at // 2}" for at in range(len(dtypes))], name="features")
    arrays, before = (frame, frame.iloc[:, 0]), frame.copy()
    expected = train_test_split(*arrays, random_state=0, shuffle=shuffle)
    with on("native"):
        parts = train_test_split(*arrays, random_state=0, shuffle=shuffle)
    pd.testing.assert_series_equal(parts[2], expected[2])
    for ours, stock in zip(parts[:2], expected[:2], strict=True):
        pd.testing.assert_frame_equal(ours, stock, check_index_type=True, check_exact=True)
        assert (ours.attrs, ours.to_numpy().strides) == (stock.attrs, stock.to_numpy().strides)
        ours.iloc[0, 0], ours.columns.name, ours["more"] = ours.iloc[-1, 0], "other", 1
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.skipif(int(pd.__version__.split(".")[0]) < 3, reason="earlier frames are split by stock")
def test_a_frame_in_many_small_pieces_is_left_to_stock():
    frame = pd.DataFrame({at: np.arange(50.0) for at in range(30)}, copy=False)
    with accelerated(), profile() as report:
        for each in frame, frame.copy():
            train_test_split(each, random_state=0)
    assert [call.backend for call in report.calls] == ["sklearn", "native"]


def test_a_splitter_that_a_container_uses_on_the_way_draws_as_stock():
    X, drawn = np.arange(40.0), []

    class Rows(list):
        def __getitem__(self, at):
            drawn.append(next(ShuffleSplit(test_size=0.3, random_state=1).split(X)))

    with on("native"):
        train_test_split(X, Rows(X), random_state=0)
    Rows()[0]
    assert_same(drawn[0], drawn[-1], 0)


def test_other_containers_beside_an_array_are_split_by_stock():
    X = np.arange(120.0).reshape(40, 3)
    frame = pd.DataFrame(X, index=np.arange(40)[::-1] * 3).astype({0: "Float64", 1: "category"})
    arrays = frame, X, csr_matrix(X), X.astype(object), X[:, ::2], X.tolist(), np.ma.masked_less(X, 9)
    expected = train_test_split(*arrays, random_state=0)
    with on("native"):
        parts = train_test_split(*arrays, random_state=0)
    pd.testing.assert_frame_equal(parts[0], expected[0])
    assert_same(parts[2:], expected[2:], 0)
    with declined("NumPy arrays"):
        train_test_split(frame)


@pytest.mark.parametrize(
    "arrays", [(), (np.ones(9), np.ones(8)), (np.ones(1),), (np.ones(0),), (np.ones(()),)]
)
def test_bad_input_gets_stocks_error(arrays):
    expected = outcome(lambda: train_test_split(*arrays))
    with eagerly():
        assert outcome(lambda: train_test_split(*arrays)) == expected


@given(
    rows=st.sampled_from([2_000, 25_000]),
    classes=st.sampled_from([1, 2, 300]),
    kind=st.sampled_from(["numbers", "floats", "words", "series", "sorted"]),
    generator=st.sampled_from([np.random.MT19937, np.random.PCG64]),
    sizes=st.sampled_from([{}, {"train_size": 0.3, "test_size": 400}]),
)
def test_a_stratified_draw_is_stocks_and_leaves_the_generator_as_stock_does(
    rows, classes, kind, generator, sizes
):
    y = np.random.default_rng(0).permutation(rows) % classes
    y = {
        "floats": -y / 2,
        "words": y.astype(str),
        "series": pd.Series(y.astype(str)),
        "sorted": np.sort(y),
    }.get(kind, y)
    sources = [np.random.RandomState(generator(5)) for _ in range(2)]
    expected = train_test_split(np.arange(rows), stratify=y, random_state=sources[0], **sizes)
    with on("native"), mock.patch("sklearnex_uxl.stock.split.draw_stratified", side_effect=AssertionError):
        assert_same(train_test_split(np.arange(rows), stratify=y, random_state=sources[1], **sizes), expected)
    assert sources[0].rand() == sources[1].rand()


@pytest.mark.parametrize("last", [7, np.nan, "a", None])
def test_labels_that_cannot_be_stratified_are_stocks_error(last):
    y = np.array([*(np.arange(2_999) % 2).tolist(), last], object if last in ("a", None) else float)
    expected = outcome(lambda: train_test_split(np.arange(3_000), stratify=y))
    with eagerly():
        assert expected[0] and outcome(lambda: train_test_split(np.arange(3_000), stratify=y)) == expected


@pytest.mark.parametrize("kind", [ShuffleSplit, StratifiedShuffleSplit])
def test_a_splitter_in_a_boosting_fits_scorer_gives_all_its_splits(kind):
    X, y, found = np.arange(3_000.0)[:, None], np.arange(3_000) % 2, []
    splitter = kind(5, train_size=20, test_size=10, random_state=0)

    def scorer(*given):
        found[:] = splitter.split(X, y)
        return 0.0

    with on("native"):
        HistGradientBoostingClassifier(max_iter=1, early_stopping=True, scoring=scorer).fit(X, y)
    assert_same(found, [*splitter.split(X, y)])
