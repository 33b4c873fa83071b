"""scikit-learn's thread limit."""

from sklearn.utils._openmp_helpers import _openmp_effective_n_threads


def thread_limit() -> int:
    """What threadpoolctl, ``OMP_NUM_THREADS``, joblib, CPU affinity and a container's quota allow."""
    return _openmp_effective_n_threads()
