"""HistGradientBoostingClassifier and HistGradientBoostingRegressor.

Stock's fit runs, so its validation, early stopping, warm start and printing are its own. Binning, the loss
and the trees are replaced together, since stock's OpenMP threads would spin on the cores that ours need next.
"""

from __future__ import annotations

import functools
import math
from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators.ensemble.histogram_boosting import binning, growing, losses, on_gpu, prediction
from sklearnex_uxl.estimators.model_selection import split
from sklearnex_uxl.operations.contract import BadInput, Task


def _check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None, **validation_set: Any) -> Task:
    if model.min_samples_leaf >= 2**32:
        raise BadInput("min_samples_leaf is too large")
    needs_host = functools.partial(on_gpu.needs_host, model, validation_set)
    trees = {"iterations": model.max_iter, "leaves": model.max_leaf_nodes or math.inf}
    return task("to_bins", X, needs_host=needs_host, **trees)._replace(dtype="float64")


_FIT = (*binning.SEAMS, *losses.SEAMS, *growing.SEAMS, *prediction.FIT_SEAMS, *split.DRAWS)
_SUBJECTS = HistGradientBoostingClassifier, HistGradientBoostingRegressor

OVERRIDES = (
    *(Override(subject, "fit", _check_fit, seams=_FIT, run_on_gpu=on_gpu.fit) for subject in _SUBJECTS),
    *(
        Override(subject, "predict", prediction.check, seams=prediction.SEAMS, entry_methods=("score",))
        for subject in _SUBJECTS
    ),
    *(
        Override(HistGradientBoostingClassifier, method, prediction.check, seams=prediction.SEAMS)
        for method in ("predict_proba", "decision_function")
    ),
)
