"""Starting centres from data in chunks. They depend on the seed and the rows, and not on where those are cut.

A few centres are stock's own, at a pass for each. Many come from k-means|| (Bahmani and others, 2012),
which takes the same few passes for any number.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearnex_uxl.estimators.cluster.kmeans import exact
from sklearnex_uxl.estimators.cluster.kmeans.exact import Rows
from sklearnex_uxl.estimators.cluster.kmeans.seeding import draw, greedy_centres
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.kmeans import (
    centre_distances,
    lloyd,
    nearest_centres,
    squared_distance_to_centre,
)

MOST_EXACT_CENTRES = 16
_ROUNDS = 5
_CANDIDATES_PER_CENTRE = 2  # in each round
_RECLUSTERINGS = 5
_RECLUSTERING_STEPS = 30

Random = np.random.RandomState


@dataclass(frozen=True)
class Leaders:
    """The `count` rows of highest rank, lowest first, each with a label and a weight."""

    count: int
    ranks: Array
    rows: Array
    labels: Array
    weights: Array

    @classmethod
    def of(cls, count: int, ranks: Array, rows: Array, labels: Array, weights: Array) -> Leaders:
        """Of rows that tie, the later ones win, so the result does not depend on the chunks."""
        least = np.partition(ranks, -count)[-count] if count < len(ranks) else -np.inf
        high = np.flatnonzero(ranks >= least)
        best = high[np.argsort(ranks[high], kind="stable")[-count:]]
        return cls(count, ranks[best], rows[best], labels[best], weights[best])

    def merge(self, other: Leaders) -> Leaders:
        fields = ("ranks", "rows", "labels", "weights")
        return self.of(self.count, *(np.concatenate([vars(self)[at], vars(other)[at]]) for at in fields))


def weights_of(X: Array, weights: Array | None) -> Array:
    return np.ones(len(X)) if weights is None else weights.astype(np.float64)


def nearest(X: Array, origin: Array, centres: Array) -> tuple[Array, Array]:
    """Each row's nearest centre, and its squared distance from it. Centres are relative to `origin`."""
    labels = nearest_centres(X, centres + origin)
    return labels, squared_distance_to_centre(X, origin, centres, labels)


def _masses(X: Array, weights: Array | None, centres: Array | None) -> Array:
    """Each row's chance to be the next centre, up to a factor."""
    if centres is None:
        return weights_of(X, weights)
    return weights_of(X, weights) * nearest(X, np.zeros(X.shape[1], X.dtype), centres)[1]


def _total_weight(X: Array, weights: Array) -> float:
    return weights.sum(dtype=np.float64)


def _find(
    X: Array, weights: Array | None, centres: Array | None, targets: Array, taken: list[int]
) -> list[Any]:
    """The place, mass and values of each row at which the running sum of masses passes a target."""
    masses = _masses(X, weights, centres)
    masses[taken] = 0
    last = np.flatnonzero(masses).max(initial=0)
    places = np.minimum(np.searchsorted(masses.cumsum(), targets, side="right"), last)
    return [(int(place), masses[place], X[place].astype(np.float64)) for place in places]


def _draw(
    data: Rows, centres: Array | None, totals: dict[int, float], draws: Array, taken: Any = ()
) -> list[tuple[int, int, float, Array]]:
    """For each uniform draw: a chunk, and what `_find` gives. Only the chunks that are hit are read."""
    numbers, sums = np.array(list(totals)), np.array(list(totals.values()))
    ends = sums.cumsum()
    hits = np.minimum(np.searchsorted(ends, draws * ends[-1], "right"), np.flatnonzero(sums).max(initial=0))
    within, chunks = draws * ends[-1] - (ends - sums)[hits], numbers[hits].tolist()
    each = {
        index: (within[np.equal(chunks, index)], [place for own, place in taken if own == index])
        for index in set(chunks)
    }
    found = {at: iter(rows) for at, rows in data.X.collect(_find, data.weights, centres, each=each).items()}
    return [(index, *next(found[index])) for index in chunks]


