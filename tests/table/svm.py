from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from tests.table.entry import Entry

# Two solvers agree only as far as both have converged.
_CONVERGED = {"tolerance": 1e-4, "differs": {"onedal": ("n_iter_", "_num_iter")}}

ENTRIES = [
    Entry(SVC(tol=1e-7), ("predict", "decision_function", "score"), ("onedal", "native"), **_CONVERGED),
    Entry(NuSVC(), ("predict", "decision_function", "score")),
    Entry(SVR(), ("predict", "score")),
    Entry(NuSVR(), ("predict", "score")),
]
