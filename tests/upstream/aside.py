"""Slow tests of estimators and functions that we do not patch. Only ``--everything`` runs them."""

import re

FILES = (
    "decomposition/tests/test_dict_learning.py",
    "decomposition/tests/test_sparse_pca.py",
    "linear_model/_glm/tests/test_glm.py",
    "linear_model/tests/test_quantile.py",
    "manifold/tests/test_mds.py",
    "metrics/tests/test_pairwise_distances_reduction.py",
)
# Their cases of the checks that all estimators share.
ESTIMATORS = (
    "DictionaryLearning",
    "MiniBatchDictionaryLearning",
    "MiniBatchNMF",
    "MiniBatchSparsePCA",
    "QuantileRegressor",
    "SparsePCA",
)

_ASIDE = re.compile(
    rf"sklearn/(({'|'.join(FILES)})::"
    rf"|tests/test_common.py::\w+\[({'|'.join(ESTIMATORS)})\()"
)


def is_aside(test):
    return _ASIDE.match(test) is not None
