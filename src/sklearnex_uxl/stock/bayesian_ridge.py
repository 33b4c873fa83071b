"""BayesianRidge's private step, and how its fit differs between releases."""

from __future__ import annotations

from typing import Any

from sklearnex_uxl.stock.version import RELEASE

COUNTS_WEIGHTS = RELEASE >= (1, 7)  # as rows, in the noise's precision and its start


def evidence(model: Any, shape: tuple[int, int], count: float, *rest: Any) -> Any:
    return model._log_marginal_likelihood(*shape, *[count] * COUNTS_WEIGHTS, *rest)
