"""The steps of k-means. Centres are float64, and relative to `origin` wherever one is given."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from sklearnex_uxl._operations.contract import Array, operation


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


@operation
def lloyd(X: Array, weights: Array | None, origin: Array) -> LloydRun:
    """Prepare Lloyd steps on finite X. `origin` is near its mean, and has its dtype."""


@operation
def seed_centres(X: Array, weights: Array | None, first: int, draws: Array) -> Array:
    """The rows that greedy k-means++ picks, starting with `first`.

    `draws` holds a row of uniform numbers for each later centre, one for each candidate.
    """


@operation
def own_squares(X: Array, origin: Array, centres: Array, labels: Array) -> Array:
    """Each row's squared distance to the centre that it is labelled with, in float64."""


@operation
def nearest_centres(X: Array, centres: Array) -> Array:
    """The int32 index of each row's nearest centre. Raises `NotFinite`."""


@operation
def centre_distances(X: Array, centres: Array) -> Array:
    """The Euclidean distance from each row to each centre, in the dtype of X. Raises `NotFinite`."""
