import numpy as np

from tests.contract import blank
from tests.kernels.contracts.native import Native, softmax

_COMPONENTS = 5


def _gaussians(X, random):
    """In one of the three forms of `gaussians.hpp`."""
    columns, form = X.shape[1], random.choice(["diagonal", "tied", "full"])
    shape = (1 if form == "tied" else _COMPONENTS, 1 if form == "diagonal" else columns, columns)
    factors = random.normal(size=shape) / (columns + 1)
    return {
        "constants": random.normal(size=_COMPONENTS),
        "centres": random.normal(size=(_COMPONENTS, columns)),
        "factors": np.tril(factors) if form == "full" else factors,
        "origin": random.normal(size=columns * (form == "tied")),
    }


def _terms(X, constants, centres, factors, origin):
    if origin.size:
        offsets = ((X - origin) @ factors[0].T)[:, None] - centres
    elif factors.shape[1] == 1:
        offsets = X[:, None] * factors[:, 0] - centres
    else:
        offsets = np.einsum("kij,nkj->nki", factors, X[:, None] - centres)
    return constants - np.square(offsets).sum(axis=2) / 2


def _sums(X, random):
    columns = X.shape[1]
    return {
        "anchors": random.normal(size=(_COMPONENTS, columns)),
        "weights": blank(_COMPONENTS),
        "offsets": blank((_COMPONENTS, columns)),
        "products": blank((_COMPONENTS, random.choice([0, 1, columns]), columns)),
        "threads": 2,
    }


def _verify_sums(call, X, shares, anchors, weights, offsets, products):
    """A row that a component has no share of is skipped, whatever it holds."""
    gaps = X[:, None] - anchors
    if not call.is_tame:
        return
    call.agree(weights, np.square(np.sqrt(shares)).sum(axis=0))
    weighted = gaps * shares.clip(0)[:, :, None]
    call.agree(offsets, weighted.sum(axis=0))
    if products.shape[1] == 1:
        call.agree(products[:, 0], (weighted * gaps).sum(axis=0))
    elif products.shape[1]:
        call.agree(products, weighted.transpose(1, 2, 0) @ gaps.transpose(1, 0, 2))


class MixturePosterior(Native):
    name, writes = "mixture_posterior", ("labels", "densities", "shares")

    def arguments(self, X, random):
        dtype = random.choice([X.dtype.char, "d"])
        return {
            "X": X,
            **_gaussians(X, random),
            "labels": blank(len(X), np.int64),
            "densities": blank(len(X), dtype),
            "shares": blank((len(X), _COMPONENTS), dtype),
            "threads": 2,
        }

    def verify(self, call, X, constants, centres, factors, origin, labels, densities, shares):
        terms = _terms(X, constants, centres, factors, origin)
        if not call.is_tame:
            assert np.isfinite(X).all() and ((labels >= 0) & (labels < len(constants))).all()
            return
        if labels.size:
            call.picks_least(labels, -terms)
        for found, expected in zip((shares, densities), softmax(terms), strict=True):
            if found.size:
                call.agree(found, expected)


class MixtureSums(Native):
    name, writes = "mixture_sums", ("weights", "offsets", "products")

    def arguments(self, X, random):
        return {"X": X, **_gaussians(X, random), **_sums(X, random)}

    def verify(self, call, X, constants, centres, factors, origin, anchors, weights, offsets, products):
        shares, densities = softmax(_terms(X, constants, centres, factors, origin))
        call.agree(call.result, densities.sum())
        _verify_sums(call, X, shares, anchors, weights, offsets, products)


class SharedSums(Native):
    name, writes, verify = "shared_sums", ("weights", "offsets", "products"), staticmethod(_verify_sums)

    def arguments(self, X, random):
        return {"X": X, "shares": random.uniform(-0.3, 1, (len(X), _COMPONENTS)).clip(0), **_sums(X, random)}


CONTRACTS = [MixturePosterior(), MixtureSums(), SharedSums()]
