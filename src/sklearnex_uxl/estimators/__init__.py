"""scikit-learn's meaning, as calls of operations. A family lists what it intercepts in ``OVERRIDES``."""
