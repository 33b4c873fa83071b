"""The private step of RidgeCV's leave-one-out search."""

from sklearnex_uxl.stock.version import RELEASE

SOLVE = "sklearn.linear_model._ridge:_RidgeGCV._solve_eigen_covariance"
# Earlier releases take an SVD of dense X, which is then most of the work.
USES_THE_COVARIANCE = RELEASE >= (1, 9)
