import numpy as np

from tests.contract import blank
from tests.kernels.contracts.native import Native


class Concentrate(Native):
    name, unspoiled = "concentrate", ("steps",)
    writes, updates = ("log_determinants",), ("means", "covariances")

    def arguments(self, X, random):
        (rows, columns), size = X.shape, len(X) * 3 // 4
        subsets = np.array([random.permutation(rows)[: size * int(rows % 2)] for _ in range(2)])
        starts = {"means": np.zeros((2, columns)), "covariances": np.tile(np.eye(columns), (2, 1, 1))}
        rule = {"size": size, "subsets": subsets, "steps": int(random.integers(3)), "rounding": 1e-16}
        return {"X": X.astype(float), **rule, **starts, "log_determinants": blank(2), "threads": 2}

    def verify(self, call, size, subsets, steps):
        """A trial in doubt owes nothing, and nor does a start that is no covariance."""
        X, after = call.before["X"], call.after
        for t in np.flatnonzero(np.isfinite(after["log_determinants"]) & call.is_tame):
            mean, covariance = call.before["means"][t], call.before["covariances"][t]
            if subsets.size:
                mean, covariance = self.moments(X[subsets[t]])
            if len(set(subsets[t])) < subsets.shape[1] or not np.array_equal(covariance, covariance.T):
                continue
            for _ in range(steps + (not subsets.size)):
                distances = ((X - mean) * np.linalg.solve(covariance, (X - mean).T).T).sum(axis=1)
                mean, covariance = self.moments(X[np.argsort(distances)[:size]])
            call.agree(after["means"][t], mean)
            call.agree(after["covariances"][t], covariance)
            call.agree(after["log_determinants"][t], np.linalg.slogdet(covariance)[1], 1e-4)

    @staticmethod
    def moments(X):
        return X.mean(axis=0), np.atleast_2d(np.cov(X.T, bias=True))


CONTRACTS = [Concentrate()]
