import numpy as np

from tests.contract import blank, is_tame
from tests.kernels.contracts.native import Native


class AddIntercepts(Native):
    name, updates = "add_intercepts", ("outputs",)

    def arguments(self, X, random):
        intercepts = random.normal(size=X.shape[1]).astype(X.dtype)
        return {"outputs": X, "intercepts": intercepts, "rectify": bool(random.integers(2))}

    def verify(self, call, outputs, intercepts, rectify):
        call.agree(outputs, np.maximum(call.before["outputs"] + intercepts, 0 if rectify else -np.inf))


class RectifyDeltas(Native):
    name, writes, updates = "rectify_deltas", ("totals",), ("deltas",)

    def arguments(self, X, random):
        deltas = random.normal(size=X.shape).astype(X.dtype)
        return {"outputs": np.maximum(X, 0), "deltas": deltas, "totals": blank(X.shape[1], X.dtype)}

    def verify(self, call, outputs, deltas, totals):
        call.agree(deltas, np.where(outputs == 0, 0, call.before["deltas"]))
        call.agree(totals, deltas.sum(axis=0))


class AdamStep(Native):
    name, updates = "adam_step", ("values", "means", "squares")

    def start(self, X, random):
        sums, *states = random.uniform(0.1, 1, (len(self.updates), X.size)).astype(X.dtype)
        arrays = {"values": X.ravel(), "sums": sums, **dict(zip(self.updates[1:], states, strict=True))}
        return arrays | {"alpha": 0.01, "wide_alpha": bool(random.integers(2)), "weight": 20.0, "rate": 0.1}

    def arguments(self, X, random):
        decays = {"beta_1": 0.9, "beta_2": 0.99, "epsilon": 1e-8}
        return self.start(X, random) | {"wide_rate": bool(random.integers(2)), **decays, "threads": 2}

    def gradient(self, call):
        given = call.before
        if call.is_tame and is_tame(1 / np.float64(given["weight"])):
            return (given["sums"] + given["alpha"] * given["values"].astype(float)) / given["weight"]
        return None

    def verify(self, call, values, means, squares, rate, beta_1, beta_2, epsilon):
        if (gradient := self.gradient(call)) is not None:
            call.agree(means, beta_1 * call.before["means"] + (1 - beta_1) * gradient)
            call.agree(squares, beta_2 * call.before["squares"] + (1 - beta_2) * gradient**2)
            call.agree(values, call.before["values"] - rate * means / (np.sqrt(squares) + epsilon))


class MomentumStep(AdamStep):
    name, updates = "momentum_step", ("values", "velocities")

    def arguments(self, X, random):
        return self.start(X, random) | {"momentum": 0.9, "nesterov": bool(random.integers(2)), "threads": 2}

    def verify(self, call, values, velocities, rate, momentum, nesterov):
        if (gradient := self.gradient(call)) is not None:
            call.agree(velocities, momentum * call.before["velocities"] - rate * gradient)
            move = momentum * velocities - rate * gradient if nesterov else velocities
            call.agree(values, call.before["values"] + move)


CONTRACTS = [AddIntercepts(), RectifyDeltas(), AdamStep(), MomentumStep()]
