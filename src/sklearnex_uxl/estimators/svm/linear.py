"""The fits of LinearSVC and LinearSVR."""

from sklearn.svm import LinearSVC, LinearSVR

from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import liblinear

OVERRIDES = tuple(
    Override(subject, "fit", liblinear.check, seams=liblinear.SEAMS, accepts=MATRICES)
    for subject in (LinearSVC, LinearSVR)
)
