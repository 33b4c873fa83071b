"""The private steps of the spectral estimators."""

from __future__ import annotations

from typing import Any

from sklearn.utils._arpack import _init_arpack_v0
from sklearn.utils.extmath import _deterministic_vector_sign_flip as flip_signs

__all__ = ["flip_signs"]

EMBEDDING = "sklearn.manifold._spectral_embedding:_spectral_embedding"
# The warning's text, which users' filters match.
DISCONNECTED = "Graph is not fully connected, spectral embedding may not work as expected."


def draw_start(rows: int, random_state: Any) -> None:
    """Take from the generator what stock takes for ARPACK's start."""
    _init_arpack_v0(rows, random_state)
