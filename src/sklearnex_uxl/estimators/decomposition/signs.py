"""The sign of a component. As in stock its largest loading is positive, and of several that tie, the first.

The two dummies of a two-level category have opposite loadings in every component, and so do any two
standardised columns in one of theirs. Stock leaves such a tie to rounding.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from sklearnex_uxl.operations.contract import Array

# Loadings tie within this share of the largest. Any more would overrule signs that stock repeats.
_TIE = {"float32": 5e-7, "float64": 1e-8}
# Columns mirror each other if their squares and their product agree this closely. Their loadings are equal,
# though float32 products, or a far larger column beside them, can round those further apart than a tie.
_MIRRORED = {"float32": 3e-5, "float64": 1e-12}
_MIRRORED_TIE = 1e-2


def component_signs(directions: Array, dtype: Any, scatter: Array | None = None) -> Array:
    """A column of 1 and -1 to multiply the rows of `directions` by. `dtype` is that of the data."""
    name, sizes, rows = np.dtype(dtype).name, np.abs(directions), np.arange(len(directions))
    largest = sizes.argmax(axis=1)
    top = sizes[rows, largest, None]
    tied = sizes >= (1 - _TIE[name]) * top
    if scatter is not None:
        row, column = np.nonzero(sizes >= (1 - _MIRRORED_TIE) * top)
        other, squares = largest[row], scatter.diagonal()
        least = (1 - _MIRRORED[name]) * np.maximum(squares[column], squares[other])
        tied[row, column] |= np.abs(scatter[column, other]) >= least
    return np.where(directions[rows, tied.argmax(axis=1), None] < 0, -1.0, 1.0)
