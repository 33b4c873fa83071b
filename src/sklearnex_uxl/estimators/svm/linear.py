"""LinearSVC and LinearSVR."""

from sklearn.svm import LinearSVC, LinearSVR

from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import liblinear
from sklearnex_uxl.estimators.linear_model.least_squares import (
    class_labels,
    class_scores,
    linear_map,
    linear_query,
)

OVERRIDES = (
    *(
        Override(subject, "fit", liblinear.check, seams=liblinear.SEAMS, accepts=MATRICES)
        for subject in (LinearSVC, LinearSVR)
    ),
    linear_query(LinearSVC, "decision_function", class_scores),
    linear_query(LinearSVC, "predict", class_labels, "score"),
    linear_query(LinearSVR, "predict", linear_map, "score"),
)
