from sklearn.linear_model import SGDClassifier, SGDRegressor
from sklearn.svm import LinearSVC, LinearSVR

from tests.table.entry import Entry

_VALUES, _CLASSES = ("predict", "score"), ("decision_function", "predict", "score")

# On the unscaled integers, conjugate gradients magnify the last bit of a sum. The duals do not, and nor
# does SGD where the loss's slope is flat.
ENTRIES = [
    Entry(LinearSVC(dual=True, max_iter=4, random_state=0), _CLASSES),
    Entry(LinearSVR(max_iter=4, random_state=0), _VALUES),
    Entry(SGDClassifier(max_iter=3, tol=None, random_state=0), _CLASSES),
    Entry(SGDRegressor("epsilon_insensitive", max_iter=3, tol=None, random_state=0), _VALUES),
]
