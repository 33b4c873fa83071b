import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.utils import check_array

from sklearnex_uxl.data.spec import DENSE, MATRICES, VECTORS, spec_of
from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.devices.device import Device
from sklearnex_uxl.operations import rows as rows  # declares take_rows
from sklearnex_uxl.operations.contract import BadInput, Declined
from tests.devices.places import STRICT

COUNTS = np.array([[0, 2], [1, 0], [0, 0]], np.int16)
WORDS = ["ash", "élm", "oak"]


@pytest.mark.parametrize(
    ("data", "kind", "container", "shape", "dtype"),
    [
        (COUNTS, "dense", "numpy", (3, 2), "int16"),
        (COUNTS.tolist(), "dense", "list", (3, 2), "int64"),
        (sparse.csr_array(COUNTS), "sparse", "sparse", (3, 2), "int16"),
        (pd.DataFrame(COUNTS), "frame", "pandas", (3, 2), "int16"),
        (pd.DataFrame({"a": [1.0] * 3, "b": WORDS}), "frame", "pandas", (3, 2), "object"),
        (pd.DataFrame(COUNTS).astype("float32[pyarrow]"), "frame", "pandas", (3, 2), "float64"),
        (pl.DataFrame(COUNTS.astype(np.float32)), "frame", "polars", (3, 2), "float32"),
        (COUNTS[:, 0] > 0, "vector", "numpy", (3,), "bool"),
        (pd.Series([1, None], dtype="Int32"), "vector", "pandas", (2,), "int32"),
        (pl.Series([0.5]), "vector", "polars", (1,), "float64"),
        (WORDS, "text", "list", (3,), "<U3"),
        (np.array(WORDS, object), "text", "numpy", (3,), "object"),
        (pd.Series(WORDS, [7, 8, 9]), "text", "pandas", (3,), "object"),
        (pl.Series(WORDS), "text", "polars", (3,), "object"),
    ],
)
def test_each_kind_of_input_is_described(data, kind, container, shape, dtype):
    spec = spec_of(data)
    assert (spec.kind, spec.container, spec.shape, spec.dtype) == (kind, container, shape, np.dtype(dtype))
    assert (spec.nnz, spec.device) == (2 * (kind == "sparse"), "cpu")


def test_a_device_array_names_its_device():
    there = STRICT.array(COUNTS.astype(np.float32))
    spec = spec_of(DeviceArray(there, Device.of(there)))
    assert (spec.device, spec.task("moments").layout, spec.dtype) == (STRICT.device, "device", np.float32)


@given(
    st.lists(
        st.sampled_from(["f8", "f4", "f4", "i8", "i2", "u1", "Float32", "Int64"]), min_size=1, max_size=3
    )
)
def test_a_frames_task_has_the_precision_that_stock_gives_it(types):
    frame = pd.DataFrame({f"x{at}": pd.Series([0, 1]).astype(kind) for at, kind in enumerate(types)})
    assert spec_of(frame).task("moments").dtype == check_array(frame, dtype=[np.float64, np.float32]).dtype


def test_an_operation_on_any_dtype_keeps_the_real_one():
    assert [spec_of(COUNTS).task(name).dtype for name in ("take_rows", "moments")] == ["int16", "float64"]


@pytest.mark.parametrize(
    ("data", "kinds", "refusal", "reason"),
    [
        (sparse.csr_array(COUNTS), DENSE, Declined, "sparse input"),
        (WORDS, MATRICES, BadInput, "not a matrix"),
        (COUNTS[:0], MATRICES, BadInput, "not a matrix"),
        (WORDS, VECTORS, Declined, "text input"),
        (COUNTS, VECTORS, Declined, "a matrix"),
        (iter(WORDS), VECTORS, Declined, "list_iterator"),
    ],
)
def test_other_kinds_are_declined(data, kinds, refusal, reason):
    with pytest.raises(refusal, match=reason):
        spec_of(data).require(kinds)
