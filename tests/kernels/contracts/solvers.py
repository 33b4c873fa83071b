"""The estimators' tests compare the solvers' steps with stock's. These ask for what any step must keep."""

import numpy as np

from tests.contract import blank
from tests.kernels.contracts.native import Native, compressed, expanded

_NO_INDICES = np.empty(0, np.int32)


def rows_of(X, random):
    """Now dense, and now sparse."""
    arrays = compressed(X, random) if random.integers(2) else (X.ravel().copy(), _NO_INDICES, _NO_INDICES)
    return dict(zip(("values", "columns", "starts"), arrays, strict=True)) | {"cols": X.shape[1]}


def dense(values, columns, starts, cols):
    return expanded(values, columns, starts, cols) if len(starts) else values.reshape(-1, cols)


def assert_in_span(call, X, coefficients):
    """Descent from zero only adds rows, so a column of zeros keeps a coefficient of zero."""
    assert not call.is_tame or not np.nan_to_num(coefficients[..., : X.shape[1]][..., ~X.any(axis=0)]).any()


class Margins(Native):
    writes, unspoiled, losses = ("coefficients", "steps"), ("most_steps",), (0, 1, 2, 3, 4)

    def problem(self, X, random):
        rows, problems = len(X), int(random.choice([1, 3]))
        terms = {"targets": np.arange(rows) % 3.0, "weights": random.uniform(0.5, 2, rows)}
        return terms | {
            "costs": random.uniform(0.5, 2, (problems, 2)),
            "loss": int(random.choice(self.losses)),
        }

    def results(self, problem, size):
        return {
            "coefficients": blank((len(problem["costs"]), size)),
            "steps": blank(len(problem["costs"]), np.int32),
        }

    def refuses(self, result):
        return False

    def assert_solved(self, call, coefficients, steps):
        if call.result:
            assert np.isfinite(coefficients).all() and ((steps >= 0) & (steps <= 4)).all()


class DualDescent(Margins):
    name = "dual_descent"

    def arguments(self, X, random):
        data = rows_of(X.astype(float), random) | {
            "order": random.permutation(len(X)).astype(np.int32),
            "bias": 1.0,
        }
        problem = self.problem(X, random) | {"epsilon": 0.1, "tolerance": 1e-4, "most_steps": 4}
        draws = {"seed": 1, "side_by_side": True} if self.name == "dual_descent" else {}
        return data | problem | draws | self.results(problem, X.shape[1] + 1) | {"threads": 2}

    def verify(self, call, values, columns, starts, cols, coefficients, steps):
        self.assert_solved(call, coefficients, steps)
        assert_in_span(call, dense(values, columns, starts, cols), coefficients)


class TrustRegion(DualDescent):
    name, losses = "trust_region", (0, 2, 4)


class L1Descent(Margins):
    name, losses = "l1_descent", (0, 2)

    def arguments(self, X, random):
        problem = self.problem(X, random) | {"tolerance": 1e-4, "most_steps": 4, "seed": 1}
        return rows_of(X.T.astype(float), random) | problem | self.results(problem, X.shape[1])

    def verify(self, call, values, columns, starts, cols, coefficients, steps):
        self.assert_solved(call, coefficients, steps)
        assert_in_span(call, dense(values, columns, starts, cols).T, coefficients)


class Sgd(Native):
    name, writes, updates = "sgd", ("epochs",), ("coefficients", "averages", "intercepts")
    unspoiled = ("most_epochs", "score")

    def arguments(self, X, random):
        (rows, cols), problems = X.shape, int(random.choice([1, 3]))
        by_row = {"targets": (np.arange(rows) % 3).astype(X.dtype), "weights": np.ones(rows, X.dtype)}
        by_row["held_out"] = (np.arange(rows) % 4 == 1) & bool(random.integers(2))
        by_problem = {"class_weights": np.ones((problems, 2)), "seeds": np.arange(problems, dtype=np.uint32)}
        penalty = {
            "loss": int(random.integers(8)),
            "edge": 1.0,
            "alpha": 0.1,
            "l1_ratio": 0.5,
            "shrinks": True,
            "truncates": True,
        }
        rate = {
            "rate": int(random.integers(6)),
            "eta0": 0.01,
            "power": 0.5,
            "first_step": 1.0,
            "intercept_rate": 1.0,
        }
        limits = {
            "average_from": 2,
            "most_epochs": 3,
            "patience": 1,
            "tolerance": 1e-3,
            "shuffles": True,
            "counts_penalty": True,
        }
        models = {name: np.zeros((problems, cols), X.dtype) for name in ("coefficients", "averages")}
        models |= {"intercepts": np.zeros((problems, 2)), "epochs": blank(problems, np.int64), "threads": 2}
        return rows_of(X, random) | by_row | by_problem | penalty | rate | limits | {"score": max} | models

    def verify(self, call, values, columns, starts, cols, coefficients, epochs):
        assert (np.abs(epochs) <= 3).all() and not epochs[1:][np.minimum.accumulate(epochs)[:-1] < 0].any()
        if not call.before["coefficients"].any():
            assert_in_span(call, dense(values, columns, starts, cols), coefficients)


class Saga(Native):
    name, unspoiled = "saga", ("most_epochs",)
    updates = ("coefficients", "sums", "intercepts", "intercept_sums", "gradients", "seen")

    def arguments(self, X, random):
        (rows, cols), classes = X.shape, int(random.choice([1, 3, 9]))
        by_row = {
            "labels": (np.arange(rows) % max(classes, 2)).astype(X.dtype),
            "weights": np.ones(rows, X.dtype),
        }
        rules = {
            "step": 0.01,
            "l2": 0.1,
            "l1": 0.01 * int(random.integers(2)),
            "intercept_rate": 1.0,
            "tolerance": 1e-3,
        }
        shapes = (cols, classes), (cols, classes), classes, classes, (rows, classes)
        state = {name: np.zeros(shape, X.dtype) for name, shape in zip(self.updates, shapes, strict=False)}
        rules |= {"is_saga": True, "most_epochs": 2, "seed": 1}
        return rows_of(X, random) | by_row | rules | state | {"seen": np.zeros(rows, np.int32)}

    def verify(self, call, values, columns, starts, cols, sums, gradients):
        assert 1 <= abs(call.result) <= 2
        if (
            call.result > 0
            and call.is_tame
            and not any(call.before[name].any() for name in ("sums", "gradients"))
        ):
            call.agree(sums, dense(values, columns, starts, cols).T @ gradients)


class HistoryProducts(Native):
    name, writes, more_shapes = "history_products", ("out",), ((5, 9_000),)

    def arguments(self, X, random):
        return {
            "history": X.astype(float),
            "vector": random.random(X.shape[1]),
            "out": blank(len(X)),
            "threads": 2,
        }

    def verify(self, call, history, vector, out):
        call.agree(out, history @ vector)


class HistorySum(Native):
    name, writes, more_shapes = "history_sum", ("out",), ((5, 9_000),)

    def arguments(self, X, random):
        terms = {"factors": random.random(len(X)), "scale": 0.5, "vector": random.random(X.shape[1])}
        return {"history": X.astype(float), **terms, "out": blank(X.shape[1]), "threads": 2}

    def verify(self, call, history, factors, scale, vector, out):
        call.agree(out, factors @ history + scale * vector)


CONTRACTS = [DualDescent(), TrustRegion(), L1Descent(), Sgd(), Saga(), HistoryProducts(), HistorySum()]
