"""The installed scikit-learn's release, as in ``RELEASE >= (1, 9)``."""

import sklearn

RELEASE = tuple(int(part) for part in sklearn.__version__.split(".")[:2] if part.isdigit())
