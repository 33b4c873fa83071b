"""TSNE's private steps, and the lines that it prints."""

from __future__ import annotations

import inspect
from typing import Any

from sklearn.manifold import _t_sne, _utils

DESCENT = "sklearn.manifold._t_sne:_gradient_descent"
SEARCH = "sklearn.manifold._utils:_binary_search_perplexity"


CHECKED = "[t-SNE] Iteration {}: error = {:.7f}, gradient norm = {:.7f} ({} iterations in {:0.3f}s)"
STALLED = "[t-SNE] Iteration {}: did not make any progress during the last {} episodes. Finished."
CONVERGED = "[t-SNE] Iteration {}: gradient norm {:f}. Finished."


def is_barnes_hut(objective: Any) -> bool:
    return objective is _t_sne._kl_divergence_bh


def search_perplexity(squares: Any, perplexity: float, verbose: int) -> Any:
    """Stock's own search, beneath the seam."""
    return inspect.unwrap(_utils._binary_search_perplexity)(squares, perplexity, verbose)
