"""The shared tests of awkward input and edited models, for the estimators that work around a model."""

import numpy as np
import pytest
from sklearn import preprocessing as p
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import BayesianRidge, RidgeCV

from sklearnex_uxl import config_context
from tests.comparison import eagerly
from tests.estimators import test_awkward_input as awkward
from tests.estimators import test_edited_models as edited
from tests.estimators import test_every_estimator as shared
from tests.table.entry import Entry

pytestmark = pytest.mark.filterwarnings("ignore")


class Transformer(Entry):
    def data(self):
        X = super().data()[0][:90]
        return X.round(), np.arange(len(X)) % 2


class WithGaps(Entry):
    def data(self):
        X = super().data()[0][:90]
        X[::4, 0] = np.nan
        return X, None


_TRANSFORM = ("transform",)
ENTRIES = [
    Transformer(p.OneHotEncoder(handle_unknown="ignore"), _TRANSFORM),
    Transformer(p.OrdinalEncoder(), _TRANSFORM),
    Transformer(p.TargetEncoder(), _TRANSFORM),
    Transformer(p.RobustScaler(), _TRANSFORM),
    Transformer(p.QuantileTransformer(n_quantiles=9), (*_TRANSFORM, "inverse_transform")),
    Transformer(p.PolynomialFeatures(), _TRANSFORM),
    WithGaps(SimpleImputer(), _TRANSFORM),
    WithGaps(SimpleImputer(strategy="most_frequent"), _TRANSFORM),
    WithGaps(KNNImputer(), _TRANSFORM),
    Entry(RidgeCV(), ("predict",)),
    Entry(BayesianRidge(), ("predict",)),
]
every_entry = pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: repr(entry.template))


@every_entry
@pytest.mark.parametrize(
    "check",
    [
        awkward.test_a_fit_on_any_container,
        awkward.test_a_fit_on_degenerate_data_gives_a_model_that_stock_can_use,
        awkward.test_a_query_on_any_matrix,
        awkward.test_numpy_typed_parameters,
        shared.test_an_unfitted_model_and_swapped_columns_get_stocks_error,
        shared.test_a_failed_refit_leaves_what_stock_leaves,
        edited.test_a_query_after_an_edit,
        edited.test_a_fresh_fit_ignores_every_edit,
    ],
    ids=lambda check: check.__name__,
)
def test_as_for_every_model(entry, check):
    check(entry)


@every_entry
def test_bad_input(entry):
    for spoiler in shared.SPOILERS:
        shared.test_bad_input_gets_stocks_error_and_warnings(entry, "auto", spoiler)


def test_they_have_no_record_as_a_models_step_or_under_another_backend():
    X, y = ENTRIES[0].data()
    with eagerly("blas") as report, config_context(strict=True):
        p.OneHotEncoder().fit(X)
    assert not report.calls
    with eagerly() as report:
        p.TargetEncoder().fit(X, y)
    assert [call.estimator for call in report.calls] == ["TargetEncoder"]
