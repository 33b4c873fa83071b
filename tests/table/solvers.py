from sklearn.linear_model import SGDClassifier, SGDRegressor
from sklearn.svm import LinearSVC, LinearSVR

from tests.table.entry import Entry

_VALUES, _CLASSES = ("predict", "score"), ("decision_function", "predict", "score")

# On the unscaled integers, conjugate gradients magnify the last bit of a sum. The duals take stock's steps.
ENTRIES = [
    Entry(LinearSVC(dual=True, max_iter=4, random_state=0), _CLASSES),
    Entry(LinearSVR(max_iter=4, random_state=0), _VALUES),
    Entry(SGDClassifier("modified_huber", max_iter=3, tol=None, random_state=0), _CLASSES),
    Entry(SGDRegressor(loss="huber", max_iter=3, tol=None, random_state=0), _VALUES),
]
