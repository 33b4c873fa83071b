"""IsotonicRegression's private steps."""

from sklearn._isotonic import _make_unique as merge_equal_points

from sklearnex_uxl.stock.version import RELEASE

__all__ = ["merge_equal_points"]

FIT_POINTS = "sklearn.isotonic:IsotonicRegression._build_y"
SORTS_TIES_BY_TARGET = RELEASE < (1, 10)
