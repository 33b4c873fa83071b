"""scikit-learn's thread limit."""

try:
    from sklearn.utils._openmp_helpers import _openmp_effective_n_threads
except ImportError:  # every family then stays stock, but joblib's tasks still ask for a budget
    from joblib import cpu_count as _openmp_effective_n_threads


def thread_limit() -> int:
    """What threadpoolctl, ``OMP_NUM_THREADS``, joblib, CPU affinity and a container's quota allow."""
    return _openmp_effective_n_threads()


def spreads_jobs(name: str) -> bool:
    """Whether an estimator or function gives its ``n_jobs`` to joblib in the calls that we take."""
    return name not in ("LinearRegression", "LogisticRegression")
