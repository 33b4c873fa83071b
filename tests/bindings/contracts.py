"""A contract for each function of the bindings."""

import numpy as np
from scipy.stats import multivariate_normal

import onedal_bindings as dal
from tests.contract import WIDE, Contract, is_tame
from tests.kernels.contracts.native import softmax, squared_distances
from tests.kernels.contracts.svm import kernel_values

_KERNELS = ("linear", "poly", "rbf", "sigmoid")


class Bound(Contract):
    errors = (*Contract.errors, dal.OneDALError)

    def run(self, arguments):
        return getattr(dal, self.name)(**arguments)


def _others(X, random):
    return random.normal(size=(random.choice([1, 3, 18]), X.shape[1])).astype(X.dtype)


class Covariance(Bound):
    name = "covariance"

    def arguments(self, X, random):
        return {"X": X, "assume_centered": random.random() < 0.5, "threads": 2}

    def verify(self, call, X, assume_centered):
        means = np.zeros(X.shape[1]) if assume_centered else X.mean(axis=0)
        call.agree(call.result.means, means)
        call.agree(call.result.matrix, (X - means).T @ (X - means) / len(X))


class ColumnStatistics(Bound):
    name = "column_statistics"

    def arguments(self, X, random):
        return {"X": X, "threads": 2}

    def verify(self, call, X):
        call.agree(call.result.means, X.mean(axis=0))
        valid = np.isfinite(call.result.means)
        for found, expected in zip(
            call.result[1:], (X.var(axis=0) * len(X), X.min(0), X.max(0)), strict=True
        ):
            call.agree(found[valid], expected[valid])


class Angles(Bound):
    def __init__(self, kind):
        self.name, self._centres = f"{kind}_distances", kind == "correlation"

    def arguments(self, X, random):
        return {"X": X, "threads": 2}

    def verify(self, call, X):
        X = Y = X - self._centres * X.mean(axis=1, keepdims=True)
        norms = np.sqrt(np.square(X).sum(axis=1))[:, None], np.sqrt(np.square(Y).sum(axis=1))
        defined = np.minimum(*norms) > 0.1
        call.agree(call.result[defined], (1 - X @ Y.T / norms[0] / norms[1])[defined])


class KMeansAssign(Bound):
    name = "kmeans_assign"

    def arguments(self, X, random):
        return {"X": X, "centres": _others(X, random), "threads": 2}

    def verify(self, call, X, centres):
        call.picks_least(call.result, squared_distances(X, centres))


class NearestNeighbours(Bound):
    name = "nearest_neighbours"

    def arguments(self, X, random):
        return {"X": X, "queries": _others(X, random), "k": min(len(X), 3), "threads": 2}

    def verify(self, call, X, queries, k):
        (distances, indices), exact = call.result, squared_distances(queries, X)
        assert (indices >= 0).all() and all(len(set(row)) == k for row in indices.tolist())
        call.agree(np.take_along_axis(exact, indices, axis=1), np.sort(exact)[:, :k])
        call.agree(np.square(distances, dtype=WIDE), np.sort(exact)[:, :k])


class LinearPredict(Bound):
    name = "linear_predict"

    def arguments(self, X, random):
        coefficients = _others(X, random)
        return {
            "X": X,
            "coefficients": coefficients,
            "intercepts": random.random(len(coefficients)),
            "threads": 2,
        }

    def verify(self, call, X, coefficients, intercepts):
        call.agree(call.result, X @ coefficients.T + intercepts)


class NormalEquations(Bound):
    name = "normal_equations"

    def arguments(self, X, random):
        Y = random.normal(size=(len(X), random.choice([1, 3])))
        return {"X": X, "Y": Y, "threads": 2}

    def verify(self, call, X, Y):
        design = np.c_[X, np.ones(len(X))]
        call.agree(call.result.gram, design.T @ design)
        call.agree(call.result.products, Y.T @ design)


class CrossEntropy(Bound):
    name = "cross_entropy"

    def arguments(self, X, random):
        model = {
            "coefficients": random.normal(size=(3, X.shape[1])) / (X.shape[1] + 1),
            "intercepts": np.ones(3),
        }
        return {"X": X, "labels": random.integers(3, size=len(X)), **model, "threads": 2}

    def verify(self, call, X, labels, coefficients, intercepts):
        assert np.isin(labels, range(len(coefficients))).all()
        if not call.is_tame:
            assert np.isfinite(X).all() or not np.isfinite(call.result.gradient).all()
            return
        scores, own = X @ coefficients.T + intercepts, np.eye(len(coefficients))[np.asarray(labels, int)]
        shares, totals = softmax(scores)
        call.agree(call.result.gradient, (shares - own).T @ np.c_[X, np.ones(len(X))] / len(X))
        call.agree(call.result.value, np.mean(totals - (scores * own).sum(axis=1)))


