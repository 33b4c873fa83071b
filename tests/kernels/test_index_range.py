"""Sizes past a kernel's 32-bit indices are refused before anything is read or allocated."""

import mmap

import numpy as np
import pytest

from tests.contract import watched
from tests.kernels.contracts import CONTRACTS
from tests.system import IS_WINDOWS

BY_NAME = {contract.name: contract for contract in CONTRACTS}
MANY = 2**31


def vast(*shape, dtype=np.float64):
    """Contiguous zeros, which take addresses and no memory."""
    if IS_WINDOWS:
        pytest.skip("Windows commits memory for every address")
    pages = mmap.mmap(-1, int(np.prod(shape)) * np.dtype(dtype).itemsize, mmap.MAP_PRIVATE, mmap.PROT_READ)
    return np.frombuffer(pages, dtype).reshape(shape)


def repeated(*shape):
    return np.broadcast_to(np.float32(1), shape)


def _rows(name):
    return lambda: {name: vast(MANY, 1)}


def _columns(name):
    return lambda: {name: repeated(9, MANY)}


def _tree():
    return {"X": vast(MANY, 1), "order": vast(MANY, dtype=np.int64)}


CASES = [
    *((name, _rows("X"), "32 bits") for name in BY_NAME if name.startswith("brute")),
    ("brute_nearest", _rows("queries"), "32 bits"),
    *(
        (name, _tree, "not complete")
        for name in ("tree_nearest", "tree_within", "tree_clusters", "spanning_tree")
    ),
    ("tree_weight_within", _tree, "not complete"),
    ("tree_nearest", _rows("queries"), "number of queries"),
    ("TsneDescent1", lambda: {"start": vast(2**30, 1)}, "too many"),
    ("lloyd_step", lambda: {"X": repeated(MANY, 1)}, "out of range"),
    ("nearest_centres", _rows("centres"), "must be a centre"),
    ("grow", lambda: {"X": repeated(2**30 + 1, 1)}, "too large"),
    ("grow", lambda: {"X": repeated(1, 2**30 + 1)}, "too large"),
    ("tree_leaves", lambda: {"X": repeated(9, 2**30)}, "too many"),
    ("dense_smo", lambda: {"samples": np.zeros(2**30, np.int32)}, "out of range"),
    *((name, _columns("scores"), "too many columns") for name in ("best_classes", "class_probabilities")),
    *((name, _columns("X"), "too many columns") for name in ("seed_centres", "shared_sums", "tree_sums")),
    *(
        (name, lambda: {"cols": MANY}, "out of range|too many")
        for name in BY_NAME
        if "sparse" in name and "cols" in BY_NAME[name].sample(9, 1, np.float32, 0)
    ),
    ("sparse_grow", lambda: {"rows": 2**30 + 1}, "too large"),
    ("compare_sparse", lambda: {"others": MANY}, "out of range"),
]


@pytest.mark.parametrize(("name", "stand_ins", "message"), CASES, ids=[case[0] for case in CASES])
def test_a_size_past_the_range_is_refused(name, stand_ins, message):
    contract = BY_NAME[name]
    arguments = contract.sample(9, 1, np.float32, 0) | stand_ins()
    with watched(), pytest.raises(ValueError, match=message):
        contract.run(arguments)
