"""The installed scikit-learn's release, as in ``RELEASE >= (1, 9)``."""

import numpy as np
import sklearn

RELEASE = tuple(int(part) for part in sklearn.__version__.split(".")[:2] if part.isdigit())
# Before NumPy 2, float32 scalars widen beside Python's numbers, and float64 scalars widen no float32 array.
CASTS_BY_VALUE = int(np.__version__.partition(".")[0]) < 2
