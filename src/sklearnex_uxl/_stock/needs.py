"""The private functions that each family calls, so that a release which changed one is known beforehand.

A need reads ``"module:name(parameters)"``, under ``sklearn``. Stock's function must begin with the
parameters before the star, have those after it, and have defaults for any others.
"""

from __future__ import annotations

import functools
import importlib
import inspect
from collections.abc import Iterable

from sklearnex_uxl._stock.version import RELEASE

_XP = ", *, xp" if RELEASE >= (1, 8) else ""
_WEIGHT = ", sample_weight" if RELEASE >= (1, 9) else ""
_POSITIVE = ", positive" if RELEASE >= (1, 9) else ""

_EVERY_FAMILY = (
    "utils._openmp_helpers:_openmp_effective_n_threads",
    "utils.validation:_check_sample_weight(sample_weight, X, *, dtype)",
)
_TREES = (
    "tree._classes:BaseDecisionTree._support_missing_values(self, X)",
    "tree._classes:BaseDecisionTree._compute_missing_values_in_feature_mask(self, X)",
    "tree._classes:BaseDecisionTree._prune_tree(self)",
)
_REDUCTIONS = ("metrics._pairwise_distances_reduction:ArgKmin.is_usable_for(X, Y, metric)",)

# By module of `_estimators`.
NEEDS = {
    "kmeans": (
        "cluster:KMeans._check_params_vs_input(self, X)",
        "cluster:KMeans._validate_center_shape(self, X, centers)",
        "cluster:KMeans._init_centroids(self, X, *, x_squared_norms, init, random_state, sample_weight)",
        "cluster._k_means_common:_is_same_clustering(labels1, labels2, n_clusters)",
    ),
    "pca": ("decomposition._pca:_infer_dimension(spectrum, n_samples)",),
    "elastic_net_cv": (
        "base:_fit_context(*, prefer_skip_nested_validation)",
        "linear_model._coordinate_descent:LinearModelCV._get_estimator(self)",
        "linear_model._coordinate_descent:"
        f"_alpha_grid(X, y, *, Xy, l1_ratio, eps, n_alphas, sample_weight{_POSITIVE})",
    ),
    "svm": ("svm._base:BaseLibSVM._warn_from_fit_status(self)",),
    # Asked only when probabilities are fitted, since the import is slow.
    "svm.platt": ("calibration:_sigmoid_calibration(predictions, y)",),
    "tsne": ("manifold._t_sne:_kl_divergence_bh",),
    "mixture": (
        "cluster._kmeans:_kmeans_plusplus(X, n_clusters, x_squared_norms, sample_weight, random_state)",
        "mixture._gaussian_mixture:"
        f"_compute_precision_cholesky_from_precisions(precisions, covariance_type{_XP})",
        f"mixture:GaussianMixture._check_parameters(self, X{_XP})",
        "mixture:GaussianMixture._n_parameters(self)",
        "mixture:GaussianMixture._set_parameters(self, params)",
        "mixture:GaussianMixture._print_verbose_msg_init_beg(self, n_init)",
        "mixture:GaussianMixture._print_verbose_msg_iter_end(self, n_iter, diff_ll)",
        "mixture:GaussianMixture._print_verbose_msg_init_end(self, lb, init_has_converged)",
    ),
    "scalers": (
        "preprocessing:StandardScaler._reset(self)",
        "preprocessing._data:_handle_zeros_in_scale(scale)",
        "preprocessing._data:_is_constant_feature(var, mean, n_samples)",
    ),
    "neighbours": _REDUCTIONS,
    "dbscan": _REDUCTIONS,
    "hdbscan": ("cluster._hdbscan.hdbscan:_process_mst(min_spanning_tree)",),
    "trees.single": _TREES,
    "trees.forests": (
        *_TREES,
        "ensemble._forest:MAX_INT",
        f"ensemble._forest:_get_n_samples_bootstrap(n_samples, max_samples{_WEIGHT})",
        f"ensemble._forest:_generate_sample_indices(random_state, n_samples, n_samples_bootstrap{_WEIGHT})",
        "ensemble._forest:BaseForest._validate_estimator(self)",
        "ensemble._forest:BaseForest._make_estimator(self, *, append)",
        *(
            f"ensemble._forest:Forest{kind}.{method}"
            for kind in ("Classifier", "Regressor")
            for method in (
                f"_validate_y_class_weight(self, y{_WEIGHT})",
                "_set_oob_score_and_attributes(self, X, y, *, scoring_function)",
            )
        ),
    ),
    "trees.boosting": (
        *_TREES,
        "ensemble._gb:set_huber_delta(loss, y_true, raw_prediction, sample_weight)",
        "ensemble._gb:_update_terminal_regions(loss, tree, X, y, neg_gradient, raw_prediction, "
        "sample_weight, sample_mask, *, learning_rate, k)",
        "ensemble._gb:_init_raw_predictions(X, estimator, loss, use_predict_proba)",
        "ensemble._gb:BaseGradientBoosting._raw_predict_init(self, X)",
    ),
    "trees.histogram_boosting": (
        "ensemble._hist_gradient_boosting.binning:_BinMapper.make_known_categories_bitsets(self)",
    ),
    "trees.isolation": (*_TREES, "ensemble._iforest:_average_path_length(n_samples_leaf)"),
}


def _takes(function: object, parameters: str) -> bool:
    leading, _, named = (part.replace(",", " ").split() for part in parameters.partition("*"))
    try:
        signature = inspect.signature(function)  # type: ignore[arg-type]
        signature.bind(*leading, **dict.fromkeys(named))
    except TypeError:
        return False
    except ValueError:  # compiled with no signature
        return True
    return list(signature.parameters)[: len(leading)] == leading


@functools.cache
def _change(need: str) -> str | None:
    module, _, call = need.partition(":")
    name, called, parameters = call.rstrip(")").partition("(")
    try:
        found = functools.reduce(getattr, name.split("."), importlib.import_module(f"sklearn.{module}"))
    except (ImportError, AttributeError):
        return f"this scikit-learn has no {name}"
    if called and not _takes(found, parameters):
        return f"this scikit-learn changed the parameters of {name}"
    return None


def unmet(module: str, subject: object = None, skips: Iterable[str] = ()) -> str | None:
    """Why a module of ``_estimators`` cannot work with this scikit-learn, or ``None``.

    `skips` are the steps of `subject` that it bypasses. If one is gone, its work has moved out of sight.
    """
    for step in skips:
        if not hasattr(subject, step):
            return f"this scikit-learn has no {getattr(subject, '__name__', subject)}.{step}"
    return next(filter(None, map(_change, (*_EVERY_FAMILY, *NEEDS.get(module, ())))), None)
