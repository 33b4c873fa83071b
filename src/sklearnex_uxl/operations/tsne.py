"""The two costly steps of t-SNE: weighing each row's neighbours, and moving the embedding."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from sklearnex_uxl.operations.contract import Array, operation


class Progress(NamedTuple):
    embedding: Array  # float64
    divergence: float  # before the last step
    gradient_norm: float  # of the last step, with each coordinate's gain


class Descent(Protocol):
    def advance(self, steps: int) -> Progress:
        """Take one step or more. Raises `NotFinite` if the embedding leaves the range of float32."""


@operation
def neighbour_shares(squares: Array, perplexity: float) -> Array:
    """Gaussian weights of each row's squared distances, in float64, with a sum of one and this perplexity.

    The distances are float32. Raises `NotFinite`.
    """


@operation
def tsne_descent(
    start: Array,
    affinities: Array,
    *,
    angle: float,
    learning_rate: float,
    momentum: float,
    least_gain: float,
) -> Descent:
    """Prepare descent, with momentum and a gain for each coordinate, from `start`, of one to three columns.

    `affinities` is a square CSR matrix. A cell of the Barnes-Hut tree stands for its points wherever its
    width is less than `angle` times its distance. Positions keep the precision of `start`.
    """
