from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

from tests.table.entry import Entry

# oneDAL's solver agrees with libsvm only as far as both have converged.
_STEPS = ("n_iter_", "_num_iter")
_CONVERGED = {"tolerance": 1e-4, "differs": {"onedal": _STEPS}}

ENTRIES = [
    Entry(SVC(tol=1e-7), ("predict", "decision_function", "score"), ("onedal", "native"), **_CONVERGED),
    Entry(NuSVC(tol=1e-7), ("predict", "decision_function", "score"), **_CONVERGED),
    Entry(SVR(tol=1e-7), ("predict", "score"), ("onedal", "native"), **_CONVERGED),
    Entry(NuSVR(tol=1e-7), ("predict", "score"), **_CONVERGED),
    Entry(OneClassSVM(tol=1e-7), ("decision_function", "score_samples"), **_CONVERGED),
]
