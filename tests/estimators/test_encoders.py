"""The encoders of features and of labels give stock's results, errors and warnings exactly."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.preprocessing import LabelBinarizer, LabelEncoder, OneHotEncoder, OrdinalEncoder, TargetEncoder

from tests.comparison import declined
from tests.tables import (
    COLUMNS,
    CONTAINERS,
    HAS_ARROW,
    WORDS,
    assert_exactly_stock,
    assert_taken,
    frame,
    seeds,
)

_LIMITS = {
    "min_frequency": st.sampled_from([None, None, 4, 0.1]),
    "max_categories": st.sampled_from([None, None, 3]),
}
encoders = st.one_of(
    st.builds(
        OneHotEncoder,
        drop=st.sampled_from([None, "first", "if_binary"]),
        sparse_output=st.booleans(),
        dtype=st.sampled_from([np.float64, np.int8, bool]),
        handle_unknown=st.sampled_from(["error", "ignore", "infrequent_if_exist", "warn"]),
        **_LIMITS,
    ),
    st.builds(
        OrdinalEncoder,
        dtype=st.sampled_from([np.float32, np.int64]),
        encoded_missing_value=st.just(-2),
        **_LIMITS,
    ),
    st.builds(
        OrdinalEncoder,
        handle_unknown=st.just("use_encoded_value"),
        unknown_value=st.sampled_from([-1, np.nan]),
        **_LIMITS,
    ),
    st.builds(TargetEncoder, smooth=st.sampled_from(["auto", 2.0])),
)
_PLAIN = (
    OneHotEncoder(handle_unknown="ignore"),
    OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
    TargetEncoder(),
)
every_encoder = pytest.mark.parametrize("model", _PLAIN, ids=lambda model: type(model).__name__)


def using(model, X, later, classes=2):
    def action():
        np.random.seed(0)  # TargetEncoder shuffles its folds
        y = np.arange(len(X)) % classes if classes else np.sin(np.arange(len(X)))
        fitted = clone(model)
        return fitted.fit_transform(X, y), fitted, fitted.transform(later), fitted.get_feature_names_out()

    return action


@settings(max_examples=150)
@given(
    encoders,
    st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=3),
    st.sampled_from(list(CONTAINERS)),
    seeds,
    st.sampled_from([0, 2, 3]),
)
def test_any_encoder_on_any_table(model, kinds, container, seed, classes):
    tables = (
        frame(kinds, 20 + seed % 300, seed, levels=2 + seed % 9),
        frame(kinds, 1 + seed % 250, seed, levels=2 + seed % 10),
    )
    assert_exactly_stock(using(model, *map(CONTAINERS[container], tables), classes))


@every_encoder
@pytest.mark.parametrize("kind", sorted(COLUMNS.keys() - {"dates"}))
@pytest.mark.parametrize("rows", [40, 400])
def test_every_kind_of_column_is_taken_with_unknown_values(model, kind, rows):
    kinds = [kind, "object"]
    backends = assert_exactly_stock(using(model, frame(kinds, rows, 0, levels=6), frame(kinds, rows, 5)))
    assert backends == {"native"} or not backends
    assert backends or kind in ("object, NA", "string, NA", "arrow, null", "infinite", "mixed")


@every_encoder
@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_is_taken(model, container):
    tables = frame(["object", "object, None"], 400, 0, levels=6), frame(["object", "object, None"], 300, 5)
    assert_taken(using(model, *map(CONTAINERS[container], tables)))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_come_out(library):
    X = frame(["object", "int"], 300, 0).set_axis(np.arange(300)[::-1])
    for model in OneHotEncoder(sparse_output=False, min_frequency=9), OrdinalEncoder(), TargetEncoder():
        assert_taken(using(clone(model).set_output(transform=library), X, X))


def test_given_categories_and_the_warning_of_unknown_ones():
    X, known = frame(["object", "int"], 300, 0), [list(WORDS[3::-1]), [-1, 0, 3]]
    assert_taken(using(OneHotEncoder(categories=known, handle_unknown="ignore", drop=["jfk", 0]), X, X))
    assert_taken(using(TargetEncoder(categories=known), X, X))
    assert not assert_exactly_stock(using(OneHotEncoder(categories=known), X, X))
    with declined("among given ones"):
        OneHotEncoder(categories=known, handle_unknown="ignore", max_categories=2).fit(X)


@pytest.mark.skipif(not HAS_ARROW, reason="pyarrow does not load")
@pytest.mark.parametrize(
    "values", [[[1], [2]], [None, None], [b"a", b"b"], [Decimal(1), Decimal(2)]], ids=repr
)
def test_other_arrow_types(values):
    import pyarrow

    y = pd.Series(pd.arrays.ArrowExtensionArray(pyarrow.array(values * 150)))
    assert_exactly_stock(using(OrdinalEncoder(), y.to_frame("y"), y.to_frame("y")))
    assert_exactly_stock(labelling(LabelEncoder(), y, y))


def test_the_warning_of_a_list_whose_type_hangs_on_another_row():
    model = OneHotEncoder(handle_unknown="warn").fit([[1], [2], [None]])
    assert assert_exactly_stock(lambda: model.transform([[1], [3], [None]]))


def test_identifiers_and_nan_of_many_objects():
    identifiers = [f"id{number}" if number % 5 else float("nan") for number in range(5_000)]
    X = pd.DataFrame({"id": pd.Series(identifiers, dtype=object), "parity": np.arange(5_000) % 2})
    assert_taken(using(OneHotEncoder(min_frequency=2), X, X[::-1]))


def test_a_subclass_that_reads_the_columns_itself_gets_all_the_rows():
    class Counting(OneHotEncoder):
        def _fit(self, X, **options):
            self.rows_ = len(self._check_X(X, ensure_all_finite="allow-nan")[0][0])
            return super()._fit(X, **options)

    with declined("overrides _fit"):
        assert Counting().fit(frame(["object"], 50, 0)).rows_ == 50


_VECTORS = {
    "series": lambda y: y,
    "array": lambda y: y.to_numpy(),
    "unicode": lambda y: y.to_numpy(object).astype(str),
    "list": lambda y: y.tolist(),
    "polars": lambda y: CONTAINERS["polars"](y.to_frame("y")).to_series(),
    "column": lambda y: y.to_frame(),
}
_LABEL_MODELS = (
    LabelEncoder(),
    LabelBinarizer(),
    LabelBinarizer(sparse_output=True),
    LabelBinarizer(neg_label=-1, pos_label=0),
)


def labelling(model, y, later):
    return lambda: ((fitted := clone(model)).fit_transform(y), clone(model).fit(y), fitted.transform(later))


@settings(max_examples=120)
@given(st.sampled_from(_LABEL_MODELS), st.sampled_from(list(COLUMNS)), st.sampled_from(list(_VECTORS)), seeds)
def test_any_labels(model, kind, container, seed):
    vectors = (
        COLUMNS[kind](1 + seed % 300, seed, 1 + seed % 12),
        COLUMNS[kind](1 + seed % 250, seed, 1 + seed % 5),
    )
    assert_exactly_stock(labelling(model, *map(_VECTORS[container], vectors)))


@pytest.mark.parametrize("model", _LABEL_MODELS, ids=repr)
@pytest.mark.parametrize("container", sorted(_VECTORS.keys() - {"column"}))
@pytest.mark.parametrize("classes", [2, 40])
def test_labels_are_taken(model, container, classes):
    y = _VECTORS[container](pd.Series([f"é{row * 7 % classes}" for row in range(400)]))
    assert_taken(labelling(model, y, y[:300]))
