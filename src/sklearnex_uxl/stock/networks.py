"""The private steps of the multilayer perceptrons, and their optimisers."""

from __future__ import annotations

from typing import Any

from sklearn.neural_network._base import ACTIVATIONS, DERIVATIVES, LOSS_FUNCTIONS
from sklearn.neural_network._stochastic_optimizers import AdamOptimizer, SGDOptimizer

from sklearnex_uxl.stock.version import RELEASE

__all__ = ["ACTIVATIONS", "DERIVATIVES", "AdamOptimizer", "SGDOptimizer"]

BACKPROPAGATION = "sklearn.neural_network._multilayer_perceptron:BaseMultilayerPerceptron._backprop"
UPDATE = "sklearn.neural_network._stochastic_optimizers:BaseOptimizer.update_params"
INDEXING = "sklearn.utils._indexing:_safe_indexing"
_HAS_WEIGHTS = RELEASE >= (1, 7)


def batch_weights(arguments: tuple[Any, ...]) -> Any:
    """From the arguments of `BACKPROPAGATION` that follow y."""
    return arguments[0] if _HAS_WEIGHTS else None


def optimiser(model: Any) -> Any:
    return model._optimizer


def loss(model: Any, y: Any, outputs: Any, weights: Any) -> Any:
    name = (
        "binary_log_loss" if (model.loss, model.out_activation_) == ("log_loss", "logistic") else model.loss
    )
    return LOSS_FUNCTIONS[name](y, outputs, *[weights] * _HAS_WEIGHTS)
