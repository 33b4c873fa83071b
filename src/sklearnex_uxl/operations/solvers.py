"""Whole solvers for linear models. X is row-major or CSR, and a seed gives scikit-learn's draws."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from sklearnex_uxl.operations.contract import Array, operation

# In the order of the kernel's enumeration.
RATES = "constant", "optimal", "invscaling", "adaptive", "pa1", "pa2"


class Margins(NamedTuple):
    """Minimises ``|w|**2 / 2``, or ``|w|_1``, plus the sum over rows of weight times cost times loss."""

    loss: str  # "logistic", "hinge", "squared_hinge", "insensitive" or "squared_insensitive"
    method: str  # "dual", "trust_region", or "l1" for the other penalty
    # A row for each problem: the costs of its negative and its positive class. A single problem's positive
    # class is 1. Of several, problem p sets class p against the rest.
    costs: Array
    epsilon: float
    bias: float  # the value of one more column, unless it is zero
    tolerance: float
    most_steps: int
    seed: int


@operation
def solve_margins(
    X: Array, targets: Array, weights: Array, order: Array, margins: Margins
) -> tuple[Array, Array]:
    """Each problem's coefficients and steps, on the rows that `order` lists. X is float64."""


class Sgd(NamedTuple):
    loss: str  # as scikit-learn names it, with "perceptron" as a hinge
    edge: float  # a hinge's threshold, or the epsilon of a loss that has one
    alpha: float
    l1_ratio: float
    shrinks: bool  # whether there is an L2 penalty
    truncates: bool  # and an L1 penalty
    rate: str
    eta0: float
    power: float
    first_step: float
    intercept_rate: float  # beside the coefficients'. Zero fits no intercept.
    average_from: int  # the step, or zero
    most_epochs: int
    patience: int
    tolerance: float
    shuffles: bool
    counts_penalty: bool  # in the objective that stops it


class SgdModels(NamedTuple):
    """A row for each problem. With several, problem p sets the label p against the rest."""

    class_weights: Array  # the negative class's and the positive's
    seeds: Array
    coefficients: Array
    averages: Array | None
    intercepts: Array  # the plain one and the average, in float64


@operation
def sgd(
    X: Array,
    targets: Array,
    weights: Array,
    held_out: Array,
    score: Callable[[int, float], float],
    models: SgdModels,
    settings: Sgd,
) -> Array:
    """Trains the models in place, and returns their epochs.

    If rows are held out, ``score(problem, intercept)`` judges each epoch. A problem that overflows has minus
    its epoch, and the later ones are left untouched.
    """


class Saga(NamedTuple):
    step: float
    l2: float
    l1: float
    intercept_rate: float  # as in `Sgd`
    tolerance: float
    is_saga: bool  # or else SAG
    most_epochs: int
    seed: int


class SagaState(NamedTuple):
    """The last axes have a place for each class, or one for the binary loss."""

    coefficients: Array
    gradient_sums: Array
    intercepts: Array
    intercept_sums: Array
    gradients: Array  # each row's last
    is_seen: Array  # int32


@operation
def saga(X: Array, labels: Array, weights: Array, state: SagaState, settings: Saga) -> int:
    """Goes on from the state, in place. Returns the epochs, with a minus sign if the last overflowed."""


@operation
def history_products(history: Array, vector: Array) -> Array:
    """``history @ vector``, for a few very long rows of float64."""


@operation
def history_sum(history: Array, factors: Array, scale: float, vector: Array) -> Array:
    """``factors @ history + scale * vector``, likewise."""
