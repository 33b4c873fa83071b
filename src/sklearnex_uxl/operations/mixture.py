"""The passes over the data that fitting and using a Gaussian mixture take. Parameters are float64."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from sklearnex_uxl.operations.contract import Array, reduction, row_wise
from sklearnex_uxl.operations.namespace import namespace_of

Form: TypeAlias = Literal["full", "tied", "diagonal"]

_TEMPORARY_VALUES = 2**16


def add_outer_products(matrices: Array, left: Array, right: Array) -> None:
    """Add to each matrix, in place, the outer product of its rows of `left` and `right`."""
    step = max(1, _TEMPORARY_VALUES // left.shape[1] ** 2)
    for part in (slice(start, start + step) for start in range(0, len(left), step)):
        matrices[part] += left[part, :, None] * right[part, None, :]


class Gaussians(NamedTuple):
    """Weighted normal densities. A component's logarithm is ``constant - |(x - mean) @ factor|**2 / 2``.

    `factors` has a square matrix for each component if `form` is full, one for them all if it is tied,
    and a row for each, the diagonal, if it is diagonal. A constant may be minus infinity.
    """

    form: Form
    constants: Array
    means: Array
    factors: Array


@dataclass(frozen=True)
class ComponentMoments:
    """Each component's total share of the rows, and their mean and scatter under those shares.

    `scatters` has the shape of the form's `factors`, except that the tied form has none: its scatter
    follows from the means and the moments of X. A component with no share has any finite mean.
    """

    weights: Array
    means: Array
    scatters: Array | None
    log_likelihood: float = 0.0

    def merge(self, other: ComponentMoments) -> ComponentMoments:
        """The moments of both parts' rows together."""
        xp = namespace_of(self.means)
        weights, steps = self.weights + other.weights, other.means - self.means
        shares = (other.weights / xp.where(weights > 0, weights, xp.ones_like(weights)))[:, None]
        scatters = None
        if self.scatters is not None and other.scatters is not None:
            pulls, scatters = steps * self.weights[:, None] * shares, self.scatters + other.scatters
            if scatters.ndim == 2:
                scatters += pulls * steps
            else:
                add_outer_products(scatters, pulls, steps)
        # From the heavier side, which keeps its mean exactly when the other has no share.
        means = xp.where(shares > 0.5, other.means - steps * (1 - shares), self.means + steps * shares)
        return ComponentMoments(weights, means, scatters, self.log_likelihood + other.log_likelihood)


@reduction()
def mixture_moments(X: Array, gaussians: Gaussians, floor: float) -> ComponentMoments:
    """One EM pass: the moments under the shares that `gaussians` give, and the total log-likelihood.

    Variances are accurate relative to themselves plus `floor`. Raises `NotFinite`.
    """


@reduction("shares")
def shared_moments(X: Array, shares: Array, form: Form) -> ComponentMoments:
    """The moments under `shares`, which has a column for each component. Raises `NotFinite`."""


@row_wise()
def mixture_labels(X: Array, gaussians: Gaussians) -> Array:
    """The int64 index of each row's likeliest component. Raises `NotFinite`."""


@row_wise()
def mixture_densities(X: Array, gaussians: Gaussians, *, in_double: bool) -> Array:
    """Each row's log density, in the dtype of X unless `in_double` is set. Raises `NotFinite`."""


@row_wise()
def responsibilities(X: Array, gaussians: Gaussians, *, in_double: bool) -> Array:
    """Each component's share of each row, with the dtype and errors of `mixture_densities`."""
