"""The steps of k-means. Centres are relative to `origin` wherever one is given.

Exact steps take float64 centres. Those that screen, or add in a set order, take them in the dtype of X and
subtract the origin in that dtype, as scikit-learn does.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from sklearnex_uxl.operations.contract import Array, operation, row_wise


def score_rounding(columns: int, dtype: Any) -> float:
    """The error in ``|c|**2 - 2 x.c``, summed in any order, as a share of ``|c|**2 + 2 |x| |c|``.

    For many columns it is a quarter of the worst case, in which every rounding is of the whole sum and
    goes the whole way in one direction.
    """
    return min(columns + 4, columns / 4 + 16) * 2.0 ** (-24 if dtype == np.float32 else -53)


@dataclass(frozen=True)
class ClusterSums:
    """Each cluster's weighted sum of offsets from the origin, its weight, and the rows that moved."""

    offsets: Array
    weights: Array
    moved: int

    def merge(self, other: ClusterSums) -> ClusterSums:
        """The sums of both parts' rows together."""
        return ClusterSums(
            self.offsets + other.offsets, self.weights + other.weights, self.moved + other.moved
        )


class LloydRun(Protocol):
    @property
    def labels(self) -> Array:
        """int32, as of the last step. Reading them may be a transfer."""

    def step(self, centres: Array) -> ClusterSums:
        """Give each row to its nearest centre. In the first step every row counts as moved."""


class ScreeningRun(LloydRun, Protocol):
    """What a run on the host can also do. One run either steps or screens."""

    def screen(self, centres: Array) -> Array:
        """Label the rows, and list those that `score_rounding` could label otherwise, in rising order.

        The caller may write other labels for those into `labels`.
        """


class PlainSteps(NamedTuple):
    """What a run's ``plain_steps(summing, before, centres, most, least_shift)`` gives, if it has that method.

    It takes whole steps until one has a row in doubt or an empty cluster, or hardly moves the centres. The
    caller takes that one from its start, and adds `moved` to the count that `summing` then gives.
    """

    steps: int
    moved: int
    before: Array
    centres: Array


@operation
def lloyd(X: Array, weights: Array | None, origin: Array) -> LloydRun:
    """Prepare Lloyd steps on finite X. `origin` is near its mean, and has its dtype."""


class SparseLloyd(Protocol):
    """Steps on a CSR matrix, in its dtype, whose products and sums are added in the order of its entries."""

    def step(
        self, weights: Array, centres: Array, norms: Array, labels: Array, update: Update | None
    ) -> bool:
        """Write the labels, given the centres' squared norms. False if the update has an empty cluster."""


class Update(NamedTuple):
    """What a step writes for each cluster."""

    means: Array
    weights: Array
    shifts: Array


@operation
def sparse_lloyd(X: Array, count: int, edges: Array) -> SparseLloyd:
    """For `count` clusters. The rows between two `edges` are added up in order, and then those parts are."""


@operation
def seed_centres(X: Array, weights: Array | None, first: int, draws: Array) -> Array:
    """The rows that greedy k-means++ picks, starting with `first`.

    `draws` holds a row of uniform numbers for each later centre, one for each candidate.
    """


@operation
def seed_unless_tied(
    X: Array, weights: Array | None, first: int, draws: Array, noise: float, rate: float
) -> Array | None:
    """`seed_centres`, or `None` if an error of ``noise + rate * potential`` could change a pick."""


@operation
def candidate_squares(X: Array, origin: Array, candidates: Array, closest: Array, out: Array) -> None:
    """Fill a row of `out` for each candidate: its squared distance from each row, or `closest` if less.

    All are float32, and the distances are taken in float64.
    """


@operation
def squares_from_products(products: Array, candidate_norms: Array, norms: Array, closest: Array) -> None:
    """The same for float64, in place of the candidates' products with the rows. The norms are squared."""


@operation
def ordered_sums(
    X: Array, weights: Array | None, origin: Array, count: int, edges: Array
) -> Callable[[Array], ClusterSums]:
    """A function from each step's labels to the sums of `count` clusters, in the dtype of the row-major X.

    The rows between two `edges` are added up in order, and then those parts are.
    """


@operation
def screen_centres(X: Array, centres: Array) -> tuple[Array, Array]:
    """The labels, and the rows in doubt, as in `ScreeningRun.screen`. Raises `NotFinite`.

    A device settles every row itself, since stock's routines cannot read its data.
    """


@row_wise("labels")
def squared_distance_to_centre(X: Array, origin: Array, centres: Array, labels: Array) -> Array:
    """Each row's squared distance to the centre that it is labelled with, in float64."""


@row_wise()
def nearest_centres(X: Array, centres: Array) -> Array:
    """The int32 index of each row's nearest centre. Raises `NotFinite`."""


@row_wise()
def centre_distances(X: Array, centres: Array) -> Array:
    """The Euclidean distance from each row to each centre, in the dtype of X. Raises `NotFinite`."""


@operation
def batch_inertia(X: Array, weights: Array, centres: Array, labels: Array, parts: int) -> float:
    """The weighted sum of squares as stock rounds it on `parts` threads. All are row-major, in one dtype."""


@operation
def minibatch_update(
    X: Array, weights: Array, centres: Array, labels: Array, updated: Array, counts: Array
) -> None:
    """Move each centre towards its rows, into `updated`, and add their weight to its count."""