def _chunk_weights(data: Rows) -> dict[int, float]:
    if data.weights is not None:
        return data.X.collect(_total_weight, data.weights)
    return {index: length for index, length in enumerate(data.X.lengths) if length}


def random_rows(data: Rows, count: int, random: Random) -> Array:
    """The rows that ``random.choice`` picks by weight and without replacement, from the same draws."""
    totals, taken = _chunk_weights(data), dict[tuple[int, int], Array]()
    while len(taken) < count:
        draws = random.random_sample(count - len(taken))
        for index, place, mass, row in _draw(data, None, totals, draws, list(taken)):
            if not mass:
                raise ValueError("Fewer non-zero entries in p than size")
            if (index, place) not in taken:
                taken[index, place], totals[index] = row, max(totals[index] - mass, 0)
    return np.array(list(taken.values()))


def _potentials(X: Array, weights: Array | None, centres: Array | None, candidates: Array) -> Array:
    """The chunk's total mass, were each candidate added to the centres."""
    weights, totals = weights_of(X, weights), np.zeros(len(candidates))
    masses = np.full(len(weights), np.inf) if centres is None else _masses(X, weights, centres)
    for rows in row_blocks(len(weights), len(candidates)):
        squares = np.square(centre_distances(X[rows], candidates).T, dtype=np.float64, order="C")
        squares *= weights[rows]
        totals += np.minimum(squares, masses[rows], out=squares).sum(axis=1)
    return totals


def _greedy(data: Rows, count: int, random: Random) -> Array:
    centres, totals = None, _chunk_weights(data)
    for found in range(count):
        draws = random.uniform(size=2 + int(np.log(count)) if found else 1)
        candidates = np.array([row for *_, row in _draw(data, centres, totals, draws)])
        best = 0
        if count > 1:
            potentials = data.X.collect(_potentials, data.weights, centres, candidates)
            best = int(np.sum(list(potentials.values()), axis=0).argmin())
            totals = {index: own[best] for index, own in potentials.items()}
        centres = candidates[[best]] if centres is None else np.vstack([centres, candidates[best]])
    return centres


def _oversample(
    X: Array, weights: Array | None, centres: Array | None, count: int, seed: int, start: int
) -> Leaders:
    """A sample by mass (Efraimidis and Spirakis, 2006). A row's draw depends only on its place in X."""
    draws = np.random.Generator(np.random.PCG64(seed).advance(start)).random(len(X))
    with np.errstate(divide="ignore"):
        ranks = _masses(X, weights, centres) / -np.log(draws)
    return Leaders.of(count, ranks, X, ranks, ranks)


def _attraction(X: Array, weights: Array | None, candidates: Array) -> Array:
    return np.bincount(nearest_centres(X, candidates), weights_of(X, weights), len(candidates))


def _scalable(data: Rows, count: int, random: Random) -> Array:
    starts = {index: (start,) for index, start in data.X.starts().items()}
    candidates = None
    for seed in random.randint(2**31, size=_ROUNDS).tolist():
        wanted = candidates, _CANDIDATES_PER_CENTRE * count, seed
        rows = data.X.reduce(_oversample, data.weights, *wanted, each=starts).rows.astype(np.float64)
        candidates = rows if candidates is None else np.vstack([candidates, rows])
    assert candidates is not None
    weights = data.X.reduce(_attraction, data.weights, candidates)
    sample = Rows(candidates, weights, np.average(candidates, axis=0, weights=weights))
    seeds = (greedy_centres(sample, draw(sample, count, random)) for _ in range(_RECLUSTERINGS))
    runs = (exact.descend(lloyd(*sample), sample, start, _RECLUSTERING_STEPS, 0) for start in seeds)
    return min(runs, key=lambda run: run.inertia).centres + sample.origin


def spread_centres(data: Rows, count: int, random: Random) -> Array:
    """What ``init="k-means++"`` starts from, in float64."""
    return (_greedy if count <= MOST_EXACT_CENTRES else _scalable)(data, count, random)