class MixtureStep(Bound):
    name = "mixture_step"

    def arguments(self, X, random):
        columns = X.shape[1]
        roots = random.normal(size=(2, columns, columns)) / (columns + 1)
        return {
            "X": X,
            "weights": np.array([0.3, 0.7]),
            "means": random.normal(size=(2, columns)) / (columns + 1),
            "covariances": roots @ roots.transpose(0, 2, 1) + np.eye(columns),
            "threads": 2,
        }

    def verify(self, call, X, weights, means, covariances):
        X, weights, means, covariances = (
            np.asarray(part, float) for part in (X, weights, means, covariances)
        )
        if not (call.is_tame and is_tame(np.linalg.inv(covariances))):
            return
        np.testing.assert_allclose(covariances, covariances.transpose(0, 2, 1), atol=1e-6)
        densities = [
            multivariate_normal(*part).logpdf(X[:, None]) for part in zip(means, covariances, strict=True)
        ]
        shares, totals = softmax(np.reshape(densities, (len(means), len(X))).T + np.log(weights))
        call.agree(call.result.log_likelihood, totals.sum())
        call.agree(call.result.weights, shares.mean(axis=0))
        for own, mean, covariance in zip(shares.T, call.result.means, call.result.covariances, strict=True):
            if own.sum() > 1e-3:
                call.agree(mean, own @ X / own.sum())
                call.agree(covariance, ((X - mean).T * own) @ (X - mean) / own.sum())


def _function(X, random):
    return {"kernel": str(random.choice(_KERNELS)), "gamma": 1 / (X.shape[1] + 1), "coef0": 0.5, "degree": 2}


def _kernel(call, X, Y):
    kind, *parameters = (call.before.get(name, 1) for name in ("kernel", "gamma", "coef0", "degree"))
    return X @ Y.T if kind == "linear" else kernel_values(X, Y, _KERNELS.index(kind), *parameters)


class KernelMatrix(Bound):
    name = "kernel_matrix"

    def arguments(self, X, random):
        return {"X": X, "Y": _others(X, random), **_function(X, random), "threads": 2}

    def verify(self, call, X, Y):
        assert call.before["kernel"] == "linear" or np.isfinite(call.result).all()
        if call.is_tame:
            call.agree(call.result, _kernel(call, X, Y))


class SvcTrain(Bound):
    """oneDAL may stop early, so a solution need only be feasible, and no worse than the start."""

    name, unspoiled = "svc_train", ("max_rounds",)

    def arguments(self, X, random):
        rows = {"labels": np.resize([1.0, -1.0], len(X)), "bounds": random.uniform(0.5, 1, len(X))}
        settings = {"tolerance": 1e-2, "max_rounds": 5, "cache_megabytes": 1.0, "threads": 2}
        return {"X": X, **rows, **_function(X, random), "nu": 0.0, **settings}

    def verify(self, call, X, labels, bounds):
        support, coefficients = call.result.support, call.result.coefficients.astype(WIDE)
        assert (support >= 0).all() and len(set(support)) == len(support)
        alpha = coefficients * np.asarray(labels)[support]
        assert ((alpha >= 0) & (alpha <= np.asarray(bounds)[support] * (1 + 1e-5))).all()
        assert np.isfinite(call.result.bias)
        if call.is_tame:
            call.agree(coefficients.sum(), 0)
            assert alpha.sum() >= coefficients @ _kernel(call, X[support], X[support]) @ coefficients / 2


class SvrTrain(Bound):
    name, unspoiled = "svr_train", ("max_rounds",)

    def arguments(self, X, random):
        rows = {"targets": random.normal(size=len(X)), "bounds": np.full(len(X), 0.75)}
        settings = {"tolerance": 1e-2, "max_rounds": 5, "cache_megabytes": 1.0, "threads": 2}
        form = {"epsilon": 0.1, "nu": float(random.choice([0, 0.5]))}
        return {"X": X, **rows, **_function(X, random), **form, **settings}

    def verify(self, call, X, targets, bounds):
        support, coefficients = call.result.support, call.result.coefficients.astype(WIDE)
        assert (support >= 0).all() and len(set(support)) == len(support)
        assert (np.abs(coefficients) <= np.asarray(bounds)[support] * (1 + 1e-5)).all()
        if call.is_tame:
            call.agree(coefficients.sum(), 0)
            gain = coefficients @ np.asarray(targets)[support]
            assert gain >= coefficients @ _kernel(call, X[support], X[support]) @ coefficients / 2


class SvmDecide(Bound):
    name = "svm_decide"

    def arguments(self, X, random):
        vectors = _others(X, random)
        machine = {"vectors": vectors, "coefficients": random.normal(size=len(vectors))}
        function = {"kernel": str(random.choice(["linear", "rbf"])), "gamma": 1 / (X.shape[1] + 1)}
        return {"X": X, **machine, **function, "threads": 2}

    def verify(self, call, X, vectors, coefficients):
        if call.is_tame:
            call.agree(call.result, _kernel(call, X, vectors) @ np.asarray(coefficients))


CONTRACTS = [
    Covariance(),
    ColumnStatistics(),
    Angles("cosine"),
    Angles("correlation"),
    KMeansAssign(),
    NearestNeighbours(),
    LinearPredict(),
    NormalEquations(),
    CrossEntropy(),
    MixtureStep(),
    KernelMatrix(),
    SvcTrain(),
    SvrTrain(),
    SvmDecide(),
]
