from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from tests.comparison import assert_same, declined, on, outcome

LABELS = np.arange(60) % 2
SCORES = np.random.default_rng(0).normal(size=60) + LABELS


@settings(max_examples=100)
@given(
    rows=st.integers(2, 3000),
    classes=st.sampled_from([(0, 1), (-1, 1), (7, 2), (False, True), (0.0, 1.0)]),
    share=st.sampled_from([0.01, 0.5]),
    digits=st.integers(-1, 8),
    offset=st.sampled_from([0, 1e7]),
    dtype=st.sampled_from([np.float32, np.float64]),
    form=st.sampled_from([np.asarray, np.flip, pd.Series, pl.Series, np.ndarray.tolist]),
)
def test_the_area_is_stocks_to_the_last_bit(rows, classes, share, digits, offset, dtype, form):
    random = np.random.default_rng(rows)
    second = np.r_[0, 1, random.random(rows - 2) < share].astype(int)
    scores = form((random.normal(second).round(digits) + offset).astype(dtype))
    labels = form(np.array(classes)[second])
    expected = roc_auc_score(labels, scores)
    with on("native"):
        assert_same(roc_auc_score(labels, scores), expected, 0)


@pytest.mark.parametrize(
    "action",
    [
        partial(roc_auc_score, LABELS, np.r_[np.nan, SCORES[1:]]),
        partial(roc_auc_score, LABELS, np.r_[SCORES[1:], -np.inf]),
        partial(roc_auc_score, np.r_[np.nan, LABELS[1:]], SCORES),
        partial(roc_auc_score, LABELS * 0, SCORES),
        partial(roc_auc_score, LABELS / 2, SCORES),
        partial(roc_auc_score, np.arange(60) % 3, SCORES),
        partial(roc_auc_score, np.arange(60) % 3, np.full((60, 3), 1 / 3), multi_class="ovr"),
        partial(roc_auc_score, LABELS[1:], SCORES),
        partial(roc_auc_score, [], []),
        partial(roc_auc_score, [[0, 1], [1, 0]], [[0.1, 0.2], [0.3, 0.1]]),
        partial(roc_auc_score, pd.Series([0, 1, None], dtype="Int64"), SCORES[:3]),
    ],
)
def test_the_rest_is_stock(action):
    expected = outcome(action)
    with declined(""):
        assert outcome(action) == expected
