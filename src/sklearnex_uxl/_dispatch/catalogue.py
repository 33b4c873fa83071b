"""Every accelerated name, known without importing scikit-learn."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class Family(NamedTuple):
    """A file in ``_estimators``, which is loaded once the program has imported `package`."""

    module: str
    package: str
    names: tuple[str, ...]


FAMILIES = (
    Family("kmeans", "sklearn.cluster", ("KMeans",)),
    Family("pca", "sklearn.decomposition", ("PCA",)),
    Family("least_squares", "sklearn.linear_model", ("LinearRegression", "Ridge")),
    Family("ridge_classifier", "sklearn.linear_model", ("RidgeClassifier",)),
    Family("logistic", "sklearn.linear_model", ("LogisticRegression", "LogisticRegressionCV")),
    Family("elastic_net", "sklearn.linear_model", ("ElasticNet", "Lasso")),
    Family("elastic_net_cv", "sklearn.linear_model", ("ElasticNetCV", "LassoCV")),
    Family("svm", "sklearn.svm", ("SVC", "NuSVC", "SVR", "NuSVR")),
    Family("tsne", "sklearn.manifold", ("TSNE",)),
    Family(
        "pairwise",
        "sklearn.metrics",
        (
            *("pairwise_distances", "pairwise_distances_argmin", "pairwise_distances_argmin_min"),
            *("euclidean_distances", "manhattan_distances", "cosine_distances", "cosine_similarity"),
            *("pairwise_kernels", "linear_kernel", "polynomial_kernel", "sigmoid_kernel"),
            *("rbf_kernel", "laplacian_kernel"),
        ),
    ),
    Family("roc_auc", "sklearn.metrics", ("roc_auc_score",)),
    Family("split", "sklearn.model_selection", ("train_test_split",)),
    Family("mixture", "sklearn.mixture", ("GaussianMixture",)),
    Family(
        "covariance", "sklearn.covariance", ("EmpiricalCovariance", "ShrunkCovariance", "LedoitWolf", "OAS")
    ),
    Family("scalers", "sklearn.preprocessing", ("StandardScaler", "MinMaxScaler", "MaxAbsScaler")),
    Family("incremental_pca", "sklearn.decomposition", ("IncrementalPCA",)),
    Family("truncated_svd", "sklearn.decomposition", ("TruncatedSVD",)),
    Family(
        "neighbours",
        "sklearn.neighbors",
        (
            "NearestNeighbors",
            "KNeighborsClassifier",
            "KNeighborsRegressor",
            "KNeighborsTransformer",
            "LocalOutlierFactor",
            "RadiusNeighborsClassifier",
            "RadiusNeighborsRegressor",
            "RadiusNeighborsTransformer",
        ),
    ),
    Family("dbscan", "sklearn.cluster", ("DBSCAN",)),
    Family("hdbscan", "sklearn.cluster", ("HDBSCAN",)),
    Family("trees.single", "sklearn.tree", ("DecisionTreeClassifier", "DecisionTreeRegressor")),
    Family(
        "trees.forests",
        "sklearn.ensemble",
        ("RandomForestClassifier", "RandomForestRegressor", "ExtraTreesClassifier", "ExtraTreesRegressor"),
    ),
    Family("trees.boosting", "sklearn.ensemble", ("GradientBoostingClassifier", "GradientBoostingRegressor")),
    Family(
        "trees.histogram_boosting",
        "sklearn.ensemble",
        ("HistGradientBoostingClassifier", "HistGradientBoostingRegressor"),
    ),
    Family("trees.isolation", "sklearn.ensemble", ("IsolationForest",)),
)

FAMILY_OF = {name: family for family in FAMILIES for name in family.names}
NAMES = tuple(sorted(FAMILY_OF, key=str.lower))

_SPELLINGS = {
    spelling.lower(): name
    for name, family in FAMILY_OF.items()
    for spelling in (name, f"{family.package}.{name}")
}


def resolve(names: str | Iterable[str] | None) -> list[str]:
    """The catalogue's names for one name, several or all, given in any case, with or without a package."""
    if names is None:
        return list(NAMES)
    wanted = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    for name in wanted:
        if not isinstance(name, str) or name.lower() not in _SPELLINGS:
            raise ValueError(f"{name!r} is not accelerated. The valid names are: {', '.join(NAMES)}.")
    return [_SPELLINGS[name.lower()] for name in wanted]


def names_for(subject: object) -> list[str]:
    """The names that cover an estimator, by its class and its bases, or a function."""
    origins = [subject] if hasattr(subject, "__code__") else type(subject).__mro__
    return [
        name
        for origin in origins
        if (name := getattr(origin, "__name__", "")) in FAMILY_OF
        and f"{origin.__module__}.".startswith(f"{FAMILY_OF[name].package}.")
    ]
