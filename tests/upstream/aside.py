"""Slow tests of estimators and functions that we do not patch. Only ``--everything`` runs them."""

import re

FILES = (
    "cluster/tests/test_mean_shift.py",
    "decomposition/tests/test_dict_learning.py",
    "decomposition/tests/test_nmf.py",
    "decomposition/tests/test_online_lda.py",
    "decomposition/tests/test_sparse_pca.py",
    "ensemble/_hist_gradient_boosting/tests/test_binning.py",
    "linear_model/_glm/tests/test_glm.py",
    "linear_model/tests/test_quantile.py",
    "linear_model/tests/test_sgd.py",
    "manifold/tests/test_mds.py",
    "metrics/tests/test_classification.py",
    "metrics/tests/test_pairwise_distances_reduction.py",
    "preprocessing/tests/test_polynomial.py",
)
# Their cases of the checks that all estimators share.
ESTIMATORS = (
    "DictionaryLearning",
    "GaussianProcessClassifier",
    "GaussianProcessRegressor",
    "LatentDirichletAllocation",
    "MiniBatchDictionaryLearning",
    "MiniBatchNMF",
    "MiniBatchSparsePCA",
    "MLPClassifier",
    "MLPRegressor",
    "PowerTransformer",
    "QuantileRegressor",
    "SparsePCA",
)

_ASIDE = re.compile(
    rf"sklearn/(({'|'.join(FILES)})::"
    rf"|tests/test_common.py::\w+\[({'|'.join(ESTIMATORS)})\("
    # Of the checks that all metrics share, those of roc_auc_score and the pairwise functions stay.
    r"|metrics/tests/test_common.py::(?!.*(roc_auc|kernel|distance|cosine))"
    # RidgeCV's own solvers
    r"|linear_model/tests/test_ridge.py::test_ridge_(gcv|cv_results)_)"
)


def is_aside(test):
    return _ASIDE.match(test) is not None
