"""All shortest paths, from many sources abreast."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.backends.native.library import checking_indices, kernels, packed
from sklearnex_uxl.operations.contract import Array, Kernel, thread_budget


def shortest_paths(graph: Array) -> Array:
    edges, nodes = graph.tocoo(), graph.shape[0]
    rows, columns = edges.row.astype(np.int64), edges.col.astype(np.int64)
    # An edge that is listed from both of its ends keeps the shorter of its lengths.
    keys = np.concatenate([rows * nodes + columns, columns * nodes + rows])
    order = keys.argsort()
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    lengths = np.minimum.reduceat(np.tile(edges.data, 2)[order], firsts)
    rows, columns = np.divmod(keys[order[firsts]], nodes)
    starts, out = rows.searchsorted(np.arange(nodes + 1)), np.empty((nodes, nodes))
    with checking_indices():
        structure = packed(columns, np.int32), packed(starts, np.int32)
        kernels().shortest_paths(packed(lengths), *structure, out, thread_budget())
    return out


KERNELS = {"shortest_paths": Kernel(shortest_paths)}
