"""The private steps of LatentDirichletAllocation and NMF."""

from sklearn.decomposition._nmf import EPSILON as NMF_FLOOR
from sklearn.decomposition._online_lda_fast import _dirichlet_expectation_2d as expected_logs

from sklearnex_uxl.stock.version import RELEASE

__all__ = ["NMF_FLOOR", "expected_logs"]

_LDA, _NMF = "sklearn.decomposition._lda:LatentDirichletAllocation", "sklearn.decomposition._nmf"
INFER, LEARN, BOUND = (f"{_LDA}.{name}" for name in ("_e_step", "_em_step", "_approx_bound"))
SWEEP = f"{_NMF}:_update_coordinate_descent"
MULTIPLICATIVE_FIT = f"{_NMF}:_fit_multiplicative_update"
DIVERGENCE = f"{_NMF}:_beta_divergence"
RANDOMIZED_SVD = f"sklearn.utils.extmath:{'_' * (RELEASE >= (1, 7))}randomized_svd"
SCALE_W, SCALE_H = f"{_NMF}:_multiplicative_update_w", f"{_NMF}:_multiplicative_update_h"

# The shape and the scale of the gamma distribution from which a document's topics start.
RANDOM_START = 100.0, 0.01


def power_steps(components: int, shape: tuple[int, ...]) -> int:
    """Those of a randomized SVD that is left to choose."""
    return 7 if components < 0.1 * min(shape) else 4
